"""A vector layer's shapes and values, ready to be measured."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.joining import comparable
from geoxai_app.inputs.keys import BufferLayer
from geoxai_app.inputs.measurements import parse_measurements
from geoxai_app.inputs.numbers import codes_in, to_numbers, to_text
from geoxai_app.inputs.tables import read_table, sheets_of


@dataclass(frozen=True)
class Features:
    shapes: np.ndarray  # of one part each
    dimension: int
    values: np.ndarray  # a class's value is its position among the classes
    densities: np.ndarray  # what a point, a metre or a square metre adds to a total
    classes: np.ndarray | None


def _parts(table: geopandas.GeoDataFrame, crs: CRS) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table's shapes made valid; their parts that lie within the CRS; and each part's row."""
    valid = table.geometry.to_crs(crs).make_valid(method="structure", keep_collapsed=False).to_numpy()
    shapes, rows = shapely.get_parts(valid, return_index=True)
    kept = ~shapely.is_empty(shapes) & np.isfinite(shapely.bounds(shapes)).all(axis=1)
    return valid, shapes[kept], rows[kept]


def read_shapes(path: Path, layer: BufferLayer, crs: CRS) -> np.ndarray:
    if not len(shapes := shapely.get_parts(_parts(_chosen_rows(path, layer), crs)[1])):
        raise GeoXAIError(f"{path.name} holds no shapes to measure a distance to.")
    return shapes


def read_features(path: Path, layer: BufferLayer, crs: CRS, on_note: Callable[[str], None]) -> Features:
    table = _chosen_rows(path, layer)
    values, classes = _values(table, layer, on_note)
    valid, shapes, rows = _parts(table, crs)
    kept = ~np.isnan(values[rows])
    shapes, rows = shapes[kept], rows[kept]
    if len(dimensions := set(shapely.get_dimensions(shapes).tolist())) != 1:
        raise GeoXAIError(f"{path.name} must hold only points, only lines or only polygons, some with a value.")
    dimension = dimensions.pop()
    if layer.field:
        # A polygon's value is a count, such as its residents, which is shared out over its area.
        spread_over = shapely.area(valid)[rows] if dimension == 2 else 1
        return Features(shapes, dimension, values[rows], values[rows] / spread_over, classes)
    if dimension == 2:  # ground under two polygons counts once
        shapes = shapely.get_parts(shapely.disjoint_subset_union_all(shapes))
    elif layer.in_circles != ("sum",):
        raise GeoXAIError(
            f'The layer “{layer.name}” has no field to summarise. Name one, or give statistics = ["sum"] '
            f"for its {'length' if dimension else 'count'}."
        )
    return Features(shapes, dimension, np.ones(len(shapes)), np.ones(len(shapes)), None)


def _chosen_rows(path: Path, layer: BufferLayer) -> geopandas.GeoDataFrame:
    if len(sheets := sheets_of(path)) > 1 and not layer.sheet:
        raise GeoXAIError(f"{path.name} has the layers {listed(sheets)}. Choose one with sheet.")
    table = read_table(path, [*filter(None, [layer.field]), *layer.where], layer.sheet)
    if not isinstance(table, geopandas.GeoDataFrame) or not table.crs:
        raise GeoXAIError(f"The buffer layer {path.name} must be a GeoTIFF, or hold shapes and state their CRS.")
    for column, wanted in layer.where.items():
        chosen = comparable(table[column]).isin(comparable(pd.Series(wanted, dtype=str)))
        if not chosen.any():
            present = listed(to_text(table[column]).unique())
            raise GeoXAIError(f"No “{column}” in {path.name} is {' or '.join(wanted)}. It has: {present}.")
        table = table[chosen]
    return table


def _values(
    table: pd.DataFrame, layer: BufferLayer, on_note: Callable[[str], None]
) -> tuple[np.ndarray, np.ndarray | None]:
    if not layer.field:
        if layer.is_classes:
            raise GeoXAIError(f"Which column of {layer.file} holds the classes? Give it as field.")
        return np.ones(len(table)), None
    if layer.is_classes:
        text = to_text(table[layer.field])
        positions, distinct = pd.factorize(text.mask(text == ""), sort=True)
        return np.where(positions < 0, np.nan, positions), np.array(distinct, object)
    if parse_measurements(table[layer.field]).holds_words:
        raise GeoXAIError(f'“{layer.field}” in {layer.file} holds classes. Give statistics = ["cat_max"].')
    numbers = to_numbers(table[layer.field])
    codes = codes_in(numbers, layer.missing)
    for code in codes[len(layer.missing or ()) :]:
        on_note(f"{code:g} in “{layer.field}” of {Path(layer.file).name} is read as no value.")
    return numbers.mask(numbers.isin(codes)).to_numpy(), None
