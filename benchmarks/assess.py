"""What `forelearn assess` costs, from the command to its report, and how that grows.

python benchmarks/assess.py [ROWS ...]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def write_table(path: Path, rows: int) -> None:
    """Write demand every ten minutes, from a daily and a weekly cycle and ten features."""
    rng = np.random.default_rng(0)
    when = pd.date_range("2015-01-01", periods=rows, freq="10min")
    table = pd.DataFrame(rng.normal(size=(rows, 9)).round(3)).add_prefix("x")
    table["weather"] = rng.choice(["sun", "cloud", "rain", "snow"], rows)
    cycles = np.sin(when.hour * np.pi / 12) - (when.day_of_week > 4)
    demand = cycles + table["x0"] * table["x1"] - (table["weather"] == "rain")
    table.assign(when=when, demand=demand + rng.normal(0, 0.5, rows)).to_csv(path, index=False)


def main(sizes: list[int]) -> None:
    first = None
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_table(Path(folder, "table.csv"), rows)
            command = "-m forelearn assess table.csv --time when --target demand --out out --quiet"
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            subprocess.check_output([sys.executable, *command.split()], cwd=folder)
            wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        first = first or cpu
        print(
            f"{rows:9,} rows: {wall:4.0f} s, {cpu:4.0f} CPU s ({cpu / first:.1f} times the first)"
        )


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [50_000, 500_000])
