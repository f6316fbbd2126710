"""Fail unless two results folders hold the same tables."""

import sys
from pathlib import Path

import pandas as pd

first, second = (
    {path.relative_to(folder): pd.read_parquet(path) for path in folder.glob("*/*.parquet")}
    for folder in map(Path, sys.argv[1:])
)
assert first, "no tables were written"
assert first.keys() == second.keys()
for name, table in first.items():
    pd.testing.assert_frame_equal(table, second[name], rtol=0, atol=1e-9, obj=str(name))
print(f"{len(first)} tables match.")
