"""Importance in each year of the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.models.base import Model, reference_model
from geoxai_app.steps import Context, Result, Results, Stage, Step
from geoxai_app.study.variables import Target
from geoxai_app.threads import OnProgress, portion


@dataclass(frozen=True)
class Years(Result):
    years: list[str]
    shares: np.ndarray  # years × predictors, in %
    predictors: list[str]

    def summary(self) -> dict[str, Any]:
        by_year = [dict(zip(self.predictors, shares, strict=True)) for shares in self.shares.tolist()]
        return {"importance_by_year": dict(zip(self.years, by_year, strict=True))}


def _targets(results: Results) -> list[Target]:
    return [target for target in results.study.targets if target.year and target.name == results.target.name]


def yearly_model(results: Results) -> Model:
    """The leading model that the study switches on, if it has one."""
    return [reference_model(results), *(model for model in results.models if model.leading and model.family)][-1]


def _compute(context: Context, on_progress: OnProgress) -> Years:
    """Each year's results are stored as its own, so opening that year later repeats nothing."""
    targets, step = _targets(context), SHAP(yearly_model(context))
    shares = [
        context.computed_for(t, step, portion(on_progress, k, len(targets))).shares for k, t in enumerate(targets)
    ]
    return Years([target.year for target in targets], np.array(shares), context[step].predictors)


YEARS = Step(
    "years",
    "Comparing the years",
    Years,
    _compute,
    needs=lambda results: [SHAP(yearly_model(results))],
    settings=lambda results: [target.key for target in _targets(results)],
    applies=lambda results: len(_targets(results)) > 1,
    stage=Stage.LAST,
)
