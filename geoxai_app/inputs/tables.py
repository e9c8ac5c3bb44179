"""Reading any supported file as people save it. The index is the row number that the user sees."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

import geopandas
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs import grids, layers
from geoxai_app.inputs.grids import folded
from geoxai_app.inputs.limits import check_bytes, check_shape, check_unpacked
from geoxai_app.inputs.numbers import decimal_mark
from geoxai_app.settings import SUFFIXES

SHEETS = {".xlsx": grids.workbook_sheets, ".gpkg": layers.geopackage_layers, ".zip": layers.zipped_layers}
LAYERS = {
    ".geojson": layers.read_geojson,
    ".json": layers.read_geojson,
    ".gpkg": layers.read_geopackage,
    ".shp": layers.read_shapefile,
    ".zip": layers.read_zipped_shapefile,
}


@contextmanager
def _reading(path: Path) -> Iterator[str]:
    if path.suffix.lower() not in SUFFIXES:
        raise GeoXAIError(
            f"{path.name} is not a kind of file that can be read. Save it as one of: {', '.join(SUFFIXES)}."
        )
    check_bytes(path)
    try:
        yield path.suffix.lower()
    except GeoXAIError:
        raise
    except Exception as error:  # each format's library has its own errors for a damaged file
        cause = " ".join(str(error).split())[:200]
        raise GeoXAIError(f"{path.name} could not be read as a {path.suffix} file: {cause}") from error


def sheets_of(path: Path) -> list[str]:
    """A workbook's sheets, or the layers of a GeoPackage or zip. Empty for other files."""
    with _reading(path) as suffix:
        return SHEETS[suffix](path) if suffix in SHEETS else []


def read_table(path: Path, needed: Sequence[str] = (), sheet: str | None = None) -> pd.DataFrame:
    """The file's rows, with the `needed` columns found whatever their letter case and spelled as asked."""
    if sheets := sheets_of(path):
        sheet = find_name(sheets, sheet, f"{path.name} has no sheet or layer") if sheet else sheets[0]
    with _reading(path) as suffix:
        if suffix in LAYERS or suffix == ".parquet":
            table = LAYERS[suffix](path, sheet) if suffix in LAYERS else _read_parquet(path)
            table = table.set_axis(pd.RangeIndex(1, len(table) + 1)).rename(columns=str)
        else:
            table = grids.read_workbook(path, needed, sheet) if suffix == ".xlsx" else grids.read_text(path, needed)
    check_shape(path, *table.shape)
    if table.empty:
        raise GeoXAIError(f"{path.name} has no rows below its header.")
    names = list(table.columns)
    asked_as: dict[str, str] = {}
    for name in needed:
        if (other := asked_as.setdefault(find_name(names, name, f"{path.name} has no column"), name)) != name:
            raise GeoXAIError(f"“{other}” and “{name}” are the same column of {path.name}.")
    table = table.rename(columns=asked_as)
    table.attrs["decimal"] = decimal_mark(table)
    return table


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata
    from pyarrow.parquet import read_table as read_arrow

    found = read_metadata(path)
    check_shape(path, found.num_rows, found.num_columns)
    check_unpacked(path, sum(found.row_group(k).total_byte_size for k in range(found.num_row_groups)))
    geometry = json.loads((found.metadata or {}).get(b"geo", "{}")).get("columns", {})
    if any(isinstance(column.get("crs"), str) for column in geometry.values()):  # such text may name files
        raise GeoXAIError(f"{path.name} is GeoParquet from before version 1.0. Save it again.")
    table = geopandas.read_parquet(path) if geometry else read_arrow(path).to_pandas()
    return table.reset_index(drop=table.index.name is None or table.index.name in table)


def find_name(names: Sequence[str], name: str, absent: str) -> str:
    """The one of `names` that is `name`, but for letter case and spacing."""
    found = [other for other in names if other == name] or [other for other in names if folded(other) == folded(name)]
    if len(found) > 1:
        raise GeoXAIError(f"There are {len(found)} columns named “{name}”. Rename all but one.")
    if not found:
        close = get_close_matches(name, names, n=1)
        hint = f"Did you mean “{close[0]}”?" if close else f"It has: {', '.join(names[:30])}."
        raise GeoXAIError(f"{absent} “{name}”. {hint}")
    return found[0]
