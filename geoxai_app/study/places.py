"""Places to predict at: the rows of a second file or sheet, and the cells of a grid."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path, PurePath
from typing import Any

import geopandas
import numpy as np
import pandas as pd
from pyproj import CRS

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.names import matching
from geoxai_app.inputs.tables import read_table
from geoxai_app.settings import MAX_ROWS, MAX_SITES
from geoxai_app.study.assembling import UNSTATED, Part, Prepared, check_ids, check_site_count, located
from geoxai_app.study.calendar import with_calendar
from geoxai_app.study.columns import ColumnReader
from geoxai_app.study.deriving import grid_part, with_buffers
from geoxai_app.study.lattices import grid_through
from geoxai_app.study.locations import WGS84, centres, read_outline
from geoxai_app.study.sampling import required_columns, with_rasters
from geoxai_app.study.schema import Data, Study
from geoxai_app.study.sites import Sites
from geoxai_app.study.stations import station_columns, timed
from geoxai_app.threads import OnProgress, ignore, portion

UNMEASURED = {
    "name": "",
    "type": "",
    "group": "",
    "region": UNSTATED,
    "fold": "",
    "censored": "",
    "split": "unmeasured",
}


def read_places(
    study: Study,
    files: dict[str, Path],
    observations: Sites,
    geometry: geopandas.GeoSeries,
    on_progress: OnProgress = ignore,
) -> Prepared:
    """Rows that can follow `observations`, whose shapes are `geometry`, in one table of sites."""
    data = study.data
    if not study.has_places:
        nowhere = Sites(observations.table[:0], observations.predictors[:0], observations.ordered)
        return Prepared(nowhere, geometry[:0], None, {}, {}, {})
    outline = read_outline(files[data.outline]) if data.outline else None
    is_measured, reader = ~np.isnan(observations.observed), ColumnReader(study)
    parts = []
    if data.second_file:
        own = [data.predict_id, data.predict_name, data.predict_x, data.predict_y, data.predict_location]
        with _naming(data):
            needed = [*required_columns(study, files), *data.time_columns, *filter(None, own)]
            table = read_table(files[data.second_file], needed, **data.second_layout)
        part = second_part(data, files, table, geometry.crs, observations.ids)
        parts.append(with_rasters(study, part, files, drops=False))
    if data.time:
        with _naming(data):
            part, times = timed(parts[0], data)
        start = observations.table["time"].min()
        parts = [replace(part, table=with_calendar(part.table, times, data.calendar, start))]
    parts += [grid_part(study, study.grid.spacing, geometry, outline)] if study.grid else []
    ids = pd.concat([part.ids for part in parts])
    if len(observations) + len(ids) > (most := MAX_ROWS if data.time else MAX_SITES):
        raise GeoXAIError(f"With the places to predict at there are more rows than the limit of {most:,}.")
    check_ids(pd.concat([observations.table.set_index("row")["id"], ids]).rename(data.id))

    predictors, notes = [], list(parts[0].notes)
    for step, part in enumerate(parts):
        progress = portion(on_progress, step, len(parts))
        table, buffer_notes = with_buffers(study, part, files, outline, progress, geometry[is_measured])
        with _naming(data):
            predictors.append(reader.predictors(table, observations.predictors[is_measured]))
        notes += buffer_notes
    shapes = pd.concat([part.geometry for part in parts], ignore_index=True)
    table = centres(shapes).assign(**UNMEASURED, id=ids.to_numpy(), row=ids.index)
    table["place"] = _place_numbers(observations.table, table)
    if data.second_file:
        rows = parts[0].table.index
        table.loc[: len(rows) - 1, ["name", "censored"]] = np.column_stack(
            [parts[0].names(None), reader.censoring.marks(rows)]
        )
    if data.time:
        numbers = table["place"].set_axis(times.index)
        naming = data.model_copy(update={"id": None, "station": data.station or data.id})
        stations = station_columns(parts[0], naming, numbers, times, "new-")
        table = table.assign(**stations.reset_index(drop=True))
        check_site_count(table["place"].max() + 1)
    values = pd.concat(predictors, ignore_index=True)
    sites = Sites(table.reindex(columns=observations.table.columns), values, observations.ordered)
    notices = reader.notices() | {
        "dropped": parts[0].notices()["dropped"],
        "notes": notes + _new_levels(values, observations),
    }
    notices["censored"] = [count | {"places": True} for count in notices["censored"]]
    return Prepared(sites, shapes, None, notices, {}, {} if data.time else parts[-1].facts)


def _place_numbers(observations: pd.DataFrame, places: pd.DataFrame) -> np.ndarray:
    both = pd.concat([observations.sort_values("place")[["lon", "lat"]], places[["lon", "lat"]]])
    return pd.factorize(both["lon"] + 1j * both["lat"])[0][len(observations) :]


def _new_levels(values: pd.DataFrame, observations: Sites) -> list[str]:
    trained = observations.predictors.iloc[observations.training]
    categories = [name for name in values if values[name].dtype != float and name not in observations.ordered]
    return [
        f"Levels of “{name}” at the places to predict at that no training site has: {listed(sorted(unseen))}."
        for name in categories
        if (unseen := set(values[name].dropna().unique()) - set(trained[name].unique()))
    ]


def _second_name(data: Data) -> str:
    file = PurePath(str(data.second_file)).name
    return f"sheet “{data.predict_sheet}” of {file}" if data.predict_sheet else file


@contextmanager
def _naming(data: Data) -> Iterator[None]:
    """A fault in the second file must not be looked for in the first."""
    try:
        yield
    except GeoXAIError as error:
        if not data.second_file:
            raise
        message = re.sub("(their|its) crs", r"\1 predict_crs", str(error))
        raise GeoXAIError(f"In the places to predict at ({_second_name(data)}): {message}") from error


def second_part(data: Data, files: dict[str, Path], table: pd.DataFrame, crs: CRS, taken: Collection[str]) -> Part:
    """The second file's rows, in the `crs` of the main table and with none of its ids."""
    with _naming(data):
        roles = _second_roles(data, table)
        part = located(table, roles, files, crs)
        notes = list(part.notes)
        if data.predict_id:
            check_ids(part.ids)
        elif roles.id and not (part.ids.is_unique and (part.ids != "").all()):
            notes.append(f"The rows are numbered, as “{roles.id}” does not tell them apart.")
            roles = roles.model_copy(update={"id": None})
            part = located(table, roles, files, crs)
    prefix = "" if roles.id and not part.ids.isin(taken).any() else "new-"
    if prefix and roles.id:
        notes.append("The ids get “new-” before them, as the main table has some of the same.")
    return replace(
        part,
        ids=prefix + part.ids,
        facts=_cells(part.geometry, crs),
        geometry=part.geometry.to_crs(crs),
        other_names=part.names(roles.name),
        dropped=[(row, prefix + site, f"{reason} ({_second_name(data)})") for row, site, reason in part.dropped],
        notes=[f"In the places to predict at: {note}" for note in notes],
    )


def _cells(places: geopandas.GeoSeries, usual: CRS) -> dict[str, Any]:
    """Points that form a regular grid are cells. It may have been laid out in another CRS than it was saved in."""
    for crs in (places.crs, usual, CRS(WGS84)) if (places.geom_type == "Point").all() else ():
        points = places.to_crs(crs)
        if grid := grid_through(points.x.to_numpy(), points.y.to_numpy(), crs.to_wkt()):
            return {"cells": {"count": len(places), "grid": asdict(grid)}}
    return {}


def _second_roles(data: Data, table: pd.DataFrame) -> Data:
    """Its own columns if they are stated, or else its shapes, or else the columns that the main table uses."""
    shared = {
        role: matches[0] if (name := getattr(data, role)) and (matches := matching(list(table.columns), name)) else None
        for role in ("id", "name", "x", "y", "location", "key")
    }
    roles = {"id": data.predict_id or shared["id"], "name": data.predict_name or shared["name"], "exclude": ()}
    placed = {"x": data.predict_x, "y": data.predict_y, "location": data.predict_location, "key": None}
    if not data.predict_x and not data.predict_location and not isinstance(table, geopandas.GeoDataFrame):
        placed = {role: shared[role] for role in placed}
        if not (placed["key"] or placed["location"] or (placed["x"] and placed["y"])):
            raise GeoXAIError(
                "Where are the rows? It lacks the columns that place the main table. Name its own coordinate columns "
                "(predict_x and predict_y), or its column of places (predict_location)."
            )
    return data.model_copy(update=roles | placed | {"crs": data.crs if placed["key"] else data.predict_crs})
