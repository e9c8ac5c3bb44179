"""Monte Carlo runs of RFE, RFECV and Sobol on the training sites, and how the six models then score."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.base import Analysis, Context, Result, Stage
from geoxai_app.analyses.fitting import seed_of, stacked, training_on
from geoxai_app.methods.selection.monte_carlo import Run, Selector
from geoxai_app.methods.selection.sobol import Indices
from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.scores import five_scores, mean_scores
from geoxai_app.study.holdout import stratified_test
from geoxai_app.study.schema import SelectionSettings
from geoxai_app.study.sites import sample_of
from geoxai_app.threads import OnProgress

RUNS = {"quick": 2, "standard": 20, "paper": 1000}
FULL_RUNS_UP_TO = 40_000  # rows × inputs; beyond, standard effort does fewer runs
FEWEST_RUNS = 4
MOST_ROWS = 1000  # that predictors are chosen on, and of each split that is scored
SCORED = ("test", "validation", "reference")
SELECTING = 0.9  # of the time


def selection_settings(context: Context) -> SelectionSettings:
    return context.study.selection or SelectionSettings()


def selector_of(context: Context) -> Selector:
    settings, study = selection_settings(context), context.study
    return Selector(
        settings.methods,
        settings.keep or max(len(study.predictors) // 2, 1),
        settings.step,
        2 ** int(np.ceil(np.log2(settings.samples))),
        settings.threshold,
        np.array(study.matching(settings.forced)),
        context.sites.is_category,
    )


def _run_count(context: Context, cells: int) -> int:
    most = RUNS[context.effort]
    scaled = most if context.effort == "paper" else min(most, max(most * FULL_RUNS_UP_TO // cells, FEWEST_RUNS))
    return selection_settings(context).runs or scaled


def _select(selector: Selector, training: Training, seed: int, run: int) -> Run:
    return selector.run(training, seed_of(seed, run))


def _predict(training: Training, subsets: dict[str, np.ndarray], asked: np.ndarray, seed: int, run: int) -> Run:
    return {model: training.grow(seed_of(seed, run), kept[run]).predict(asked) for model, kept in subsets.items()}


def _on_another_split(measured: Training, share: float, seed: int, run: int) -> Run:
    held = stratified_test(measured.y, measured.places, share, seed_of(seed, run + 1))
    predicted = measured.rows(~held).grow(seed_of(seed, run)).predict(measured.X[held])
    return {"r2": np.array(five_scores(measured.y[held], predicted)["r2"], float)}


def compute(context: Context, on_progress: OnProgress) -> Result:
    sites, selector, seed = context.sites, selector_of(context), context.study.seed
    rows = sample_of(sites.training, MOST_ROWS)
    training = training_on(context, rows)
    count = _run_count(context, training.X.size)
    select = partial(_select, selector, training, seed)
    runs = stacked(context.repeat("select", select, count, lambda done: on_progress(SELECTING * done)))
    subsets = selector.subsets(runs)
    kept = {model: list(sites.predictors.columns[masks[0]]) for model, masks in subsets.items()}
    summary: dict[str, Any] = {
        "selection": kept,
        "kept": {model: len(names) for model, names in kept.items()},
        "selection_runs": {"runs": count, "rows": len(rows)},
        "monte_carlo": {},
    }
    if "indices" in runs:
        # The runs' designs are independent, so their mean is that much more precise.
        margins = np.sqrt((runs["margins"] ** 2).sum(axis=0)) / count
        summary["selection_runs"]["converged"] = Indices(runs["indices"].mean(axis=0), margins).converged
        means = pd.DataFrame(runs["indices"].mean(axis=0), ["first", "total"], sites.predictors.columns)
        summary["sobol"] = means.to_dict()

    asked = np.concatenate([sample_of(sites.rows(split), MOST_ROWS) for split in SCORED])
    arrays = runs | {f"kept_{model}": masks for model, masks in subsets.items()} | {"asked": asked}
    if len(asked):
        every = {"forest": np.ones((count, training.n_predictors), bool)} | subsets
        predict = partial(_predict, training, every, sites.X[asked], seed)
        late = context.repeat("score", predict, count, lambda done: on_progress(SELECTING + (1 - SELECTING) * done))
        for model, predicted in stacked(late).items():
            arrays[f"predicted_{model}"] = predicted
            summary["monte_carlo"][model] = {
                split: mean_scores(five_scores(sites.observed[asked[within]], run) for run in predicted[:, within])
                for split in SCORED
                if (within := sites.splits[asked] == split).any()
            }
    if share := context.study.data.test_share:
        measured = training_on(context, sample_of(np.append(sites.training, sites.rows("test")), MOST_ROWS))
        r2 = stacked(context.repeat("split", partial(_on_another_split, measured, share, seed), count))["r2"]
        summary["other_splits"] = {"r2": r2.mean(), "low": r2.min(), "high": r2.max(), "splits": count}
    return Result(arrays | {"sizes": selector.sizes}, facts={"summary": summary})


SELECTION = Analysis(
    "selection",
    "Selecting predictors",
    compute,
    needs=("forest",),
    settings=lambda context: [context.study.selection, context.effort],
    applies=lambda context: bool(context.study.selection),
    stage=Stage.METHODS,
)
