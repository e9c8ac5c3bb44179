"""Refitting without the least influential training sites (Stadtler et al. 2022, section 5.6)."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from geoxai_app.analyses.chance import RANDOM_DRAWS, beside_chance
from geoxai_app.analyses.cross_validation import CROSS_VALIDATION, IN_RANDOM_FOLDS
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import FIT
from geoxai_app.methods.validation.coverage import lowest, proximity
from geoxai_app.models.base import Model
from geoxai_app.models.data import Observations, Places
from geoxai_app.steps import Context, Result, Stage
from geoxai_app.steps.folds import RANDOM_FOLDS
from geoxai_app.threads import OnProgress, ignore

SHARE = 0.1
NEIGHBOURS = 100
MOST_FOR_EVERY_FOLD = 5000  # training sites; beyond, one fold is precise enough


@dataclass(frozen=True)
class Pruning(Result):
    unused: np.ndarray  # for each site, whether it is among the least influential
    scores: dict[str, Any]

    def summary(self) -> dict[str, Any]:
        return {"pruning": self.scores}


def _trials(model: Model, context: Context) -> list[tuple[Model, Observations, np.ndarray]]:
    """The model as it was tuned, the sites to fit and those to score: the study's split, or else each random fold."""
    observations = context.observations
    if context.sites.has_split:
        return [(replace(model, **context[FIT(model)].tuning), observations.core, context.sites.assessed)]
    trials = [
        (replace(model, **tuning), observations.subset(fit).core, observations.rows[held])
        for (fit, held), tuning in zip(
            context[RANDOM_FOLDS].split(), context[IN_RANDOM_FOLDS(model)].tuning, strict=True
        )
    ]
    return trials if len(observations) <= MOST_FOR_EVERY_FOLD else trials[:1]


def _predict_without_lowest(
    model: Model, training: Observations, places: Places, seed: int, ranking: np.ndarray
) -> np.ndarray:
    return model.refit(training.subset(~lowest(ranking, SHARE, seed))).predict(places)


def _compute(model: Model, context: Context, on_progress: OnProgress) -> Pruning:
    sites, seed, trials = context.sites, context.study.seed, _trials(model, context)
    draws = max(1, RANDOM_DRAWS[context.effort] // len(trials))

    def prune(trial: int) -> tuple[np.ndarray, list[np.ndarray]]:
        """What each training site earned; and predictions with every site, pruned, then after each random draw."""
        tuned, training, held = trials[trial]
        whole, places = tuned.fit(training), Places.of(sites, held)
        neighbours = whole.neighbours(places, min(NEIGHBOURS, len(training)))
        assert neighbours
        earned = proximity(neighbours.positions, len(training))
        rankings = [earned, *np.random.default_rng([seed, trial]).random((draws, len(training)))]
        work = partial(_predict_without_lowest, tuned, training, places, seed)
        return earned, [whole.predict(places), *tuned.each(work, rankings, on_progress if len(trials) == 1 else ignore)]

    points = np.zeros(len(sites))
    predicted = np.empty((2 + draws, len(sites), *context.observations.perfect.shape[1:]))
    outcomes = model.each(prune, range(len(trials)), on_progress)
    for (_, training, held), (earned, of_trial) in zip(trials, outcomes, strict=True):
        points[training.rows] += earned
        predicted[:, held] = of_trial
    scored = np.unique(np.concatenate([held for *_, held in trials]))
    ranked = np.unique(np.concatenate([training.rows for _, training, _ in trials]))
    everything, pruned, *random = (context.task.scores(sites.observed[scored], row[scored]) for row in predicted)
    unused = np.zeros(len(sites), bool)
    unused[ranked] = lowest(points[ranked], SHARE, seed)
    return Pruning(unused, beside_chance(context.task, everything, pruned, random))


PRUNING = ModelStep(
    "pruning",
    "Refitting without unused sites",
    Pruning,
    _compute,
    needs=lambda model, _: [CROSS_VALIDATION(model)],
    settings=lambda _, results: RANDOM_DRAWS[results.effort],
    applies=lambda model, results: model.core and "pruning" not in results.study.skip,
    stage=Stage.REST,
)
