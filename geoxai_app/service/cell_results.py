"""A study's results with a clicked raster cell as one more row, so that whatever shows a site shows a cell."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import APPLICABILITY, dissimilarity
from geoxai_app.analyses.cases import CASES, SIMILAR, similar_to
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.intervals import INTERVALS, half_width_at
from geoxai_app.analyses.predictions import FIT, PREDICTIONS
from geoxai_app.analyses.surface import one_search_thread
from geoxai_app.errors import GeoXAIError
from geoxai_app.models.base import Model
from geoxai_app.models.data import Places
from geoxai_app.service.results import StudyResults
from geoxai_app.service.surfaces import has_surface
from geoxai_app.sphere import degrees, unit_vectors
from geoxai_app.steps import R, Step
from geoxai_app.steps.sites import SITES, cell_id, cells_of
from geoxai_app.study.sites import Sites

POSITION = re.compile(r"@\s*(-?\d{1,2}(?:\.\d+)?)\s*,\s*(-?\d{1,3}(?:\.\d+)?)")


def with_cells(results: StudyResults, *sites: str) -> StudyResults:
    """For those of `sites` that are a latitude and longitude, written like @52.52,13.4."""
    positions = {site: match for site in sites if (match := POSITION.fullmatch(site.strip()))}
    if not positions or isinstance(results, CellResults) or not results.has(SITES) or not has_surface(results):
        return results
    coordinates = {
        site: (float(match[2]), float(match[1]))
        for site, match in positions.items()
        if site not in results.sites.row_of_id
    }
    return CellResults(results, coordinates) if coordinates else results


def cell_at(results: StudyResults, row: int) -> dict[str, Any] | None:
    """The centre and corners of a row that is a raster cell."""
    return results.outline(row) if isinstance(results, CellResults) and row >= len(results[SITES].table) else None


class CellResults(StudyResults):
    """It lasts for one request. Each result gains the cells' rows when it is first read."""

    def __init__(self, results: StudyResults, positions: dict[str, tuple[float, float]]) -> None:
        vars(self).update(vars(results), main_table=results.main_table, observations=results.observations)
        self._study, self._extended = results, dict[str, Any]()
        cells = cells_of(results)
        self._cells = cells.grid.cells_at(np.array(list(positions.values())))
        values, centres = cells.read(self._cells)
        for k, position in enumerate(positions.values()):
            if self._cells[k] < 0 or k not in values.index:
                raise GeoXAIError(f"The rasters have no value at {degrees(*position)}.")
        predictors, sites = cells.predictors(values, centres), results.sites
        self.places = Places(np.full(len(centres), -1), sites.encoder.transform(predictors), centres)
        self._aliases = {site: len(sites) + k for k, site in enumerate(positions)}
        self.sites = self._with_rows(sites, predictors)

    def _with_rows(self, sites: Sites, predictors: pd.DataFrame) -> Sites:
        lon, lat = self.places.coordinates.T
        described = {"id": [cell_id(*centre) for centre in self.places.coordinates], "lon": lon, "lat": lat}
        described |= {"split": "unmeasured", "place": sites.places.max() + 1 + np.arange(len(lon)), "row": 0}
        rows = pd.DataFrame(dict.fromkeys(sites.table.select_dtypes(str), "") | described)
        extended = replace(
            sites,
            table=pd.concat([sites.table, rows], ignore_index=True),
            predictors=pd.concat([sites.predictors, predictors], ignore_index=True),
        )
        # What the cells cannot change is not worked out again for each click.
        vars(extended).update(
            {name: getattr(sites, name) for name in ("encoder", "levels", "training", "assessed", "predictor_spreads")}
        )
        vars(extended)["X"] = np.vstack([sites.X, self.places.X])
        return extended

    def row_of(self, site: str) -> int:
        return self._aliases[site] if site in self._aliases else self._study.row_of(site)

    def outline(self, row: int) -> dict[str, Any]:
        """A cell's centre and corners."""
        k, grid = row - len(self._study.sites), cells_of(self._study).grid
        return {"centre": self.places.coordinates[k].tolist(), "corners": grid.corners(self._cells[[k]])[0].tolist()}

    def best_model(self) -> Model | None:
        return self._study.best_model()

    def _load(self, name: str) -> bool:
        return self._study.has(name)

    def __getitem__(self, step: Step[R]) -> R:
        stored = self._study[step]
        if not step.model or step.name not in self._cell_rows:
            return stored
        if step.name not in self._extended:
            with one_search_thread():
                rows = self._cell_rows[step.name](step.model)
            joined = {name: np.concatenate([getattr(stored, name), values]) for name, values in rows.items()}
            self._extended[step.name] = replace(cast(Any, stored), **joined)
        return cast(R, self._extended[step.name])

    @cached_property
    def _cell_rows(self) -> dict[str, Callable[[Model], dict[str, Any]]]:
        by_step: dict[Any, Callable[[Model], dict[str, Any]]] = {
            PREDICTIONS: self._predictions,
            SHAP: self._contributions,
            HELD_OUT: self._held_out,
            SIMILAR: lambda model: vars(similar_to(self._study, model, self.places)),
            CASES: self._cases,
            APPLICABILITY: self._applicability,
            INTERVALS: self._intervals,
        }
        return {step.name_for(model.name): rows for step, rows in by_step.items() for model in self.models}

    def _predicted(self, model: Model) -> np.ndarray:
        return self[PREDICTIONS(model)].predicted[-len(self.places) :]

    def _held_out(self, model: Model) -> dict[str, Any]:
        unknown = np.full(len(self.places), np.nan)
        return {"predicted": self._predicted(model), "errors": unknown, "misfits": unknown}

    def _predictions(self, model: Model) -> dict[str, Any]:
        return {"predicted": self[FIT(model)].predict(self.places), "held_out": np.ones(len(self.places), bool)}

    def _contributions(self, model: Model) -> dict[str, Any]:
        """Blank, as for any site that was not explained in advance."""
        parts = {name: getattr(self._study[SHAP(model)], name) for name in ("values", "base", "location", "spread")}
        return {
            name: np.full((len(self.places), *part.shape[1:]), np.nan)
            for name, part in parts.items()
            if part is not None
        }

    def _cases(self, model: Model) -> dict[str, Any]:
        neighbours = self[SIMILAR(model)].rows[-len(self.places) :]
        errors = self._study[HELD_OUT(model)].misfits[neighbours].mean(axis=1)
        return {"labels": np.full(len(self.places), ""), "neighbour_errors": errors}

    def _applicability(self, model: Model) -> dict[str, Any]:
        applicability = self._study[APPLICABILITY(model)]
        index = dissimilarity(applicability.scaling, self.observations.core, self.places)
        return {"index": index, "outside": index > applicability.limit}

    def _intervals(self, model: Model) -> dict[str, Any]:
        """A cell is in the region of the nearest site."""
        index = self[APPLICABILITY(model)].index[-len(self.places) :]
        closeness = unit_vectors(*self.places.coordinates.T) @ unit_vectors(*self._study.sites.coordinates.T).T
        return {
            "half_width": half_width_at(self._study, model, self.places, self._predicted(model), index),
            "region": self._study[INTERVALS(model)].region[closeness.argmax(axis=1)],
        }
