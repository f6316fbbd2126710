"""The default model alone on study `frontier` or `images`.

    python benchmarks/default_alone.py STUDY [SEEDS]

It runs in one process, so that `mechanisms.py` can switch a mechanism off. It prints each
process's median risk at each cutoff, and its settling time where the Bayes risk is known.
"""

import sys

import numpy as np
from studies import shipped_study

from forelearn.bench.scoring import Scorer
from forelearn.fitting import Method
from forelearn.summary import settling_time
from forelearn.terms import Terms


def risks(study, combination, seed):
    """Return the risk and the Bayes risk at each cutoff."""
    process = combination.process.instance
    method = Method(
        combination.embedding.instance,
        combination.learner.instance,
        scale_inputs=process.scale_inputs,
    )
    rows = process.rows(combination.sampling.instance, seed)
    fitted = (each[1:] for each in method.fit_cutoffs([(seed, rows)], combination.cutoffs))
    scores = Scorer(process, [study.weightings[0].instance]).scores(rows, seed, fitted)
    return [(score.risk, score.bayes_risk) for score in scores]


def main(name, seeds=None):
    study = shipped_study(name, f"{name}.yaml")
    chosen = study.seeding.seed_range[: seeds and int(seeds)]
    print("| process | median risks | settles |\n|---|---|--:|")
    for each in study.combinations:
        if isinstance(each.learner.instance, Terms):
            risk, bayes = np.median([risks(study, each, seed) for seed in chosen], axis=0).T
            known = not np.isnan(bayes).all()
            settles = f"{settling_time(np.array(each.cutoffs), risk - bayes):g}" * known
            cells = " ".join(f"{value:.3f}" for value in risk)
            print(f"| `{each.process.label}` | {cells} | {settles} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
