"""Numbers written with a decimal point or a decimal comma."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError

BLANKS = (
    "",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "#div/0!",
    "#value!",
    "#ref!",
    "#num!",
    "nan",
    "null",
    "none",
    "-",
    "–",
    "—",
    ".",
)
MISSING_CODES = (-99999, -9999, -9999.9, -999.99, -999.9, -999, -99.99, -99.9, -99, 999, 9999, 99999, 999999)
SPACES = "[ \u00a0\u202f'’]"


def _surely_decimal(mark: str, other: str) -> str:
    """Numbers in which `mark` cannot be grouping thousands."""
    return rf"[-+−–]?(\d*[{mark}](\d{{1,2}}|\d{{4,}})|(0|\d{{4,}})[{mark}]\d+|\d{{1,3}}([{other}]\d{{3}})+[{mark}]\d+)"


def decimal_mark(table: pd.DataFrame) -> str | None:
    """The mark that most of the table's unambiguous numbers use, or None if it has no such number."""
    text = [
        cells for _, cells in table.head(200_000 // (table.shape[1] + 1)).items() if pd.api.types.is_string_dtype(cells)
    ]
    points = sum(cells.str.fullmatch(_surely_decimal(".", ",")).sum() for cells in text)
    commas = sum(cells.str.fullmatch(_surely_decimal(",", ".")).sum() for cells in text)
    return None if points == commas == 0 else "," if commas > points else "."


def parse_numbers(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The numbers, and which cells hold something that is neither a number nor a blank."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.astype(float), pd.Series(False, index=cells.index)
    mark = cells.attrs.get("decimal")
    text = cells.astype(str).fillna("").str.strip().str.replace("^[−–‐‑]", "-", regex=True)
    blank = text.str.lower().isin(BLANKS)
    if mark == "," or (mark and text.str.contains(f",|{SPACES}").any()):
        grouping = "." if mark == "," else ","
        grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(([{grouping}]|{SPACES})\d{{3}})+([{mark}]\d+)?")
        text = text.mask(grouped, text[grouped].str.replace(rf"[{grouping}]|{SPACES}", "", regex=True))
        text = text.str.replace(mark, ".")
    valid = text.str.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    return text.where(valid).astype("float64[pyarrow]").astype(float), ~valid & ~blank


def to_numbers(cells: pd.Series, missing: Sequence[float] = ()) -> pd.Series:
    """Blanks and `missing` codes become NaN. Anything else that is no usable number is an error."""
    numbers, unreadable = parse_numbers(cells)
    numbers = numbers.mask(numbers.isin(missing))
    unreadable |= numbers.abs() > np.finfo(np.float32).max
    if unreadable.any():
        row = unreadable.idxmax()
        raise GeoXAIError(
            f"Row {row} of column “{cells.name}” holds “{cells[row]}”, which cannot be read as a number. "
            "Write it like 1234.5, or leave the cell empty."
        )
    return numbers


def missing_codes(numbers: pd.Series) -> list[float]:
    """The customary codes for no value that lie far outside all the column's other values."""
    coded = numbers.isin(MISSING_CODES)
    low, high = numbers[~coded].min(), numbers[~coded].max()
    # A negative code among values that are never negative needs no distance to give it away.
    return sorted(
        float(code)
        for code in numbers[coded].unique()
        if code < 0 <= low or not 2 * low - high <= code <= 3 * high - 2 * low
    )


def to_text(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(cells):  # whole numbers often arrive as floats
        cells = cells.convert_dtypes()
    return cells.astype(str).fillna("").str.strip()


def holds_words(cells: pd.Series) -> bool:
    numbers, unreadable = parse_numbers(cells)
    return bool(unreadable.sum() > numbers.notna().sum())
