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
    claims: Mapping[str, Any], risks: pd.DataFrame, ran: Mapping[str, Any]
) -> Iterator[Claim]:
    """`ran` holds the settings in the table's provenance."""
    if "loss" in risks.columns[list(risks).index("seed") :]:
        risks = risks[risks["loss"].isin(["error", "squared_error"])]
    summary = over_seeds(risks).set_index("cutoff").sort_index()
    # The variants of a sweep share their labels, so no claim can name one.
    curves = {labels: curve for labels, curve in summary.groupby(CURVE) if curve.index.is_unique}
    uniform = ran["weightings"].get("uniform", {}).get("target", "").endswith(":Uniform")
    for check in (CurveCheck(**fields) for fields in claims["checks"]):
        process, sampling, learner, embedding = check.curve
        text = f"{learner} + {embedding} on {process} ({sampling}) {_wording(check)}"
        text = f"{claims['source']}: {text}" if claims["source"] else text
        rival = (process, sampling, *check.minus) if check.minus else check.curve
        entries = dict.fromkeys(zip([*ROLES, *ROLES], check.curve + rival, strict=True))
        differing = [label for g, label in entries if differs(claims["given"], ran, g, label)]
        curve, other = (curves.get((*labels, "uniform")) for labels in (check.curve, rival))
        outcome = None
        if curve is not None and other is not None and uniform and not differing:
            less = other["median"] if check.minus else 0
            outcome = _measure(check, curve.assign(median=curve["median"] - less))
        if outcome is None:
            yield unmeasured(text, check.published, differing)
        else:
            yield judged(text, check.published, *outcome)


def _wording(check: CurveCheck) -> str:
    if check.settles:
        earliest, latest = check.settles
        return f"settles between {earliest} and {latest}" if earliest else f"settles by {latest}"
    bounds = {"at least": check.at_least, "at most": check.at_most}
    bound = " and ".join(f"{words} {b:g}" for words, b in bounds.items() if b is not None)
    above = f" above that of {' + '.join(check.minus)}" if check.minus else ""
    where = f"every cutoff from {check.since} on" if check.since else "every cutoff"
    return f"has risk {bound}{above} at {f'cutoff {check.cutoff}' if check.cutoff else where}"


def _measure(check: CurveCheck, curve: pd.DataFrame) -> tuple[str, bool] | None:
    """Return what was measured and whether the claim holds, if the curve can say."""
    if check.settles:
        earliest, latest = check.settles
        if curve.index[-1] < latest:
            return None
        time = settling_time(curve.index.to_numpy(), (curve["median"] - curve["bayes"]).to_numpy())
        return "never" if np.isinf(time) else f"{time:.0f}", earliest <= time <= latest
    risk = curve["median"][
        curve.index == check.cutoff if check.cutoff else curve.index >= check.since
    ]
    if risk.empty:
        return None
    low = -np.inf if check.at_least is None else check.at_least
    high = np.inf if check.at_most is None else check.at_most
    measured = f"{risk.min():.3f}" + (f" to {risk.max():.3f}" if len(risk) > 1 else "")
    return measured, bool(risk.between(low, high).all())
