"""How to read a table. The command line and a study's config both fill these in."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from forelearn.settings import settings


def _texts(value: Any) -> tuple[str, ...]:
    """Let a config write `time: date` for a list of one, and `missing: -200` without quotes."""
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))


Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
Mark = Literal[".", ","]
Task = Literal["classification", "regression"]


@settings
class Reading:
    time: Annotated[Texts, Field(min_length=1)]
    target: str
    features: Texts | None = None
    """None takes every other named column."""
    drop: Texts = ()
    categorical: Texts = ()
    missing: Texts = ()
    threshold: float | Literal["median"] | None = None
    task: Task | None = None
    time_format: str | None = None
    time_zone: str | None = None
    decimal: Mark | None = None
    encoding: str = "utf-8-sig"
