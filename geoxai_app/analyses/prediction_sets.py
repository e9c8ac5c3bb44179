"""For classes, in place of intervals: the classes that cannot be ruled out, and how often they hold the true one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.cross_validation import HELD_OUT, IN_FOLDS
from geoxai_app.analyses.forward import FORWARD, has_forward
from geoxai_app.analyses.intervals import CHECKING_FOLDS, FEWEST_CALIBRATING
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.methods.validation.folds import group_folds, splits
from geoxai_app.methods.validation.prediction_sets import class_floors, prediction_sets
from geoxai_app.models.base import Model
from geoxai_app.steps import Context, Result, Results, Stage
from geoxai_app.steps.folds import MATCHED_FOLDS
from geoxai_app.steps.times import TIMES
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class SetCoverage:
    sites: int
    coverage: float
    size: float  # classes in a set, on average


@dataclass(frozen=True)
class SetCalibration:
    level: float
    floors: np.ndarray  # the least probability at which each class is in a set
    overall: SetCoverage
    classes: dict[str, SetCoverage]  # those that a checked site has


@dataclass(frozen=True)
class Forecasts:
    """Folds of places had their times' other stations to lean on, so other times take the forward folds' floors too."""

    is_forecast: np.ndarray
    floors: np.ndarray


@dataclass(frozen=True)
class PredictionSets(Result):
    calibration: SetCalibration | None
    refusal: str = ""
    forecasts: Forecasts | None = None

    def summary(self) -> dict[str, Any]:
        if not (calibration := self.calibration):
            return {}
        classes = {name: vars(coverage) for name, coverage in calibration.classes.items()}
        return {"prediction_sets": {"level": calibration.level} | vars(calibration.overall) | {"classes": classes}}


def sets_at(results: Results, model: Model, predicted: np.ndarray, rows: Any = None) -> np.ndarray | None:
    """Places × classes, for any places' predictions; `rows` if they are sites. None for a model that has no sets."""
    sets = results[PREDICTION_SETS(model)]
    if not sets.calibration:
        return None
    return _sets(predicted, sets.calibration.floors, sets.forecasts if rows is not None else None, rows)


def _sets(predicted: np.ndarray, floors: np.ndarray, forecasts: Forecasts | None, rows: Any) -> np.ndarray:
    if forecasts:
        floors = np.where(forecasts.is_forecast[rows, None], np.minimum(floors, forecasts.floors), floors)
    return prediction_sets(predicted, floors)


def _trial(model: Model, context: Context) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sites that calibrate, their held-out predictions, and the groups that were held out whole."""
    if (held_out := context[HELD_OUT(model)]).refusal:  # the rows that the model did not see must do
        rows = np.flatnonzero(~np.isnan(held_out.errors))
        return rows, held_out.predicted[rows], context.sites.places[rows]
    return context.observations.rows, context[IN_FOLDS["matched"](model)].predicted, context[MATCHED_FOLDS].clusters


def _coverage(observed: np.ndarray, sets: np.ndarray) -> SetCoverage:
    return SetCoverage(len(sets), sets[np.arange(len(sets)), observed.astype(int)].mean(), sets.sum(axis=1).mean())


def _compute(model: Model, context: Context, _: OnProgress) -> PredictionSets:
    sites, level, held_out = context.sites, context.study.validation.level, context[HELD_OUT(model)]
    rows, predicted, groups = _trial(model, context)
    if len(np.unique(sites.places[rows])) < FEWEST_CALIBRATING:
        reason = f"With {FEWEST_CALIBRATING} or more test places, those would calibrate its prediction sets."
        return PredictionSets(None, f"{held_out.refusal} {reason}")
    observed = sites.observed[rows]
    floors = class_floors(observed, predicted, level)
    forward_floors = context[FORWARD(model)].floors if has_forward(context) else None
    forecasts = None if forward_floors is None else Forecasts(context[TIMES].is_forecast, forward_floors)
    if sites.has_split and not held_out.refusal:
        tested = sites.assessed
        observed, sets = sites.observed[tested], _sets(held_out.predicted[tested], floors, forecasts, tested)
    else:  # no observation shapes the set that it is checked against
        sets = np.empty((len(rows), len(floors)), bool)
        for others, part in splits(group_folds(groups, CHECKING_FOLDS, context.study.seed)):
            sets[part] = prediction_sets(predicted[part], class_floors(observed[others], predicted[others], level))
    by_class = {
        name: _coverage(observed[members], sets[members])
        for k, name in enumerate(context.task.classes)
        if (members := observed == k).any()
    }
    return PredictionSets(SetCalibration(level, floors, _coverage(observed, sets), by_class), forecasts=forecasts)


PREDICTION_SETS = ModelStep(
    "prediction_sets",
    "Calibrating prediction sets",
    PredictionSets,
    _compute,
    needs=lambda model, results: [APPLICABILITY(model), *([FORWARD(model)] if has_forward(results) else [])],
    settings=lambda _, results: results.study.validation.level,
    applies=lambda model, results: results.target.is_classes and not model.baseline,
    version=2,
    stage=Stage.TRUST,
)
