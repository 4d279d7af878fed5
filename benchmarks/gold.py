"""The default agent on the later half of each real series. Recipes were chosen on the earlier."""

from timing import SHARED, table

import goldenv

SERIES = {
    "London, daily": None,
    "Stooq XAUUSD, daily": SHARED / "long" / "xauusd_d1_stooq.csv",
    "GLD, daily": SHARED / "long" / "gld_multivariate_d1.csv",
    "MetaTrader XAUUSD, hourly": SHARED / "long" / "xauusd_h1_mt5.csv",
}


def row(name, source):
    study = goldenv.compare(source, train_fraction=0.5)
    sharpe, record, verdict = study.table["sharpe"], study.agents["ppo"], study.verdicts["ppo"]
    return (
        name,
        f"{study.market.index[0]:%Y} to {study.market.index[-1]:%Y}",
        f"{sharpe['ppo']:.2f}",
        f"{sharpe['buy_and_hold']:.2f}",
        f"{sharpe['volatility_target']:.2f}",
        f"{sharpe[verdict.best_baseline]:.2f}, {verdict.best_baseline}",
        f"{sharpe['ppo_unrestrained']:.2f}",
        f"{min(record.seeds.values()):.2f} to {max(record.seeds.values()):.2f}",
        ", ".join(f"{dial:.2f}" for dial in record.dials),
    )


if __name__ == "__main__":
    table(
        (
            "Series",
            "Scored",
            "Agent",
            "Holding",
            "volatility_target",
            "Best baseline",
            "Unrestrained",
            "Seeds",
            "Dials",
        ),
        (row(name, path) for name, path in SERIES.items() if path is None or path.exists()),
    )
