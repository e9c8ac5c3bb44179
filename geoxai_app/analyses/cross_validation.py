"""A model's predictions of the training sites in each kind of fold, with all tuning inside the folds."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.validation.folds import Split
from geoxai_app.methods.validation.scores import Scores
from geoxai_app.models.base import Model
from geoxai_app.models.data import Observations
from geoxai_app.steps import Arrays, Context, Result, Results, Stage, Step
from geoxai_app.steps.folds import FOLDS, RANDOM_FOLDS, Folds
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class FoldPredictions(Result):
    predicted: np.ndarray  # of each training site; NaN if the model cannot be refitted
    tuning: list[dict[str, float]]  # what each fold chose
    refusal: str = ""  # why it cannot


@dataclass(frozen=True)
class CrossValidation(Result):
    scores: dict[str, Scores]  # by kind of fold

    def summary(self) -> dict[str, Any]:
        return {"scores": self.scores}


@dataclass(frozen=True)
class HeldOut(Result):
    """Each site's prediction by a fit that did not see it, and the error of that. NaN where there is none."""

    predicted: np.ndarray
    errors: np.ndarray
    misfits: np.ndarray  # what the task judges a miss by
    refusal: str = ""


def _one_fold(models: list[Model], observations: Observations, trials: list[Split], fold: int) -> Arrays:
    fit, held = trials[fold]
    fitted = models[fold].refit(observations.subset(fit))
    tuning = {name: np.array(value) for name, value in fitted.tuning.items()}
    return tuning | {"predicted": fitted.predict(observations.subset(held).as_places())}


def _predict_in(folds: Step[Folds], model: Model, context: Context, on_progress: OnProgress) -> FoldPredictions:
    """Matched folds often come out as the random ones, or as they were for other places. Nothing is then refitted."""
    models = [model.in_fold(context, folds, fold) for fold in range(context[folds].get_n_splits())]
    identity = [[one.settings() for one in models], context[folds].of_row]
    refit = partial(_refit_each, models, context[folds].split(), context, on_progress)
    return context.once(f"{model.name}_refits", identity, FoldPredictions, refit)


def _refit_each(models: list[Model], trials: list[Split], context: Context, on_progress: OnProgress) -> FoldPredictions:
    model, observations = models[0], context.observations
    work = partial(_one_fold, models, observations, trials)
    predicted, tuning = np.empty(observations.perfect.shape), list[dict[str, float]]()
    try:
        outputs = (
            context.repeat("fold", work, len(trials), on_progress)
            if model.slow_folds
            else model.each(work, range(len(trials)), on_progress)
        )
        for output, (_, held) in zip(outputs, trials, strict=True):
            predicted[held] = output.pop("predicted")
            tuning.append({name: value.item() for name, value in output.items()})
    except GeoXAIError as refusal:
        if model.always_refits:
            raise
        return FoldPredictions(np.full(predicted.shape, np.nan), [], str(refusal))
    return FoldPredictions(predicted, tuning)


def _is_validated(model: Model, results: Results) -> bool:
    return "cross_validation" not in results.study.skip


def _in_folds(folds: Step[Folds]) -> ModelStep[FoldPredictions]:
    def applies(model: Model, results: Results) -> bool:
        """Without cross-validation, the random folds still give cases to a model that cannot hold a site out."""
        return _is_validated(model, results) or (folds is RANDOM_FOLDS and not (model.holds_out or model.baseline))

    return ModelStep(
        f"in_{folds.name}",
        "Cross-validating",
        FoldPredictions,
        partial(_predict_in, folds),
        needs=lambda model, _: [folds, *model.needs(folds)],
        settings=lambda model, _: model.settings(),
        applies=applies,
        stage=Stage.TRUST,
    )


def _score(model: Model, context: Context, _: OnProgress) -> CrossValidation:
    by_kind = {kind: context[step(model)] for kind, step in IN_FOLDS.items()}
    observed = context.observations.y
    return CrossValidation(
        {
            kind: context.task.pooled_scores(observed, folds.predicted, context[FOLDS[kind]].of_row)
            for kind, folds in by_kind.items()
            if not folds.refusal
        }
    )


def _held_out(model: Model, context: Context, _: OnProgress) -> HeldOut:
    sites, predictions, refusal = context.sites, context[PREDICTIONS(model)], ""
    predicted = predictions.predicted.copy()
    if not model.holds_out:
        folds, seen = context[IN_RANDOM_FOLDS(model)], ~predictions.held_out[sites.training]
        predicted[sites.training[seen]], refusal = folds.predicted[seen], folds.refusal
    task = context.task
    return HeldOut(predicted, task.errors(sites.observed, predicted), task.misfits(sites.observed, predicted), refusal)


def _held_out_needs(model: Model, _: Results) -> list[Step[Result]]:
    return [PREDICTIONS(model)] if model.holds_out else [PREDICTIONS(model), IN_RANDOM_FOLDS(model)]


IN_FOLDS = {kind: _in_folds(folds) for kind, folds in FOLDS.items()}
IN_RANDOM_FOLDS = IN_FOLDS["held_out"]
CROSS_VALIDATION = ModelStep(
    "cross_validation",
    "Cross-validating",
    CrossValidation,
    _score,
    needs=lambda model, _: [PREDICTIONS(model), *(step(model) for step in IN_FOLDS.values())],
    applies=_is_validated,
    stage=Stage.TRUST,
    stored=False,
)
HELD_OUT = ModelStep("held_out", "Predicting", HeldOut, _held_out, _held_out_needs, stage=Stage.TRUST, stored=False)
