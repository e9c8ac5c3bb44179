"""The baselines: least squares, and the mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoxai_app.methods.linear import Lines, global_line, slopes_without_each_place
from geoxai_app.methods.scaling import Scaling
from geoxai_app.models.base import Fitted, Model, register
from geoxai_app.models.data import Contributions, Observations, Places
from geoxai_app.models.logistic import LogisticModel
from geoxai_app.steps import Results, Stage
from geoxai_app.study.schema import Target
from geoxai_app.threads import OnProgress, ignore


@dataclass(frozen=True)
class LinearFit(Fitted):
    scaling: Scaling
    slopes: np.ndarray

    @cached_property
    def _without_each_place(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each training row: the slopes, mean target and mean inputs of the other places."""
        inputs, y = self.scaling.apply(self.training.X), self.training.y
        places = np.unique(self.training.places, return_inverse=True)[1]
        table, sums = np.column_stack([y, inputs]), np.zeros((places.max() + 1, inputs.shape[1] + 1))
        np.add.at(sums, places, table)
        means = ((table.sum(axis=0) - sums) / (len(y) - np.bincount(places))[:, None])[places]
        return slopes_without_each_place(inputs, y, places)[places], means[:, 0], means[:, 1:]

    def _lines(self, places: Places) -> Lines:
        positions, inputs = self.training.position_of(places), self.scaling.apply(places.X)
        intercepts, slopes = np.full(len(places), self.training.y.mean()), np.tile(self.slopes, (len(places), 1))
        if (trained := positions >= 0).any():
            slopes[trained], intercepts[trained], centres = (a[positions[trained]] for a in self._without_each_place)
            inputs[trained] -= centres
        return Lines(intercepts, slopes, inputs)

    def predict(self, places: Places) -> np.ndarray:
        return self._lines(places).predicted

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        lines = self._lines(places)
        return Contributions(self.training.by_predictor(lines.contributions), lines.intercepts)


@register
class LinearModel(Model):
    name, label, colour, fitted_type = "linear", "Linear", "#7d8896", LinearFit
    rank, stage = 60, Stage.HEADLINE
    holds_out = exact = True

    def for_target(self, target: Target) -> Model:
        return LogisticModel() if target.is_classes else self

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> LinearFit:
        slopes = global_line(observations.X, observations.y, observations.X[:0]).slopes[0]
        return LinearFit(observations, Scaling.fit(observations.X), slopes)

    def describe(self, results: Results, fitted: LinearFit) -> str:
        return (
            "Ordinary least squares, with missing inputs at the training median. A training "
            f"{results.study.site_noun} is predicted by the line through all other places."
        )


@dataclass(frozen=True)
class MeanFit(Fitted):
    def predict(self, places: Places) -> np.ndarray:
        mean = self.training.perfect.mean(axis=0)
        return np.full((len(places), *mean.shape), mean)


@register
class MeanModel(Model):
    name, label, fitted_type, rank = "mean", "Mean", MeanFit, 99
    baseline = True

    def for_target(self, target: Target) -> Model:
        return ClassShares() if target.is_classes else self

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> MeanFit:
        return MeanFit(observations.without_inputs())


class ClassShares(MeanModel):
    label = "Class shares"
