"""Whether held-out residuals cluster in space."""

import pandas as pd

from geoxai_app.analyses.base import MODELS, Analysis, Context, Result
from geoxai_app.analyses.cross_validation import held_out_predictions
from geoxai_app.methods.neighbours import nearest
from geoxai_app.methods.validation.autocorrelation import CLUSTERS, NEIGHBOURS, autocorrelation
from geoxai_app.sphere import unit_vectors
from geoxai_app.threads import OnProgress


def compute(context: Context, on_progress: OnProgress) -> Result:
    sites = context.sites
    residuals = {model: sites.observed - held_out_predictions(context, model) for model in MODELS}
    # Rows at one place count once: they would otherwise be each other's neighbours.
    places = sites.table[["lon", "lat", "place"]].assign(**residuals).dropna().groupby("place").mean()
    points = unit_vectors(places["lon"].to_numpy(), places["lat"].to_numpy())
    neighbours, _ = nearest(points, points, NEIGHBOURS, places.index.to_numpy(), places.index.to_numpy())
    tables, summary = {}, {}
    for model in MODELS:
        found = autocorrelation(places[model].to_numpy(), neighbours, context.study.seed)
        by_place = pd.DataFrame({"residual": places[model], "lag": found.lag, "cluster": found.clusters})
        tables[model] = by_place.reindex(sites.places).reset_index(drop=True)
        counts = {cluster: int((found.clusters == cluster).sum()) for cluster in CLUSTERS}
        summary[model] = {"moran": found.moran, "p_value": found.p_value, "clusters": counts}
        on_progress(len(tables) / len(MODELS))
    return Result(tables=tables, facts={"summary": {"autocorrelation": summary}})


AUTOCORRELATION = Analysis("autocorrelation", "Looking for clusters of error", compute, needs=("cross_validation",))
