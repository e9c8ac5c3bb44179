"""A study's rows with their ids and geometry: its table, joined to boundaries and followed by places to predict."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
from pyproj import CRS

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.annotations import annotation_rows
from geoxai_app.inputs.joining import comparable, join
from geoxai_app.inputs.numbers import to_text
from geoxai_app.inputs.recipes import run_recipe
from geoxai_app.inputs.tables import read_table
from geoxai_app.settings import MAX_SITES
from geoxai_app.study.locations import checked_crs, far_rows, locate
from geoxai_app.study.schema import Data, Target
from geoxai_app.study.sites import Sites

UNSTATED = "Not stated"


@dataclass(frozen=True)
class Part:
    """The rows of one file that have a location."""

    table: pd.DataFrame
    ids: pd.Series
    geometry: geopandas.GeoSeries
    dropped: list[tuple[int, str, str]]  # row, id and reason
    join_notices: dict[str, list[str]] = field(default_factory=dict)
    other_names: pd.Series | None = None  # for rows that the table does not name
    details: pd.DataFrame | None = None  # more about each row's observation
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # how the rows were derived
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def names(self, column: str | None) -> pd.Series:
        own = to_text(self.table[column]) if column else pd.Series("", self.table.index)
        return own if self.other_names is None else own.mask(own == "", self.other_names[own.index])

    def rows(self, chosen: pd.Series) -> "Part":
        return replace(self, table=self.table[chosen], ids=self.ids[chosen], geometry=self.geometry[chosen])

    def notices(self) -> dict[str, list[Any]]:
        dropped = [{"row": row, "id": site, "reason": reason} for row, site, reason in self.dropped]
        return {"dropped": dropped, "boundaries_without_row": [], **self.join_notices, "notes": self.notes}


@dataclass(frozen=True)
class Prepared:
    sites: Sites
    geometry: geopandas.GeoSeries
    outline: geopandas.GeoSeries | None
    notices: dict[str, list[Any]]  # what was done to the table
    tables: dict[str, pd.DataFrame]
    facts: dict[str, Any]


def main_part(data: Data, target: Target, files: dict[str, Path], columns: list[str]) -> Part:
    roles = [
        data.id,
        data.name,
        data.x,
        data.y,
        data.location,
        data.key,
        data.split,
        data.group,
        data.region,
        data.folds,
    ]
    needed = [*filter(None, [*roles, data.site_type, data.year, data.station]), *data.time_columns, *columns]
    table = (
        run_recipe(data.recipe, files, needed)
        if data.recipe
        else read_table(files[str(data.file)], needed, **data.layout)
    )
    return located(in_year(table, data, target), data, files)


def in_year(table: pd.DataFrame, data: Data, target: Target) -> pd.DataFrame:
    if not data.year:
        return table
    rows = comparable(table[data.year]) == comparable(pd.Series([target.year]))[0]
    if not rows.any():
        years = listed(to_text(table[data.year]).unique())
        raise GeoXAIError(f"No row of “{data.year}” is {target.year}. It has: {years}.")
    return table[rows]


def located(table: pd.DataFrame, data: Data, files: dict[str, Path], usual: CRS | None = None) -> Part:
    """`usual` is the CRS of coordinates for which `data` states none."""
    reasons = annotation_rows(table)
    numbers = (reasons == "").cumsum().astype(str)
    ids = to_text(table[data.id]) if data.id in table else numbers.where(reasons == "", "")
    if unknown := set(data.exclude) - set(ids):
        raise GeoXAIError(f"exclude under [data] names “{min(unknown)}”, which is no row's id.")
    reasons[ids.isin(data.exclude)] = "The study excludes it"

    rows, absent = table[reasons == ""], pd.Series("It has no location", table.index)
    join_notices, names = {}, None
    if data.boundaries and data.key in rows:
        key = data.boundary_key or str(data.key)
        boundaries = read_boundaries(files[data.boundaries], [key, *filter(None, [data.boundary_name])], data)
        joined = join(rows[data.key], boundaries, key, data.boundary_name)
        geometry, names, notes = checked_crs(joined.geometry, data.crs), joined.names, list(boundaries.attrs["notes"])
        absent = "No boundary has its key, “" + to_text(rows[data.key]) + "”"
        join_notices = {
            "boundaries_without_row": joined.without_row,
            "keys_repeated_in_table": joined.repeated_in_table,
            "keys_repeated_in_boundaries": joined.repeated_in_boundaries,
        }
    else:
        geometry, notes = locate(rows, data, usual)
    nowhere = geometry.index[geometry.isna() | geometry.is_empty]
    reasons[nowhere] = absent[nowhere]
    kept = reasons == ""
    if not kept.any():
        raise GeoXAIError("No row of the table has a location.")
    dropped = list(zip(table.index[~kept].tolist(), ids[~kept], reasons[~kept], strict=True))
    geometry = geometry[table.index[kept]]
    notes = [*table.attrs.get("notes", ()), *notes, *(far_rows(geometry) if data.x or data.location else ())]
    return Part(table[kept], ids[kept].rename(data.id), geometry, dropped, join_notices, names, notes=notes)


def read_boundaries(path: Path, needed: list[str], data: Data) -> geopandas.GeoDataFrame:
    boundaries = read_table(path, needed, data.boundary_sheet, encoding=data.boundary_encoding)
    if not isinstance(boundaries, geopandas.GeoDataFrame):
        raise GeoXAIError(f"{path.name} has no shapes. Boundaries must be GeoJSON, a GeoPackage or a shapefile.")
    return boundaries


def check_site_count(count: int) -> None:
    if count > MAX_SITES:
        raise GeoXAIError(
            f"The map would have {count:,} sites, which is more than the limit of {MAX_SITES:,}. If the rows are "
            "fewer stations at many times, choose the column of times."
        )


def check_ids(ids: pd.Series) -> None:
    if (ids == "").any():
        raise GeoXAIError(f"Row {(ids == '').idxmax()} has no value in the id column “{ids.name}”.")
    if ids.duplicated().any():
        twice = ids[ids.duplicated()].iloc[0]
        first, second = np.asarray(ids.index[ids == twice])[:2]
        raise GeoXAIError(
            f"Rows {first} and {second} have the same id, “{twice}”. Choose a column that differs in every row, "
            "or leave id out to number the rows. If the rows are stations at times, choose the column of times."
        )
