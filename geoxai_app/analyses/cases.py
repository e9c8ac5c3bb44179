"""Each site's neighbours in a model's eyes, and its case. Every error here is a held-out one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import FIT
from geoxai_app.methods.neighbours import fill_with_nearest, nearest, weighting
from geoxai_app.methods.validation.cases import CASE_NAMES, classify, neighbour_distances
from geoxai_app.models.base import Model, reference_model
from geoxai_app.models.data import Neighbours, Places
from geoxai_app.steps import Context, Result, Results, Stage, Step
from geoxai_app.threads import OnProgress

MOST_IN_FULL = 2_000_000  # values


@dataclass(frozen=True)
class Similar(Result):
    """Sites × their closest training sites."""

    rows: np.ndarray
    closeness: np.ndarray  # by the model's own measure
    distances: np.ndarray  # in weighted predictors
    spread: np.ndarray  # their mean distance to each other
    far: np.ndarray  # whether they are unlike the site


@dataclass(frozen=True)
class Tolerance(Result):
    value: float

    def summary(self) -> dict[str, Any]:
        return {"tolerance": self.value}


@dataclass(frozen=True)
class Cases(Result):
    labels: np.ndarray  # empty where there is no held-out error
    neighbour_errors: np.ndarray  # their mean
    counts: dict[str, int]  # among the assessed sites

    def summary(self) -> dict[str, Any]:
        if not any(self.counts.values()):
            return {}
        return {"cases": self.counts, "accurate": self.counts["III-A"] + self.counts["III-B"]}


def similar_to(results: Results, model: Model, places: Places) -> Similar:
    sites, fitted, settings = results.sites, results[FIT(model)], results.study.cases
    scaling = weighting(results.observations.X, sites.owners, results[SHAP(model)].importance)
    training, points = fitted.training, scaling.apply(places.X)
    count = min(settings.neighbours, len(training.core) - np.bincount(training.core.places).max())
    neighbours = fitted.neighbours(places, count)
    training = training.core if neighbours is None else training
    space, own = scaling.apply(sites.X[training.rows]), training.own_place(places)
    neighbours = neighbours or Neighbours(*nearest(space, points, count, training.places, own))
    positions = fill_with_nearest(neighbours.positions, space, points, training.places, own)
    distances, spread = neighbour_distances(space, positions, points)
    far = distances.mean(axis=1) > settings.distance_factor * spread
    rows = training.rows.astype(np.int32)[positions]
    return Similar(rows, _narrowed(neighbours.closeness), _narrowed(distances), spread, far)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """In half the memory, where there are so many that it matters."""
    return values.astype(f"{values.dtype.kind}4") if values.size > MOST_IN_FULL else values


def _tolerance(context: Context, _: OnProgress) -> Tolerance:
    errors = context[HELD_OUT(reference_model(context))].errors
    return Tolerance(context.task.tolerance(errors[context.sites.training]))


def _cases(model: Model, context: Context, _: OnProgress) -> Cases:
    similar, errors = context[SIMILAR(model)], context[HELD_OUT(model)].misfits
    neighbour_errors = errors[similar.rows].mean(axis=1)
    labels = classify(errors, neighbour_errors, similar.far, context[TOLERANCE].value)
    assessed = labels[context.sites.assessed]
    return Cases(labels, neighbour_errors, {case: int((assessed == case).sum()) for case in CASE_NAMES})


class _Cases(ModelStep[Cases]):
    def stage_for(self, model: Model) -> Stage:
        """A model that needs folds for its cases can be clicked before it has them."""
        return model.stage if model.holds_out else super().stage_for(model)


SIMILAR = ModelStep(
    "neighbours",
    "Finding similar sites",
    Similar,
    lambda model, context, _: similar_to(context, model, Places.of(context.sites)),
    needs=lambda model, _: [SHAP(model)],
    settings=lambda _, results: results.study.cases,
)
TOLERANCE = Step(
    "tolerance",
    "Finding similar sites",
    Tolerance,
    _tolerance,
    needs=lambda results: [HELD_OUT(reference_model(results))],
    settings=lambda results: results.target.tolerance,
    stored=False,
)
CASES = _Cases(
    "cases",
    "Finding similar sites",
    Cases,
    _cases,
    needs=lambda model, _: [SIMILAR(model), HELD_OUT(model), TOLERANCE],
    stage=Stage.TRUST,
    stored=False,
)
