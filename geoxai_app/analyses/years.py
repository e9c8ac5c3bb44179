"""Importance in each year of the target."""

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result, Stage
from geoxai_app.analyses.families import REPEATED
from geoxai_app.study.variables import Target
from geoxai_app.threads import OnProgress, portion


def _years(context: Context) -> list[Target]:
    return [target for target in context.study.targets if target.column == context.target.column]


def _model(context: Context) -> str:
    return REPEATED if context.study.repeated else "forest"


def compute(context: Context, on_progress: OnProgress) -> Result:
    """Each year's results are stored as its own, so opening that year later repeats nothing."""
    shares, name = [], f"{_model(context)}_shap"
    for step, target in enumerate(_years(context)):
        importance = context.computed_for(target, name, portion(on_progress, step, len(_years(context)))).arrays[
            "importance"
        ]
        shares.append(100 * importance / (importance.sum() or 1))
    years = [target.year for target in _years(context)]
    by_year = {
        year: dict(zip(context.sites.predictors.columns, found, strict=True))
        for year, found in zip(years, shares, strict=True)
    }
    return Result({"shares": np.array(shares)}, facts={"years": years, "summary": {"importance_by_year": by_year}})


YEARS = Analysis(
    "years",
    "Comparing the years",
    compute,
    needs=("forest_shap",),
    settings=lambda c: [_years(c), c.study.repeated, c.study.validation.folds, c.effort],
    applies=lambda context: len(_years(context)) > 1,
    stage=Stage.LAST,
)
