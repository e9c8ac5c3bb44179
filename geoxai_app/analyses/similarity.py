"""The network of similar sites, and repeated cross-validation with its centralities as four more predictors."""

from dataclasses import replace
from functools import partial

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result, Stage
from geoxai_app.analyses.families import REPEATED
from geoxai_app.analyses.fitting import stacked
from geoxai_app.analyses.repeated import Design, over_repeats, repeated_settings
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.selection.pipeline import filled, linear_predictions
from geoxai_app.methods.selection.similarity_network import CENTRALITIES, links, similarity_network
from geoxai_app.settings import MAX_LINKED_SITES
from geoxai_app.threads import OnProgress

FEWEST_NUMBERS = 5


def _numbers(context: Context) -> np.ndarray:
    """Classes have no rank, so they have no part in the correlation."""
    return context.sites.X[:, ~context.sites.is_category[context.sites.owners]]


def _linking(context: Context) -> tuple[bool, float | None]:
    settings = repeated_settings(context)
    return settings.similarity == "standardised", settings.link_from


def _network(context: Context, _: OnProgress) -> Result:
    sites, X = context.sites, _numbers(context)
    if len(sites) > MAX_LINKED_SITES or X.shape[1] < FEWEST_NUMBERS:
        raise GeoXAIError(
            f"similarity under [repeated] needs at least {FEWEST_NUMBERS} numeric predictors and at most "
            f"{MAX_LINKED_SITES:,} sites. This study has {X.shape[1]} and {len(sites):,}."
        )
    found = similarity_network(X, sites.training, *_linking(context))
    summary = {"threshold": found.threshold, "links": int(links(found.correlation, found.threshold).sum()) // 2}
    arrays = {"correlation": found.correlation, "curve": found.curve, "centralities": found.centralities}
    return Result(arrays, facts={"summary": {"similarity": summary}})


def _one_repeat(
    design: Design, numbers: np.ndarray, linking: tuple[bool, float | None], repeat: int
) -> dict[str, np.ndarray]:
    sites, by_fold = design.sites, []
    found = {model: np.empty(len(sites.y)) for model in ("linear", "forest")}
    owners = np.append(sites.owners, sites.n_predictors + np.arange(len(CENTRALITIES)))
    for fit, held, seed in design.trials(repeat):
        X = np.hstack([sites.X, similarity_network(numbers, fit, *linking).centralities])
        training, asked = filled(replace(sites, X=X, owners=owners).rows(fit), X[held])
        kept, _ = design.pipeline.select(training, seed)
        forest = training.grow(seed, kept)
        found["forest"][held], found["linear"][held] = forest.predict(asked), linear_predictions(training, kept, asked)
        by_fold.append({"kept": kept, "impurity": training.importance(forest)})
    return found | stacked(by_fold)


def _with_centralities(context: Context, on_progress: OnProgress) -> Result:
    sites, design = context.sites, Design.of(context)
    work = partial(_one_repeat, design, _numbers(context), _linking(context))
    runs = stacked(context.repeat("repeat", work, design.repeats, on_progress))
    observed = sites.observed[sites.training]
    scores = {model: over_repeats(observed, runs[model][:, sites.training]) for model in ("linear", "forest")}
    return Result(runs, facts={"summary": {"repeated": {"centralities": scores}}})


SIMILARITY = Analysis(
    "similarity",
    "Linking similar sites",
    _network,
    needs=("sites",),
    settings=_linking,
    applies=lambda context: bool(repeated_settings(context).similarity),
    stage=Stage.TRUST,
)
WITH_CENTRALITIES = Analysis(
    "centralities",
    "Cross-validating with centralities",
    _with_centralities,
    needs=("similarity", REPEATED),
    stage=Stage.METHODS,
)
