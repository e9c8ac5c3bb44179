"""Where the map draws each row. Over time, a station is sent once, and each row names its station and step."""

from base64 import b64encode
from typing import Any

import numpy as np
import orjson
import pandas as pd

from geoxai_app.service.results import StudyResults
from geoxai_app.service.surfaces import has_surface
from geoxai_app.steps.sites import CELLS, SITES
from geoxai_app.study.areas import Areas
from geoxai_app.study.sites import Sites


def packed(array: np.ndarray, dtype: str) -> str:
    return b64encode(array.astype(dtype).tobytes()).decode()


def geometry_json(results: StudyResults) -> bytes:
    sites, table = results.sites, results[SITES]
    rows, repeats = sites.markers.rows, np.bincount(sites.places)
    lon, lat = sites.coordinates[rows].round(6).T
    return orjson.dumps(
        {
            "noun": results.study.site_noun,
            "ids": (sites.timeline.stations if sites.timeline else sites.ids)[rows].tolist(),
            "names": sites.names[rows].tolist(),
            "lon": lon.tolist(),
            "lat": lat.tolist(),
            "times": _times(sites),
            "rowsHere": None if sites.timeline or repeats.max() == 1 else repeats[sites.places].tolist(),
            "shapes": _shapes(table.shapes),
            "shapeOf": table.shapes and table.shapes.of_row[rows].tolist(),
            "outline": _shapes(table.outline),
            "cells": table.cells,
            "sides": None if (corners := table.cell_corners()) is None else _sides(corners),
            "surface": results[CELLS].bounds if has_surface(results) else None,
        }
    )


def _shapes(areas: Areas | None) -> list[orjson.Fragment] | None:
    return list(map(orjson.Fragment, areas.geojson)) if areas else None


def _times(sites: Sites) -> dict[str, Any] | None:
    if not (timeline := sites.timeline):
        return None
    again = np.flatnonzero(pd.Index(timeline.station_of_row * len(timeline.steps) + timeline.step_of_row).duplicated())
    return {
        "keys": timeline.keys.tolist(),
        "stepOfRow": packed(timeline.step_of_row, "<u4"),
        "markerOfRow": packed(sites.markers.of_row, "<u4"),
        "ids": dict(zip(map(str, again), sites.table["id"].iloc[again], strict=True)),
    }


def _sides(corners: np.ndarray) -> list[list[float]]:
    return (corners[:, [1, 3]] - corners[:, :1]).reshape(-1, 4).round(8).tolist()
