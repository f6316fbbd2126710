"""Excess risk where predictions change the data: `python benchmarks/feedback.py [SEED]`"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from forelearn.bench.scoring import Scorer
from forelearn.embeddings import NoTime
from forelearn.fitting import Method
from forelearn.learners import Cart, PerformativeLearner
from forelearn.plugins import load_class
from forelearn.processes import Feedback, Homogeneous, Performative
from forelearn.refitting import Refit, deploy
from forelearn.settings import settings
from forelearn.weightings import Uniform

CUTOFF, STEPS = 2000, 7000
Alarms = load_class(f"{Path(__file__).parents[1]}/examples/alarms.py:Alarms")
ENTRANTS = {
    "performative": (PerformativeLearner(), None),
    "ERM": (Cart(depth=4), None),
    "retrained": (Cart(depth=4), Refit(every=250)),
}


@settings
class RandomTables(Performative):
    """Three classes, and states that sit in clusters of three inputs."""

    states: int
    seed: int

    def labels(self):
        return np.random.default_rng(self.seed).dirichlet([0.5] * 3, self.states)

    def moves(self):
        return np.random.default_rng(self.seed + 1).dirichlet([0.2] * self.states, (self.states, 3))

    def inputs(self, state, rng):
        centres = np.random.default_rng(self.seed + 2).uniform(0, 10, (self.states, 3))
        return rng.normal(centres[state], 0.1)


def feedback(rng):
    return Feedback(
        steps=STEPS,
        rates=rng.uniform(0, 1, rng.integers(2, 9)).tolist(),
        strength=rng.uniform(-1, 1),
        explore=rng.uniform(0.1, 0.6),
        noise_columns=int(rng.integers(4)),
    )


def alarms(rng):
    faults = np.sort(rng.uniform(0, [0.1, 0.5, 0.7])).tolist()
    return Alarms(steps=STEPS, faults=faults, wear=rng.uniform(0.02, 0.3))


def random_tables(rng):
    return RandomTables(steps=STEPS, states=int(rng.integers(3, 11)), seed=int(rng.integers(10**6)))


def excess(process, seed, learner, refit):
    rows = process.rows(Homogeneous(), seed)
    fitted = deploy(Method(NoTime(), learner), refit, process, rows, seed, [CUTOFF])
    [score] = Scorer(process, [Uniform()]).scores(rows, seed, (each[1:] for each in fitted))
    return score.risk - score.bayes_risk


if __name__ == "__main__":
    rng, rows = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 2027), []
    for draw in (feedback, alarms, random_tables):
        for seed, process in enumerate([draw(rng) for _ in range(20)]):
            rows += [
                (draw.__name__, name, excess(process, seed, *e)) for name, e in ENTRANTS.items()
            ]
    table = pd.DataFrame(rows, columns=["process", "entrant", "excess"])
    print(
        table.groupby(["process", "entrant"], sort=False)["excess"].agg(["median", "max"]).round(3)
    )
