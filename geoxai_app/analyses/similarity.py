"""The network of similar sites, and repeated cross-validation with its centralities as four more predictors."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.selection.pipeline import filled, linear_predictions
from geoxai_app.methods.selection.similarity_network import CENTRALITIES, links, similarity_network
from geoxai_app.models.repeats import REPEATS, Design, Setup, pipeline_of, repeated_settings
from geoxai_app.settings import MAX_LINKED_SITES
from geoxai_app.steps import Arrays, Context, Result, Results, Stage, Step, stacked
from geoxai_app.steps.sites import SITES
from geoxai_app.threads import OnProgress

FEWEST_NUMBERS = 5


@dataclass(frozen=True)
class Similarity(Result):
    correlation: np.ndarray
    entropy: np.ndarray  # at each threshold
    threshold: float
    centralities: np.ndarray

    @property
    def n_links(self) -> int:
        return int(links(self.correlation, self.threshold).sum()) // 2

    def summary(self) -> dict[str, Any]:
        return {"similarity": {"threshold": self.threshold, "links": self.n_links}}


@dataclass(frozen=True)
class WithCentralities(Result):
    setup: Setup

    def summary(self) -> dict[str, Any]:
        return {"repeated": {"centralities": self.setup.scores}}


def _numbers(context: Context) -> np.ndarray:
    """Classes have no rank, so they have no part in the correlation."""
    return context.sites.X[:, ~context.sites.is_category[context.sites.owners]]


def _linking(results: Results) -> tuple[bool, float | None]:
    settings = repeated_settings(results.study)
    return settings.similarity == "standardised", settings.link_from


def _network(context: Context, _: OnProgress) -> Similarity:
    sites, X = context.sites, _numbers(context)
    if len(sites) > MAX_LINKED_SITES or X.shape[1] < FEWEST_NUMBERS:
        raise GeoXAIError(
            f"similarity under [repeated] needs at least {FEWEST_NUMBERS} numeric predictors and at most "
            f"{MAX_LINKED_SITES:,} sites. This study has {X.shape[1]} and {len(sites):,}."
        )
    network = similarity_network(X, sites.training, *_linking(context))
    return Similarity(network.correlation, network.curve, network.threshold, network.centralities)


def _one_repeat(design: Design, numbers: np.ndarray, linking: tuple[bool, float | None], repeat: int) -> Arrays:
    table, rows, impurity = design.table, design.observations.rows, []
    by_line, by_forest = np.empty((2, len(rows)))
    owners = np.append(table.owners, table.n_predictors + np.arange(len(CENTRALITIES)))
    for trial in design.trials(repeat, design.observations.as_places()):
        X = np.hstack([table.X, similarity_network(numbers, rows[trial.fit], *linking).centralities[rows]])
        training, X_held = filled(replace(table, X=X, owners=owners).rows(trial.fit), X[trial.held])
        kept, _ = pipeline_of(design.settings).select(training, trial.seed)
        forest = training.grow(trial.seed, kept)
        by_forest[trial.held], by_line[trial.held] = forest.predict(X_held), linear_predictions(training, kept, X_held)
        impurity.append(training.importance(forest))
    return {"by_line": by_line, "by_forest": by_forest, "impurity": np.array(impurity)}


def _with_centralities(context: Context, on_progress: OnProgress) -> WithCentralities:
    design = Design.of(context)
    work = partial(_one_repeat, design, _numbers(context), _linking(context))
    runs = stacked(context.repeat("repeat", work, design.repeats, on_progress))
    return WithCentralities(Setup.of(design.observations.y, runs["by_line"], runs["by_forest"], runs["impurity"]))


SIMILARITY = Step(
    "similarity",
    "Linking similar sites",
    Similarity,
    _network,
    needs=lambda _: [SITES],
    settings=_linking,
    applies=lambda results: bool(repeated_settings(results.study).similarity),
    stage=Stage.TRUST,
)
WITH_CENTRALITIES = Step(
    "centralities",
    "Cross-validating with centralities",
    WithCentralities,
    _with_centralities,
    needs=lambda _: [SIMILARITY, REPEATS],
    stage=Stage.METHODS,
)
