"""Loading twenty years of minute bars, against pandas when it is told the exact format."""

import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from timing import measure, minute_bars, table

ROWS = 7_000_000
OURS = "import goldenv; load = goldenv.load_market\nWORK\nload(path)"
THEIRS = {
    "MetaTrader 4": """import pandas as pd
WORK
bars = pd.read_csv(path, header=None, dtype={0: str, 1: str})
pd.to_datetime(bars[0] + ' ' + bars[1], format='%Y.%m.%d %H:%M')""",
    "ISO times": """import pandas as pd
WORK
bars = pd.read_csv(path, dtype={'time': str})
pd.to_datetime(bars['time'], format='%Y-%m-%d %H:%M:%S')""",
}


def write(folder):
    bars = pa.Table.from_pandas(minute_bars(ROWS).reset_index())
    times = bars["time"].cast(pa.timestamp("s"))
    csv.write_csv(bars.set_column(0, "time", times), folder / "ISO times.csv")
    apart = (
        bars.drop("time")
        .add_column(0, "day", pc.strftime(times, "%Y.%m.%d"))
        .add_column(1, "clock", pc.strftime(times, "%H:%M"))
    )
    csv.write_csv(
        apart,
        folder / "MetaTrader 4.csv",
        csv.WriteOptions(include_header=False, quoting_style="none"),
    )


def rows(folder):
    for name, pandas_script in THEIRS.items():
        path = f"path = {str(folder / f'{name}.csv')!r}\n"
        our_runs = []
        their_runs = []
        for _ in range(3):  # in turn, so that a busy machine slows both
            our_runs.append(measure(path + OURS))
            their_runs.append(measure(path + pandas_script))
        ours, memory = min(our_runs)
        theirs, _ = min(their_runs)
        yield name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}x", f"{memory:.1f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
        table(
            ("7 million rows", "goldenv, s", "pandas, s", "Time over pandas'", "GB"),
            rows(Path(scratch)),
        )
