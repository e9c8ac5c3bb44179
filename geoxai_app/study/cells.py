"""A study's raster cells as places to predict at. They are read a few at a time, and never become sites."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.names import plain
from geoxai_app.inputs.rasters.grid import RasterGrid
from geoxai_app.inputs.rasters.stack import Stack
from geoxai_app.settings import MAX_CELLS, MAX_SITES, MAX_SURFACE_CELLS, MAX_SURFACE_VALUES
from geoxai_app.study.schema import Study
from geoxai_app.study.sites import Sites

if TYPE_CHECKING:
    import geopandas

WINDOW_CELLS = 16_384
WINDOW_VALUES = 2_000_000
SAMPLE = 4000
SEARCHED = 250_000  # cells among which the sample is drawn
DISAGREEMENT = 0.5  # standard deviations between a column and its band, from which they are hardly the same thing


def surface_obstacle(study: Study, stack: Stack) -> str:
    """Why the rasters give no map, if they do not. `stack` holds the bands that are predictors."""
    if not stack.bands:
        return "No band of the rasters is a predictor, so no map is made of them."
    if study.data.time:
        return "No map is made of the rasters, as the study is over time and their cells have none."
    if absent := [f"“{column}”" for column in study.table_predictors if column not in stack.bands]:
        return f"No map is made of the rasters, as they lack {listed(absent)}. Add a raster, or leave that out."
    return ""


def check_size(study: Study, stack: Stack) -> None:
    most = min(MAX_SURFACE_CELLS, MAX_SURFACE_VALUES // len(study.predictors))
    if any(predictor.radius for predictor in study.predictors[len(study.table_predictors) :]):
        most = min(MAX_SITES, MAX_CELLS // len(study.predictors))  # each cell needs its own circles
    if (band := stack.finest).grid.size > most:
        raise GeoXAIError(
            f"{band.path.name} has {band.grid.size:,} cells, and the limit with these predictors is {most:,}. "
            "Crop it, or resample it to larger cells."
        )


@dataclass(frozen=True)
class Cells:
    study: Study
    stack: Stack
    levels: dict[str, list[str]]  # as the sites spell them
    files: dict[str, Path]
    buffer_crs: Any = None
    outline: "geopandas.GeoSeries | None" = None

    @classmethod
    def of(cls, study: Study, files: dict[str, Path], sites: Sites) -> "Cells":
        stack = Stack.of(study.rasters, files).only(study.table_predictors)
        if not study.buffers:
            return cls(study, stack, sites.levels, files)
        from geoxai_app.study.deriving import metric_crs
        from geoxai_app.study.locations import read_outline

        crs = metric_crs(study, _points(sites.coordinates[~np.isnan(sites.observed)]))
        outline = read_outline(files[study.data.outline]) if study.data.outline else None
        return cls(study, stack, sites.levels, files, crs, outline)

    @property
    def grid(self) -> RasterGrid:
        return self.stack.finest.grid

    def windows(self) -> list[tuple[slice, slice]]:
        cells = min(WINDOW_CELLS, WINDOW_VALUES // len(self.study.predictors))
        return self.grid.windows(cells, self.stack.finest.in_strips)

    def read(self, cells: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """The bands and the coordinates of those cells that have every band, indexed by position in `cells`."""
        coordinates = self.grid.coordinates(cells)
        values = self.stack.values_at(coordinates).dropna()
        return values, coordinates[values.index]

    def predictors(self, values: pd.DataFrame, coordinates: np.ndarray) -> pd.DataFrame:
        """From what `read` gives: classes as the sites have them, and distances and buffers."""
        table = values.reset_index(drop=True)
        for column in self.levels.keys() & self.stack.bands.keys():
            table[column] = self.stack.bands[column].levels(table[column].to_numpy())
        if self.study.buffers:
            from geoxai_app.inputs.buffers.predictors import buffer_predictors

            points = _points(coordinates).to_crs(self.buffer_crs)
            table = table.join(buffer_predictors(self.study.buffers, self.files, points, self.outline, need_data=False))
        for column, levels in self.levels.items():
            spelled = {plain(level): level for level in levels}
            written = {text: spelled.get(plain(text), text) for text in table[column].dropna().unique() if text}
            table[column] = table[column].map(written).astype(str)
        return table[[predictor.column for predictor in self.study.predictors]]

    def sample(self) -> tuple[np.ndarray, list[float]]:
        """Cells with values that stand for equal areas of the map; and the bounds of all cells with values."""
        lattice, step = self.grid.lattice(SEARCHED), WINDOW_VALUES // len(self.stack.bands)
        parts = np.split(lattice, range(step, len(lattice), step))
        cells = np.concatenate([part[self.read(part)[0].index] for part in parts])
        if not len(cells):
            raise GeoXAIError("No cell has a value in every raster. Check that the rasters cover the same area.")
        coordinates = self.grid.coordinates(cells)
        areas = np.cos(np.radians(coordinates[:, 1])).clip(1e-9) if self.grid.is_geographic else np.ones(len(cells))
        chosen = np.random.default_rng(0).choice(cells, min(SAMPLE, len(cells)), False, areas / areas.sum())
        return np.sort(chosen), self.grid.bounds_of(cells, int(np.ceil(np.sqrt(self.grid.size / SEARCHED))))

    def notes(self, sites: Sites) -> list[str]:
        """Where the table's own columns and the rasters do not tell the same story."""
        values, notes = self.stack.values_at(sites.coordinates), list[str]()
        if outside := int((values.isna().all(axis=1) & sites.predictors[values.columns].notna().any(axis=1)).sum()):
            notes.append(
                f"{outside:,} of {len(sites):,} {self.study.sites_noun} lie outside the rasters, or where those have "
                "no value. They keep the table's values."
            )
        for column, band in self.stack.bands.items():
            own, theirs = sites.predictors[column], values[column]
            if not (both := own.notna() & theirs.notna()).any():
                differs = False
            elif column in self.levels:
                differs = (own.map(plain, "ignore") != band.levels(theirs.to_numpy()).map(plain, "ignore"))[
                    both
                ].mean() > 0.5
            else:
                differs = (own - theirs).abs().median() > DISAGREEMENT * own.std()
            if differs:
                notes.append(
                    f"The table's “{column}” differs from {band.path.name} at the same places, so the map may be "
                    "wrong. Check their units or classes, or remove the column so that the raster is read."
                )
            notes += band.notes
        return list(dict.fromkeys(notes))


def _points(coordinates: np.ndarray) -> "geopandas.GeoSeries":
    import geopandas

    return geopandas.GeoSeries.from_xy(*coordinates.T, crs=4326)
