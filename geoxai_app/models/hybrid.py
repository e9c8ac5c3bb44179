"""Forest + kriging: the mean of a forest that knows the place, and of kriging with a linear trend."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from geoxai_app.methods.kriging.hybrid import Hybrid, fit_and_predict, fit_hybrid
from geoxai_app.methods.kriging.variogram import Variogram
from geoxai_app.methods.shap.geo_shapley import GeoShapley
from geoxai_app.methods.trees.training import Training
from geoxai_app.models.base import Fitted, Model, Predictor, register
from geoxai_app.models.data import SHARED_LEAVES, Closeness, Contributions, Influence, Neighbours, Observations, Places
from geoxai_app.models.forest import training_table
from geoxai_app.models.located import absorbed
from geoxai_app.steps import Results, Stage
from geoxai_app.study.schema import ForestSettings, Study
from geoxai_app.threads import OnProgress, ignore


@dataclass(frozen=True)
class HybridFit(Fitted):
    hybrid: Hybrid

    def _arguments(self, places: Places) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return places.X, places.coordinates, self.training.position_of(places)

    def predict(self, places: Places) -> np.ndarray:
        return self.hybrid.predict(*self._arguments(places))

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        values, location, base = self.hybrid.explain(*self._arguments(places), on_progress)
        return Contributions(values, base + location, location)

    def geo_shapley(self, places: Places, coordinates: list[int], on_progress: OnProgress = ignore) -> GeoShapley:
        return absorbed(self.hybrid.geo_shapley(*self._arguments(places), on_progress), coordinates)

    @property
    def knows_location(self) -> bool:
        return True

    @property
    def most_located(self) -> int | None:
        return None

    def influence(self, place: Places) -> Influence:
        X, coordinates, position = self._arguments(place)
        weights = self.hybrid.site_weights(X, coordinates, int(position[0]))
        mates, shared = self.hybrid.mates(X, coordinates, position), np.zeros(len(self.training) + 1, int)
        shared[mates.rows[0]] = mates.shared[0]  # padding lands in the spare last entry
        rows = self.training.rows[weights.rows]
        return Influence.ranked(rows, weights.alike + weights.near, shared[weights.rows], weights.near)

    def neighbours(self, places: Places, count: int) -> Neighbours:
        mates = self.hybrid.mates(*self._arguments(places), count)
        return Neighbours(mates.rows, mates.shared)

    @property
    def closeness(self) -> Closeness:
        return SHARED_LEAVES

    def variogram(self) -> Variogram:
        return self.hybrid.variogram()


@dataclass(frozen=True)
class _FittedOnDemand:
    """A fold is asked once, and so needs nothing that only explanations use."""

    table: Training
    coordinates: np.ndarray
    seed: int

    @property
    def tuning(self) -> dict[str, float]:
        return {}

    def predict(self, places: Places) -> np.ndarray:
        return fit_and_predict(self.table, self.coordinates, places.X, places.coordinates, self.seed)


@register
@dataclass(frozen=True)
class HybridModel(Model):
    name, label, colour, fitted_type = "hybrid", "Forest + kriging", "#b8501e", HybridFit
    rank, stage = 25, Stage.HEADLINE
    holds_out = exact = leading = True
    scored_in_sample = False

    growing: ForestSettings
    seed: int

    @classmethod
    def for_study(cls, study: Study, effort: str, own: Any) -> Self:
        return cls(ForestSettings(trees=study.forest.trees), study.seed)

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> HybridFit:
        table = training_table(observations, self.growing)
        return HybridFit(
            observations.without_inputs(), fit_hybrid(table, observations.coordinates, self.seed, on_progress)
        )

    def refit(self, observations: Observations) -> Predictor:
        core = observations.core
        return _FittedOnDemand(training_table(core, self.growing), core.coordinates, self.seed)

    def describe(self, results: Results, fitted: HybridFit) -> str:
        return (
            f"The mean of two models: {self.growing.trees} extremely randomised trees that are also given the position "
            "along eight directions, and kriging with a linear trend, an exponential covariance and a nugget, fitted "
            f"by REML. A training {results.study.site_noun} is predicted without its own place. SHAP values, "
            "GeoShapley values (Li 2024) and the sites' weights are exact; kriging's weights can be negative."
        )
