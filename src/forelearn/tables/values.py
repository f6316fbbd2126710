"""Turning a column of cells into numbers or categories, without guessing silently."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from forelearn.errors import option
from forelearn.tables.columns import as_text, full_match, refuse_cells
from forelearn.tables.options import Mark

# These mean "missing" only among numbers: among categories, NA may be Namibia.
STANDARD_MARKERS = ["na", "n/a", "#n/a", "nan", "null", "none"]
MAX_FLOAT32 = float(np.finfo(np.float32).max)
MINUS = "\u2212"
THOUSANDS = {".": "[, '\u202f]", ",": "[. '\u202f]"}


def _number_pattern(mark: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:{THOUSANDS[mark]}[0-9]{{3}})+"
    digits = rf"(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return rf"[-+{MINUS}]?(?:{digits}|(?i:inf|infinity))"


NUMBER = {mark: _number_pattern(mark) for mark in THOUSANDS}
ANY_NUMBER = f"(?:{'|'.join(NUMBER.values())})"

PLAIN = {mark: f"(?:-?[0-9]+(?:[{mark}][0-9]+)?(?:e-?[0-9]+)?)?" for mark in THOUSANDS}
"""A machine-written number, or an empty cell. A column of these takes a fast path."""
THREE_DECIMALS = r"[1-9][0-9]{0,2}\.[0-9]{3}"
OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}

CURRENCY = "[$€£¥₹]"
UNIT = f"(?:{CURRENCY}|%)"
AMOUNT = f"[-+{MINUS}(]?{CURRENCY}? *[(]?{ANY_NUMBER}[ \u202f]*{UNIT}?[-)]?"


def _strip_units(text: pd.Series) -> pd.Series:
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
        commonest = units[units != ""].mode()[0]
        mismatched = (units != commonest) & ((units != "") | (commonest == "%"))
        refuse_cells(text, mismatched, f"is not in {commonest}, as others in its column are.")


def _strip(column: pd.Series) -> pd.Series:
    return column.astype("string[pyarrow]").str.strip().str.replace("\xa0", " ")


def _is_plain(column: pd.Series, mark: Mark) -> bool:
    return isinstance(column.dtype, pd.StringDtype) and bool(full_match(column, PLAIN[mark]).all())


def _is_number(text: pd.Series, mark: str) -> pd.Series:
    return pd.Series(full_match(text, NUMBER[mark]), text.index)


def _parse(text: pd.Series, mark: str) -> pd.Series:
    """Return the numbers written with that decimal mark, and NaN for other cells."""
    plain = text.where(_is_number(text, mark)).str.replace(THOUSANDS[mark], "", regex=True)
    return plain.str.replace(",", ".").str.replace(MINUS, "-").astype("Float64").astype(float)


def decimal_mark(columns: Iterable[pd.Series]) -> Mark | None:
    """Infer the decimal mark from unambiguous cells. Return None if there are none, or both."""
    marks: set[Mark] = set()
    for column in columns:
        if mark := next((mark for mark in OTHER_MARK if _is_plain(column, mark)), None):
            if mark not in marks:
                with_mark = column[column.str.contains(mark, regex=False, na=False)]
                if not _is_number(with_mark, OTHER_MARK[mark]).all():
                    marks.add(mark)
        elif not is_numeric_dtype(column):
            text = _strip_units(_strip(column).dropna())
            point, comma = _is_number(text, "."), _is_number(text, ",")
            if (point | comma).sum() * 2 > (text != "").sum():
                if (point & ~comma).any():
                    marks.add(".")
                if (comma & ~point).any():
                    marks.add(",")
    return marks.pop() if len(marks) == 1 else None


def _refuse_ambiguous_point(column: pd.Series) -> None:
    """Among whole numbers under 1,000, 1.150 may mean 1150."""
    if not column.astype("string[pyarrow]").str.contains(".", regex=False).any():
        return
    text, sign = _strip_units(_strip(column)), f"[-+{MINUS}]?"
    small, grouped = full_match(text, sign + "[0-9]{1,3}"), full_match(text, sign + THREE_DECIMALS)
    if small.any() and (small | grouped | ~full_match(text, ANY_NUMBER)).all():
        refuse_cells(
            column,
            grouped,
            "may have a decimal point or a point between thousands. "
            f"Pass {option('decimal', '.')} or {option('decimal', ',')} to say which.",
        )


@dataclass
class CellParser:
    """Converts columns of raw cells to numbers or categories."""

    missing: tuple[str, ...]
    """The user's markers. A numeric one matches in any spelling: -200 matches -200,0."""
    decimal: Mark | None
    delimiter: str | None = None

    def read(self, column: pd.Series) -> pd.Series:
        if _is_plain(column, self.decimal or "."):
            return self._validated(self._from_plain_text(column), column)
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
        if is_numeric_dtype(column):
            numbers = column.astype(float)
        elif _is_plain(column, self.decimal or "."):
            numbers = self._from_plain_text(column)
        else:
            numbers = self._from_text(column)
        return self._validated(numbers, column)

    def _validated(self, numbers: pd.Series, column: pd.Series) -> pd.Series:
        """Mask the user's missing-value markers, and refuse what overflows single precision."""
        if self.missing:
            markers = pd.Series(self.missing, dtype="string[pyarrow]").str.replace(",", ".")
            numbers = numbers.mask(numbers.isin(_parse(markers, ".")))
        refuse_cells(
            column,
            np.abs(numbers.to_numpy()) > MAX_FLOAT32,
            "is infinite or too large. "
            f"If it marks a missing value, name it with {option('missing')}.",
        )
        return numbers

    def _without_markers(self, column: pd.Series) -> pd.Series:
        text = _strip(column)
        return text.mask(text.isin(["", *self.missing]) | text.str.lower().isin(STANDARD_MARKERS))

    def _from_plain_text(self, column: pd.Series) -> pd.Series:
        if self.decimal is None:
            _refuse_ambiguous_point(column)
        text = pa.array(column, pa.large_string())
        text = pc.if_else(pc.equal(text, ""), None, text)
        text = pc.replace_substring(text, ",", ".") if self.decimal == "," else text
        numbers = pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
        return pd.Series(numbers, column.index, name=column.name)

    def _from_text(self, column: pd.Series) -> pd.Series:
        if self.decimal is None:
            _refuse_ambiguous_point(column)
        text = self._without_markers(column)
        if text.str.contains(UNIT).any():
            _refuse_mixed_units(text.dropna())
        text = _strip_units(text)
        lower = text.str.lower()
        text = text.mask(lower.isin(["true"]), "1").mask(lower.isin(["false"]), "0")
        present = text.dropna()
        parsable = {mark: _is_number(present, mark).sum() for mark in THOUSANDS}
        if parsable["."] != parsable[","]:
            mark = max(parsable, key=parsable.__getitem__)
        else:
            if self.decimal is None and self.delimiter != ",":
                refuse_cells(
                    present,
                    _is_number(present, ",") & present.str.contains(","),
                    "may have a decimal comma or a thousands separator. "
                    f"Pass {option('decimal', ',')} or {option('decimal', '.')} to say which.",
                )
            mark = self.decimal or "."
        numbers = _parse(text.fillna(""), mark)
        refuse_cells(
            column,
            full_match(text, f"[<>≤≥]=? *{AMOUNT}"),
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
