"""The random forest, its out-of-bag predictions and its leaves."""

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.analyses.fitting import scores_by_split, training_on
from geoxai_app.methods.shap.forest_shap import measure_paths
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.leaf_weights import LeafIndex, LeafMates
from geoxai_app.methods.validation.scores import score
from geoxai_app.threads import OnProgress


def forest_result(context: Context, model: str, on_progress: OnProgress, kept: np.ndarray | None = None) -> Result:
    sites = context.sites
    forest = training_on(context, sites.training).grow(context.study.seed, kept, on_progress)
    leaves, usable = forest.leaves(sites.X), forest.unseen(len(sites), sites.training)
    predicted = forest.average(leaves, usable)
    index = LeafIndex.build(forest, leaves[sites.training])
    scores = scores_by_split(sites, forest.average(leaves))
    if kept is None:  # predictors chosen on the training sites would flatter this score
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
        facts={"summary": {"scores": {model: scores}}},
    )


def leaf_mates(
    context: Context, model: str, rows: slice | list[int], most: int | None = None, X: np.ndarray | None = None
) -> LeafMates:
    """`X` stands in for the sites' own predictors."""
    arrays = context.result(model).arrays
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
    "forest",
    "Growing the forest",
    lambda c, on_progress: forest_result(c, "forest", on_progress),
    needs=("sites",),
    settings=lambda c: [c.study.forest, c.study.seed],
    version=2,
)
