"""Numbers written with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError

DASHES = "-−–—―‐‑‒ー"
BLANK = (
    rf"|[{DASHES}]+|\.+|…|[:?/]|#?n[./ ]?[av]\.?|<na>|k\. ?a\.|s/[di]|nan|null|none|nil|missing|no ?data|no value"
    r"|not (available|measured|analy[sz]ed|sampled|reported)|#(div/0|value|ref|num|null|wert|zahl)!|缺测|欠測|н/д"
)
MISSING_CODES = (-99999, -9999, -9999.9, -999.99, -999.9, -999, -99.99, -99.9, -99, 999, 9999, 99999, 999999)
SPACES = "[ \u00a0\u2009\u202f'’]"
NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x3000: " ", 0x200B: None, 0xFEFF: None}
UNSURE = "?"  # a column's decimal mark, where 7,909 may be either
OTHER_MARK = {".": ",", ",": "."}
LEAD = r"[<>≤≥= ]*[-+−–]?"
SAMPLE_CELLS = 400_000


def cell_text(cell: object) -> str:
    text = str(cell)
    if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text:
        return f"{text}0"  # a fourth decimal keeps 1.234 from being taken for a thousand
    return "" if isinstance(cell, float) and text == "nan" else text


def _sure_of(mark: str) -> str:
    """Numbers that can only be read with `mark` as their decimal mark."""
    other = OTHER_MARK[mark]
    return (
        rf"{LEAD}(\d*[{mark}](\d{{1,2}}|\d{{4,}})|(0|\d{{4,}})[{mark}]\d+|\d*[{mark}]\d+[eE][-+]?\d+"
        rf"|\d{{1,3}}(([{other}]|{SPACES})\d{{3}})+[{mark}]\d+|\d{{1,3}}([{other}]\d{{3}}){{2,}}) ?%?"
    )


def decimal_marks(table: pd.DataFrame, about: dict[str, Any]) -> dict[str, Any]:
    """The table's usual decimal mark, and the columns that have another. `about` is the table's `attrs`."""
    sample = pd.DataFrame(table)[:: table.size // SAMPLE_CELLS + 1]
    texts = {str(name): cells for name, cells in sample.items() if isinstance(cells.dtype, pd.StringDtype)}
    votes = {name: {mark: cells.str.fullmatch(_sure_of(mark)).sum() for mark in ".,"} for name, cells in texts.items()}
    marks = {name: max(".,", key=count.__getitem__) for name, count in votes.items() if any(count.values())}
    totals = {mark: sum(count[mark] for count in votes.values()) for mark in ".,"}
    stated = about.get("stated_decimal")
    usual = stated or max(".,", key=totals.__getitem__)
    grouping = OTHER_MARK[usual]
    # Where numbers have decimal points, only files parted by commas or tabs are known to group with commas.
    groups = grouping not in marks.values() and (usual == "," or (totals["."] and about.get("separator", ";") != ";"))
    if not stated and not groups:
        for name, cells in texts.items():
            doubtful = name not in marks and cells.str.fullmatch(rf"{LEAD}\d{{1,3}}[{grouping}]\d{{3}}").any()
            # Beside 950, 1,022 is a thousand.
            if doubtful and (not cells.str.fullmatch(r"[1-9]\d{1,2}").any() or cells.str.fullmatch(r"\d{4,}").any()):
                marks[name] = UNSURE
    return {"decimal": usual, "other_decimals": {name: mark for name, mark in marks.items() if mark != usual}}


def _mark_of(cells: pd.Series) -> str:
    return cells.attrs.get("other_decimals", {}).get(cells.name) or cells.attrs.get("decimal", ".")


def narrow_text(cells: pd.Series) -> pd.Series:
    """Stripped, with full-width digits and signs as plain ones."""
    text = cells.astype(str).fillna("")
    if (wide := ~text.str.isascii()).any():
        text = text.mask(wide, text[wide].str.translate(NARROW))
    return text.str.strip()


def parse_numbers(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The numbers, and which cells hold something that is neither a number nor a blank."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.astype(float), pd.Series(False, index=cells.index)
    mark, text = _mark_of(cells), narrow_text(cells)
    numbers, valid = _plain_numbers(text, mark)
    if valid.all():
        return numbers, ~valid
    rest = text[~valid]
    blank = rest.str.lower().str.fullmatch(f"({BLANK})")
    rest = rest[~blank].str.replace(f"^[{DASHES}]", "-", regex=True)
    if not valid.any():  # a sign that every number has is the column's unit
        rest = _without_unit(rest)
    if mark != UNSURE:
        grouping = rf"[{OTHER_MARK[mark]}]|{SPACES}"
        grouped = rest.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(({grouping})\d{{3}})+([{mark}]\d+)?")
        rest = rest.mask(grouped, rest[grouped].str.replace(grouping, "", regex=True))
    if mark != ".":
        rest = rest.str.replace(",", ".")
    others, readable = _plain_numbers(rest, ".")
    unreadable = np.zeros(len(text), bool)
    positions = np.flatnonzero(~valid)[~blank.to_numpy()]
    numbers.iloc[positions], unreadable[positions] = others.to_numpy(), ~readable.to_numpy()
    return numbers, pd.Series(unreadable, cells.index)


def _plain_numbers(text: pd.Series, mark: str) -> tuple[pd.Series, pd.Series]:
    valid = text.str.fullmatch(r"[-+]?[0-9]+" if mark == "," else r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
    return text.where(valid).astype("float64[pyarrow]").astype(float).copy(), valid


def _without_unit(text: pd.Series) -> pd.Series:
    for sign in "%‰$€£¥":
        if len(text) and sign in text.iloc[0] and text.str.contains(sign, regex=False).all():
            return text.str.replace(f"[ \u00a0\u202f]*{re.escape(sign)}[ \u00a0]*", "", regex=True)
    return text


def to_numbers(cells: pd.Series, missing: Sequence[float] = ()) -> pd.Series:
    """Blanks and `missing` codes become NaN. Anything else that is no usable number is an error."""
    numbers, unreadable = parse_numbers(cells)
    return checked_numbers(cells, numbers.mask(numbers.isin(missing)), unreadable)


def checked_numbers(cells: pd.Series, numbers: pd.Series, unreadable: pd.Series) -> pd.Series:
    if (unreadable := unreadable | (numbers.abs() > np.finfo(np.float32).max)).any():
        row = unreadable.idxmax()
        raise GeoXAIError(
            f"Row {row} of column “{cells.name}” holds “{cells[row]}”, which cannot be read as a number. "
            "Write it like 1234.5, or leave the cell empty."
        )
    if question := decimal_question(cells):
        raise GeoXAIError(question)
    return numbers


def decimal_question(cells: pd.Series) -> str:
    """What must be answered before the column can be read, if anything."""
    if _mark_of(cells) != UNSURE or not (marked := to_text(cells).str.contains(r"\d[.,]\d")).any():
        return ""
    row = marked.idxmax()
    cell = str(cells[row])
    return (
        f"Is “{cell}” in row {row} of “{cells.name}” {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}? "
        "The file does not show which. Choose the decimal mark for such numbers (decimal under [data], or --decimal)."
    )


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


def codes_in(numbers: pd.Series, stated: Sequence[float] | None) -> list[float]:
    """The `stated` codes for no value and the customary ones. An empty list says that there are none at all."""
    if stated is not None and not stated:
        return []
    return [*(stated or ()), *missing_codes(numbers[~numbers.isin(stated or ())])]


def to_text(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(cells):  # whole numbers often arrive as floats
        cells = cells.convert_dtypes()
    return cells.astype(str).fillna("").str.strip()
