"""Text files whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.encodings import decoded
from geoxai_app.inputs.grids import NUMBER, below_header, find_header
from geoxai_app.inputs.keys import Layout
from geoxai_app.inputs.limits import check_shape
from geoxai_app.settings import HEADER_ROWS, MAX_ROWS, MAX_UNPACKED_BYTES

SEPARATORS = ",;\t|"
csv.field_size_limit(MAX_UNPACKED_BYTES)  # a polygon may fill one cell


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    line: int  # its last
    fit: tuple[int, bool, bool, int]


def read_text(path: Path, needed: Sequence[str], layout: Layout) -> pd.DataFrame:
    text, encoding = decoded(path.read_bytes(), layout.encoding, path.name)
    if text[:10_000].count("\0") > 3:
        raise GeoXAIError(f"{path.name} is not a text file. Save it as CSV in UTF-8.")
    stream = io.StringIO(text.replace("\0", "").rstrip("\x1a"), newline=None)
    lines = list(islice(stream, HEADER_ROWS))
    if not "".join(lines).strip():
        raise GeoXAIError(f"{path.name} is empty.")
    header = max((_header(lines, mark, needed, layout.header_row) for mark in SEPARATORS), key=lambda one: one.fit)
    if len(header.names) == 1 and (spaced := _header(lines, " ", needed, layout.header_row)).fit[1]:
        header = spaced
    separator, width = header.separator, len(header.names)
    check_shape(path, 1, width)
    stream.seek(sum(map(len, lines[: header.line])))
    body = stream.read().rstrip(f"\n{separator} ")
    if (count := body.count("\n")) * width > MAX_ROWS:
        check_shape(path, count - len(re.findall(rf"(?m)^[{re.escape(separator)} ]*$", body)), width)
    # Tab-separated exports, such as GBIF's, quote nothing, so that a quote may stand alone.
    unquoted = (
        separator == "\t" and body.count('"') and not re.search(r'(?m)(^|\t)"[^\t"]*("\t|"$|""|\t[^\t"]*"(\t|$))', body)
    )
    quoting = csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL
    notes = _check_rows(body, header, quoting, path.name)
    # A first line of dashes fixes the width, whatever the rows below it hold.
    grid = pd.read_csv(
        io.StringIO(f"{separator.join('-' * width)}\n{body}"), sep=separator, header=None, usecols=range(width),
        dtype=str, keep_default_na=False, skip_blank_lines=False, skipinitialspace=True, quoting=quoting,
    )[1:]  # fmt: skip
    table = below_header(grid, header.names, header.line + 1)
    table.attrs = {"encoding": encoding, "separator": separator, "header_row": header.line, "notes": notes}
    return table


def _header(lines: list[str], separator: str, needed: Sequence[str], stated: int | None) -> Header:
    start = min(stated or 1, len(lines)) - 1
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows, ends = zip(*((row, start + reader.line_num) for row in reader), strict=True)
    position, matches = find_header(rows[:1] if stated else rows, needed)
    names, below = list(rows[position]) or [""], [row for row in rows[position + 1 :] if any(row)]
    even = len(names) > 1 and 2 * sum(len(row) == len(names) for row in below) >= len(below)
    wordy = sum(not NUMBER.fullmatch(name) for name in names if name)
    return Header(separator, names, ends[position], (matches, even, position == 0, wordy))


def _check_rows(body: str, header: Header, quoting: int, name: str) -> tuple[str, ...]:
    """Refuses a row that does not fit the header, and notes the few that stop short of it."""
    width, short, full, end = len(header.names), [], 0, "\0"
    lines = io.StringIO(f"{body}\n{end}")
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, quoting=quoting)  # type: ignore[arg-type]
    for row, cells in enumerate(reader, header.line + 1):
        if cells and cells[-1].endswith(f"\n{end}"):
            raise GeoXAIError(f'Row {row} of {name} opens a quote (") that is never closed. Close it or remove it.')
        if "".join(cells[width:]).strip():
            raise GeoXAIError(
                f"Row {row} of {name} has more cells than the header: {len(cells)}, not {width}. Remove those that are "
                f"too many, or put quotes round any value that contains {header.separator!r}."
            )
        if len(cells) >= width:
            full += 1
            last_full = row
        elif 2 * len(cells) > width:
            short.append(row)
    if not (short := [row for row in short if full > 10 * len(short) and row < last_full]):
        return ()
    return (f"Rows of {name} with fewer cells than the header, whose last cells are read as empty: {listed(short)}.",)
