"""The part that location plays in a model: GeoShapley values, local slopes, and the variogram."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import FIT
from geoxai_app.methods.kriging.variogram import Variogram
from geoxai_app.methods.local.slopes import local_slopes
from geoxai_app.methods.samples import sample_of
from geoxai_app.models.base import Fitted, Model
from geoxai_app.models.data import Places
from geoxai_app.steps import Context, Result, Results, Stage
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class LocationEffects(Result):
    """For the sites `rows`, which are none if the model knows nothing of location."""

    rows: np.ndarray
    base: np.ndarray
    location: np.ndarray  # the place's own effect
    primary: np.ndarray  # rows × predictors: what holds everywhere
    interaction: np.ndarray  # what varies with the place
    slopes: np.ndarray  # NaN for a category
    method: str
    predictors: list[str]

    @property
    def shares(self) -> tuple[float, np.ndarray, np.ndarray]:
        """Of all mean absolute effects, in %: the location's, and each predictor's two parts."""
        location, primary, interaction = (
            np.abs(part).mean(axis=0) for part in (self.location, self.primary, self.interaction)
        )
        percent = 100 / (location + primary.sum() + interaction.sum() or 1)
        return float(location * percent), primary * percent, interaction * percent

    def summary(self) -> dict[str, Any]:
        if not len(self.rows):
            return {}
        location, *parts = self.shares
        primary, interaction = (dict(zip(self.predictors, part.tolist(), strict=True)) for part in parts)
        return {
            "location": {"location": location, "primary": primary, "interaction": interaction, "method": self.method}
        }


@dataclass(frozen=True)
class ResidualVariogram(Result):
    variogram: Variogram

    def summary(self) -> dict[str, Any]:
        return {"variogram": {name: getattr(self.variogram, name) for name in ("nugget", "sill", "range_km")}}


def _effects(model: Model, context: Context, on_progress: OnProgress) -> LocationEffects:
    sites, fitted, coordinates = context.sites, context[FIT(model)], context[DATA_WARNINGS].coordinates
    names = list(sites.predictors)
    if not fitted.knows_location and not 0 < len(coordinates) < len(names):
        nothing = np.empty(0)
        return LocationEffects(np.empty(0, int), nothing, nothing, nothing, nothing, nothing, "", names)
    rows = sample_of(np.flatnonzero(context[SHAP(model)].explained), fitted.most_located or len(sites))
    effects = fitted.geo_shapley(Places.of(sites, rows), coordinates, on_progress)
    numbers = sites.predictors.iloc[rows].loc[:, ~sites.is_category].reindex(columns=names).to_numpy(float)
    slopes = local_slopes(sites.coordinates[rows], numbers, effects.primary + effects.interaction)
    parts = effects.base_values, effects.location, effects.primary, effects.interaction
    return LocationEffects(rows, *parts, slopes, effects.method, names)


def _variogram(model: Model, context: Context, _: OnProgress) -> ResidualVariogram:
    variogram = context[FIT(model)].variogram()
    assert variogram
    return ResidualVariogram(variogram)


def located_models(results: Results) -> list[Model]:
    """Those known to use location, and those that have yet to tell."""
    models = [model for model in results.models if results.offers(LOCATION_EFFECTS(model))]
    return [m for m in models if not results.has(LOCATION_EFFECTS(m)) or len(results[LOCATION_EFFECTS(m)].rows)]


LOCATION_EFFECTS = ModelStep(
    "location",
    "Weighing the part of location",
    LocationEffects,
    _effects,
    needs=lambda model, _: [SHAP(model), DATA_WARNINGS],
    applies=lambda model, results: results.target.most_classes <= 2 and not model.baseline,
    stage=Stage.TRUST,
)
VARIOGRAM = ModelStep(
    "variogram",
    "Weighing the part of location",
    ResidualVariogram,
    _variogram,
    needs=lambda model, _: [FIT(model)],
    applies=lambda model, _: model.fitted_type.variogram is not Fitted.variogram,
    stage=Stage.TRUST,
)
