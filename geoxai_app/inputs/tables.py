"""Reading any supported file as people save it. The index is the row number that the user sees.

A table's `attrs` say how it was read: its `encoding`, `separator`, `header_row`, decimal marks and `notes`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs import archives, layers, r_data, workbooks
from geoxai_app.inputs.encodings import WESTERN, encoding_name
from geoxai_app.inputs.keys import Layout
from geoxai_app.inputs.limits import check_bytes, check_shape, check_unpacked
from geoxai_app.inputs.names import find_name, matching
from geoxai_app.inputs.numbers import cell_text, decimal_marks
from geoxai_app.inputs.parquet import read_parquet
from geoxai_app.inputs.stata import read_stata
from geoxai_app.inputs.text import read_text
from geoxai_app.settings import COMPRESSED_SUFFIXES, R_SUFFIXES, SUFFIXES, TEXT_SUFFIXES, WORKBOOK_SUFFIXES

# How a file starts, what it then is, and the suffixes that suit it.
SIGNATURES = {
    rb"PK\x03\x04.{26}mimetype": ("an OpenDocument workbook", (".ods", *WORKBOOK_SUFFIXES)),
    rb"PK\x03\x04.{26}(\[Content_Types|_rels/|docProps/|xl/)": ("an Excel workbook", WORKBOOK_SUFFIXES),
    rb"PK\x03\x04": ("a zip", (".zip", *WORKBOOK_SUFFIXES)),
    rb"\xd0\xcf\x11\xe0": ("an Excel workbook", (".xls", *WORKBOOK_SUFFIXES)),
    rb"\x1f\x8b": ("a gzipped file", (*COMPRESSED_SUFFIXES, *R_SUFFIXES)),
    rb"PAR1\x15": ("a Parquet file", (".parquet",)),
    rb"SQLite format 3": ("a GeoPackage", (".gpkg",)),
    rb"<stata_dta>": ("a Stata file", (".dta",)),
    rb'\s*\{\s*"(type|features|name|crs)"\s*:': ("GeoJSON", (".geojson", ".json")),
    rb"%PDF": ("a PDF", ()),
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)": ("a web page or XML", ()),
}


@contextmanager
def _reading(path: Path) -> Iterator[str]:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise GeoXAIError(
            f"{path.name} is not a kind of file that can be read. Save it as one of: {', '.join(SUFFIXES)}."
        )
    _check_signature(path)
    try:
        yield suffix
    except GeoXAIError:
        raise
    except Exception as error:  # each format's library has its own errors for a damaged file
        hint = "If it is text, rename it to end in .csv." if suffix in WORKBOOK_SUFFIXES else "Save it again."
        raise GeoXAIError(f"{path.name} could not be read: it is damaged, or is no {suffix} file. {hint}") from error


def _check_signature(path: Path) -> None:
    with path.open("rb") as stream:
        start = stream.read(200)
    kind, suffixes = next((SIGNATURES[key] for key in SIGNATURES if re.match(key, start, re.DOTALL)), ("", SUFFIXES))
    if path.suffix.lower() not in suffixes:
        fix = f"Rename it to end in {suffixes[0]}" if suffixes else "Open it, and save its table as CSV"
        raise GeoXAIError(f"This is {kind}, though it is named {path.name}. {fix}.")


def sheets_of(path: Path) -> list[str]:
    """A workbook's sheets, a GeoPackage's layers, a zip's files or R's data frames. Empty for other files."""
    check_bytes(path)
    return _sheets(path)


def _sheets(path: Path) -> list[str]:
    with _reading(path) as suffix:
        if suffix in WORKBOOK_SUFFIXES:
            return workbooks.workbook_sheets(path)
        if suffix in R_SUFFIXES:
            return list(r_data.data_frames(path))
        if suffix == ".gpkg":
            return layers.geopackage_layers(path)
        return archives.zipped_files(path) if suffix == ".zip" else []


def read_table(path: Path, needed: Sequence[str] = (), sheet: str | None = None, **stated: Any) -> pd.DataFrame:
    """The file's rows, with the `needed` columns found whatever their letter case and spelled as in `needed`.

    `stated` are the further fields of `Layout`.
    """
    check_bytes(path)
    layout = Layout(sheet, **stated)
    table = _cells(path, needed, layout)
    check_shape(path, *table.shape)
    if table.empty:
        raise GeoXAIError(f"{path.name} has no rows below its header.")
    about, table = table.attrs, _told_apart(table)
    table.attrs = {}
    for name in table.select_dtypes("category"):  # a level is stored once, and read as often as it is used
        check_unpacked(path, sum(len(str(level)) * count for level, count in table[name].value_counts().items()))
    for name in table.columns[table.dtypes == "object"]:
        table[name] = table[name].map(cell_text, na_action="ignore").astype(str)
    encoding = about.get("encoding", "utf-8")
    table = table.rename(columns=_spellings(list(table.columns), needed, encoding, path.name))
    notes = about.get("notes", ())
    if not encoding.startswith("utf") and not layout.encoding:
        notes += (
            f"{path.name} is read as {encoding_name(encoding)}. If its letters look wrong, choose another encoding.",
        )
    about |= {"notes": notes, "stated_decimal": layout.decimal}
    table.attrs = about | decimal_marks(table, about)
    return table


def _cells(path: Path, needed: Sequence[str], layout: Layout) -> pd.DataFrame:
    sheet = None
    if sheets := _sheets(path):
        sheet = find_name(sheets, layout.sheet, f"{path.name} has no sheet or layer") if layout.sheet else sheets[0]
    with _reading(path) as suffix:
        if suffix == ".zip" or suffix in COMPRESSED_SUFFIXES:
            with archives.unpacked(path, sheet) as inner:
                return _cells(inner, needed, replace(layout, sheet=None))
        if suffix in TEXT_SUFFIXES:
            return read_text(path, needed, layout)
        if suffix in WORKBOOK_SUFFIXES:
            return workbooks.read_workbook(path, needed, replace(layout, sheet=sheet))
        table = _records(path, suffix, sheet, layout.encoding)
        return table.set_axis(pd.RangeIndex(1, len(table) + 1)).rename(columns=str)


def _records(path: Path, suffix: str, sheet: str | None, encoding: str | None) -> pd.DataFrame:
    """From a format that names its own columns."""
    if suffix in R_SUFFIXES:
        return r_data.data_frames(path)[str(sheet)]
    if suffix == ".gpkg":
        return layers.read_geopackage(path, sheet)
    if suffix == ".shp":
        return layers.read_shapefile(path, encoding)
    if suffix == ".parquet":
        return read_parquet(path)
    return read_stata(path) if suffix == ".dta" else layers.read_geojson(path, encoding)


def _told_apart(table: pd.DataFrame) -> pd.DataFrame:
    """Columns of one name are numbered, as in "elev (2)". Exact copies count once."""
    if table.columns.is_unique:
        return table
    columns = list(table.items())
    table = table.iloc[
        :,
        [
            k
            for k, (name, cells) in enumerate(columns)
            if not any(name == earlier and cells.equals(theirs) for earlier, theirs in columns[:k])
        ],
    ]
    counts, taken, names = Counter(table.columns), set(table.columns), []
    for name in table.columns:
        if counts[name] > 1:
            taken.add(name := next(free for k in range(1, len(taken) + 2) if (free := f"{name} ({k})") not in taken))
        names.append(name)
    return table.set_axis(names, axis=1)


def _spellings(names: list[str], needed: Sequence[str], encoding: str, file: str) -> dict[str, str]:
    """Each needed column's name in the file, and its name in the study."""
    # A study that was written while its file was taken for Windows-1252 has these names.
    garbled = {" ".join(name.encode(encoding, "replace").decode(WESTERN, "replace").split()): name for name in names}
    spellings: dict[str, str] = {}
    for name in needed:
        meant = name if matching(names, name) else garbled.get(name, name)
        if (other := spellings.setdefault(find_name(names, meant, f"{file} has no column"), name)) != name:
            raise GeoXAIError(f"“{other}” and “{name}” are the same column of {file}.")
    return spellings
