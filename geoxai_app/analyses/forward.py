"""Skill in the future: each stretch of time is predicted by a fit to the earlier ones alone."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.validation.folds import Split
from geoxai_app.methods.validation.forward import forward_coverage, forward_folds
from geoxai_app.methods.validation.intervals import conformal_quantile
from geoxai_app.methods.validation.prediction_sets import class_floors
from geoxai_app.methods.validation.scores import Scores
from geoxai_app.models.base import Model
from geoxai_app.steps import Context, Result, Results, Stage, Step
from geoxai_app.steps.folds import Folds
from geoxai_app.steps.times import TIMES
from geoxai_app.threads import OnProgress

FEWEST_PLACES = 10  # in a fit


@dataclass(frozen=True)
class ForwardFolds(Folds):
    """Its numbers are stretches of time."""

    tested: list[int]  # those with enough before them to fit to

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> list[Split]:
        return [(np.flatnonzero(self.of_row < k), np.flatnonzero(self.of_row == k)) for k in self.tested]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.tested)


@dataclass(frozen=True)
class Forward(Result):
    """For the training rows. The first stretch has no earlier one, and so no prediction."""

    predicted: np.ndarray
    scores: Scores | None  # None if no stretch could be predicted
    half_width: float = np.nan  # that holds the study's share of all these errors
    coverage: float | None = None  # of intervals that are sized by earlier stretches' errors alone
    floors: np.ndarray | None = None  # for classes: the least probability at which each joins a set

    def summary(self) -> dict[str, Any]:
        return {"scores": {"forward": self.scores}, "forward_coverage": self.coverage} if self.scores else {}


def _divide(context: Context, _: OnProgress) -> ForwardFolds:
    observations = context.observations
    assert observations.times is not None
    stretch = forward_folds(observations.times, context.study.validation.folds)

    def can_fit(earlier: np.ndarray) -> bool:
        return len(np.unique(observations.places[earlier])) >= FEWEST_PLACES and np.ptp(observations.y[earlier]) > 0

    return ForwardFolds(stretch, [k for k in range(1, stretch.max() + 1) if can_fit(stretch < k)])


def _compute(model: Model, context: Context, on_progress: OnProgress) -> Forward:
    observations, folds, task = context.observations, context[FORWARD_FOLDS], context.task
    predicted, is_scored = np.full(observations.perfect.shape, np.nan), np.zeros(len(observations), bool)
    for fold, (earlier, later) in enumerate(folds.split()):
        with suppress(GeoXAIError):  # the first stretches may be too little for this model, or it cannot be refitted
            fitted = model.in_fold(context, FORWARD_FOLDS, fold).refit(observations.subset(earlier))
            predicted[later], is_scored[later] = fitted.predict(observations.subset(later).as_places()), True
        on_progress((fold + 1) / folds.get_n_splits())
    if not is_scored.any():
        return Forward(predicted, None)
    observed, stretch, level = observations.y[is_scored], folds.of_row[is_scored], context.study.validation.level
    scores = task.pooled_scores(observed, predicted[is_scored], stretch)
    if task.classes:
        return Forward(predicted, scores, floors=class_floors(observed, predicted[is_scored], level))
    errors = np.abs(task.errors(observed, predicted[is_scored]))
    return Forward(predicted, scores, conformal_quantile(errors, level), forward_coverage(errors, stretch, level))


def has_forward(results: Results) -> bool:
    return bool(results.study.data.time) and "cross_validation" not in results.study.skip


FORWARD_FOLDS = Step(
    "forward_folds",
    "Predicting the future from the past",
    ForwardFolds,
    _divide,
    needs=lambda _: [TIMES],
    settings=lambda results: results.study.validation.folds,
    version=2,
)
FORWARD = ModelStep(
    "forward",
    "Predicting the future from the past",
    Forward,
    _compute,
    needs=lambda model, _: [FORWARD_FOLDS, *model.needs(FORWARD_FOLDS)],
    settings=lambda model, results: [model.settings(), results.study.validation.level],
    applies=lambda _, results: has_forward(results),
    stage=Stage.TRUST,
)
