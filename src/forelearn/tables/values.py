"""Turning a column of cells into numbers or categories, without guessing silently."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from forelearn.errors import option
from forelearn.tables.columns import as_text, matches, refuse_cells
from forelearn.tables.options import Mark

# These mean "missing" only among numbers: among categories, NA may be Namibia.
USUAL_MARKERS = ["na", "n/a", "#n/a", "nan", "null", "none"]
LARGEST = float(np.finfo(np.float32).max)
MINUS = "\u2212"
THOUSANDS = {".": "[, '\u202f]", ",": "[. '\u202f]"}


def _number_pattern(mark: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:{THOUSANDS[mark]}[0-9]{{3}})+"
    digits = rf"(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return rf"[-+{MINUS}]?(?:{digits}|(?i:inf|infinity))"


NUMBER = {mark: _number_pattern(mark) for mark in THOUSANDS}
ANY_NUMBER = f"(?:{'|'.join(NUMBER.values())})"

PLAIN = {mark: f"(?:-?[0-9]+(?:[{mark}][0-9]+)?(?:e-?[0-9]+)?)?" for mark in THOUSANDS}
"""As programs write numbers, or an empty cell. A column of these needs no closer look."""
THREE_DECIMALS = r"[1-9][0-9]{0,2}\.[0-9]{3}"
OTHER: dict[Mark, Mark] = {".": ",", ",": "."}

CURRENCY = "[$€£¥₹]"
UNIT = f"(?:{CURRENCY}|%)"
AMOUNT = f"[-+{MINUS}(]?{CURRENCY}? *[(]?{ANY_NUMBER}[ \u202f]*{UNIT}?[-)]?"


def _bare(text: pd.Series) -> pd.Series:
    """Write amounts such as $5, 5 %, (5) and 5- as plain numbers."""
    if not text.str.contains(f"{UNIT}|[-)]$").any():
        return text
    bare = text.str.replace(f"[ \u202f]*{UNIT} *", "", regex=True)
    bare = bare.str.replace(r"^\((.*)\)$|^(.*)-$", r"-\1\2", regex=True)
    return text.mask(text.str.fullmatch(AMOUNT).fillna(False), bare)


def _refuse_mixed_units(text: pd.Series) -> None:
    """An amount may lack its currency, but 0.5 among percentages may be a half or 0.5 %."""
    text = text[text.str.fullmatch(AMOUNT) & text.str.contains("[1-9]")]
    units = text.str.replace(r"[^$€£¥₹%]", "", regex=True)
    if (units != "").any():
        usual = units[units != ""].mode()[0]
        odd = (units != usual) & ((units != "") | (usual == "%"))
        refuse_cells(text, odd, f"is not in {usual}, as others in its column are.")


def _tidied(column: pd.Series) -> pd.Series:
    return column.astype("string[pyarrow]").str.strip().str.replace("\xa0", " ")


def _is_plain(column: pd.Series, mark: Mark) -> bool:
    return isinstance(column.dtype, pd.StringDtype) and bool(matches(column, PLAIN[mark]).all())


def _fits(text: pd.Series, mark: str) -> pd.Series:
    return pd.Series(matches(text, NUMBER[mark]), text.index)


def _parse(text: pd.Series, mark: str) -> pd.Series:
    """Return the numbers written with that decimal mark, and NaN for other cells."""
    plain = text.where(_fits(text, mark)).str.replace(THOUSANDS[mark], "", regex=True)
    return plain.str.replace(",", ".").str.replace(MINUS, "-").astype("Float64").astype(float)


def decimal_mark(columns: Iterable[pd.Series]) -> Mark | None:
    """Return the mark that settles a cell such as 1,234, or None if the cells do not show it."""
    shown: set[Mark] = set()
    for column in columns:
        if mark := next((mark for mark in OTHER if _is_plain(column, mark)), None):
            if mark not in shown:
                marked = column[column.str.contains(mark, regex=False, na=False)]
                shown |= set() if _fits(marked, OTHER[mark]).all() else {mark}
        elif not is_numeric_dtype(column):
            text = _bare(_tidied(column).dropna())
            point, comma = _fits(text, "."), _fits(text, ",")
            if (point | comma).sum() * 2 > (text != "").sum():
                shown |= {"."} if (point & ~comma).any() else set()
                shown |= {","} if (comma & ~point).any() else set()
    return shown.pop() if len(shown) == 1 else None


def _refuse_thousands(column: pd.Series) -> None:
    """Among whole numbers under 1,000, 1.150 may well be the next thousand."""
    if not column.astype("string[pyarrow]").str.contains(".", regex=False).any():
        return
    text, sign = _bare(_tidied(column)), f"[-+{MINUS}]?"
    small, grouped = matches(text, sign + "[0-9]{1,3}"), matches(text, sign + THREE_DECIMALS)
    if small.any() and (small | grouped | ~matches(text, ANY_NUMBER)).all():
        refuse_cells(
            column,
            grouped,
            "may have a decimal point or a point between thousands. "
            f"Pass {option('decimal', '.')} or {option('decimal', ',')} to say which.",
        )


@dataclass
class Values:
    missing: tuple[str, ...]
    """The user's markers. A numeric one matches in any spelling: -200 matches -200,0."""
    decimal: Mark | None
    delimiter: str | None = None

    def read(self, column: pd.Series) -> pd.Series:
        return self.numbers(column) if self.are_numbers(column) else self.categories(column)

    def are_numbers(self, column: pd.Series) -> bool:
        """Say whether at least half of the cells that are not missing are numbers."""
        if is_numeric_dtype(column) or _is_plain(column, self.decimal or "."):
            return True
        if isinstance(column.dtype, pd.CategoricalDtype):
            return False
        text = self._without_markers(column).dropna()
        return text.str.fullmatch(AMOUNT).sum() * 2 >= len(text)

    def categories(self, column: pd.Series) -> pd.Series:
        text = as_text(column)
        return text.mask(text.isin(["", *self.missing]))

    def numbers(self, column: pd.Series) -> pd.Series:
        numbers = column.astype(float) if is_numeric_dtype(column) else self._from_text(column)
        if self.missing:
            markers = pd.Series(self.missing, dtype="string[pyarrow]").str.replace(",", ".")
            numbers = numbers.mask(numbers.isin(_parse(markers, ".")))
        refuse_cells(
            column,
            np.abs(numbers.to_numpy()) > LARGEST,
            "is infinite or too large. "
            f"If it marks a missing value, name it with {option('missing')}.",
        )
        return numbers

    def _without_markers(self, column: pd.Series) -> pd.Series:
        text = _tidied(column)
        return text.mask(text.isin(["", *self.missing]) | text.str.lower().isin(USUAL_MARKERS))

    def _from_text(self, column: pd.Series) -> pd.Series:
        if self.decimal is None:
            _refuse_thousands(column)
        if _is_plain(column, self.decimal or "."):
            text = pa.array(column, pa.large_string())
            text = pc.if_else(pc.equal(text, ""), None, text)
            text = pc.replace_substring(text, ",", ".") if self.decimal == "," else text
            numbers = pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
            return pd.Series(numbers, column.index, name=column.name)
        text = self._without_markers(column)
        if text.str.contains(UNIT).any():
            _refuse_mixed_units(text.dropna())
        text = _bare(text)
        lower = text.str.lower()
        text = text.mask(lower.isin(["true"]), "1").mask(lower.isin(["false"]), "0")
        filled = text.dropna()
        fitting = {mark: _fits(filled, mark).sum() for mark in THOUSANDS}
        if fitting["."] != fitting[","]:
            mark = max(fitting, key=fitting.__getitem__)
        else:
            if self.decimal is None and self.delimiter != ",":
                refuse_cells(
                    filled,
                    _fits(filled, ",") & filled.str.contains(","),
                    "may have a decimal comma or a thousands separator. "
                    f"Pass {option('decimal', ',')} or {option('decimal', '.')} to say which.",
                )
            mark = self.decimal or "."
        numbers = _parse(text.fillna(""), mark)
        refuse_cells(
            column,
            matches(text, f"[<>≤≥]=? *{AMOUNT}"),
            "is a limit, not a number. Write one in its place, such as the limit or half of it: "
            "leaving out only the smallest or the largest values would bias the model.",
        )
        refuse_cells(
            column,
            numbers.isna() & text.notna(),
            "is not a number like the rest of its column. If it marks a missing value, name it "
            f"with {option('missing')}; if the column holds categories, name it with "
            f"{option('categorical')}.",
        )
        return numbers
