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
    """Its median forecast. It may have seen these public series in training."""

    requires: ClassVar[str | None] = "chronos"
    model: str = "amazon/chronos-2"
    """A name on Hugging Face, or a folder."""
    context: Count = 4096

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

    def continued(self, histories: list[Array], steps: int, cycles: list[int]) -> list[Array]:
        recent = [y[-self.context :].astype(np.float32) for y in histories]
        medians, _ = _pipeline(self.model).predict_quantiles(recent, steps, quantile_levels=[0.5])
        return [median.numpy().ravel() for median in medians]
