"""SHAP values for the sites of a large study that were not explained in advance. Exports need them."""

from functools import partial

import numpy as np

from geoxai_app.analyses.base import MODELS, Analysis, Context, Result, Stage
from geoxai_app.analyses.contributions import shap_of
from geoxai_app.analyses.families import SELECTED
from geoxai_app.threads import OnProgress


def compute(model: str, context: Context, on_progress: OnProgress) -> Result:
    rows = np.flatnonzero(np.isnan(context.result(f"{model}_shap").arrays["base"]))
    if not len(rows):
        return Result()
    values, base = shap_of(context, model, rows, context.sites.X[rows], on_progress)
    return Result({"values": values, "base": base})


REMAINING = [
    Analysis(
        f"remaining_{model}_shap",
        "Explaining the remaining sites",
        partial(compute, model),
        needs=(f"{model}_shap",),
        stage=Stage.LAST,
    )
    for model in (*MODELS, *SELECTED)
]
