"""The table of sites, stored so that pages never read source files. Observations and places are read apart."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.rasters.grid import RasterGrid
from geoxai_app.inputs.sources import SourceFiles
from geoxai_app.steps import Context, Result, Results, Step
from geoxai_app.study.areas import Areas
from geoxai_app.study.geometries import Geometries
from geoxai_app.study.notices import merged_notices
from geoxai_app.study.schema import Data, Study
from geoxai_app.study.sites import Sites
from geoxai_app.threads import OnProgress

if TYPE_CHECKING:
    import geopandas

    from geoxai_app.study.assembling import Prepared
    from geoxai_app.study.cells import Cells


@dataclass(frozen=True)
class SiteTable(Result):
    table: pd.DataFrame
    predictors: pd.DataFrame
    geometry: Geometries
    crs: str
    shapes: Areas | None  # if all sites are areas
    outline: Areas | None
    derivation: dict[str, pd.DataFrame]  # how the rows came from raw files
    notices: dict[str, Any]
    facts: dict[str, Any]

    @classmethod
    def of(cls, prepared: "Prepared") -> "SiteTable":
        return cls(
            prepared.sites.table,
            prepared.sites.predictors,
            Geometries.of(prepared.geometry),
            prepared.geometry.crs.to_wkt(),
            Areas.of(prepared.geometry),
            None if prepared.outline is None else Areas.of(prepared.outline),
            prepared.tables,
            prepared.notices,
            prepared.facts,
        )

    @property
    def cells(self) -> dict[str, Any] | None:
        """The count of the prediction grid's cells, which are the last sites, and the `RasterGrid` that they are on."""
        return self.facts.get("cells")

    def cell_corners(self) -> np.ndarray | None:
        if not self.cells:
            return None
        grid = RasterGrid(**self.cells["grid"])
        return grid.corners(grid.cells_at(self.table[["lon", "lat"]].to_numpy()[-self.cells["count"] :]))

    def as_sites(self, study: Study) -> Sites:
        unordered = frozenset(predictor.column for predictor in study.predictors if not predictor.ordered)
        return Sites(self.table, self.predictors, study.ordered_levels, unordered, tuple(self.facts.get("classes", ())))

    def geoseries(self, rows: slice = slice(None)) -> "geopandas.GeoSeries":
        return self.geometry.geoseries(self.crs, rows)

    def summary(self) -> dict[str, Any]:
        return {"sites": len(self.table)} | self.notices | self.facts


@dataclass(frozen=True)
class CellSample(Result):
    """Some of the rasters' cells, which stand for the map in folds, colour scales and where to measure next."""

    grid: RasterGrid | None  # None if the rasters give no map; the first note then says why
    bounds: list[float]  # west, south, east and north; east runs on past 180°
    coordinates: np.ndarray
    predictors: pd.DataFrame
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        return {"surface": self.grid and {"width": self.grid.width, "height": self.grid.height, "bounds": self.bounds}}


def cell_id(lon: float, lat: float) -> str:
    """What names a raster cell where a site would be named by its id."""
    return f"@{lat:.6f},{lon:.6f}"


@lru_cache(maxsize=32)
def _has_columns(path: Path, data: Data, columns: tuple[str, ...], *_unchanged: int) -> bool:
    from geoxai_app.inputs.tables import read_table

    try:
        read_table(path, columns, **data.layout)
    except GeoXAIError:
        return False
    return True


def _samples_rasters(results: Results) -> bool:
    """If the table has every predictor, other rasters change no model."""
    study = results.study
    if not study.rasters or not study.data.file or any(s.file == study.data.file for s in study.sources if s.url):
        return bool(study.rasters)
    table = tuple(source for source in study.all_sources if source.file == study.data.file)
    path = replace(results.files, sources=table).fetch()[study.data.file]
    stat = path.stat()
    return not _has_columns(path, study.data, tuple(study.table_predictors), stat.st_mtime_ns, stat.st_size)


def _observation_files(results: Results) -> SourceFiles:
    study = results.study
    rasters = study.raster_sources if _samples_rasters(results) else ()
    return replace(results.files, sources=tuple(dict.fromkeys(study.observation_sources + rasters)))


_CELLS: "WeakKeyDictionary[Results, Cells]" = WeakKeyDictionary()


def cells_of(results: Results) -> "Cells":
    from geoxai_app.study.cells import Cells

    if results not in _CELLS:
        _CELLS[results] = Cells.of(results.study, results.files.fetch(), results.main_table)
    return _CELLS[results]


def _sample_cells(context: Context, _: OnProgress) -> CellSample:
    from geoxai_app.study.cells import check_size, surface_obstacle

    cells, sites = cells_of(context), context.main_table
    if obstacle := surface_obstacle(context.study, cells.stack):
        return CellSample(None, [], np.empty((0, 2)), sites.predictors[:0], [obstacle])
    check_size(context.study, cells.stack)
    sample, bounds = cells.sample()
    values, coordinates = cells.read(sample)
    return CellSample(cells.grid, bounds, coordinates, cells.predictors(values, coordinates), cells.notes(sites))


def _read_observations(context: Context, on_progress: OnProgress) -> SiteTable:
    files = _observation_files(context).fetch()
    from geoxai_app.study.observations import read_observations

    return SiteTable.of(read_observations(context.study, context.target, files, on_progress))


def _read_places(context: Context, on_progress: OnProgress) -> SiteTable:
    from geoxai_app.study.places import read_places

    files, geometry = context.files.fetch(), context[OBSERVATIONS].geoseries()
    return SiteTable.of(read_places(context.study, files, context.main_table, geometry, on_progress))


def _join(context: Context, _: OnProgress) -> SiteTable:
    main = context[OBSERVATIONS]
    if context.study.rasters:
        main = replace(main, notices=merged_notices(main.notices, {"notes": context[CELLS].notes}))
    if not context.study.has_places:
        return main
    places = context[PLACES]
    return replace(
        main,
        table=pd.concat([main.table, places.table], ignore_index=True),
        predictors=pd.concat([main.predictors, places.predictors], ignore_index=True),
        geometry=main.geometry + places.geometry,
        shapes=main.shapes + places.shapes if main.shapes and places.shapes else None,
        notices=merged_notices(main.notices, places.notices),
        facts=main.facts | places.facts,
    )


OBSERVATIONS = Step(
    "observations",
    "Reading the data",
    SiteTable,
    _read_observations,
    settings=lambda results: [
        _observation_files(results).fingerprints(),
        results.study.observation_settings(results.target),
        results.study.raster_settings() if _samples_rasters(results) else None,
        [predictor.ordered for predictor in results.study.predictors],
    ],
    version=4,
)
PLACES = Step(
    "places",
    "Reading the places to predict at",
    SiteTable,
    _read_places,
    needs=lambda _: [OBSERVATIONS],
    settings=lambda results: [
        results.files.fingerprints(),
        results.study.place_settings(),
        results.study.raster_settings(),
    ],
    version=4,
    applies=lambda results: results.study.has_places,
)
CELLS = Step(
    "cells",
    "Reading the rasters",
    CellSample,
    _sample_cells,
    needs=lambda _: [OBSERVATIONS],
    settings=lambda results: [results.files.fingerprints(), results.study.raster_settings(), results.study.sites_noun],
    applies=lambda results: bool(results.study.rasters),
)
SITES = Step(
    "sites",
    "Reading the data",
    SiteTable,
    _join,
    needs=lambda results: [step for step in (OBSERVATIONS, PLACES, CELLS) if step.applies(results)],
    stored=False,
)
