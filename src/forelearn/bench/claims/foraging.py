"""Claims about foragers, judged on the lives table. Intervals are 95 % bootstraps over seeds."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from forelearn.bench.claims.statements import Claim, LifeCheck, differs, judged, unmeasured
from forelearn.rows import Array

Outcome = tuple[str, bool]
"""What was measured, and whether the claim holds."""
RESAMPLES = 4000
MIN_SEEDS = 5


def foraging_claims(
    claims: Mapping[str, Any], lives: pd.DataFrame, run_settings: Mapping[str, Any]
) -> Iterator[Claim]:
    """Judge each claim whose agents are in the table, whose provenance has `run_settings`."""
    by_agent = {str(agent): rows for agent, rows in lives.groupby("agent", observed=True)}
    given = claims["given"]
    for check in (LifeCheck(**fields) for fields in claims["checks"]):
        agents = {agent: by_agent[agent] for agent in check.agents if agent in by_agent}
        if len(agents) < (1 if check.test == "best_gap" else len(check.agents)):
            continue
        differing = [agent for agent in agents if differs(given, run_settings, "agents", agent)]
        # A setting that the table's release lacked was at its default.
        assumed = given.get("world", run_settings["world"])
        if assumed | run_settings["world"] != assumed:
            differing.insert(0, "the world")
        if differing:
            yield unmeasured(check.claim, check.published, differing)
        else:
            yield judged(check.claim, check.published, *_measure(check, agents))


def _measure(check: LifeCheck, agents: dict[str, pd.DataFrame]) -> Outcome:
    finals = {agent: _last_window(rows).gap.to_numpy() for agent, rows in agents.items()}
    best = min(finals, key=lambda agent: np.median(finals[agent]))
    rows, gaps, limit = agents[best], finals[best], check.at_most
    match check.test:
        case "beats":
            return _beats(*finals.values())
        case "optimal_from":
            starts = [_optimal_from(life) for _, life in rows.sort_values("step").groupby("seed")]
            return _all_seeds_within("from step", np.array(starts), limit)
        case "regret":
            quantity = f"regret over {rows.step.max():,} steps"
            return _all_seeds_within(quantity, _last_window(rows).regret.to_numpy(), limit)
        case "gap_at":
            window = _last_window(rows[rows.step <= max(check.step, rows.step.min())])
            gaps = window.gap.to_numpy()
            measured = f"median gap {_describe_median(gaps)} at step {window.step.min():,}"
        case "final_gap":
            reached = np.count_nonzero(gaps <= limit)
            measured = f"median {_describe_median(gaps)}; {reached} of {len(gaps)} seeds reach it"
        case "best_gap":
            measured = f"{best}: {_describe_median(gaps)}"
    return measured, bool(np.median(gaps) <= limit)


def _optimal_from(life: pd.DataFrame) -> float:
    """Return the end of the last window in which the frozen plan or the life was not optimal."""
    tolerance = 1e-6 * (life.gap + life.reward_rate)
    regret_rate = life.regret.diff().fillna(life.regret) / life.step.diff().fillna(life.step)
    suboptimal = (life.prospective_gap > tolerance) | (regret_rate.abs() > tolerance)
    return np.inf if suboptimal.iloc[-1] else float(max(life.step[suboptimal], default=0))


def _all_seeds_within(quantity: str, values: Array, limit: float) -> Outcome:
    low, median, high = (
        f"{value:,.0f}" if np.isfinite(value) else "never"
        for value in (values.min(), np.median(values), values.max())
    )
    measured = f"{quantity}: median {median}, range {low} to {high} over {len(values)} seeds"
    return measured, bool(values.max() <= limit)


def _beats(better: Array, worse: Array) -> Outcome:
    """Hold only if the whole interval of the difference in medians favours `better`."""
    gain, low, high = _bootstrap(lambda a, b: b - a, better, worse)
    measured = f"median gap smaller by {gain:z.2f} [{low:z.2f}, {high:z.2f}]"
    if min(len(better), len(worse)) < MIN_SEEDS:
        return f"{measured}; too few seeds to tell", False
    return measured, low > 0


def _describe_median(values: Array) -> str:
    return "{:z.2f} [{:z.2f}, {:z.2f}]".format(*_bootstrap(lambda median: median, values))


def _bootstrap(statistic: Callable[..., Array], *samples: Array) -> tuple[float, float, float]:
    """Return a function of the samples' medians, and its 95 % percentile interval."""
    rng = np.random.default_rng(0)
    medians = [np.median(rng.choice(np.sort(s), (RESAMPLES, len(s))), axis=1) for s in samples]
    low, high = np.quantile(statistic(*medians), [0.025, 0.975])
    return float(statistic(*map(np.median, samples))), float(low), float(high)


def _last_window(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.step == rows.step.max()]
