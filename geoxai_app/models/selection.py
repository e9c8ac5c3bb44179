"""The Monte Carlo runs of RFE and Sobol from which several forests take their predictors."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.methods.samples import sample_of
from geoxai_app.methods.selection.monte_carlo import Runs, Selector
from geoxai_app.methods.selection.sobol import Indices
from geoxai_app.methods.trees.training import Training
from geoxai_app.models.forest import training_table
from geoxai_app.steps import Arrays, Context, Result, Results, Step, seed_of, stacked
from geoxai_app.steps.folds import Folds
from geoxai_app.steps.sites import OBSERVATIONS
from geoxai_app.study.schema import SelectionSettings, Study
from geoxai_app.threads import OnProgress

RUNS = {"quick": 2, "standard": 20, "paper": 1000}
FULL_RUNS_UP_TO = 40_000  # rows × inputs; beyond, standard effort does fewer runs
FEWEST_RUNS = 4
MOST_ROWS = 1000  # that predictors are chosen on
VERSION = 2  # of the runs, whether on all sites or inside folds


@dataclass(frozen=True)
class SelectionRuns(Result):
    runs: Runs
    count: int
    rows: np.ndarray  # the positions of the training sites chosen on
    sizes: np.ndarray  # of the fits in an elimination
    predictors: list[str]

    @property
    def converged(self) -> bool | None:
        """The runs' designs are independent, so their mean is that much more precise."""
        if self.runs.indices is None or self.runs.margins is None:
            return None
        return Indices(
            self.runs.indices.mean(axis=0), np.sqrt((self.runs.margins**2).sum(axis=0)) / self.count
        ).converged

    def summary(self) -> dict[str, Any]:
        design = {"runs": self.count, "rows": len(self.rows)}
        if self.runs.indices is None:
            return {"selection_runs": design}
        means = pd.DataFrame(self.runs.indices.mean(axis=0), ["first", "total"], self.predictors)
        return {"selection_runs": design | {"converged": self.converged}, "sobol": means.to_dict()}


@dataclass(frozen=True)
class FoldRuns(Result):
    by_fold: list[Runs]  # one run each


def selection_settings(study: Study) -> SelectionSettings:
    return study.selection or SelectionSettings()


def kept_count(study: Study) -> int:
    return selection_settings(study).keep or max(len(study.predictors) // 2, 1)


def _selector(results: Results) -> Selector:
    settings = selection_settings(results.study)
    return Selector(
        "rfe" in settings.methods,
        "sobol" in settings.methods,
        kept_count(results.study),
        settings.step,
        2 ** int(np.ceil(np.log2(settings.samples))),
        results.observations.is_category,
    )


def _run_count(results: Results, cells: int) -> int:
    most = RUNS[results.effort]
    scaled = most if results.effort == "paper" else min(most, max(most * FULL_RUNS_UP_TO // cells, FEWEST_RUNS))
    return selection_settings(results.study).runs or scaled


def _select(selector: Selector, training: Training, seed: int, run: int) -> Arrays:
    return selector.run(training, seed_of(seed, run))


def _run_all(context: Context, on_progress: OnProgress) -> SelectionRuns:
    study, selector = context.study, _selector(context)
    rows = sample_of(np.arange(len(context.observations)), MOST_ROWS)
    training = training_table(context.observations.subset(rows), study.forest)
    count = _run_count(context, training.X.size)
    runs = stacked(context.repeat("run", partial(_select, selector, training, study.seed), count, on_progress))
    return SelectionRuns(Runs(**runs), count, rows, selector.sizes, [p.column for p in study.predictors])


def _select_in_fold(selector: Selector, training: Training, fits: list[np.ndarray], seed: int, fold: int) -> Arrays:
    return selector.run(training.rows(sample_of(fits[fold], MOST_ROWS)), seed)


def _run_in_folds(folds: Step[Folds], context: Context, on_progress: OnProgress) -> FoldRuns:
    observations, study = context.observations, context.study
    fits = [fit[observations.in_core[fit]] for fit, _ in context[folds].split()]
    work = partial(_select_in_fold, _selector(context), training_table(observations, study.forest), fits, study.seed)

    def run_each() -> FoldRuns:
        return FoldRuns([Runs(**stacked([run])) for run in context.repeat("fold", work, len(fits), on_progress)])

    identity = [VERSION, _settings(context), context[folds].of_row]
    return context.once("selection_in_folds", identity, FoldRuns, run_each)


def _settings(results: Results) -> Any:
    return [results.study.selection, results.study.forest, results.study.seed]


SELECTION_RUNS = Step(
    "selection_runs",
    "Selecting predictors",
    SelectionRuns,
    _run_all,
    needs=lambda _: [OBSERVATIONS],
    settings=lambda results: [_settings(results), results.effort],
    version=VERSION,
    applies=lambda results: bool(results.study.selection),
)


def selection_in(folds: Step[Folds]) -> Step[FoldRuns]:
    return Step(
        f"selection_in_{folds.name}",
        "Selecting again inside each fold",
        FoldRuns,
        partial(_run_in_folds, folds),
        needs=lambda _: [folds],
        settings=_settings,
        version=VERSION,
    )
