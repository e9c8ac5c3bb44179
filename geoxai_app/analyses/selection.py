"""What each rule of selection keeps, and how its forests score over the Monte Carlo runs beside the baseline."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from geoxai_app.analyses.predictions import HELD_OUT_SPLITS
from geoxai_app.methods.samples import sample_of
from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.scores import Scores, five_scores, mean_scores
from geoxai_app.models.base import reference_model
from geoxai_app.models.data import Observations
from geoxai_app.models.forest import training_table
from geoxai_app.models.selected_forests import SelectedForest
from geoxai_app.models.selection import MOST_ROWS, SELECTION_RUNS
from geoxai_app.steps import Arrays, Context, Result, Results, Stage, Step, seed_of, stacked
from geoxai_app.study.holdout import stratified_test
from geoxai_app.study.task import Task
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class Selection(Result):
    """By model. The baseline keeps everything, and has no entry in `first_kept`."""

    kept: Arrays  # runs × predictors
    first_kept: dict[str, list[str]]  # the predictors of the forest on the map
    scored: np.ndarray  # held-out sites
    predicted: Arrays  # runs × those sites
    scores: dict[str, Any]  # then by split
    other_splits: dict[str, float] | None  # the baseline's test skill had the split been drawn otherwise

    def summary(self) -> dict[str, Any]:
        counts = {model: len(names) for model, names in self.first_kept.items()}
        summary = {"selection": self.first_kept, "kept": counts, "monte_carlo": self.scores}
        return summary | ({"other_splits": self.other_splits} if self.other_splits else {})


def selected_forests(results: Results) -> list[SelectedForest]:
    return [model for model in results.models if isinstance(model, SelectedForest)]


def _predict(training: Training, kept: Arrays, X: np.ndarray, seed: int, run: int) -> Arrays:
    return {model: training.grow(seed_of(seed, run), masks[run]).predict(X) for model, masks in kept.items()}


def run_scores(task: Task, observed: np.ndarray, predicted: np.ndarray) -> Scores:
    return task.scores(observed, predicted) if task.classes else five_scores(observed, predicted)


def _on_another_split(task: Task, measured: Training, share: float, seed: int, run: int) -> Arrays:
    held = stratified_test(measured.y, measured.places, share, seed_of(seed, run + 1))
    predicted = measured.rows(~held).grow(seed_of(seed, run)).predict(measured.X[held])
    return {"skill": np.array(task.scores(measured.y[held], predicted)[task.skill], float)}


def _other_splits(context: Context, count: int) -> dict[str, float] | None:
    sites, study = context.main_table, context.study
    if not study.data.test_share:
        return None
    rows = sample_of(np.append(sites.training, sites.rows("test")), MOST_ROWS)
    measured = training_table(Observations.of(sites, rows), study.forest)
    work = partial(_on_another_split, context.task, measured, study.data.test_share, study.seed)
    skill = stacked(context.repeat("split", work, count))["skill"]
    if np.isnan(skill).any():
        return None
    return {context.task.skill: skill.mean(), "low": skill.min(), "high": skill.max(), "splits": count}


def _compute(context: Context, on_progress: OnProgress) -> Selection:
    sites, study, runs = context.main_table, context.study, context[SELECTION_RUNS]
    kept = {model.name: model.kept_by_run(runs.runs, runs.count, study) for model in selected_forests(context)}
    first_kept = {model: list(sites.predictors.columns[masks[0]]) for model, masks in kept.items()}
    kept = {reference_model(context).name: np.ones((runs.count, len(study.predictors)), bool)} | kept

    scored, predicted = np.concatenate([sample_of(sites.rows(split), MOST_ROWS) for split in HELD_OUT_SPLITS]), {}
    if len(scored):
        training = training_table(context.observations.subset(runs.rows), study.forest)
        work = partial(_predict, training, kept, sites.X[scored], study.seed)
        predicted = stacked(context.repeat("score", work, runs.count, on_progress))
    scores = {
        model: {
            split: mean_scores(
                run_scores(context.task, sites.observed[scored[within]], run) for run in by_run[:, within]
            )
            for split in HELD_OUT_SPLITS
            if (within := sites.splits[scored] == split).any()
        }
        for model, by_run in predicted.items()
    }
    return Selection(kept, first_kept, scored, predicted, scores, _other_splits(context, runs.count))


SELECTION = Step(
    "selection", "Scoring the selections", Selection, _compute, needs=lambda _: [SELECTION_RUNS], stage=Stage.METHODS
)
