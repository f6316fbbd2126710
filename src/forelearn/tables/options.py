"""How to read a table. The command line and a study's config both fill these in."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from forelearn.settings import settings


def _texts(value: Any) -> tuple[str, ...]:
    """Let a config write `time: date` for a list of one, and `missing: -200` without quotes."""
    if value is None:
        return ()
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))


Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
UTF_8 = "utf-8-sig"
Mark = Literal[".", ","]
Task = Literal["classification", "regression"]


@settings
class Reading:
    """How to read a table.

    Parameters
    ----------
    time : str or list of str
        The time's column, or a date's and then a time of day's.
    target : str
        The column to predict.
    series : str or list of str, optional
        The column, or the columns, that name each series of a panel.
    features : list of str, optional
        Use just these; by default, every other named column.
    drop : list of str, optional
        Columns to leave out.
    categorical : list of str, optional
        Columns to read as categories, even if they look numeric.
    missing : list of str, optional
        Markers of a missing cell, such as `"-200"`.
    threshold : float or "median", optional
        Predict whether the target is above this.
    task : {"classification", "regression"}, optional
        By default, the target's values decide.
    time_format : str, optional
        Such as `"day-first"`, `"unix"` or `"%d/%m/%Y"`.
    time_zone : str, optional
        Where the data is from, such as `"Europe/Rome"`.
    decimal : {".", ","}, optional
        The decimal mark, where the file does not show it.
    encoding : str, optional
        By default UTF-8.
    sheet : str, optional
        A workbook's sheet, if several have the columns.
    """

    time: Annotated[Texts, Field(min_length=1)]
    target: str
    series: Texts = ()
    features: Texts | None = None
    drop: Texts = ()
    categorical: Texts = ()
    missing: Texts = ()
    threshold: float | Literal["median"] | None = None
    task: Task | None = None
    time_format: str | None = None
    time_zone: str | None = None
    decimal: Mark | None = None
    encoding: str = UTF_8
    sheet: str | None = None
