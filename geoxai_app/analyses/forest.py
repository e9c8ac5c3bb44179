"""The random forest, its out-of-bag predictions and its leaves."""

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.analyses.fitting import forest_on, scores_by_split
from geoxai_app.explainers.forest_shap import measure_paths
from geoxai_app.explainers.leaf_weights import LeafIndex, LeafMates
from geoxai_app.models.forest import Forest
from geoxai_app.threads import Report
from geoxai_app.validation.scores import score


def compute(context: Context, report: Report) -> Result:
    sites = context.sites
    forest = forest_on(context, sites.training, report)
    leaves, usable = forest.leaves(sites.X), forest.unseen(len(sites), sites.training)
    predicted = forest.average(leaves, usable)
    index = LeafIndex.build(forest, leaves[sites.training])
    scores = scores_by_split(sites, forest.average(leaves))
    scores["out_of_bag"] = score(sites.observed[sites.training], predicted[sites.training])
    return Result(
        arrays=forest.to_arrays()
        | {
            "predicted": predicted,
            "leaves": leaves,
            "usable": usable,
            "paths": measure_paths(forest, sites.owners),
            "starts": index.starts,
            "members": index.members,
        },
        facts={"summary": {"scores": {"forest": scores}}},
    )


def leaf_mates(
    context: Context, rows: slice | list[int], most: int | None = None, X: np.ndarray | None = None
) -> LeafMates:
    """`X` stands in for the sites' own predictors."""
    arrays = context.result("forest").arrays
    forest = Forest.from_arrays(arrays)
    return LeafIndex(arrays["starts"], arrays["members"]).mates(
        forest,
        arrays["leaves"][rows] if X is None else forest.leaves(X),
        arrays["usable"][rows],
        context.sites.places[context.sites.training],
        context.sites.own_places[rows],
        most,
    )


FOREST = Analysis(
    "forest", "Growing the forest", compute, needs=("sites",), settings=lambda c: [c.study.forest, c.study.seed]
)
