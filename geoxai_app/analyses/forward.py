"""Skill in the future: each stretch of time is predicted by a fit to the earlier ones alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.kriging.same_time import shares_times
from geoxai_app.methods.validation.forward import forward_coverage, forward_folds
from geoxai_app.methods.validation.intervals import conformal_quantile
from geoxai_app.methods.validation.scores import Scores
from geoxai_app.models.base import Model
from geoxai_app.steps import Context, Result, Results, Stage
from geoxai_app.steps.folds import RANDOM_FOLDS
from geoxai_app.steps.times import TIMES
from geoxai_app.threads import OnProgress

FEWEST_PLACES = 10  # in a fit


@dataclass(frozen=True)
class Forward(Result):
    """For the training rows. The first stretch has no earlier one, and so no prediction."""

    stretch: np.ndarray
    predicted: np.ndarray
    scores: Scores | None  # None if no stretch could be predicted
    half_width: float = np.nan  # that holds the study's share of all these errors
    coverage: float | None = None  # of intervals that are sized by earlier stretches' errors alone

    def summary(self) -> dict[str, Any]:
        return {"scores": {"forward": self.scores}, "forward_coverage": self.coverage} if self.scores else {}


def _compute(model: Model, context: Context, on_progress: OnProgress) -> Forward:
    observations, settings, task = context.observations, context.study.validation, context.task
    assert observations.times is not None
    stretch = forward_folds(observations.times, settings.folds)
    predicted, is_scored = np.full(observations.perfect.shape, np.nan), np.zeros(len(stretch), bool)
    for k in range(1, stretch.max() + 1):
        earlier = observations.subset(stretch < k)
        if len(np.unique(earlier.places)) >= FEWEST_PLACES and np.ptp(earlier.y):
            try:
                fitted = model.in_fold(context, RANDOM_FOLDS, 0).refit(earlier)
            except GeoXAIError:
                if model.always_refits:
                    raise
                break
            predicted[stretch == k] = fitted.predict(observations.subset(stretch == k).as_places())
            is_scored |= stretch == k
        on_progress(k / stretch.max())
    if not is_scored.any():
        return Forward(stretch, predicted, None)
    scores = task.scores(observations.y[is_scored], predicted[is_scored])
    if task.classes:
        return Forward(stretch, predicted, scores)
    errors = np.abs(task.errors(observations.y, predicted))[is_scored]
    coverage = forward_coverage(errors, stretch[is_scored], settings.level)
    return Forward(stretch, predicted, scores, conformal_quantile(errors, settings.level), coverage)


def has_forward(model: Model, results: Results) -> bool:
    """A family's choices come from steps that have seen every time."""
    return bool(results.study.data.time) and not model.family and "cross_validation" not in results.study.skip


def is_forecast(results: Results) -> np.ndarray:
    """The sites that lie outside the training times, or at one when the whole network was silent."""
    timeline, training = results.sites.timeline, results.observations
    assert timeline and training.times is not None
    times = timeline.times.astype(np.int64)
    if shares_times(training.times, training.places):
        return ~np.isin(times, training.times)
    return (times > training.times.max()) | (times < training.times.min())


FORWARD = ModelStep(
    "forward",
    "Predicting the future from the past",
    Forward,
    _compute,
    needs=lambda *_: [TIMES, RANDOM_FOLDS],
    settings=lambda model, results: [model.settings(), results.study.validation.level],
    applies=has_forward,
    stage=Stage.TRUST,
)
