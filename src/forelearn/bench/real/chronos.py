"""Amazon's pretrained Chronos-2."""

from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from forelearn.bench.real.stepwise import Stepwise
from forelearn.rows import Array
from forelearn.settings import Count, settings


@cache
def _pipeline(model: str) -> Any:
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained(model, device_map="cpu")


@settings
class Chronos2(Stepwise):
    """Its median forecast, with holidays as a known covariate.

    It may have seen these public series in training.
    """

    requires: ClassVar[str | None] = "chronos"
    model: str = "amazon/chronos-2"
    """A name on Hugging Face, or a folder."""
    context: Count = 8192
    """The most past values that it reads, which by default is the model's own limit."""

    def missing(self) -> str | None:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            if not Path(self.model).is_dir() and not try_to_load_from_cache(
                self.model, "config.json"
            ):
                hf_hub_download(self.model, "config.json")
        except OSError, ValueError:
            return f"the model '{self.model}', which could not be downloaded"
        return None

    def continued(
        self, histories: list[Array], steps: int, step: str, holiday: Array | None
    ) -> list[Array]:
        def task(history: Array) -> dict[str, Any]:
            target = history[-self.context :].astype(np.float32)
            if holiday is None:
                return {"target": target}
            flags = holiday[-len(target) - steps :].astype(np.float32)
            return {
                "target": target,
                "past_covariates": {"holiday": flags[:-steps]},
                "future_covariates": {"holiday": flags[-steps:]},
            }

        tasks = list(map(task, histories))
        medians, _ = _pipeline(self.model).predict_quantiles(tasks, steps, quantile_levels=[0.5])
        return [median.numpy().ravel() for median in medians]
