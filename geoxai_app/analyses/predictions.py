"""Fitting a model to the training sites, and its prediction at every site."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.methods.trees.indexed import grown_rows
from geoxai_app.methods.validation.scores import Scores
from geoxai_app.models.base import Fitted, Model
from geoxai_app.models.data import Places
from geoxai_app.steps import Context, Result, Step
from geoxai_app.steps.sites import OBSERVATIONS, SITES
from geoxai_app.threads import OnProgress

PLACES_AT_ONCE = 20_000
HELD_OUT_SPLITS = ("test", "validation", "reference")


class _Fit(ModelStep[Fitted]):
    def __call__(self, model: Model) -> Step[Fitted]:
        return replace(super().__call__(model), returns=model.fitted_type, stored=model.stores_fit)


@dataclass(frozen=True)
class Predictions(Result):
    predicted: np.ndarray
    held_out: np.ndarray
    scores: dict[str, Scores]  # by split

    def summary(self) -> dict[str, Any]:
        return {"scores": self.scores}


def _predict(fitted: Fitted, places: Places) -> np.ndarray:
    return np.concatenate([fitted.predict(chunk) for chunk in places.chunks(PLACES_AT_ONCE)])


def _predict_sites(model: Model, context: Context, _: OnProgress) -> Predictions:
    sites, fitted, places = context.sites, context[FIT(model)], Places.of(context.sites)
    predicted, training = _predict(fitted, places), sites.training
    by_split = {split: (rows, predicted[rows]) for split in HELD_OUT_SPLITS if len(rows := sites.rows(split))}
    if model.holds_out:
        by_split["out_of_bag"] = training, predicted[training]
    if model.scored_in_sample:
        rows = training[grown_rows(len(training))]
        by_split["train"] = rows, _predict(fitted, replace(places.subset(rows), in_sample=True))
    scores = {split: context.task.scores(sites.observed[rows], values) for split, (rows, values) in by_split.items()}
    return Predictions(predicted, model.held_out(fitted, places), scores)


FIT = _Fit(
    "fit",
    "Fitting the models",
    Fitted,  # type: ignore[type-abstract]
    lambda model, context, on_progress: model.fit_study(context, on_progress),
    needs=lambda model, _: [OBSERVATIONS, *model.needs(None)],
    settings=lambda model, _: model.settings(),
    version=2,
    applies=lambda *_: True,
)
PREDICTIONS = ModelStep(
    "predictions",
    "Predicting",
    Predictions,
    _predict_sites,
    needs=lambda model, _: [SITES, FIT(model)],
    applies=lambda *_: True,
)
