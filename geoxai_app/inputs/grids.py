"""Finding the table in a grid of cells, as text files and workbooks hold them."""

import re
from collections.abc import Sequence

import pandas as pd

from geoxai_app.inputs.names import folded
from geoxai_app.settings import HEADER_ROWS

NUMBER = re.compile(r"[<>]?[-+−]?[\d.,\s]+([eE][-+]?\d+)?")
FULL = 0.6  # of the table's width


def find_header(rows: Sequence[Sequence[str]], needed: Sequence[str]) -> tuple[int, int]:
    """The header's position, and how many of the `needed` columns it names.

    Of the rows that name the most, it is the fullest and wordiest that does not lie within the rows of numbers.
    """
    wanted = {folded(name) for name in needed}
    filled = [[text for cell in row if (text := folded(cell))] for row in rows[:HEADER_ROWS]]
    matches = [len(wanted.intersection(row)) for row in filled]
    most, width, ranks = max(matches), max(map(len, filled[len(filled) // 2 :])), {}
    is_data = [len(row) >= FULL * width and sum(bool(NUMBER.fullmatch(cell)) for cell in row) >= 2 for row in filled]
    for position, row in enumerate(filled):
        if matches[position] == most:
            is_comment = bool(row) and bool(re.match(r"#.", row[0])) and not any(is_data[position + 1 : position + 2])
            ranks[position] = (not is_comment, len(set(row)) + sum(not NUMBER.fullmatch(cell) for cell in set(row)))
            if all(is_data[position : position + 3]):
                break
    return max(ranks, key=ranks.__getitem__), most


def below_header(grid: pd.DataFrame, names: Sequence[str], first_row: int) -> pd.DataFrame:
    """The cells below the header, without empty rows, repeated headers or nameless empty columns."""
    grid = grid.fillna("").apply(lambda cells: cells.str.strip())
    grid.index = pd.RangeIndex(first_row, first_row + len(grid))
    names, filled = [" ".join(name.split()) for name in names], grid != ""
    kept = [bool(name or used) for name, used in zip(names, filled.any(), strict=True)]
    grid = grid[filled.any(axis=1) & (grid != names).any(axis=1)]
    return grid.set_axis([name or f"column {k}" for k, name in enumerate(names, 1)], axis=1).loc[:, kept]
