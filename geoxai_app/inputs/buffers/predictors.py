"""A study's buffer predictors, from all of its layers."""

from collections.abc import Callable
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.buffers.distances import distances
from geoxai_app.inputs.buffers.rasters import raster_statistics
from geoxai_app.inputs.buffers.vectors import vector_statistics
from geoxai_app.inputs.keys import DISTANCE, BufferLayer, Buffers, buffer_column, distance_column
from geoxai_app.inputs.limits import is_raster
from geoxai_app.inputs.names import folded
from geoxai_app.threads import OnProgress, ignore, portion


def buffer_predictors(
    buffers: Buffers,
    files: dict[str, Path],
    points: geopandas.GeoSeries,
    outline: geopandas.GeoSeries | None = None,
    on_progress: OnProgress = ignore,
    need_data: bool = True,
    on_note: Callable[[str], None] = lambda _: None,
) -> pd.DataFrame:
    """A row for each of `points`, whose CRS is in metres. Circles are drawn in that CRS."""
    places, place_of_row = np.unique(shapely.get_coordinates(points.to_numpy()), axis=0, return_inverse=True)
    columns = {}
    for layer in buffers.layers:
        path = files[layer.file]
        if DISTANCE in layer.statistics:
            if is_raster(path):
                raise GeoXAIError(f"{path.name} is a raster. A distance is measured to points, lines or polygons.")
            columns[distance_column(layer)] = distances(path, layer, places, points.crs)[place_of_row]
    in_circles = [layer for layer in buffers.layers if layer.in_circles]
    for step, layer in enumerate(in_circles):
        path, radii, progress = files[layer.file], buffers.radii_of(layer), portion(on_progress, step, len(in_circles))
        if is_raster(path):
            summaries = raster_statistics(path, layer, places, points.crs, radii, outline, progress, on_note)
        else:
            summaries = vector_statistics(path, layer, places, points.crs, radii, progress, on_note)
        if need_data and all(pd.isna(values).all() for values in summaries.values()):
            raise GeoXAIError(f"{layer.file} has no data within {radii[-1]:,} m of any site. Check its CRS and extent.")
        for (statistic, radius), values in summaries.items():
            columns[buffer_column(layer, statistic, radius)] = _finished(layer, statistic, values)[place_of_row]
    return pd.DataFrame(columns)


def gap_notes(buffers: Buffers, table: pd.DataFrame, noun: str) -> list[str]:
    notes = []
    for layer in (layer for layer in buffers.layers if layer.in_circles):
        radius = buffers.radii_of(layer)[0]
        values = table[buffer_column(layer, layer.in_circles[0], radius)]
        if count := int((values.isna() | (values == "")).sum()):
            notes.append(
                f"“{layer.name}” has no value within {radius:,} m of {count:,} of {len(table):,} {noun}. "
                "That counts as missing, unless the layer has a fill."
            )
    return notes


def _finished(layer: BufferLayer, statistic: str, values: np.ndarray) -> np.ndarray:
    """Fills the circles that hold nothing, and scales numbers or names classes."""
    if not layer.is_classes:
        empty = 0 if statistic == "sum" and not is_raster(layer.file) else layer.fill
        return layer.scale * np.where(np.isnan(values), np.nan if empty is None else empty, values)
    names = {folded(written): name for written, name in layer.classes.items()}
    codes, distinct = pd.factorize(values)
    written = [f"{value:.10g}" if isinstance(value, float) else value for value in distinct]
    return np.array([*(names.get(folded(text), text) for text in written), layer.fill_class or ""], object)[codes]
