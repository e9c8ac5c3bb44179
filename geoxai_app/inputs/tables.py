"""Reading a table or a layer as people save them. The index is the row number that the user sees."""

import csv
import io
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import decimal_mark
from geoxai_app.settings import MAX_SITES

LAYER_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".zip")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SEPARATORS = ",;\t|"
TITLE_ROWS = 30


def read_table(path: Path, needed: list[str]) -> pd.DataFrame:
    """The file's rows, with the `needed` columns found whatever their letter case and spelled as asked."""
    suffix = path.suffix.lower()
    if suffix in LAYER_SUFFIXES:
        table = read_layer(path)
    elif suffix in TEXT_SUFFIXES:
        table = _read_text(path, needed)
    else:
        raise GeoXAIError(
            f"{path.name} is not a kind of file that can be read: {', '.join(TEXT_SUFFIXES + LAYER_SUFFIXES)}."
        )
    if len(table) > MAX_SITES:
        raise GeoXAIError(f"{path.name} has more rows than the limit of {MAX_SITES:,}.")
    table = table.rename(columns={_find_column(table.columns, name, path): name for name in needed})
    table.attrs["decimal"] = decimal_mark(table[list(dict.fromkeys(needed))])
    return table


def read_layer(path: Path) -> Any:
    import geopandas
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        layer = geopandas.read_file(path, rows=MAX_SITES + 1)
    except (DataSourceError, DataLayerError) as error:
        raise GeoXAIError(f"{path.name} could not be read as a map layer: {error}") from error
    return layer.set_axis(pd.RangeIndex(1, len(layer) + 1))


def _read_text(path: Path, needed: list[str]) -> pd.DataFrame:
    from charset_normalizer import from_path

    # Only the encodings that spreadsheets write; a table of numbers looks chaotic to the detector.
    decoded = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    stream = io.StringIO(str(decoded or ""), newline=None)
    wanted = {_fold(name) for name in needed}
    try:
        # The header is the first line that names the most needed columns, under any separator.
        candidates = [
            (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            for number, line in zip(range(TITLE_ROWS), stream, strict=False)
            for separator in SEPARATORS
        ]
        if not any(names for _, _, names in candidates):
            raise GeoXAIError(f"{path.name} is empty, or is not a text file.")
        skipped, separator, names = max(candidates, key=lambda c: (len(wanted & set(map(_fold, c[2]))), len(c[2])))
        stream.seek(0)
        for _ in range(skipped + 1):
            stream.readline()
        # One spare column shows rows that have more cells than the header.
        table = pd.read_csv(
            stream, sep=separator, names=range(len(names) + 1), dtype=str, keep_default_na=False,
            skip_blank_lines=False, skipinitialspace=True, nrows=2 * MAX_SITES + 2,
        )  # fmt: skip
    except (csv.Error, pd.errors.ParserError) as error:
        raise GeoXAIError(f"{path.name} could not be read as a table: {str(error).strip()}") from error
    spare_cells = not isinstance(table.index, pd.RangeIndex)
    table = table.fillna("").apply(lambda cells: cells.str.strip())
    table.index = pd.RangeIndex(skipped + 2, skipped + 2 + len(table))
    overfull = table.pop(len(names)) != ""
    if spare_cells or overfull.any():
        raise GeoXAIError(
            f"Row {overfull.idxmax()} of {path.name} has more cells than the header. "
            f"Put quotes round any value that contains {separator!r}."
        )
    table.columns = pd.Index([name.strip() for name in names])
    return table[(table != "").any(axis=1) & (table != list(table.columns)).any(axis=1)]


def _fold(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def _find_column(columns: Iterable[str], name: str, path: Path) -> str:
    names = list(columns)
    found = [column for column in names if column == name] or [c for c in names if _fold(c) == _fold(name)]
    if len(found) > 1:
        raise GeoXAIError(f"{path.name} has {len(found)} columns named “{name}”. Rename all but one.")
    if not found:
        close = get_close_matches(name, names, n=1)
        hint = f"Did you mean “{close[0]}”?" if close else f"It has: {', '.join(names[:30])}."
        raise GeoXAIError(f"{path.name} has no column “{name}”. {hint}")
    return found[0]
