"""The neural network and its predictions."""

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.analyses.fitting import network_on, penalty_for, scores_by_split
from geoxai_app.threads import OnProgress


def compute(context: Context, on_progress: OnProgress) -> Result:
    sites = context.sites
    penalty = penalty_for(context, sites.core, sites.rows("validation"), on_progress)
    network = network_on(context, sites.core, penalty)
    predicted = network.predict(sites.X)
    return Result(
        arrays=network.to_arrays() | {"predicted": predicted},
        facts={"penalty": penalty, "summary": {"scores": {"network": scores_by_split(sites, predicted)}}},
    )


NETWORK = Analysis(
    "network", "Fitting the network", compute, needs=("sites",), settings=lambda c: [c.study.network, c.study.seed]
)
