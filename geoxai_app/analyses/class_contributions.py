"""Of more than two classes, each one's SHAP values at a sample of the sites, for the global charts."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import FIT
from geoxai_app.methods.samples import sample_of
from geoxai_app.models.base import Model
from geoxai_app.models.classes import outcome_contributions
from geoxai_app.models.data import Places
from geoxai_app.steps import Context, Result, Stage
from geoxai_app.threads import OnProgress

MOST_SITES = 500


@dataclass(frozen=True)
class ClassShap(Result):
    rows: np.ndarray
    values: np.ndarray  # classes × those sites × predictors


def _compute(model: Model, context: Context, on_progress: OnProgress) -> ClassShap:
    rows, n_classes, values = sample_of(context.sites.assessed, MOST_SITES), len(context.task.classes), []
    for k in range(n_classes):
        values.append(
            outcome_contributions(context[FIT(model)], Places.of(context.sites, rows), context.effort, k).values
        )
        on_progress((k + 1) / n_classes)
    return ClassShap(rows, np.array(values))


CLASS_SHAP = ModelStep(
    "class_shap",
    "Explaining each class",
    ClassShap,
    _compute,
    needs=lambda model, _: [SHAP(model)],
    applies=lambda model, results: results.target.most_classes > 2 and not (model.baseline or model.family),
    stage=Stage.REST,
)
