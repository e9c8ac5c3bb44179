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
from geoxai_app.steps import Context, Result, Stage, Step
from geoxai_app.threads import OnProgress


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


def _similar(model: Model, context: Context, _: OnProgress) -> Similar:
    sites, fitted, settings = context.sites, context[FIT(model)], context.study.cases
    places, training = Places.of(sites), fitted.training
    space = weighting(context.observations.X, sites.owners, context[SHAP(model)].importance).apply(sites.X)
    count = min(settings.neighbours, len(training.core) - np.bincount(training.core.places).max())
    if (neighbours := fitted.neighbours(places, count)) is None:
        training = training.core
        neighbours = Neighbours(
            *nearest(space[training.rows], space, count, training.places, training.own_place(places))
        )
    own = training.own_place(places)
    rows = training.rows[fill_with_nearest(neighbours.positions, space[training.rows], space, training.places, own)]
    distances, spread = neighbour_distances(space, rows)
    far = distances.mean(axis=1) > settings.distance_factor * spread
    return Similar(rows, neighbours.closeness, distances, spread, far)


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
    _similar,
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
