"""What `auto` costs where time cannot help: IID data and unpredictable switches.

    python benchmarks/auto_harm.py [RUNS] [terms]

Each run fits the same learner with and without `auto` on one past, and scores both on the same
5,000 future steps. With `terms`, the learner is the estimators' default, with and without time.
"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

from forelearn.embeddings.auto import Auto
from forelearn.embeddings.none import NoTime
from forelearn.fitting import Method
from forelearn.learners.auto import AutoLearner
from forelearn.processes.base import Process
from forelearn.processes.periodic import Iid
from forelearn.processes.random_switch import RandomSwitch
from forelearn.processes.sampling import Homogeneous
from forelearn.risk import losses
from forelearn.terms import Terms

CUTOFFS = (50, 200, 1000)
FUTURE = 5000
STEPS = max(CUTOFFS) + FUTURE
NOISY = {"label_noise": 0.1, "noise_columns": 2, "steps": STEPS}
PROCESSES = {
    "IID, 10 % label noise": Iid(**NOISY),
    "switch every 20 steps on average": RandomSwitch(switch=0.05, steps=STEPS),
    "switch every 100, 10 % label noise": RandomSwitch(switch=0.01, **NOISY),
}


def run(process: Process, cutoff: int, seed: int, terms: bool) -> list[float]:
    """Return the excess risk, and whether a period was used or claimed and a trend used."""
    rows = process.rows(Homogeneous(), seed)
    past, future = rows.before(cutoff), rows.since(cutoff)[:FUTURE]
    methods = [Method(embedding, AutoLearner()) for embedding in (Auto(), NoTime())]
    if terms:
        methods = [Method(NoTime(), Terms(timed=timed)) for timed in (True, False)]
    timed, static = (method.fit(past, seed) for method in methods)
    risks = [
        losses(predictor.decide(future.X, future.t), future.y, classify=True).mean()
        for predictor in (timed, static)
    ]
    finding = (timed.model if terms else timed.embedding).finding_
    claimed = any(period.claimed for period in finding.periods)
    return [risks[0] - risks[1], bool(finding.periods), claimed, finding.trend]


def main(runs: int, terms: bool) -> None:
    print("| process | past | mean excess risk | period used | period claimed | trend used |")
    print("|---|---|---|---|---|---|")
    for name, process in PROCESSES.items():
        for cutoff in CUTOFFS:
            excess, *shares = np.mean(
                [run(process, cutoff, seed, terms) for seed in range(runs)], axis=0
            )
            cells = [name, f"{cutoff:,}", f"{excess:.4f}", *(f"{100 * s:.1f} %" for s in shares)]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if sys.argv[1:] else 200, "terms" in sys.argv)
