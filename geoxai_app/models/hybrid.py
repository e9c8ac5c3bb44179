"""Forest + kriging: the mean of a forest that knows the place, and of kriging with a linear trend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from geoxai_app.methods.kriging.hybrid import EXACT, Hybrid, fit_and_predict, fit_hybrid
from geoxai_app.methods.kriging.kriging import fit_kriging
from geoxai_app.methods.kriging.same_time import shares_times
from geoxai_app.methods.kriging.timed_hybrid import TimedHybrid, fit_timed_hybrid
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

Arguments = tuple[np.ndarray, np.ndarray, np.ndarray]  # X, coordinates and training rows


def _borrows(table: Training, times: np.ndarray, wanted: np.ndarray) -> bool:
    """Whether other stations can be borrowed from at any of these times. That would make no probability of a class."""
    return not table.n_classes and bool(np.isin(wanted, times).any()) and shares_times(times, table.places)


def _in_order(parts: list[np.ndarray], chosen: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts)[np.argsort(np.concatenate(chosen))]


@dataclass(frozen=True)
class HybridFit(Fitted):
    hybrid: Hybrid
    timed: TimedHybrid | None = None  # for places at whose time others were measured

    def _parts(self, places: Places) -> list[tuple[np.ndarray, Hybrid, Arguments]]:
        """Which of the places each model answers, and with what."""
        X, coordinates, position = places.X, places.coordinates, self.training.position_of(places)
        if not self.timed or places.times is None or not len(places):
            return [(np.arange(len(places)), self.hybrid, (X, coordinates, position))]
        has_others, with_others = self.timed.borrowed(X, coordinates, places.times, position)
        parts = [(has_others, self.timed, with_others), (~has_others, self.hybrid, X[~has_others])]
        return [(np.flatnonzero(own), model, (X, coordinates[own], position[own])) for own, model, X in parts if len(X)]

    def _each(self, places: Places, ask: Callable[[Hybrid, Arguments], Sequence[np.ndarray]]) -> list[np.ndarray]:
        parts = self._parts(places)
        answers = [ask(model, arguments) for _, model, arguments in parts]
        return [_in_order(list(pieces), [chosen for chosen, *_ in parts]) for pieces in zip(*answers, strict=True)]

    def _apart(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The predictors' columns, and that of the region at the time, which is 0 where nothing was borrowed."""
        count = len(self.training.is_category)
        return values[:, :count], values[:, count:].sum(axis=1)

    def predict(self, places: Places) -> np.ndarray:
        return self._each(places, lambda model, arguments: [model.predict(*arguments)])[0]

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        def ask(model: Hybrid, arguments: Arguments) -> list[np.ndarray]:
            values, location, base = model.explain(*arguments, on_progress)
            return [*self._apart(values), location, base]

        values, regional, location, base = self._each(places, ask)
        return Contributions(values, base + location + regional, location, regional=regional if self.timed else None)

    def geo_shapley(self, places: Places, coordinates: list[int], on_progress: OnProgress = ignore) -> GeoShapley:
        """The region at the time joins the base value, and its interaction with the place joins the location."""

        def ask(model: Hybrid, arguments: Arguments) -> list[np.ndarray]:
            effects = model.geo_shapley(*arguments, on_progress)
            (primary, regional), (interaction, local) = self._apart(effects.primary), self._apart(effects.interaction)
            return [effects.base_values + regional, primary, effects.location + local, interaction, effects.error]

        base, primary, location, interaction, error = self._each(places, ask)
        return absorbed(GeoShapley(base, primary, location, interaction, error, EXACT), coordinates)

    @property
    def knows_location(self) -> bool:
        return True

    @property
    def most_located(self) -> int | None:
        return None

    def influence(self, place: Places) -> Influence:
        [(_, hybrid, (X, coordinates, position))] = self._parts(place)
        weights = hybrid.site_weights(X, coordinates, int(position[0]))
        mates, shared = hybrid.mates(X, coordinates, position), np.zeros(len(self.training) + 1, int)
        shared[mates.rows[0]] = mates.shared[0]  # padding lands in the spare last entry
        rows = self.training.rows[weights.rows]
        return Influence.ranked(rows, weights.alike + weights.near, shared[weights.rows], weights.near)

    def neighbours(self, places: Places, count: int) -> Neighbours:
        def ask(model: Hybrid, arguments: Arguments) -> list[np.ndarray]:
            mates = model.mates(*arguments, count)
            return [mates.rows, mates.shared]

        return Neighbours(*self._each(places, ask))

    @property
    def closeness(self) -> Closeness:
        return SHARED_LEAVES

    def variogram(self) -> Variogram:
        return self.hybrid.variogram()


@dataclass(frozen=True)
class _FittedOnDemand:
    """A fold is asked once, and so needs nothing that only explanations use."""

    observations: Observations
    growing: ForestSettings
    seed: int

    @property
    def tuning(self) -> dict[str, float]:
        return {}

    def predict(self, places: Places) -> np.ndarray:
        observations, core = self.observations, self.observations.core
        table, coordinates, times = training_table(core, self.growing), observations.coordinates, observations.times
        whole = replace(table, X=observations.X, y=observations.y, places=observations.places)
        predicted, alone = np.empty(len(places)), np.ones(len(places), bool)
        if times is not None and places.times is not None and _borrows(whole, times, places.times):
            kriging = fit_kriging(whole.X, whole.y, coordinates, whole.places, self.seed)
            timed = fit_timed_hybrid(
                whole, coordinates, times, kriging, self.seed, np.flatnonzero(observations.in_core)
            )
            has_others, X = timed.borrowed(places.X, places.coordinates, places.times, np.full(len(places), -1))
            predicted[has_others], alone = timed.predict(X, places.coordinates[has_others]), ~has_others
        if alone.any():
            predicted[alone] = fit_and_predict(
                table, core.coordinates, places.X[alone], places.coordinates[alone], self.seed
            )
        return predicted


@register
@dataclass(frozen=True)
class HybridModel(Model):
    name, label, colour, fitted_type = "hybrid", "Forest + kriging", "#1d5f9e", HybridFit
    rank, stage = 25, Stage.HEADLINE
    holds_out = exact = leading = True
    scored_in_sample = False
    most_classes, class_limit = 2, "kriging each of many classes gives probabilities that do not sum to 1"

    growing: ForestSettings
    seed: int

    @classmethod
    def for_study(cls, study: Study, effort: str, own: Any) -> Self:
        return cls(ForestSettings(trees=study.forest.trees), study.seed)

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> HybridFit:
        table, coordinates, times = (
            training_table(observations, self.growing),
            observations.coordinates,
            observations.times,
        )
        hybrid, timed = fit_hybrid(table, coordinates, self.seed, on_progress), None
        if times is not None and _borrows(table, times, times):
            timed = fit_timed_hybrid(table, coordinates, times, hybrid.kriging, self.seed)
        return HybridFit(observations.without_inputs(), hybrid, timed)

    def refit(self, observations: Observations) -> Predictor:
        return _FittedOnDemand(observations, self.growing, self.seed)

    def describe(self, results: Results, fitted: HybridFit) -> str:
        borrowing = " Other places' measurements at the same time are kriged, and are an input of the trees too."
        bounded = " Kriging's half of the probability is held between 0 and 1." if fitted.training.n_classes else ""
        return (
            f"The mean of two models. One is {self.growing.trees} extremely randomised trees that are also given the "
            "position along eight directions. The other is kriging with a linear trend, an exponential covariance and "
            "a nugget, fitted by REML. "
            f"A training {results.study.site_noun} is predicted without its own place. SHAP values, "
            "GeoShapley values (Li 2024) and the sites' weights are exact; kriging's weights can be negative."
            f"{borrowing if fitted.timed else ''}{bounded}"
        )
