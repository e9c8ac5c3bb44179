"""Text files and workbooks: grids of cells in which the table has to be found."""

import csv
import io
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.limits import check_shape, open_archive
from geoxai_app.settings import MAX_COLUMNS, MAX_SITES

SEPARATORS = ",;\t|"
SAMPLE_ROWS = 60
NUMBER = re.compile(r"[-+−]?[\d.,\s]+([eE][-+]?\d+)?")
CELL_WITH_VALUE = rb'<(?:\w+:)?c [^>]*?r="%s"[^>]*(?<!/)>'


def folded(name: object) -> str:
    return " ".join(str(name).replace("_", " ").split()).casefold()


def _header(rows: Sequence[Sequence[str]], needed: Sequence[str]) -> tuple[int, int]:
    """The first row that names the most needed columns, or else is fullest and most like words; and how many."""
    wanted = {folded(name) for name in needed}
    names = [{folded(cell) for cell in row} - {""} for row in rows]
    ranks = [(len(wanted & row), len(row) + sum(not NUMBER.fullmatch(cell) for cell in row)) for row in names]
    position = ranks.index(max(ranks))
    return position, ranks[position][0]


def _table(grid: pd.DataFrame, names: Sequence[str], first_row: int) -> pd.DataFrame:
    """The cells below the header, without empty rows, repeated headers or nameless empty columns."""
    grid = grid.fillna("").apply(lambda cells: cells.str.strip())
    grid.index = pd.RangeIndex(first_row, first_row + len(grid))
    names, filled = [" ".join(name.split()) for name in names], grid != ""
    kept = [bool(name or used) for name, used in zip(names, filled.any(), strict=True)]
    grid = grid[filled.any(axis=1) & (grid != names).any(axis=1)]
    return grid.set_axis([name or f"column {k}" for k, name in enumerate(names, 1)], axis=1).loc[:, kept]


def read_text(path: Path, needed: Sequence[str]) -> pd.DataFrame:
    from bs4 import UnicodeDammit

    # A byte-order mark decides; otherwise the first of these that fits.
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    stream = io.StringIO(decoded or "", newline=None)
    lines = list(islice(stream, SAMPLE_ROWS))
    if not "".join(lines).strip():
        raise GeoXAIError(f"{path.name} is empty, or is not a text file.")

    def judged(separator: str) -> tuple[tuple[int, bool, bool, int], str, list[str], int]:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        position, matches = _header(rows, needed)
        names, below = list(rows[position]), [row for row in rows[position + 1 :] if any(row)]
        even = 2 * sum(len(row) == len(names) for row in below) >= len(below)
        wordy = sum(not NUMBER.fullmatch(name) for name in names if name)
        return (matches, len(names) > 1 and even, position == 0, wordy), separator, names, ends[position]

    _, separator, names, header_lines = max(map(judged, SEPARATORS), key=lambda found: found[0])
    check_shape(path, 1, len(names))
    stream.seek(sum(map(len, lines[:header_lines])))
    body = stream.read().rstrip(f"\n{separator} ")
    if (count := body.count("\n")) * len(names) > MAX_SITES:
        check_shape(path, count - len(re.findall(rf"(?m)^[{re.escape(separator)} ]*$", body)), len(names))
    # A line of separators fixes the width at one spare column, which shows rows with more cells than the header.
    grid = pd.read_csv(
        io.StringIO(f"{separator * len(names)}\n{body}"), sep=separator, header=None, dtype=str,
        keep_default_na=False, skip_blank_lines=False, skipinitialspace=True,
    )[1:]  # fmt: skip
    if (overfull := grid.pop(len(names)).fillna("").str.strip() != "").any():
        raise GeoXAIError(
            f"Row {overfull.idxmax() + header_lines} of {path.name} has more cells than the header. "
            f"Put quotes round any value that contains {separator!r}."
        )
    return _table(grid, names, header_lines + 1)


def workbook_sheets(path: Path) -> list[str]:
    """Cover sheets come last, as the first is read by default."""
    return list(_sheets(path, path.stat().st_mtime_ns))


@lru_cache(maxsize=8)
def _sheets(path: Path, _unchanged: int) -> list[str]:
    _check_extent(path)
    with pd.ExcelFile(path, engine="calamine") as workbook:
        names = [str(name) for name in workbook.sheet_names]
        if len(names) == 1:
            return names
        samples = pd.read_excel(workbook, names, header=None, nrows=SAMPLE_ROWS)
        return sorted(names, key=lambda name: min(samples[name].shape) < 3)


def read_workbook(path: Path, needed: Sequence[str], sheet: str | None) -> pd.DataFrame:
    """`sheet` is one of `workbook_sheets`, which has checked the workbook's size."""
    cells = pd.read_excel(path, sheet or 0, header=None, dtype=object, na_filter=False, engine="calamine")
    if cells.empty:
        raise GeoXAIError(f"The sheet “{sheet}” of {path.name} is empty.")
    check_shape(path, len(cells) - SAMPLE_ROWS, cells.shape[1])
    grid = cells.map(_cell_text).astype(str)
    position, _ = _header(grid[:SAMPLE_ROWS].to_numpy().tolist(), needed)
    return _table(grid[position + 1 :], grid.iloc[position].tolist(), position + 2)


def _check_extent(path: Path) -> None:
    """The reader lays a sheet out in full, so one far-off cell would fill the memory."""
    with open_archive(path) as archive:
        for sheet in (archive.read(name) for name in archive.namelist() if name.endswith(".xml")):
            rows = max(map(int, re.findall(CELL_WITH_VALUE % rb"[A-Z]+(\d{5,})", sheet)), default=0)
            far = max(re.findall(CELL_WITH_VALUE % rb"([A-Z]{3})\d+", sheet), default=b"")
            columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(far)))
            check_shape(path, rows - SAMPLE_ROWS, min(columns, MAX_COLUMNS + 1))


def _cell_text(cell: object) -> str:
    text = str(cell)
    if isinstance(cell, float):  # a fourth decimal keeps 1.234 from being taken for a thousand
        return "" if text == "nan" else text + "0" * (text[-4:-3] == ".")
    return text
