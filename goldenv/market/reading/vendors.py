"""What is known about the sources of gold prices. To support another, add to these tables."""

_HEADERS = {
    # For each role, the names that it goes by, best first. Case, accents and punctuation are
    # ignored. Other languages are read by LAYOUTS.
    "time": "date, datetime, time, timestamp, open time, local time, gmt time, day, month, year",
    "open": "open, o, opening",
    "high": "high, h, highest",
    "low": "low, l, lowest",
    "close": "close, close last, c, closing, last, settle, price, value, adj close, adjusted close",
    "volume": "volume, vol, tickvol, tickvolume, tick volume, real volume, v",
    "spread": "spread",
}

NAMES = {role: names.split(", ") for role, names in _HEADERS.items()}

TICKER_ROWS = ("ticker", "symbols")
"""What marks the second header row of yfinance and pandas-datareader."""

LAYOUTS = (
    # The columns after the time, for files with no header or one in another language. Sites
    # translate their headers but keep their order. The prices must bear a layout out.
    "open high low close volume volume spread",  # MetaTrader 5
    "open high low close close volume",  # Yahoo Finance, with its adjusted close
    "open high low close volume ...",  # MetaTrader 4, HistData, Dukascopy, Binance, Stooq
    "open high low close ...",  # Stooq, TradingView
    "close open high low volume percent",  # Investing.com
    "close open high low ...",  # Investing.com, spot gold
    "close high low open volume",  # yfinance
    "close volume open high low",  # Nasdaq
)

GOLD = r"\b(gold(?!man)|xau|gld\b|iau\b|m?gc f\b|paxg|oro\b|ouro\b|emas\b|altin\b|zloto\b)"
PREFERRED = (
    # Among several series of gold, each pattern in turn narrows the choice.
    r"\b(usd|us dollars?|dollars?|xauusd|us)\b",
    r"\bpm\b|goldpm",
    r"\bbid\b",
)

MISSING = (
    *("", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
    *("na", "n/a", "#n/a", "#n/a n/a", "#nv", "n.a.", "nd", "nan", "null", "none", "<na>", "nat"),
)

SHEET = "daily"
"""The sheet to read where several hold prices, as in the World Gold Council's workbook."""

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
ENCODINGS += ["cp1252", "kz1048", "gb18030", "latin_1"]
"""A table of digits fits nearly any code page, so few are allowed. kz1048 reads Russian as cp1251
does, but loses a tie to cp1252."""

LANGUAGES = "en de fr es pt it nl id tr ru pl sv da fi cs el ro hu uk ms ar"
ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
ZONES |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"MSK": 3, "HKT": 8, "SGT": 8, "JST": 9}  # CST and IST each name several zones
CLOCKS = dict.fromkeys(("metatrader", "ny+7"), "America/New_York+7")
"""Other names that `zone=` takes. On this clock New York's trading day ends at midnight."""
