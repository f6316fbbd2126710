"""Moving a fitted model on with newer rows. Its components, variances and trees stay as fitted."""

from dataclasses import replace

import numpy as np

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import SERIES
from forelearn.terms.likelihoods import BoxCox, Gaussian
from forelearn.terms.model import Classifier, Regressor, Updates
from forelearn.terms.online import Filter, OutlierRule, filtered
from forelearn.terms.posterior import KNOTS, Forecast, Posterior
from forelearn.terms.timeline import Points, positions

BATCH_ROWS = 20_000


def updated[M: (Classifier, Regressor)](model: M, X: Array, t: Array, y: Array) -> M:
    """Return a model that has also seen these rows, which are in order of time."""
    model = _with_series(model, X, y)
    timeline = model.layout.timeline
    if model.layout.timed:
        reached = max(timeline.updated, float(timeline.position(t[-1:])[0]) - timeline.end)
        timeline = replace(timeline, updated=reached)
    model = replace(model, layout=replace(model.layout, timeline=timeline))
    for start in range(0, len(t), BATCH_ROWS):
        rows = slice(start, start + BATCH_ROWS)
        model = _filter(model, model.points(X[rows], t[rows]), y[rows])
    return model


def _with_series[M: (Classifier, Regressor)](model: M, X: Array, y: Array) -> M:
    """Give each new series the usual noise and, if the target is positive, its own unit."""
    known = model.layout.series
    updates = model.updates or Updates(np.zeros(1 if known is None else len(known)))
    if known is None or not (unseen := ~np.isin(X[:, -1], known)).any():
        return replace(model, updates=updates)
    new, which = np.unique(X[unseen, -1], return_inverse=True)

    def extended(values: Array) -> Array:
        own = values[np.minimum(np.arange(len(known)), len(values) - 1)]
        return np.concatenate([own, values[[-1] * (len(new) + 1)]])

    runs, layout = np.append(updates.runs, 0 * new), model.layout
    updates = replace(updates, runs=runs, refit=updates.refit or "there are new series")
    model = replace(model, layout=replace(layout, series=np.append(known, new)), updates=updates)
    if isinstance(model, Regressor):
        model.noise, likelihood = extended(model.noise), model.likelihood
        if isinstance(likelihood, Gaussian):
            sizes = extended(likelihood.sizes)
            if isinstance(likelihood.transform, BoxCox) and likelihood.transform.power < 1:
                means = np.bincount(which, y[unseen] - likelihood.origin) / np.bincount(which)
                sizes[len(known) : -1] = np.where(means * sizes[-1] > 0, means, sizes[-1])
            model.likelihood = replace(likelihood, sizes=sizes)
    return model


def _filter[M: (Classifier, Regressor)](model: M, points: Points, y: Array) -> M:
    """Linearise the likelihood at each row's filtered f, and filter again until that converges."""
    latent, likelihood, updates = model.latent, model.likelihood, model.updates
    assert updates
    forecasts = [Forecast(each, points) for each in latent.posteriors]
    blocks, means = [BlockUpdate(each, points) for each in forecasts], [f.mean() for f in forecasts]
    offset, g = latent.intercepts + latent.interactions(forecasts, points), np.sum(means, axis=0)
    # A block cannot go back in time, so for a row that comes late its part is taken as given.
    given = np.sum([f.late[:, None] * mean for f, mean in zip(forecasts, means, strict=True)], 0)
    response, dispersions = _observations(model, points, y)
    starts = np.append(np.unique(points.t, return_index=True)[1], len(points))
    level = max(k for k, each in enumerate(latent.posteriors) if each.block.by in (None, SERIES))
    shifts, outliers = np.zeros(len(y)), np.zeros(len(y), bool)
    longest = priors.SHIFT_RUN if model.layout.timed else len(y) + updates.rows + 1
    for _ in range(1 if likelihood.linear else priors.MAX_PASSES):
        before, runs = g.copy(), updates.runs.copy()
        for output in range(g.shape[1]):
            f = offset + g @ latent.directions
            residual, terms = likelihood.working_along(response, f, output)
            noise = np.einsum("ik,ik->i", terms, dispersions)
            limits = _limits(model, noise)
            mean = filtered(
                tuple(block.start(output) for block in blocks),
                starts,
                g[:, output] + residual - given[:, output],
                noise,
                OutlierRule(
                    limits,
                    priors.DOWNWEIGHT_FROM,
                    points.series,
                    runs,
                    longest,
                    level,
                    shifts,
                    outliers,
                ),
            )
            g[:, output] += (mean + given[:, output] - g[:, output]).clip(-1.5, 1.5)
        if np.abs(g - before).max() < priors.PASS_TOLERANCE:
            break
    updates = Updates(runs, updates.rows + len(y), updates.outliers + outliers.sum(), updates.refit)
    updates.refit = updates.refit or _why_refit(model, updates, y, bool(shifts.any()))
    latent = replace(latent, posteriors=[block.posterior() for block in blocks])
    return replace(model, latent=latent, updates=updates)


def _observations(model: Classifier | Regressor, points: Points, y: Array) -> tuple[Array, Array]:
    """Return the response, and the factors on the terms of its variance."""
    if isinstance(model, Classifier):
        return y[:, None] == model.seen[len(model.seen) == 2 :], np.ones((len(y), 1))
    dispersions = np.insert(model.noise[points.series], 0, 1, axis=1)
    return model.likelihood.response(y, points.series), dispersions


def _limits(model: Classifier | Regressor, noise: Array) -> Array:
    """No label is an outlier. A count's limit allows for its skewness (Cornish and Fisher)."""
    if isinstance(model, Classifier):
        return np.full(len(noise), 1e30)
    skewness = 2 * np.sqrt(noise) * (not model.likelihood.linear)
    return priors.OUTLIER + skewness * (priors.OUTLIER**2 - 1) / 6


def _why_refit(
    model: Classifier | Regressor, updates: Updates, y: Array, shift: bool
) -> str | None:
    timeline, (few, share) = model.layout.timeline, priors.REFIT_OUTLIERS
    if model.finding_.too_little_history:
        return "the fit had too little history to use time"
    if shift:
        return "the level has shifted"
    if updates.outliers > few + share * updates.rows:
        return "many of the new rows were outliers"
    if isinstance(model, Regressor) and (y != y.clip(*model.bounds)).any():
        return "the target has left the range that it seemed to keep to"
    if timeline.updated > priors.REFIT_GROWTH * timeline.span:
        return "the history has grown a good deal since the fit"
    return None


class BlockUpdate:
    """The filter of one block over the new rows, from its posterior to the next."""

    def __init__(self, forecast: Forecast, points: Points) -> None:
        self.before = before = forecast.posterior
        self.points, self.late, own = points, forecast.late, before.block.codes(points)
        self.codes = np.unique(np.append(before.codes, own))
        self.group, self.kept = positions(self.codes, own), positions(self.codes, before.codes)
        self.touched, local = np.unique(self.group, return_inverse=True)
        self.source = positions(before.codes, self.codes[self.touched])
        last = np.where(self.source < 0, -np.inf, before.knot_times[before.last[self.source]])
        gaps, step = np.unique(np.append(0, _gaps(points.t, local, last)), return_inverse=True)
        # A new group's gap is infinite, and stands for the transition that draws a first state.
        table = before.block.undamped().transitions(gaps[gaps < np.inf], forecast.state_owners)
        Z, X = (
            np.multiply(each, ~self.late[:, None], order="C") for each in (forecast.Z, forecast.X)
        )
        self.fixed = Z, X, table, step[1:], local, before.variances[self.source]
        self.filters: dict[int, Filter] = {}

    def start(self, output: int) -> Filter:
        before, known = self.before, self.source[:, None] >= 0
        self.filters[output] = Filter(
            *self.fixed,
            before.states[before.last[self.source], :, output] * known,
            before.covariance[output, self.source] * known[..., None],
            before.coefficients[:, output].copy(),
            before.root.copy(),
            before.on_columns.copy(),
            np.zeros(self.fixed[0].shape),
        )
        return self.filters[output]

    def posterior(self) -> Posterior:
        before, filters = self.before, list(self.filters.values())
        source = np.append(positions(before.codes, self.codes), -1)
        covariance = before.covariance[:, source[:-1]]
        covariance[:, self.touched] = [each.covariance for each in filters]
        groups = np.append(self.kept[before.knot_groups], self.group[~self.late])
        times = np.append(before.knot_times, self.points.t[~self.late])
        path = np.stack([each.path[~self.late] for each in filters], axis=-1)
        knots = self._thinned(groups, times, KNOTS // len(self.codes) // len(filters))
        return Posterior(
            before.block,
            self.codes,
            groups[knots],
            times[knots],
            np.concatenate([before.states, path])[knots],
            covariance,
            before.variances[source],
            np.column_stack([each.coefficients for each in filters]),
            filters[0].root,
            filters[0].on_columns,
        )

    def _thinned(self, groups: Array, times: Array, count: int) -> Array:
        """Return each group's last knot in each bin of a grid that coarsens as time passes."""
        timeline, order = self.points.timeline, np.lexsort([times, groups])
        doublings = np.floor(np.log2(1 + timeline.updated / timeline.span))
        bins = (times[order] - timeline.start) // (timeline.span * 2**doublings / max(count, 1))
        return order[np.append((np.diff(bins) != 0) | (np.diff(groups[order]) != 0), True)]


def _gaps(t: Array, group: Array, last: Array) -> Array:
    """Return the time since each row's group last moved, given when each did before these rows."""
    order = np.argsort(group, kind="stable")
    first = np.diff(group[order], prepend=-1) > 0
    previous = np.maximum(np.where(first, -np.inf, np.roll(t[order], 1)), last[group[order]])
    return (t[order] - previous).clip(min=0)[np.argsort(order)]
