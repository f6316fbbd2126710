"""Claims about curves, judged on the median over seeds, with uniform weights and 0-1 or L2 loss."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from forelearn.bench.claims.statements import (
    ROLES,
    Claim,
    CurveCheck,
    differs,
    judged,
    unmeasured,
)
from forelearn.summary import CURVE, over_seeds, settling_time


def supervised_claims(
    claims: Mapping[str, Any], risks: pd.DataFrame, run_settings: Mapping[str, Any]
) -> Iterator[Claim]:
    """Judge each claim. `run_settings` holds the settings in the table's provenance."""
    # Before `seed`, a column of this name would be a swept setting.
    if "loss" in risks.columns[list(risks).index("seed") :]:
        risks = risks[risks["loss"].isin(["error", "squared_error"])]
    summary = over_seeds(risks).set_index("cutoff").sort_index()
    # The variants of a sweep share their labels, so no claim can name one.
    curves = {labels: curve for labels, curve in summary.groupby(CURVE) if curve.index.is_unique}
    uniform = run_settings["weightings"].get("uniform", {}).get("target", "").endswith(":Uniform")
    for check in (CurveCheck(**fields) for fields in claims["checks"]):
        process, sampling, learner, embedding = check.curve
        text = f"{learner} + {embedding} on {process} ({sampling}) {_describe(check)}"
        text = f"{claims['source']}: {text}" if claims["source"] else text
        baseline = (process, sampling, *check.minus) if check.minus else check.curve
        entries = dict.fromkeys(zip([*ROLES, *ROLES], check.curve + baseline, strict=True))
        differing = [
            label
            for group, label in entries
            if differs(claims["given"], run_settings, group, label)
        ]
        curve, baseline_curve = (
            curves.get((*labels, "uniform")) for labels in (check.curve, baseline)
        )
        outcome = None
        if curve is not None and baseline_curve is not None and uniform and not differing:
            offset = baseline_curve["median"] if check.minus else 0
            outcome = _measure(check, curve.assign(median=curve["median"] - offset))
        if outcome is None:
            yield unmeasured(text, check.published, differing)
        else:
            yield judged(text, check.published, *outcome)


def _describe(check: CurveCheck) -> str:
    if check.settles:
        earliest, latest = check.settles
        return f"settles between {earliest} and {latest}" if earliest else f"settles by {latest}"
    bounds = {"at least": check.at_least, "at most": check.at_most}
    bound = " and ".join(f"{words} {b:g}" for words, b in bounds.items() if b is not None)
    above = f" above that of {' + '.join(check.minus)}" if check.minus else ""
    where = f"every cutoff from {check.since} on" if check.since else "every cutoff"
    return f"has risk {bound}{above} at {f'cutoff {check.cutoff}' if check.cutoff else where}"


def _measure(check: CurveCheck, curve: pd.DataFrame) -> tuple[str, bool] | None:
    """Return what was measured and whether the claim holds, or None if the curve is too short."""
    if check.settles:
        earliest, latest = check.settles
        if curve.index[-1] < latest:
            return None
        time = settling_time(curve.index.to_numpy(), (curve["median"] - curve["bayes"]).to_numpy())
        return "never" if np.isinf(time) else f"{time:.0f}", earliest <= time <= latest
    selected = curve.index == check.cutoff if check.cutoff else curve.index >= check.since
    risk = curve["median"][selected]
    if risk.empty:
        return None
    low = -np.inf if check.at_least is None else check.at_least
    high = np.inf if check.at_most is None else check.at_most
    measured = f"{risk.min():.3f}" + (f" to {risk.max():.3f}" if len(risk) > 1 else "")
    return measured, bool(risk.between(low, high).all())
