"""Whether held-out errors cluster in space."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from geoxai_app.analyses.cross_validation import CROSS_VALIDATION, HELD_OUT
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.methods.neighbours import nearest
from geoxai_app.methods.validation.autocorrelation import CLUSTERS, NEIGHBOURS, autocorrelation
from geoxai_app.models.base import Model
from geoxai_app.sphere import unit_vectors
from geoxai_app.steps import Context, Result, Stage
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class Clusters(Result):
    by_site: pd.DataFrame  # its place's mean `residual`, that of its neighbours (`lag`), and its `cluster`
    moran: float | None  # None with too few held-out errors
    p_value: float
    counts: dict[str, int]

    def summary(self) -> dict[str, Any]:
        return {"autocorrelation": {"moran": self.moran, "p_value": self.p_value, "clusters": self.counts}}


def _compute(model: Model, context: Context, _: OnProgress) -> Clusters:
    sites = context.sites
    # Rows at one place count once: they would otherwise be each other's neighbours.
    table = sites.table[["lon", "lat", "place"]].assign(residual=context[HELD_OUT(model)].errors)
    places, moran, p_value = table.dropna().groupby("place").mean().assign(lag=0.0, cluster=CLUSTERS[0]), None, 1.0
    if len(places) > 2 * NEIGHBOURS:
        points, numbers = unit_vectors(places["lon"].to_numpy(), places["lat"].to_numpy()), places.index.to_numpy()
        neighbours = nearest(points, points, NEIGHBOURS, numbers, numbers)[0]
        test = autocorrelation(places["residual"].to_numpy(), neighbours, context.study.seed)
        places, moran, p_value = places.assign(lag=test.lag, cluster=test.clusters), test.moran, test.p_value
    counts = {cluster: int((places["cluster"] == cluster).sum()) for cluster in CLUSTERS}
    by_site = places[["residual", "lag", "cluster"]].reindex(sites.places).reset_index(drop=True)
    return Clusters(by_site, moran, p_value, counts)


AUTOCORRELATION = ModelStep(
    "autocorrelation",
    "Looking for clusters of error",
    Clusters,
    _compute,
    needs=lambda model, _: [CROSS_VALIDATION(model), HELD_OUT(model)],
    applies=lambda model, results: not model.baseline and "autocorrelation" not in results.study.skip,
    stage=Stage.REST,
)
