"""Which trends and cycles are significant. A trend that is not is carried only a little way."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from forelearn.embeddings.auto.finding import Finding, FoundPeriod
from forelearn.embeddings.auto.peaks import FEWEST_CYCLES
from forelearn.embeddings.auto.search import CLAIM, USE
from forelearn.embeddings.calendar import CALENDAR
from forelearn.terms import priors
from forelearn.terms.components.base import Product
from forelearn.terms.components.kernels import DampedTrend
from forelearn.terms.components.seasons import Growth
from forelearn.terms.model import Latent
from forelearn.terms.posterior import Forecast
from forelearn.terms.proposals import Catalogue


def judge(latent: Latent, catalogue: Catalogue, timed: bool) -> Finding:
    found, timeline = catalogue.found, catalogue.timeline
    if not found:
        return Finding(too_little_history=timed)
    shared, last = latent.posteriors[0], catalogue.points[[-1, -1]]
    ahead = Forecast(shared, replace(last, t=timeline.end + np.array([0, timeline.span])))
    loadings, X = (np.diff(each, axis=0) for each in ahead.only("trend"))
    slope = np.max(np.diff(ahead.mean("trend"), axis=0) ** 2 / (ahead.uncertainty(loadings, X) + 1e-300)) ** 0.5
    for posterior in latent.posteriors:
        for each in posterior.block.components:
            part = each.basis.right if isinstance(each.basis, Product) else each.kernel or each.basis
            if isinstance(part, DampedTrend | Growth) and slope < priors.SURE_TREND:
                part.reach = priors.REACH * timeline.span
    return Finding(found.finding.periods, trend=bool(slope > 2), trend_claimed=bool(slope > priors.SURE_TREND))
