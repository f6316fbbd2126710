"""Claims about foragers, judged on the lives table. Intervals are 95 % bootstraps over seeds."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from forelearn.bench.claims.statements import Claim, LifeCheck, differs, judged, unmeasured
from forelearn.rows import Array

Outcome = tuple[str, bool]


def foraging_claims(
    claims: Mapping[str, Any], lives: pd.DataFrame, ran: Mapping[str, Any]
) -> Iterator[Claim]:
    """Judge each claim whose agents are in the table. `ran` holds its provenance's settings."""
    by_agent = {str(agent): rows for agent, rows in lives.groupby("agent", observed=True)}
    given = claims["given"]
    for check in (LifeCheck(**fields) for fields in claims["checks"]):
        agents = {agent: by_agent[agent] for agent in check.agents if agent in by_agent}
        if len(agents) < (1 if check.test == "best_gap" else len(check.agents)):
            continue
        differing = [agent for agent in agents if differs(given, ran, "agents", agent)]
        # A setting that the table's release lacked was at its default.
        meant = given.get("world", ran["world"])
        if meant | ran["world"] != meant:
            differing.insert(0, "the world")
        if differing:
            yield unmeasured(check.claim, check.published, differing)
        else:
            yield judged(check.claim, check.published, *_measure(check, agents))


def _measure(check: LifeCheck, agents: dict[str, pd.DataFrame]) -> Outcome:
    finals = {agent: _final(rows).gap.to_numpy() for agent, rows in agents.items()}
    best = min(finals, key=lambda agent: np.median(finals[agent]))
    rows, gaps, most = agents[best], finals[best], check.at_most
    match check.test:
        case "beats":
            return _beats(*finals.values())
        case "optimal_from":
            starts = [_optimal_from(life) for _, life in rows.sort_values("step").groupby("seed")]
            return _every_seed("from step", np.array(starts), most)
        case "regret":
            what = f"regret over {rows.step.max():,} steps"
            return _every_seed(what, _final(rows).regret.to_numpy(), most)
        case "gap_at":
            then = _final(rows[rows.step <= max(check.step, rows.step.min())])
            gaps = then.gap.to_numpy()
            measured = f"median gap {_median(gaps)} at step {then.step.min():,}"
        case "final_gap":
            reached = np.count_nonzero(gaps <= most)
            measured = f"median {_median(gaps)}; {reached} of {len(gaps)} seeds reach it"
        case "best_gap":
            measured = f"{best}: {_median(gaps)}"
    return measured, bool(np.median(gaps) <= most)


def _optimal_from(life: pd.DataFrame) -> float:
    """Return the end of the last window in which the frozen plan or the life was not optimal."""
    tiny = 1e-6 * (life.gap + life.reward_rate)
    lost = life.regret.diff().fillna(life.regret) / life.step.diff().fillna(life.step)
    wrong = (life.prospective_gap > tiny) | (lost.abs() > tiny)
    return np.inf if wrong.iloc[-1] else float(max(life.step[wrong], default=0))


def _every_seed(what: str, values: Array, most: float) -> Outcome:
    low, middle, high = (
        f"{value:,.0f}" if np.isfinite(value) else "never"
        for value in (values.min(), np.median(values), values.max())
    )
    measured = f"{what}: median {middle}, range {low} to {high} over {len(values)} seeds"
    return measured, bool(values.max() <= most)


def _beats(better: Array, worse: Array) -> Outcome:
    """Hold only if the whole interval of the difference in medians favours `better`."""
    gain, low, high = _bootstrap(lambda a, b: b - a, better, worse)
    measured = f"median gap smaller by {gain:z.2f} [{low:z.2f}, {high:z.2f}]"
    if min(len(better), len(worse)) < 5:
        return f"{measured}; too few seeds to tell", False
    return measured, low > 0


def _median(values: Array) -> str:
    return "{:z.2f} [{:z.2f}, {:z.2f}]".format(*_bootstrap(lambda median: median, values))


def _bootstrap(statistic: Callable[..., Array], *samples: Array) -> tuple[float, float, float]:
    """Return a function of the samples' medians, and its 95 % interval."""
    rng = np.random.default_rng(0)
    medians = [np.median(rng.choice(np.sort(s), (4000, len(s))), axis=1) for s in samples]
    low, high = np.quantile(statistic(*medians), [0.025, 0.975])
    return float(statistic(*map(np.median, samples))), float(low), float(high)


def _final(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.step == rows.step.max()]
