"""The same bars however they were saved, and a clear refusal when they cannot be known."""

import bz2
import gzip
import json
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared, random_bars

from goldenv import backtest, load_market
from goldenv.errors import DataError
from goldenv.market.reading import table

DAILY = random_bars(70, 0).drop(columns="spread").round(2)
HOURLY = random_bars(400, 0, 0.002, "h").drop(columns="spread").round(2)
NAMES = "Date,Open,High,Low,Close,Volume"
INVESTING = ["close", "open", "high", "low", "volume"]


@pytest.fixture
def read(tmp_path):
    def load(content, name="prices.csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(
            content.encode(encoding) if isinstance(content, str) else content
        )
        return load_market(tmp_path / name, **options)

    return load


def written(
    bars, time="%Y-%m-%d", number="{:.2f}".format, sep=",", header=NAMES, order=None, end=""
):
    stamp = time if callable(time) else lambda when: when.strftime(time)
    rows = [[stamp(when), *map(number, row)] for when, row in bars[order or list(bars)].iterrows()]
    lines = [sep.join(f'"{cell}"' if sep in cell else cell for cell in row) + end for row in rows]
    return "\n".join(([header.replace(",", sep)] if header else []) + lines) + "\n"


def same(market, bars):
    pd.testing.assert_frame_equal(market.bars, bars, check_freq=False, check_index_type=False)


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def in_language(months, pattern):
    return lambda when: pattern.format(d=when.day, m=months.split()[when.month - 1], y=when.year)


def test_the_bundled_series(gold):
    assert (len(gold), gold.close[0], gold.close[-1]) == (10_750, 226.0, 1562.8)
    assert repr(gold).endswith("1979-01-01 to 2020-03-13")


@needs_shared
def test_the_real_exports():
    for name, expected in json.loads((SHARED / "dialects/expected.json").read_text()).items():
        market = load_market(SHARED / "dialects" / name)
        filler = 107 * name.startswith("dukascopy")
        assert len(market) == expected["rows"] - filler, name
        assert market.close[-1] == expected["last_close"], name
        assert market.columns["close"].startswith(expected["price_column"] or "column"), name
        if not filler:  # Dukascopy's times are expected as written, and goldenv applies their zone
            assert market.close[0] == expected["first_close"], name
            assert [time.isoformat() for time in market.index[[0, -1]]] == [
                expected["first"],
                expected["last"],
            ]


@pytest.mark.parametrize(
    "time",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%d-%m-%y", "%Y.%m.%d", "%Y%m%d"),
        *("%b %d, %Y", "%d-%b-%y", "%d %B %Y", "%A, %B %d, %Y", "%Y年%m月%d日", " %Y-%m-%d "),
        in_language("Jan. Feb. März Apr.", "{d}. {m} {y}"),
        in_language("enero febrero marzo abril", "{d} de {m} de {y}"),
        in_language("janv. févr. mars avr.", "{d} {m} {y}"),
        lambda when: f"{when.month}/{when.day}/{when.year}",
        lambda when: str((when - pd.Timestamp("1899-12-30")).days),
    ],
)
def test_dates(read, time):
    same(read(written(DAILY, time)), DAILY)


@pytest.mark.parametrize(
    "time",
    [
        *("%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S.000", "%m/%d/%Y %I:%M %p", "%Y%m%d %H%M%S"),
        *("%b %d, %Y, %I:%M:%S %p", "%Y-%m-%d %H:%M UTC", "%Y%m%d%H%M%S", "%Y%m%d%H%M"),
        lambda when: f"{when.month}/{when.day}/{when:%y} {when.hour}:00",
        lambda when: str(int(when.timestamp())),
        lambda when: str(int(when.timestamp()) * (10**3 if when.day < 10 else 10**6)),
        lambda when: str(when.tz_localize("UTC").tz_convert("Asia/Kolkata")),
        lambda when: f"{when - pd.Timedelta(hours=5):%d.%m.%Y %H:%M:%S.000} GMT-0500",
    ],
)
def test_times(read, time):
    same(read(written(HOURLY, time)), HOURLY)


@pytest.mark.parametrize(
    "style",
    [
        {"sep": ";", "number": european},
        {"sep": ",", "number": european},
        {"sep": "\t", "number": lambda value: f"{value:.2f}".replace(".", ",")},
        {"sep": "|", "number": "${:,.2f}".format},
        {
            "sep": ";",
            "number": lambda value: f"{value:,.2f}".replace(",", "\u202f").replace(".", ","),
        },
        {"sep": " "},
        {"sep": "  "},
        {"sep": ", ", "header": " DATE , open,HIGH ,Low , close,VOLUME"},
        {"end": ","},
        {"header": None},
        {"header": "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen"},
        {"header": "Date,GLD.Open,GLD.High,GLD.Low,GLD.Close,GLD.Volume"},
        {"header": "Date,Open Price,High Price,Low Price,Close Price,Volume"},
        {"header": "日期,收盘,开盘,高,低,交易量,涨跌幅", "order": INVESTING, "end": ",0.5%"},
        {"header": "Дата,Цена,Откр.,Макс.,Мин.,Объём,Изм. %", "order": INVESTING, "end": ",-1%"},
        {
            "header": "Date,Close/Last,Volume,Open,High,Low",
            "order": ["close", "volume", "open", "high", "low"],
        },
    ],
)
def test_separators_numbers_and_headers(read, style):
    same(read(written(DAILY, **style)), DAILY)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(read, encoding):
    text = written(DAILY, header="Datum,Eröffnung,Höchst,Tiefst,Schluß,Stück", sep=";")
    same(read(text.replace("\n", "\r\n"), encoding=encoding), DAILY)


@pytest.mark.parametrize(
    ("encoding", "style"),
    [
        ("cp1252", {"number": "£{:,.2f}".format}),
        ("cp1252", {"number": lambda value: european(value).replace(".", "\u00a0") + " €"}),
        ("cp1252", {"time": in_language("janv. févr. mars avr.", "{d} {m} {y}")}),
        ("cp1251", {"time": in_language("января февраля марта апреля", "{d} {m} {y}")}),
        ("gbk", {"time": "%Y年%m月%d日", "header": "日期,开盘,高,低,收盘,交易量"}),
    ],
)
def test_what_excel_saves_on_windows(read, encoding, style):
    same(read(written(DAILY, sep=";", **style), encoding=encoding), DAILY)


def test_titles_notes_empty_rows_and_order(read):
    header, *rows = written(DAILY).splitlines()
    top = ["Gold prices", "Exported,2024-01-31", "", header, "day,USD,USD,USD,USD,oz"]
    lines = [
        *top,
        *rows[:30:-1],
        "",
        ",,,,,",
        header,
        *rows[31::-1],
        "Total,1,2,3,4,5",
        "Source: a bank",
    ]
    market = read("\n".join(lines))
    same(market, DAILY)
    assert "dropped 1 row repeated" in market.summary


def test_metatrader_spread_is_in_points(read):
    header = "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>\n"
    rows = written(HOURLY, "%Y.%m.%d,%H:%M:%S", header=None, sep="\t", end="\t0\t28").replace(
        ",", "\t"
    )
    for text in (header + rows, rows):
        same(read(text), HOURLY.assign(spread=0.28))


def test_containers(read, tmp_path):
    text = written(DAILY).encode()
    for suffix, pack in {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}.items():
        same(read(pack(text), f"prices.csv.{suffix}"), DAILY)
    with zipfile.ZipFile(tmp_path / "prices.zip", "w") as archive:
        archive.writestr("prices.csv", text)
        archive.writestr("status.txt", "a report")
    DAILY.to_parquet(tmp_path / "prices.parquet")
    DAILY.to_excel(tmp_path / "prices.xlsx", startrow=3, startcol=2)
    for suffix in ("zip", "parquet", "xlsx"):
        same(load_market(tmp_path / f"prices.{suffix}"), DAILY)


def test_a_workbook_with_several_sheets_needs_one_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        DAILY.to_excel(book, sheet_name="Spot")
        (2 * DAILY).to_excel(book, sheet_name="Futures")
    with pytest.raises(DataError, match=r"--sheet.*Spot, Futures"):
        load_market(tmp_path / "book.xlsx")
    same(load_market(tmp_path / "book.xlsx", sheet="spot"), DAILY)


def test_frames_as_yfinance_returns_them(read):
    titled = DAILY.rename(columns=str.title).rename_axis("Date")
    both = pd.concat({"SI=F": titled / 80, "GC=F": titled}, axis=1, names=["Ticker", "Price"])
    for frame in (both, both.swaplevel(axis=1), titled.reset_index(), titled.tz_localize("UTC")):
        same(load_market(frame), DAILY)
    same(read(both.swaplevel(axis=1).to_csv()), DAILY)
    same(read(titled.reset_index().to_csv()), DAILY)
    assert load_market(both, price="SI=F", related=["GC=F"]).close[0] == DAILY["close"].iloc[0] / 80


def test_a_market_does_not_follow_later_edits():
    frame = DAILY.copy()
    market = load_market(frame)
    frame.iloc[0] = 1.0
    bars = market.bars
    bars.iloc[1] = 1.0
    same(market, DAILY)


def test_dirt_is_mended_and_counted(read):
    market = read(
        f"{NAMES}\n"
        "2024-01-05 20:00,100,101,99,102,5\n"
        "2024-01-05 21:00,null,null,null,null,null\n"
        "2024-01-05 22:00,102,102,102,102,0\n"
        "2024-01-07 23:00,,104,101,103,1.5K\n"
    )
    assert market.bars.to_numpy().tolist() == [[100, 102, 99, 102, 5], [103, 104, 101, 103, 1500]]
    assert market.summary.split("; ")[1:] == [
        "dropped 1 row with no price",
        "completed 1 row from the close",
        "widened the range of 1 row",
        "dropped 1 row filling closed hours",
    ]


def test_weekends_that_only_repeat_friday_are_dropped():
    same(load_market(DAILY["close"].asfreq("D", "ffill")), DAILY[["close"]])


def test_a_monthly_file_is_not_twelve_days_of_january(read):
    months = DAILY.set_axis(pd.date_range("1965-01-01", periods=70, freq="MS", name="time"))
    for time in ("%d/%m/%Y", "%m/%d/%Y", "%Y-%m", "%b %Y", "%b-%y"):
        same(read(written(months, time)), months)


def test_a_true_ambiguity_names_the_option_that_settles_it(read):
    days = "Date,Close\n01/02/2024,2000\n01/03/2024,2001\n01/04/2024,2002\n"
    with pytest.raises(DataError, match="date_order"):
        read(days)
    assert read(days, date_order="dmy").index[0] == pd.Timestamp("2024-02-01")
    marks = "Date;Close\n2024-01-02;2.063\n2024-01-03;2.041\n"
    with pytest.raises(DataError, match="--decimal"):
        read(marks)
    assert read(marks, decimal=",").close.tolist() == [2063, 2041]
    assert read("Date;Close\n2009-09-01;998\n2009-09-02;1.002\n").close.tolist() == [998, 1002]
    series = "Date,A,B\n2024-01-02,1,2\n2024-01-03,3,4\n"
    with pytest.raises(DataError, match=r"--price.*A, B"):
        read(series)
    assert read(series, price="b").close.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2024-01-03,0", "row 2, Close: '0' is not a possible price"),
        ("2024-01-03,-5", "'-5' is not a possible price"),
        ("2024-01-03,inf", "'inf' is not a possible price"),
        ("2024-01-03,12b", "'12b' is not a number"),
        ("2024-01-03,closed", "row 2, Close: 'closed' is not a number"),
        ('2024-01-03,"20,5"', "'20,5' is not a number"),
        ("2024-01-03,2,050.5", "row 2: .* has 3 cells"),
        ("2024-02-30,2000.5", "row 2, Date: '2024-02-30' is not a date"),
        (
            "2024-01-04,1999.5",
            "row 3, Close: '2001.5' is a second price for 2024-01-04; row 2 has 1999.5",
        ),
    ],
)
def test_a_bad_row_is_named(read, row, message):
    with pytest.raises(DataError, match=message):
        read(f"Date,Close\n{row}\n2024-01-04,2001.5\n2024-01-05,2002.5\n2024-01-08,2003.5\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("<!DOCTYPE html><html>Too many requests</html>", "is a web page"),
        ("Date,Close\n", "no rows with a date and a price"),
        ("Date,Close\n2024-01-02,5\n", "needs at least 2 bars"),
        ("Date,Close\n2024-01-02,2,063.50\n2024-01-03,2,041.10\n", "more cells than the header"),
        (written(DAILY)[:-12], "row 71: .* has 5 cells"),
        (bytes(np.random.default_rng(0).bytes(3000)), "prices.csv"),
    ],
    ids=range(7),
)
def test_an_unusable_file_is_explained(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_missing_broken_and_oversized_files(read, monkeypatch):
    with pytest.raises(DataError, match="No such file"):
        load_market("absent.csv")
    with pytest.raises(DataError, match="cannot read"):
        read(gzip.compress(b"x" * 100)[:-9], "cut.csv.gz")
    with pytest.raises(DataError, match="no column of dates"):
        load_market(pd.Series([1900.0, 1901.0]))
    monkeypatch.setattr(table, "MAX_BYTES", 10**6)
    with pytest.raises(DataError, match="too large"):
        read(gzip.compress(b"1" * 10**7), "bomb.csv.gz")


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo", "Europe/London", "UTC"])
def test_daily_bars_stamped_at_local_midnight_keep_their_dates(read, zone):
    zoned = DAILY.tz_localize(zone)
    for market in (load_market(zoned), read(zoned.to_csv())):
        same(market, DAILY)
        assert len(market.split(zoned.index[9])[0]) == 9
        assert backtest(pd.Series(1.0, zoned.index), market).targets.all()


def test_another_column_can_show_the_decimal_mark(read):
    text = 'Datum,Zuletzt,Änderung %\n02.01.2024,"{}","0,52%"\n23.01.2024,"{}","-0,11%"\n'
    assert read(text.format("71.210", "71.130"), price="Zuletzt").close.tolist() == [71210, 71130]
    assert read(text.format("19,440", "19,415"), price="Zuletzt").close.tolist() == [19.44, 19.415]


def test_gold_is_preferred_to_the_fuller_bars_of_something_else():
    silver = (DAILY / 80).add_prefix("Silver ")
    same(load_market(silver.assign(Gold=DAILY["close"])), DAILY[["close"]])
    same(load_market(DAILY.assign(**{"Gold holdings": 900.0})), DAILY)
    fixes = pd.DataFrame({"GOLDAMGBD228NLBM": DAILY["open"], "GOLDPMGBD228NLBM": DAILY["close"]})
    same(load_market(fixes), DAILY[["close"]])
    assert load_market(DAILY["open"]).close.tolist() == DAILY["open"].tolist()


def test_a_broker_may_add_a_digit_without_changing_earlier_spreads():
    bars = pd.concat([HOURLY[:200].assign(spread=28), (HOURLY[200:] + 0.004).assign(spread=280)])
    assert load_market(bars).bars["spread"].to_numpy() == pytest.approx(0.28)
