"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd
from python_calamine import SheetTypeEnum, SheetVisibleEnum

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.grids import below_header, find_header
from geoxai_app.inputs.keys import Layout
from geoxai_app.inputs.limits import check_shape, check_unpacked, open_archive
from geoxai_app.inputs.numbers import cell_text
from geoxai_app.settings import HEADER_ROWS, MAX_COLUMNS, MAX_UNPACKED_BYTES

CELL_WITH_VALUE = rb'<(?:\w+:)?c [^>]*?r="%s"[^>]*(?<!/)>'


def workbook_sheets(path: Path) -> list[str]:
    """Hidden sheets and cover sheets come last, as the first is read by default."""
    stat = path.stat()
    return list(_sheets(path, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size))


@lru_cache(maxsize=8)
def _sheets(path: Path, *_unchanged: int) -> list[str]:
    if zipfile.is_zipfile(path):
        _check_extent(path)
    with path.open("rb") as stream, pd.ExcelFile(stream, engine="calamine") as workbook:
        sheets = [sheet for sheet in workbook.book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        hidden = {sheet.name: sheet.visible != SheetVisibleEnum.Visible for sheet in sheets}
        if len(hidden) == 1:
            return list(hidden)
        samples = pd.read_excel(workbook, list(hidden), header=None, nrows=HEADER_ROWS)
        return sorted(hidden, key=lambda name: (min(samples[name].shape) < 3, hidden[name]))


def read_workbook(path: Path, needed: Sequence[str], layout: Layout) -> pd.DataFrame:
    """The sheet is one of `workbook_sheets`, which has checked the workbook's size."""
    with path.open("rb") as stream:
        cells = pd.read_excel(stream, layout.sheet, header=None, dtype=object, na_filter=False, engine="calamine")
    if cells.empty:
        raise GeoXAIError(f"The sheet “{layout.sheet}” of {path.name} is empty.")
    check_shape(path, len(cells) - HEADER_ROWS, cells.shape[1])
    grid = cells.map(cell_text).astype(str)
    header_row = min(layout.header_row or find_header(grid[:HEADER_ROWS].to_numpy().tolist(), needed)[0] + 1, len(grid))
    table = below_header(grid[header_row:], grid.iloc[header_row - 1].tolist(), header_row + 1)
    table.attrs = {"header_row": header_row}
    return table


def _check_extent(path: Path) -> None:
    """The reader lays a sheet out in full, so one far-off cell or one much-repeated text would fill the memory."""
    with open_archive(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".xml")]
        shared = b"".join(archive.read(name) for name in names if name.lower().endswith("sharedstrings.xml"))
        lengths = [len(text) for text in re.split(rb"<(?:\w+:)?si[ />]", shared)[1:]]
        for sheet in map(archive.read, names):
            rows = max(map(int, re.findall(CELL_WITH_VALUE % rb"[A-Z]+(\d{5,})", sheet)), default=0)
            far = max(re.findall(CELL_WITH_VALUE % rb"([A-Z]{3})\d+", sheet), default=b"")
            columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(far)))
            check_shape(path, rows - HEADER_ROWS, min(columns, MAX_COLUMNS + 1))
            if max(lengths, default=0) * sheet.count(b't="s"') > MAX_UNPACKED_BYTES:
                uses = re.finditer(rb't="s"[^>]*>\s*<(?:\w+:)?v>(\d+)', sheet)
                check_unpacked(path, sum(lengths[int(use[1])] for use in uses))
