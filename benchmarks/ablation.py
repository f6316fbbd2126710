"""What each of the default model's mechanisms is worth: the error without it, over that with it.

    python benchmarks/ablation.py RESULTS.csv [--workers N] [FOLDER | SCRIPT ...]

It runs the frontier, the images and the classes, and each suite that is named. A FOLDER is as
`suites.py` reads it. A SCRIPT has a list `CASES` of functions of a generator, each with its limit,
and its column counts the cases that pass only with the mechanism. Every error is added to
RESULTS.csv, and a second run goes on from there. To save time, tables have one origin, classes a
third of their rows, competitions about 50 series, and simulations one seed.
"""

import argparse
import multiprocessing
import runpy
import sys
import warnings
from functools import partial
from pathlib import Path

import classes
import numpy as np
import pandas as pd
import suites
from mechanisms import SWITCHES, at_work, switched_off
from studies import shipped_study
from threadpoolctl import threadpool_limits

from forelearn.bench.scoring import Scorer
from forelearn.fitting import Method
from forelearn.processes import Moving
from forelearn.terms import Terms

JOBS = {}
"""By suite and name, a function that returns an error."""


def mean_risk(study, combination):
    process, seed = combination.process.instance, study.seeding.seed_range[0]
    method = Method(
        combination.embedding.instance,
        combination.learner.instance,
        scale_inputs=process.scale_inputs,
    )
    rows = process.rows(combination.sampling.instance, seed)
    fitted = (fit[1:] for fit in method.fit_cutoffs([(seed, rows)], combination.cutoffs))
    scores = Scorer(process, [study.weightings[0].instance]).scores(rows, seed, fitted)
    return np.mean([score.risk for score in scores])


def log_loss(table):
    return classes.log_loss(classes.ours, *classes.split(table()[::3]))


def table_error(folder, about):
    table = pd.read_parquet(folder / f"{about.name}.parquet")
    if hasattr(about, "horizon"):
        names = table["series"].unique()
        return suites.mase(about, table[table["series"].isin(names[:: len(names) // 50 or 1])])
    return suites.error(about, table, suites.ORIGINS[-1:])


def fails(case, limit):
    return float(not case(np.random.default_rng(0)) <= limit)


def add_jobs(paths):
    for path in paths:
        if path.is_dir():
            for about in pd.read_csv(path / "index.csv", keep_default_na=False).itertuples():
                JOBS[path.name, about.name] = partial(table_error, path, about)
        else:
            sys.path.append(str(path.parent))
            for case, limit in runpy.run_path(str(path))["CASES"]:
                JOBS["cases", case.__name__] = partial(fails, case, limit)
    for name in ("frontier", "images"):
        study = shipped_study(name, f"{name}.yaml")
        for combination in study.combinations:
            # With these, `motion` would outweigh all the other mechanisms in its column.
            moving = isinstance(combination.process.instance, Moving)
            if isinstance(combination.learner.instance, Terms) and not moving:
                JOBS[name, combination.process.label] = partial(mean_risk, study, combination)
    for name, table in classes.TABLES.items():
        JOBS["classes", name] = partial(log_loss, table)


def ablated(key):
    """Return the job's errors. A mechanism that did nothing is not switched off."""
    with at_work() as used:
        errors = dict.fromkeys(["whole", *SWITCHES], JOBS[key]())
    for name in used:
        with switched_off(name):
            errors[name] = JOBS[key]()
    return pd.DataFrame([{"suite": key[0], "name": key[1], **errors}])


def summary(errors):
    columns = {}
    for suite, rows in errors.groupby("suite", sort=False):
        without = rows[list(SWITCHES)]
        if suite == "cases":
            columns[suite] = without.gt(rows["whole"], axis=0).sum()
        elif suite == "frontier":  # Some of its risks are zero.
            columns[suite] = without.sum() / rows["whole"].sum()
        else:
            columns[suite] = np.exp(np.log(without.div(rows["whole"], axis=0)).mean())
    return pd.DataFrame(columns)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("results", type=Path)
    parser.add_argument("suites", nargs="*", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    add_jobs(args.suites)
    if not args.results.exists():
        args.results.write_text(",".join(["suite", "name", "whole", *SWITCHES]) + "\n")
    done = pd.read_csv(args.results, index_col=["suite", "name"]).index
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(args.workers) as pool:
        for row in pool.imap_unordered(ablated, [key for key in JOBS if key not in done]):
            row.to_csv(args.results, mode="a", header=False, index=False)
    print(summary(pd.read_csv(args.results)).to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
