"""Geographical random forests, plain and weighted: bandwidth, predictions, local importance and local R²."""

import numpy as np
import pandas as pd

from geoxai_app.analyses.base import LOCAL_FORESTS, Analysis, Context, Result, Stage
from geoxai_app.analyses.fitting import scores_by_split
from geoxai_app.methods.local.kernels import Kernel, Places
from geoxai_app.methods.local.local_forests import LocalForests, blend
from geoxai_app.methods.validation.scores import score
from geoxai_app.study.schema import LocalSettings
from geoxai_app.study.sites import sample_of
from geoxai_app.threads import OnProgress, ignore


def local_settings(context: Context) -> LocalSettings:
    return context.study.local or LocalSettings()


def local_forests_on(context: Context, model: str, rows: np.ndarray, bandwidth: float) -> LocalForests:
    """A bandwidth that these rows cannot have, as in a small fold, gives way to the nearest that they can."""
    sites, settings = context.sites, local_settings(context)
    places = Places(sites.coordinates[rows], sphere=True)
    kernel = Kernel(places.workable(bandwidth, settings.fixed), model == "grf_weighted", settings.fixed)
    return LocalForests(
        sites.X[rows],
        sites.observed[rows],
        places,
        kernel,
        settings.trees,
        settings.columns_per_split,
        settings.min_node_size,
        context.study.seed,
    )


def most_scored(context: Context) -> int:
    """The sites that a bandwidth is scored on. Each costs a forest, and a wide table's forests cost more."""
    return int(np.clip(15_000 // len(context.sites.owners), 100, 500))


def search(
    context: Context, model: str, rows: np.ndarray, whole: np.ndarray, on_progress: OnProgress = ignore
) -> pd.Series:
    """Held-out R² by bandwidth, among `rows`. `whole` is the global forest's out-of-bag prediction of them."""
    settings, forests = local_settings(context), local_forests_on(context, model, rows, 0)
    wanted = settings.search or forests.places.usual_bandwidths(settings.fixed)
    bandwidths = sorted({forests.places.workable(bandwidth, settings.fixed) for bandwidth in wanted})
    some = sample_of(np.arange(len(rows)), most_scored(context))
    blends = (
        blend(local, whole[some], settings.local_weight) for local in forests.search(bandwidths, on_progress, some)
    )
    return pd.Series([score(forests.y[some], found)["r2"] or 0.0 for found in blends], bandwidths)


def _one_model(context: Context, model: str, on_progress: OnProgress) -> Result:
    sites, settings, training = context.sites, local_settings(context), context.sites.training
    whole = context.result("forest").arrays["predicted"]
    curve = search(context, model, training, whole[training], on_progress)
    forests = local_forests_on(context, model, training, settings.bandwidth or curve.idxmax())
    local, others = np.empty(len(sites)), np.flatnonzero(sites.splits != "train")
    centres = forests.places.nearest(sites.coordinates)
    local[training], importance = forests.survey()
    local[others] = forests.predict(sites.X[others], centres[others])
    predicted = blend(local, whole, settings.local_weight)

    # A site that did not train shows the forest that predicts it.
    nearest_row = np.unique(forests.places.of_row, return_index=True)[1][centres]
    by_predictor = sites.by_predictor(importance)
    totals = by_predictor.sum(axis=1, keepdims=True)
    scores = scores_by_split(sites, predicted)
    scores["out_of_bag"] = scores.pop("train")
    return Result(
        arrays={
            "predicted": predicted,
            "importance": (100 * by_predictor / np.where(totals > 0, totals, np.nan))[nearest_row],
            "r2": forests.places.local_r2(forests.kernel, forests.y, predicted[training])[nearest_row],
        },
        tables={"curve": curve.rename("r2").rename_axis("bandwidth").reset_index()},
        facts={"summary": {"scores": {model: scores}, "bandwidths": {model: forests.kernel.bandwidth}}},
    )


def _analysis(model: str, activity: str) -> Analysis:
    def compute(context: Context, on_progress: OnProgress) -> Result:
        settings, sites = local_settings(context), context.sites
        places = Places(sites.coordinates[sites.training], sphere=True)
        for bandwidth in filter(None, (settings.bandwidth, *settings.search)):
            places.check(Kernel(bandwidth, fixed=settings.fixed))
        return _one_model(context, model, on_progress)

    return Analysis(
        model,
        activity,
        compute,
        needs=("forest",),
        settings=local_settings,
        applies=lambda context: bool(context.study.local),
        version=2,
        stage=Stage.METHODS,
    )


GRF, GRF_WEIGHTED = map(_analysis, LOCAL_FORESTS, ("Growing local forests", "Growing weighted local forests"))
