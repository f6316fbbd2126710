"""The mean of statsforecast's AutoETS and AutoTheta."""

from typing import ClassVar

import numpy as np

from forelearn.bench.real.stepwise import Stepwise, seasons
from forelearn.rows import Array
from forelearn.settings import settings

MAX_SMOOTHED_SEASON = 24


@settings
class StatsForecast(Stepwise):
    """Seasons that are long or several are first taken out with MSTL."""

    requires: ClassVar[str | None] = "statsforecast"

    def continued(
        self, histories: list[Array], steps: int, step: str, holiday: Array | None
    ) -> list[Array]:
        from statsforecast.models import MSTL, AutoETS, AutoTheta

        forecasts = []
        for y in histories:
            seen = [cycle for cycle in seasons(step) if 2 * cycle < len(y)] or [1]
            if len(seen) > 1 or seen[0] > MAX_SMOOTHED_SEASON:
                models = [MSTL(seen, trend) for trend in (AutoETS(model="ZZN"), AutoTheta())]
            else:
                models = [AutoETS(seen[0]), AutoTheta(seen[0])]
            forecasts.append(
                np.mean([model.forecast(y, steps)["mean"] for model in models], axis=0)
            )
        return forecasts
