"""A forest on each choice of predictors, explained like the baseline, and validated with the choice made afresh."""

from functools import partial

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.analyses.contributions import explain_forest
from geoxai_app.analyses.cross_validation import validated_afresh
from geoxai_app.analyses.families import SELECTED, selected_models
from geoxai_app.analyses.fitting import stacked
from geoxai_app.analyses.forest import forest_result
from geoxai_app.analyses.selection import MOST_ROWS, selector_of
from geoxai_app.methods.selection.monte_carlo import Selector
from geoxai_app.methods.trees.training import Training
from geoxai_app.study.sites import sample_of
from geoxai_app.threads import OnProgress


def _forest(model: str, context: Context, on_progress: OnProgress) -> Result:
    """RFE and RFECV choose in each Monte Carlo run. This is the first run's choice."""
    return forest_result(context, model, on_progress, context.result("selection").arrays[f"kept_{model}"][0])


def _choose_and_predict(selector: Selector, seed: int, training: Training, asked: np.ndarray) -> dict[str, np.ndarray]:
    run = selector.run(training.rows(sample_of(np.arange(len(training.y)), MOST_ROWS)), seed)
    return {m: training.grow(seed, kept[0]).predict(asked) for m, kept in selector.subsets(stacked([run])).items()}


def _validate(context: Context, on_progress: OnProgress) -> Result:
    return validated_afresh(
        context, partial(_choose_and_predict, selector_of(context), context.study.seed), on_progress
    )


def _applies(model: str, context: Context) -> bool:
    return model in selected_models(context)


FORESTS = [
    Analysis(
        model,
        "Growing forests on the chosen predictors",
        partial(_forest, model),
        needs=("selection",),
        applies=partial(_applies, model),
    )
    for model in SELECTED
]
CONTRIBUTIONS = [
    Analysis(f"{model}_shap", "Explaining those forests", partial(explain_forest, model), needs=(model,))
    for model in SELECTED
]
VALIDATION = Analysis(
    "selected_cross_validation",
    "Selecting again inside each fold",
    _validate,
    needs=("cross_validation", "selection"),
)
