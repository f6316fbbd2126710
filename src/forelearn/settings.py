"""Checked settings for processes, embeddings, learners and agents."""

from dataclasses import field
from typing import Annotated, cast, dataclass_transform

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def settings[T](cls: type[T]) -> type[T]:
    """Make a keyword-only dataclass that checks its fields and refuses unknown ones."""
    config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)
    return cast(type[T], dataclass(cls, config=config, kw_only=True))
