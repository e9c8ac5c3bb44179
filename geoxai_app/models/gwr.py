"""Geographically weighted regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from geoxai_app.methods.linear import Lines
from geoxai_app.methods.local.gwr import GWR, MOST_PLACES
from geoxai_app.methods.local.kernels import Kernel
from geoxai_app.methods.samples import sample_of
from geoxai_app.methods.shap.geo_shapley import GeoShapley
from geoxai_app.models.base import register
from geoxai_app.models.data import Contributions, Observations, Places
from geoxai_app.models.local import LocalFit, LocalModel, LocalStatistics
from geoxai_app.models.located import absorbed
from geoxai_app.steps import Results
from geoxai_app.study.schema import Study
from geoxai_app.threads import OnProgress, ignore


@dataclass(frozen=True)
class GWRFit(LocalFit):
    @cached_property
    def _regression(self) -> GWR:
        return GWR(self.training.X, self.training.y, self.training.coordinates)

    def _lines(self, places: Places) -> Lines:
        trained = self.training.position_of(places) >= 0
        return self._regression.lines(int(self.bandwidth), places.X, places.coordinates, held_out=trained)

    def predict(self, places: Places) -> np.ndarray:
        return self._lines(places).predicted

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        lines = self._lines(places)
        values = self.training.by_predictor(lines.contributions)
        return Contributions(values, lines.intercepts, location=lines.intercepts - self.training.y.mean())

    def geo_shapley(self, places: Places, coordinates: list[int], on_progress: OnProgress = ignore) -> GeoShapley:
        """In closed form: the mean line over the training places holds everywhere, and the rest is the place's."""
        some = self.training.as_places().subset(sample_of(np.arange(len(self.training)), MOST_PLACES))
        here, anywhere = self._lines(places), self._lines(some)
        base, primary = (
            anywhere.intercepts.mean(),
            self.training.by_predictor(anywhere.slopes.mean(axis=0) * here.inputs),
        )
        interaction, zeros = self.training.by_predictor(here.contributions) - primary, np.zeros(len(places))
        effects = GeoShapley(zeros + base, primary, here.intercepts - base, interaction, zeros, "exact GeoShapley")
        return absorbed(effects, coordinates)

    @property
    def most_located(self) -> int | None:
        return None

    def statistics(self, places: Places, held_out: np.ndarray, on_progress: OnProgress) -> LocalStatistics:
        regression, positions = self._regression, self.training.position_of(places)
        r2 = regression.places.local_r2(Kernel(self.bandwidth), self.training.y, held_out)
        lines = regression.lines(int(self.bandwidth), places.X, places.coordinates, held_out=False)
        slopes = lines.slopes / regression.scaling.scale
        return LocalStatistics(np.where(positions >= 0, r2[positions], np.nan), slopes=slopes)


@register
@dataclass(frozen=True)
class GWRModel(LocalModel):
    name, label, colour, fitted_type = "gwr", "GWR", "#b8730a", GWRFit
    rank, criterion = 70, "AICc (lower is better)"
    class_limit = "its straight lines give no probabilities"

    seed: int

    @classmethod
    def for_study(cls, study: Study, effort: str, own: Any) -> Self | None:
        return cls(study.seed) if study.local else None

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> GWRFit:
        regression = GWR(observations.X, observations.y, observations.coordinates)
        curve = regression.search(self.seed)
        return GWRFit(observations, regression.bandwidth(curve), curve.index.to_numpy(), curve.to_numpy())

    def describe(self, results: Results, fitted: GWRFit) -> str:
        return (
            f"A weighted regression for each place, with an adaptive bisquare kernel of {fitted.bandwidth:,} places. "
            f"AICc chose that bandwidth from those up to {MOST_PLACES:,}, on a sample of places if there are more. A "
            f"training {results.study.site_noun} is left out of its own regression."
        )
