"""Giving rows the values of the raster cells that they lie in."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.names import matching
from geoxai_app.inputs.rasters.stack import Stack
from geoxai_app.sphere import degrees
from geoxai_app.study.assembling import Part
from geoxai_app.study.locations import centres
from geoxai_app.study.schema import Study

OUTSIDE = "It lies outside the rasters, or where they have no value"


def stack_of(study: Study, files: dict[str, Path]) -> Stack:
    """The bands that are predictors."""
    return Stack.of(study.rasters, files).only(study.table_predictors)


def required_columns(study: Study, files: dict[str, Path]) -> list[str]:
    """The predictors that a table must hold, as no raster does."""
    bands = stack_of(study, files).bands if any(raster.file in files for raster in study.rasters) else {}
    return [column for column in study.table_predictors if column not in bands]


def with_rasters(study: Study, part: Part, files: dict[str, Path], drops: bool = True) -> Part:
    """Adds the bands that the table lacks. With `drops`, a row that is left with no predictor at all goes."""
    if not any(raster.file in files for raster in study.rasters):
        return part
    stack, table = stack_of(study, files), part.table.copy()
    own = {column: names[0] for column in stack.bands if (names := matching(list(table.columns), column))}
    for column, name in own.items():
        table[column] = table[name]
    if not (stack := stack.only([column for column in stack.bands if column not in own])).bands:
        return replace(part, table=table)

    coordinates = centres(part.geometry)[["lon", "lat"]].to_numpy()
    values = stack.values_at(coordinates).set_axis(table.index)
    if drops:
        _check_overlap(stack, values, coordinates)
    notes = [note for band in stack.bands.values() for note in band.notes]
    for predictor in (predictor for predictor in study.predictors if predictor.column in stack.bands):
        band, cells = stack.bands[predictor.column], values[predictor.column]
        is_category = predictor.kind == "category" or predictor.levels or (band.classes and not predictor.kind)
        table[predictor.column] = band.levels(cells.to_numpy()).set_axis(table.index) if is_category else cells
    table.attrs = table.attrs | {"sampled": tuple(stack.bands)}
    is_lost = values.isna().all(axis=1) & (drops and len(stack.bands) == len(study.predictors))
    notes += _gap_notes(values[~is_lost])
    if part.geometry.geom_type.str.endswith("Polygon").any():
        notes.append("An area takes the rasters' values at its centre.")
    dropped = [(row, site, OUTSIDE) for row, site in part.ids[is_lost].items()]
    part = replace(part, table=table, dropped=part.dropped + dropped, notes=[*part.notes, *dict.fromkeys(notes)])
    if part.details is not None:
        part = replace(part, details=part.details[~is_lost])
    return part.rows(~is_lost)


def _check_overlap(stack: Stack, values: pd.DataFrame, coordinates: np.ndarray) -> None:
    for column, band in stack.bands.items():
        if values[column].isna().all():
            [middle] = band.grid.coordinates(np.array([band.grid.height // 2 * band.grid.width + band.grid.width // 2]))
            raise GeoXAIError(
                f"“{column}” in {band.path.name} has no value at any row. The raster lies around {degrees(*middle)}, "
                f"and the rows around {degrees(*np.median(coordinates, axis=0))}. Check the rows' CRS."
            )


def _gap_notes(values: pd.DataFrame) -> list[str]:
    columns_by_rows: dict[tuple[int, ...], list[str]] = {}
    for column, cells in values.items():
        if rows := tuple(cells.index[cells.isna()]):
            columns_by_rows.setdefault(rows, []).append(f"“{column}”")
    return [
        f"These rows lie outside the raster of {listed(columns)}, or where it has no value, which counts as missing: "
        f"{listed(rows)}."
        for rows, columns in columns_by_rows.items()
    ]
