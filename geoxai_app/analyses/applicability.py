"""Each site's dissimilarity from the training data, its verdict, and held-out error by verdict."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import CROSS_VALIDATION, HELD_OUT, IN_FOLDS
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import HELD_OUT_SPLITS
from geoxai_app.methods.neighbours import nearest_elsewhere, weighting
from geoxai_app.methods.scaling import Scaling
from geoxai_app.methods.validation.applicability import distance_across_folds, mean_distance, threshold
from geoxai_app.models.base import Model
from geoxai_app.models.data import Observations, Places
from geoxai_app.steps import Context, Result, Stage
from geoxai_app.steps.folds import FOLDS, MATCHED_FOLDS
from geoxai_app.study.task import Task
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class Applicability(Result):
    importance: np.ndarray  # each predictor's weight
    scaling: Scaling  # puts predictors in units of the dissimilarity index
    index: np.ndarray
    limit: float
    outside: np.ndarray
    index_in_folds: dict[str, np.ndarray]  # of the core's sites, by kind of fold
    errors: dict[str, Any]  # by split or kind of fold, then verdict

    def summary(self) -> dict[str, Any]:
        return {"applicability": {"threshold": self.limit, "outside": int(self.outside.sum()), "errors": self.errors}}


def dissimilarity(scaling: Scaling, core: Observations, places: Places) -> np.ndarray:
    return nearest_elsewhere(scaling.apply(core.X), scaling.apply(places.X), core.places, core.own_place(places))


def _importance(model: Model, context: Context) -> np.ndarray:
    """No test site has a say in it, unless only they were explained."""
    training, shap = context.sites.training, context[SHAP(model)]
    explained = training[shap.explained[training]]
    return np.abs(shap.values[explained]).mean(axis=0) if len(explained) else shap.importance


def _index_scaling(context: Context, importance: np.ndarray) -> Scaling:
    observations = context.observations
    scaling = weighting(observations.X, observations.owners, importance)
    return replace(scaling, scale=scaling.scale * mean_distance(scaling.apply(observations.core.X), context.study.seed))


def _by_verdict(task: Task, errors: np.ndarray, outside: np.ndarray) -> dict[str, dict[str, float | None]]:
    return {
        verdict: {"sites": len(part), **task.typical_misfit(part)}
        for verdict, part in {"inside": errors[~outside], "outside": errors[outside]}.items()
    }


def _compute(model: Model, context: Context, _: OnProgress) -> Applicability:
    sites, observations, importance = context.sites, context.observations, _importance(model, context)
    scaling = _index_scaling(context, importance)
    core, in_core = observations.core, observations.in_core
    index, space = dissimilarity(scaling, core, Places.of(sites)), scaling.apply(core.X)
    in_folds: dict[str, np.ndarray] = {}
    for kind, folds in FOLDS.items():
        is_repeat = folds is MATCHED_FOLDS and context[MATCHED_FOLDS].is_random
        of_row = context[folds].of_row[in_core]
        in_folds[kind] = in_folds["held_out"] if is_repeat else distance_across_folds(space, of_row)
    limit = threshold(in_folds["matched"])
    outside = (index > limit) | (sites.gaps == len(sites.predictors.columns))
    task, held_out = context.task, context[HELD_OUT(model)].misfits
    errors = {
        split: _by_verdict(task, held_out[rows], outside[rows])
        for split in HELD_OUT_SPLITS
        if len(rows := sites.rows(split))
    }
    for kind, step in IN_FOLDS.items():
        if not (refits := context[step(model)]).refusal:
            errors[kind] = _by_verdict(task, task.misfits(core.y, refits.predicted[in_core]), in_folds[kind] > limit)
    return Applicability(importance, scaling, index, limit, outside, in_folds, errors)


APPLICABILITY = ModelStep(
    "applicability",
    "Finding where the models apply",
    Applicability,
    _compute,
    needs=lambda model, _: [CROSS_VALIDATION(model), HELD_OUT(model), SHAP(model)],
    version=2,
    stage=Stage.TRUST,
)
