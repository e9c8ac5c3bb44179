"""What every model is and can be asked, and the registry of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np

from geoxai_app.methods.kriging.variogram import Variogram
from geoxai_app.methods.network import Network
from geoxai_app.methods.shap.coalitions import coalition_shap
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.methods.shap.geo_shapley import GeoShapley, location_last, sampled_geo_shapley
from geoxai_app.methods.shap.network_shap import representative_rows
from geoxai_app.models.data import (
    PREDICTOR_DISTANCE,
    Closeness,
    Contributions,
    Influence,
    Neighbours,
    Observations,
    Places,
)
from geoxai_app.models.located import padded
from geoxai_app.steps import Context, Result, Results, Stage, Step
from geoxai_app.steps.folds import Folds
from geoxai_app.study.schema import Study, Target
from geoxai_app.threads import Item, OnProgress, Output, ignore, map_threads

BACKGROUND_SITES = {"quick": 32, "standard": 200, "paper": 1000}
FULL_BACKGROUND_UP_TO = 30  # predictors; beyond, fewer sites keep the number of coalitions the same
FEWEST_BACKGROUND_SITES = 24
LOCATED_BACKGROUND = 12
LOCATED_PREDICTORS, FEWEST_LOCATED = 2000, 50  # sites × predictors, and sites, with sampled GeoShapley values


class Predictor(Protocol):
    """All that a fold needs of a fitted model."""

    @property
    def tuning(self) -> dict[str, float]:
        """The model's fields that the fit chose."""

    def predict(self, places: Places) -> np.ndarray: ...


@dataclass(frozen=True)
class Fitted(Result, ABC):
    """A fitted model. Only `predict` must be written: SHAP values are then sampled, and the rest is optional."""

    training: Observations

    @abstractmethod
    def predict(self, places: Places) -> np.ndarray:
        """If its model `holds_out`, a training site is predicted without `training.own_place`.

        More than two classes get a row of probabilities each, and are explained through `of_class`.
        """

    def of_class(self, outcome: int) -> "Fitted":
        """Of more than two classes: the same fit, predicting and explaining one's probability."""
        raise NotImplementedError

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        """Interventional SHAP values, from predictions at each place with some predictors of other sites."""
        background = self.training.X[self.background(effort)]
        values, base = np.empty((len(places), len(self.training.is_category))), np.empty(len(places))
        for k in range(len(places)):

            def predict(X: np.ndarray, k: int = k) -> np.ndarray:
                return self.predict(replace(places.subset(np.full(len(X), k)), X=X))

            [values[k]], [base[k]] = coalition_shap(
                predict, places.X[[k]], background, self.training.owners, len(background)
            )
            on_progress((k + 1) / len(places))
        return Contributions(values, base)

    def background_size(self, effort: str) -> int:
        most = BACKGROUND_SITES[effort]
        scaled = most * FULL_BACKGROUND_UP_TO // len(self.training.is_category)
        return min(most, max(scaled, FEWEST_BACKGROUND_SITES))

    def background(self, effort: str) -> np.ndarray:
        """The positions of the training sites that sampled SHAP values are measured against."""
        return representative_rows(self.predict(self.training.as_places()), self.background_size(effort))

    def geo_shapley(self, places: Places, coordinates: list[int], on_progress: OnProgress = ignore) -> GeoShapley:
        """The predictors numbered in `coordinates` play as part of the location, and have no effects of their own."""

        def table(some: Places) -> np.ndarray:
            """A place's row goes with its location, so that a training site is still left out there."""
            return np.column_stack([some.X, some.coordinates, some.rows])

        def predict(rows: np.ndarray) -> np.ndarray:
            return self.predict(Places(rows[:, -1].astype(int), rows[:, :-3], rows[:, -3:-1]))

        count, training = len(self.training.is_category), self.training.as_places()
        players = location_last(np.append(self.training.owners, [count] * 3), [*coordinates, count])
        background = table(training.subset(representative_rows(self.training.y, LOCATED_BACKGROUND)))
        effects = sampled_geo_shapley(predict, table(places), background, players, orders=0, on_progress=on_progress)
        return padded(effects, coordinates)

    @property
    def knows_location(self) -> bool:
        """Whether it uses the places' coordinates, even when they are not predictors."""
        return False

    @property
    def most_located(self) -> int | None:
        """How many sites get GeoShapley values, if not all that are explained."""
        return max(LOCATED_PREDICTORS // len(self.training.is_category), FEWEST_LOCATED)

    def variogram(self) -> Variogram | None:
        """Of the residuals, for a model that kriges them."""
        return None

    def influence(self, place: Places) -> Influence | None:
        """For a prediction that is a weighted mean of observations: its weights."""
        return None

    def neighbours(self, places: Places, count: int) -> Neighbours | None:
        """The closest training sites in this model's eyes. Without any, the nearest in predictors are used."""
        return None

    @property
    def closeness(self) -> Closeness:
        return PREDICTOR_DISTANCE

    @property
    def activations(self) -> Network | None:
        """The network whose activations can be drawn."""
        return None

    @property
    def tuning(self) -> dict[str, float]:
        return {}

    @property
    def most_explained(self) -> int | None:
        """For a model that is slow to explain: how many sites are explained in advance."""
        return None

    def basis(self, place: Places) -> str:
        """How a training site relates to the fit that predicts it, where "held out" or "fitted on it" is too little."""
        return ""


@dataclass(frozen=True)
class Model(ABC):
    """A kind of model. Its fields are its settings: when one changes, it is fitted again."""

    name: ClassVar[str]  # in addresses, commands, JSON and exports
    label: ClassVar[str]
    fitted_type: ClassVar[type[Fitted]]
    version: ClassVar[int] = 1  # raised when the same settings give another fit
    colour: ClassVar[str] = "#596575"
    rank: ClassVar[int] = 50  # its place in menus; the first opens by default
    stage: ClassVar[Stage] = Stage.METHODS
    family: ClassVar[str] = ""  # `--only FAMILY_STEP` runs that step for each of the family's models
    holds_out: ClassVar[bool] = False  # a training site's prediction owes nothing to its own place
    scored_in_sample: ClassVar[bool] = True
    exact: ClassVar[bool] = False  # its SHAP values do not depend on the effort
    core: ClassVar[bool] = False  # one of the pair that every study compares, prunes and sites by
    leading: ClassVar[bool] = False  # in the global charts and the exports without being asked for
    baseline: ClassVar[bool] = False  # only scored, never offered
    stores_fit: ClassVar[bool] = True  # if not, `fit_study` only wraps what exists already
    always_refits: ClassVar[bool] = True  # if not, a fold may refuse, and the model goes without cross-validation
    slow_folds: ClassVar[bool] = False  # its folds are worth spreading over cores and keeping when interrupted
    fits_on_one_core: ClassVar[bool] = False  # so several fits run side by side
    most_classes: ClassVar[int] = 0  # that it can predict
    class_limit: ClassVar[str] = "it predicts only numbers"  # why no more

    @classmethod
    def for_study(cls, study: Study, effort: str, own: FittedModel | None) -> Self | None:
        """The model with the study's settings, or None if the study does not have it."""
        return cls()

    def for_target(self, target: Target) -> "Model | None":
        """Itself, its counterpart for classes, or None if it cannot predict the target."""
        return self if target.most_classes <= self.most_classes else None

    @abstractmethod
    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> Fitted:
        """All tuning and choosing happens among these observations."""

    def refit(self, observations: Observations) -> Predictor:
        """For a fold, which is never explained."""
        return self.fit(observations)

    def each(self, work: Callable[[Item], Output], items: Sequence[Item], on_progress: OnProgress) -> list[Output]:
        """`work`, which fits this model, for each item."""
        return map_threads(work, items, on_progress, threads=None if self.fits_on_one_core else 1)

    def needs(self, folds: Step[Folds] | None) -> list[Step[Result]]:
        """Steps of its own that `fit_study`, or with `folds` `in_fold`, reads."""
        return []

    def fit_study(self, context: Context, on_progress: OnProgress) -> Fitted:
        return self.fit(context.observations, on_progress)

    def in_fold(self, context: Context, folds: Step[Folds], fold: int) -> "Model":
        return self

    def settings(self) -> Any:
        return [self.version, vars(self)]

    def held_out(self, fitted: Fitted, places: Places) -> np.ndarray:
        """Whether each prediction owes nothing to the observation that it is compared with."""
        return (fitted.training.position_of(places) < 0) | self.holds_out

    def describe(self, results: Results, fitted: Any) -> str:
        """Its paragraph on the Method & data tab."""
        return ""

    @property
    def in_sentence(self) -> str:
        """The label in lower case, unless it starts with an abbreviation."""
        return self.label if self.label[:2].isupper() else self.label[0].lower() + self.label[1:]


M = TypeVar("M", bound=type[Model])
REGISTRY: dict[str, type[Model]] = {}


def register(kind: M) -> M:
    REGISTRY[kind.name] = kind
    return kind


def models_for(study: Study, effort: str, own: FittedModel | None) -> list[Model]:
    models = (kind.for_study(study, effort, own) for kind in REGISTRY.values())
    return sorted(filter(None, models), key=lambda model: model.rank)


def models_for_target(models: list[Model], target: Target) -> list[Model]:
    return [suited for model in models if (suited := model.for_target(target))]


def core_models(results: Results) -> list[Model]:
    return [model for model in results.models if model.core]


def reference_model(results: Results) -> Model:
    """The one that every study has, which stands in until another is ready."""
    return core_models(results)[0]
