"""The table of sites, stored so that pages never read source files."""

from typing import Any

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.threads import Report


def settings(context: Context) -> Any:
    study, target = context.study, context.target
    predictors = [(predictor.column, predictor.kind) for predictor in study.predictors]
    return [context.files.fingerprints(), study.data, predictors, target.column, target.log]


def compute(context: Context, report: Report) -> Result:
    files = context.files.fetch()
    report(0.5)
    from geoxai_app.study.preparing import prepare

    prepared = prepare(context.study, context.target, files)
    return Result(
        tables={"sites": prepared.sites.table, "predictors": prepared.sites.predictors},
        facts={
            "shapes": prepared.shapes,
            "outline": prepared.outline,
            "summary": {"sites": len(prepared.sites)} | prepared.notices,
        },
    )


SITES = Analysis("sites", "Reading the data", compute, settings=settings)
