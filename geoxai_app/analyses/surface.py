"""A model's prediction, interval, applicability and SHAP values at raster cells, and their GeoTIFF."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import APPLICABILITY, dissimilarity
from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.intervals import INTERVALS, half_width_at
from geoxai_app.analyses.main_driver import main_drivers
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS, sets_at
from geoxai_app.analyses.predictions import FIT
from geoxai_app.inputs.rasters.geotiffs import write_cog
from geoxai_app.inputs.rasters.grid import RasterGrid
from geoxai_app.methods.classes import likeliest, uncertainty
from geoxai_app.models.base import Model
from geoxai_app.models.classes import contributions_at
from geoxai_app.models.data import Contributions, Observations, Places
from geoxai_app.steps import Arrays, Context, Result, Results, Stage, Step
from geoxai_app.steps.sites import CELLS, cells_of
from geoxai_app.study.encoder import Encoder
from geoxai_app.study.schema import Study
from geoxai_app.study.task import Task
from geoxai_app.threads import OnProgress

if TYPE_CHECKING:
    from geoxai_app.study.cells import Cells

PLACES_AT_ONCE = 8192
INTERVAL_BANDS = ("low", "high")


@cache
def _search_libraries() -> Any:
    import sklearn.neighbors  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def one_search_thread() -> AbstractContextManager[Any]:
    """scikit-learn's threads take longer to start than to find a cell's neighbours, and windows have their own."""
    return _search_libraries().limit(limits=1)


@dataclass(frozen=True)
class CellModel:
    """A fitted model with the few results that it needs at new places, small enough to send to a cluster."""

    model: Model
    study: Study
    effort: str
    task: Task
    observations: Observations
    encoder: Encoder
    results: dict[str, Any]

    @classmethod
    def of(cls, results: Any, model: Model) -> "CellModel":
        """With those of the results that are computed."""
        ready = {step.name: results[step] for step in needs(model, results) if results.has(step)}
        sites = results.main_table
        return cls(model, results.study, results.effort, results.task, results.observations, sites.encoder, ready)

    def __getitem__(self, step: Step[Result]) -> Any:
        return self.results[step.name]

    def has(self, step: Step[Result]) -> bool:
        return step.name in self.results

    def places(self, predictors: pd.DataFrame, coordinates: np.ndarray) -> Places:
        return Places(np.full(len(predictors), -1), self.encoder.transform(predictors), coordinates)

    def prediction(self, places: Places) -> Arrays:
        return self.prediction_bands(self[FIT(self.model)].predict(places))

    def prediction_bands(self, predicted: np.ndarray) -> Arrays:
        bands = {"prediction": self.task.explained(predicted)}
        if not self.task.classes:
            return bands
        bands |= {"class": likeliest(predicted), "uncertainty": uncertainty(predicted)}
        if self._has_sets and (sets := sets_at(cast(Results, self), self.model, predicted)) is not None:
            bands["set_size"] = sets.sum(axis=1)
        return bands | dict(zip(self._probability_bands, predicted.T, strict=False))

    @property
    def _has_sets(self) -> bool:
        return self.has(step := PREDICTION_SETS(self.model)) and bool(self[step].calibration)

    @property
    def _probability_bands(self) -> list[str]:
        """Of two classes, the prediction is all there is to say."""
        return [f"p_{name}" for name in self.task.classes] if len(self.task.classes) > 2 else []

    @property
    def class_bands(self) -> list[str]:
        if not self.task.classes:
            return []
        return ["class", "uncertainty", *(["set_size"] if self._has_sets else []), *self._probability_bands]

    def applicability(self, places: Places) -> Arrays:
        applicability = self[APPLICABILITY(self.model)]
        index = dissimilarity(applicability.scaling, self.observations.core, places)
        return {"applicable": index <= applicability.limit, "dissimilarity": index}

    def trust(self, places: Places) -> Arrays:
        """The prediction, with its applicability and interval if those are computed."""
        bands = self.prediction(places)
        if self.has(APPLICABILITY(self.model)):
            bands |= self.applicability(places)
        if self.has(INTERVALS(self.model)):
            results, predicted = cast(Results, self), bands["prediction"]
            half_width = half_width_at(results, self.model, places, predicted, bands["dissimilarity"])
            bands["low"], bands["high"] = self.task.interval(predicted, half_width)
        return bands

    def explanation(self, places: Places) -> Arrays:
        return self.explanation_bands(contributions_at(self[FIT(self.model)], places, self.effort))

    def explanation_bands(self, contributions: Contributions) -> Arrays:
        drivers, _ = main_drivers(cast(Results, self), contributions)
        shap = {f"shap_{p.column}": contributions.values[:, j] for j, p in enumerate(self.study.predictors)}
        return {"main_driver": drivers + 1, "base": contributions.base} | shap

    def drivers(self) -> list[str]:
        """The names that `main_driver` counts from 1."""
        contributions = contributions_at(self[FIT(self.model)], self.observations.as_places().subset([0]), self.effort)
        return main_drivers(cast(Results, self), contributions)[1]

    @property
    def bands(self) -> list[str]:
        """Those of its GeoTIFF."""
        is_validated = self.has(INTERVALS(self.model)) or self.has(PREDICTION_SETS(self.model))
        has_intervals = self.has(INTERVALS(self.model)) and self[INTERVALS(self.model)].calibration
        values = ["prediction", *(INTERVAL_BANDS if has_intervals else ()), *self.class_bands]
        explanation = ["main_driver", "base", *(f"shap_{predictor.column}" for predictor in self.study.predictors)]
        originals = [f"{name}_original" for name in values] if self.task.is_transformed else []
        return [*values, *(["applicable"] if is_validated else []), *explanation, *originals]

    def stacked(self, bands: Arrays) -> np.ndarray:
        """Bands × places. A logarithm's are given in the target's own unit too."""
        originals = {
            f"{name}_original": self.task.decode(bands[name])
            for name in ("prediction", *INTERVAL_BANDS)
            if name in bands
        }
        return np.array([(bands | originals)[name] for name in self.bands], np.float32)

    def write(self, path: Path, grid: RasterGrid, windows: Iterable[tuple[tuple[slice, slice], np.ndarray]]) -> None:
        target = self.task.target
        bands = {name: {"unit": target.unit if name.endswith("_original") else self.task.unit} for name in self.bands}
        bands["main_driver"] = {f"value_{k}": name for k, name in enumerate(["None", *self.drivers()])}
        if classes := self.task.classes:
            bands["prediction"] = {"probability_of": classes[1] if len(classes) == 2 else "the likeliest class"}
            bands["class"] = {f"value_{k}": name for k, name in enumerate(classes)}
        if "applicable" in bands:
            bands["applicable"] = {"value_0": "Outside the area of applicability", "value_1": "Inside"}
        for name in bands.keys() & INTERVAL_BANDS:
            bands[name]["level"] = str(self[INTERVALS(self.model)].calibration.level)
        tags = {"target": target.key, "model": self.model.name, "note": self.study.stand_in}
        write_cog(path, grid, bands, windows, tags)


def _window(model: CellModel, cells: "Cells", windows: list[tuple[slice, slice]], number: int) -> Arrays:
    numbers = cells.grid.cells_in(*windows[number])
    bands = np.full((len(model.bands), numbers.size), np.nan, np.float32)
    values, coordinates = cells.read(numbers.ravel())
    if len(values):
        places = model.places(cells.predictors(values, coordinates), coordinates)
        with one_search_thread():
            parts = [
                model.stacked(model.trust(part) | model.explanation(part)) for part in places.chunks(PLACES_AT_ONCE)
            ]
        bands[:, values.index] = np.hstack(parts)
    return {"bands": bands.reshape(-1, *numbers.shape)}


class _Writing(Context, Protocol):
    def file_for(self, suffix: str) -> Path:
        """Where the running step keeps a file beside its result."""


@dataclass(frozen=True)
class Surface(Result):
    """The bands themselves are in a GeoTIFF beside it."""

    bands: list[str]


def _compute(model: Model, context: Context, on_progress: OnProgress) -> Surface:
    if not context[CELLS].grid:
        return Surface([])
    cell_model, cells = CellModel.of(context, model), cells_of(context)
    if not (path := cast(_Writing, context).file_for(".tif")).exists():
        windows = cells.windows()
        parts = context.repeat("window", partial(_window, cell_model, cells, windows), len(windows), on_progress)
        # Every window is computed before the file is begun, so that an interruption leaves no half of it behind.
        bands = (part["bands"] for part in chain([next(parts)], parts))
        cell_model.write(path, cells.grid, zip(windows, bands, strict=True))
    return Surface(cell_model.bands)


def needs(model: Model, results: Results) -> list[Step[Result]]:
    """For a model's bands, at raster cells or on a grid of sites."""
    is_validated = "cross_validation" not in results.study.skip
    calibrated = PREDICTION_SETS if results.target.is_classes else INTERVALS
    return [FIT(model), DATA_WARNINGS, *([APPLICABILITY(model), calibrated(model)] if is_validated else [])]


def _opens_first(model: Model, results: Results) -> bool:
    """Other models' surfaces, which may take hours to explain, wait until they are exported."""
    offered = [one for one in results.models if not one.baseline]
    first = next((one for one in offered if one.name == results.study.first_model), offered[0])
    return model is first and model.exact and model.stores_fit


SURFACE = ModelStep(
    "surface",
    "Mapping every cell",
    Surface,
    _compute,
    needs=lambda model, results: [CELLS, *needs(model, results)],
    settings=lambda model, results: [
        None if model.exact else results.effort,
        [results.target.unit, results.study.stand_in, *([p.label, p.group] for p in results.study.predictors)],
    ],
    applies=_opens_first,
    stage=Stage.LAST,
)
