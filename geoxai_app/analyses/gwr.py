"""Geographically weighted regression: its bandwidth, coefficients and predictions."""

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result, Stage
from geoxai_app.analyses.fitting import scores_by_split
from geoxai_app.methods.local.gwr import GWR
from geoxai_app.methods.local.kernels import Kernel
from geoxai_app.threads import OnProgress


def gwr_on(context: Context, rows: np.ndarray) -> GWR:
    return GWR(context.sites.X[rows], context.sites.observed[rows], context.sites.coordinates[rows])


def compute(context: Context, on_progress: OnProgress) -> Result:
    sites, training, model = context.sites, context.sites.training, gwr_on(context, context.sites.training)
    curve = model.search(context.study.seed)
    bandwidth = model.bandwidth(curve)
    on_progress(0.8)
    held_out = model.lines(bandwidth, sites.X, sites.coordinates, held_out=sites.splits == "train")
    fitted = model.lines(bandwidth, sites.X, sites.coordinates, held_out=False)
    r2 = np.full(len(sites), np.nan)
    r2[training] = model.places.local_r2(Kernel(bandwidth), sites.observed[training], held_out.predicted[training])
    return Result(
        arrays={
            "predicted": held_out.predicted,
            "coefficients": fitted.slopes / model.scaling.scale,
            "r2": r2,
        },
        tables={"curve": curve.rename("aicc").rename_axis("bandwidth").reset_index()},
        facts={
            "summary": {"scores": {"gwr": scores_by_split(sites, fitted.predicted)}, "bandwidths": {"gwr": bandwidth}}
        },
    )


REGRESSION = Analysis(
    "gwr",
    "Fitting local regressions",
    compute,
    needs=("sites",),
    settings=lambda context: context.study.seed,
    applies=lambda context: bool(context.study.local),
    version=2,
    stage=Stage.METHODS,
)
