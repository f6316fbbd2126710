"""Which cycles and trends are significant, and how far a forecast carries each trend."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from forelearn.embeddings.auto.finding import Finding, FoundPeriod
from forelearn.embeddings.auto.peaks import MIN_CYCLES
from forelearn.embeddings.auto.search import SIGNIFICANCE_THRESHOLD, USE_THRESHOLD
from forelearn.embeddings.calendar import CALENDAR
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.block_fit import BlockFit
from forelearn.terms.components.base import Component, Product
from forelearn.terms.components.kernels import DampedTrend
from forelearn.terms.components.seasons import Growth
from forelearn.terms.posterior import Forecast, Posterior
from forelearn.terms.proposals import Catalogue
from forelearn.terms.timeline import Points


def p_value(shared: BlockFit, name: str) -> float:
    """Return a Wald test's p-value for the fixed coefficients of this name all being zero.

    Shrinkage makes the statistic a weighted sum of chi-squares, whose tail is bounded by that of
    one chi-square with the largest weight.
    """
    design = shared.design
    columns = design.named(name)[design.column_owners]
    if not columns.any():
        return 1.0
    std, statistic, weights = shared.last.prior_std[columns], 0.0, []
    for _, _, coefficients, root, _ in shared.kept.values():
        root = root[:, columns] / std
        variances, axes = np.linalg.eigh(root.T @ root)
        statistic += np.sum((coefficients[columns] / std @ axes) ** 2 / variances.clip(1e-14))
        weights.append((1 - variances).clip(1e-14))
    largest = np.max(weights)
    return float(chdtrc(np.sum(weights) / largest, statistic / largest))


def insignificant_cycles(shared: BlockFit, catalogue: Catalogue) -> list[str]:
    """Return the cycles found that the other components account for about as well."""
    searched = catalogue.span / catalogue.tick
    return [
        name
        for name in catalogue.cycles
        if p_value(shared, name) * searched > np.exp(-SIGNIFICANCE_THRESHOLD)
    ]


def significant_periods(shared: BlockFit, catalogue: Catalogue) -> list[FoundPeriod]:
    if not catalogue.found:
        return []
    searched = catalogue.found.finding
    own = [each.length for each in catalogue.cycles.values()]
    periods = [each for each in searched.periods if each.length in own or catalogue.rule]
    for name, length in zip(("day", "week", "month", "year"), CALENDAR, strict=True):
        listed = np.isclose(length, [each.length for each in periods], rtol=2e-3).any()
        if catalogue.span > MIN_CYCLES * length and not listed:
            # Each of the calendar's periods was tried (Bonferroni).
            # The search sees a cycle even where a feature, such as the hour, accounts for it.
            near = (each for each in searched.periods if abs(each.length / length - 1) < 2e-3)
            searched_p = [each.p_value for each in near if each.claimed]
            p = min([len(CALENDAR) * p_value(shared, name), *searched_p])
            if p < np.exp(-USE_THRESHOLD):
                claimed = bool(p < np.exp(-SIGNIFICANCE_THRESHOLD))
                periods.append(FoundPeriod(length, catalogue.span / length, p, claimed))
    return periods


def net_rise(shared: Posterior, points: Points) -> float:
    """Return the trend's change over the past, as a z-score against the level's variance."""
    trends = np.array([each.name == "trend" for each in shared.block.components])
    ends = replace(points[:2], t=np.array([points.timeline.start, points.timeline.end]))
    walk, stationary = shared.variances[0, :2]
    rise = np.diff(Forecast(shared, ends).mean(trends), axis=0)
    return float(np.abs(rise).max() / np.sqrt(walk + 2 * stationary))


def finding(catalogue: Catalogue, periods: list[FoundPeriod], trend: float, rise: float) -> Finding:
    """`trend` is the z-score of the shared trend's latest slope, and `rise` its `net_rise`."""
    assert catalogue.found
    searched = catalogue.found.finding
    moving = bool(catalogue.rule or catalogue.found.slopes.any())
    used, claimed = (
        trend > limit or rise > priors.RISE_THRESHOLD for limit in priors.TREND_THRESHOLDS
    )
    return Finding(
        periods,
        trend=used or (moving and searched.trend),
        trend_claimed=claimed or (moving and searched.trend_claimed),
    )


def damp_trends(posterior: Posterior, points: Points) -> float:
    """Set each trend's horizon from its z-score, and return the z-score of the level's trend."""
    span, components = points.timeline.span, posterior.block.components
    rows = points[:: len(points) // 50 + 1]
    of_level = np.array([trend_of(each) is not None for each in components])
    of_features = of_level & [isinstance(each.basis, Product) for each in components]
    score = 0.0
    for chosen in (of_features, of_level & ~of_features):
        if not chosen.any():
            continue
        slopes, variances = _slopes(posterior, rows, chosen, 0.0)
        score = float(np.sqrt(np.max(np.sum(slopes**2, axis=0) / variances.sum(axis=0))))
        horizon = span * (priors.TREND_HORIZON + min(score / priors.TREND_Z, 1e3) ** 4)
        if posterior.block.by is None and chosen is not of_features and slopes.shape[1] == 1:
            # Growth that has been slowing goes on slowing, at the same rate.
            before = _slopes(posterior, rows[:1], chosen, priors.DECELERATION_LAG * span)[0].item()
            now = slopes[0, 0]
            ratio = before * np.sign(now) / (abs(now) + np.sqrt(variances[0, 0]))
            if ratio > 1:
                horizon = min(horizon, priors.DECELERATION_LAG * span / np.log(ratio))
        for k in np.flatnonzero(chosen):
            if trend := trend_of(components[k]):
                trend.horizon = float(horizon)
    return score


def trend_of(component: Component) -> DampedTrend | Growth | None:
    part = component.kernel if isinstance(component.kernel, DampedTrend) else component.basis
    part = part.right if isinstance(part, Product) else part
    return part if isinstance(part, DampedTrend | Growth) else None


def _slopes(posterior: Posterior, rows: Points, chosen: Array, ago: float) -> tuple[Array, Array]:
    """Return the mean and the variance of what the chosen components gain in a short time."""
    start, step = rows.timeline.end - ago, rows.timeline.span / 50
    first, then = (
        Forecast(posterior, replace(rows, t=np.full(len(rows), t))) for t in (start, start + step)
    )
    loadings, X = (b - a for a, b in zip(first.only(chosen), then.only(chosen), strict=True))
    return then.mean(chosen) - first.mean(chosen), then.uncertainty(loadings, X) + 1e-300
