"""The table of sites, stored so that pages never read source files."""

from typing import Any

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.threads import OnProgress


def settings(context: Context) -> Any:
    study, target = context.study, context.target
    predictors = [(predictor.column, predictor.kind, predictor.levels) for predictor in study.predictors]
    derived = [study.buffers, study.grid, study.mobile, study.mortality, study.data.test_share and study.seed]
    return [context.files.fingerprints(), study.data, derived, predictors, target.key, target.log]


def compute(context: Context, on_progress: OnProgress) -> Result:
    files = context.files.fetch()
    from geoxai_app.study.locations import drawn_shapes
    from geoxai_app.study.preparing import prepare

    prepared = prepare(context.study, context.target, files, on_progress)
    return Result(
        tables={
            "sites": prepared.sites.table,
            "predictors": prepared.sites.predictors,
            "geometry": prepared.geometry.to_wkb().to_frame("wkb"),
        }
        | prepared.tables,
        facts={
            "crs": prepared.geometry.crs.to_wkt(),
            "shapes": drawn_shapes(prepared.geometry),
            "outline": None if prepared.outline is None else drawn_shapes(prepared.outline),
            "summary": {"sites": len(prepared.sites)} | prepared.notices | prepared.facts,
        },
    )


SITES = Analysis("sites", "Reading the data", compute, settings=settings, version=3)
