"""How often the paired interval on a table covers the truth: `python benchmarks/intervals.py`

y is a stationary AR(1) series of variance 1. One model predicts 0 and the other 0.5, so the true
difference of their squared errors is 0.25.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from forelearn import blocks

RUNS = 2000


def coverage(rows, correlation, rng):
    covered, widths = [], []
    for _ in range(RUNS):
        innovations = rng.normal(0, np.sqrt(1 - correlation**2), rows)
        y = lfilter([1], [1, -correlation], innovations, zi=[correlation * rng.normal()])[0]
        risks = blocks.block_risks((y - 0.5) ** 2 - y**2, np.full(rows, 1 / rows))
        widths.append(blocks.margin(risks))
        covered.append(abs(risks.mean() - 0.25) <= widths[-1])
    return f"{np.mean(covered):.1%} ±{np.mean(widths):.2f}"


if __name__ == "__main__":
    cases = [(1000, 0), (1000, 0.9), (200, 0.9), (1000, 0.98), (1000, 0.99), (1000, 0.995)]
    table = {}
    for blocks.COSINES in (3, 4, 8, 15):
        rng = np.random.default_rng(0)
        table[f"{blocks.COSINES} cosines"] = {case: coverage(*case, rng) for case in cases}
    print(pd.DataFrame(table).rename_axis(["rows", "correlation"]).to_string())
