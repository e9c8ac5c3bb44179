"""The local models on the folds that scored the global ones. Bandwidths are chosen inside each fold."""

import numpy as np

from geoxai_app.analyses.base import LOCAL_FORESTS, Analysis, Context, Result
from geoxai_app.analyses.cross_validation import SCHEMES
from geoxai_app.analyses.fitting import forest_on
from geoxai_app.analyses.gwr import gwr_on
from geoxai_app.analyses.local_forests import local_forests_on, local_settings, search
from geoxai_app.methods.local.local_forests import blend
from geoxai_app.methods.validation.folds import splits
from geoxai_app.methods.validation.scores import score
from geoxai_app.threads import OnProgress


def _one_fold(context: Context, fit: np.ndarray, held: np.ndarray) -> dict[str, tuple[np.ndarray, float]]:
    """Each model's predictions of `held`, and its bandwidth."""
    sites, settings = context.sites, local_settings(context)
    X, coordinates = sites.X[held], sites.coordinates[held]
    regression = gwr_on(context, fit)
    width = regression.bandwidth(regression.search(context.study.seed))
    found = {"gwr": (regression.lines(width, X, coordinates, held_out=False).predicted, float(width))}

    whole_fit, whole_held = np.zeros(len(fit)), np.zeros(len(held))
    if settings.local_weight < 1:
        forest = forest_on(context, fit)
        whole_fit, whole_held = forest.average(forest.leaves(sites.X[fit]), forest.in_bag.T == 0), forest.predict(X)
    for model in LOCAL_FORESTS:
        bandwidth = settings.bandwidth or search(context, model, fit, whole_fit).idxmax()
        forests = local_forests_on(context, model, fit, bandwidth)
        local = forests.predict(X, forests.places.nearest(coordinates))
        found[model] = blend(local, whole_held, settings.local_weight), forests.kernel.bandwidth
    return found


def compute(context: Context, on_progress: OnProgress) -> Result:
    sites, training, validated = context.sites, context.sites.training, context.result("cross_validation").arrays
    folds = [(scheme, *split) for scheme in SCHEMES for split in splits(validated[f"{scheme}_folds"])]
    predicted: dict[tuple[str, str], np.ndarray] = {}
    bandwidths: dict[str, list[float]] = {}
    for done, (scheme, fit, held) in enumerate(folds, 1):
        for model, (values, bandwidth) in _one_fold(context, training[fit], training[held]).items():
            predicted.setdefault((model, scheme), np.empty(len(training)))[held] = values
            bandwidths.setdefault(model, []).append(bandwidth)
        on_progress(done / len(folds))
    scores: dict[str, dict] = {}
    for (model, scheme), values in predicted.items():
        scores.setdefault(model, {})[scheme] = score(sites.observed[training], values)
    return Result(facts={"summary": {"scores": scores, "fold_bandwidths": bandwidths}})


LOCAL_COMPARISON = Analysis(
    "local_comparison",
    "Cross-validating local models",
    compute,
    needs=("cross_validation", "gwr", *LOCAL_FORESTS),
    applies=lambda context: bool(context.study.local),
)
