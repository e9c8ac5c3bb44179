"""The ways of dividing the training sites into folds. Every model is scored on the same ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.validation.blocks import block_size, blocks
from geoxai_app.methods.validation.folds import Split, group_folds, splits, stratified_folds
from geoxai_app.methods.validation.matched_folds import matched_folds
from geoxai_app.sphere import unit_vectors
from geoxai_app.steps import Context, Result, Step
from geoxai_app.steps.sites import CELLS, OBSERVATIONS, SITES
from geoxai_app.study.domain import Domain, domain_of
from geoxai_app.threads import OnProgress

MIN_FITTED = 5


@dataclass(frozen=True)
class Folds(Result):
    """A scikit-learn splitter over the training sites."""

    of_row: np.ndarray

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> list[Split]:
        return splits(self.of_row)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(np.unique(self.of_row))


@dataclass(frozen=True)
class SpatialFolds(Folds):
    units: int  # the blocks or groups that are held out whole
    block_km: float | None

    def summary(self) -> dict[str, Any]:
        return {"spatial_folds": {"block_km": self.block_km, "units": self.units, "folds": self.get_n_splits()}}


@dataclass(frozen=True)
class MatchedFolds(Folds):
    domain: str  # the kind of places that they are matched to
    is_random: bool  # the random folds matched best
    clusters: np.ndarray  # each row's group that is held out whole
    to_predict_km: np.ndarray  # samples of the distance to the nearest training place
    random_km: np.ndarray
    matched_km: np.ndarray

    def summary(self) -> dict[str, Any]:
        samples = {"to_predict": self.to_predict_km, "random": self.random_km, "matched": self.matched_km}
        medians = {name: float(np.median(km)) for name, km in samples.items()}
        return {
            "matched_folds": {"domain": self.domain, "clusters": len(np.unique(self.clusters)), "median_km": medians}
        }


def _by_place(context: Context, column: str) -> np.ndarray:
    """A column's levels as numbers. A place goes with its first row, or it would be on both sides of a fold."""
    sites = context.main_table
    return sites.table.iloc[sites.training].groupby("place")[column].transform("first").factorize()[0]


def _checked(folds: np.ndarray, setting: str) -> np.ndarray:
    if len(folds) - np.bincount(folds).max() < MIN_FITTED:
        raise GeoXAIError(f"One fold holds nearly every training site, so none can be held out. Change {setting}.")
    return folds


def _random(context: Context, _: OnProgress) -> Folds:
    study = context.study
    if study.data.folds:
        return Folds(_checked(_by_place(context, "fold"), "folds under [data]"))
    if (observations := context.observations).n_classes:
        return Folds(stratified_folds(observations.places, observations.y, study.validation.folds, study.seed))
    return Folds(group_folds(observations.places, study.validation.folds, study.seed))


def _spatial(context: Context, _: OnProgress) -> SpatialFolds:
    study, size = context.study, None
    if study.data.group:
        units, setting = _by_place(context, "group"), "group under [data]"
    else:
        lon, lat = context.observations.coordinates.T
        size = study.validation.block_km or block_size(lon, lat, study.validation.folds)
        units, setting = blocks(lon, lat, size), "block_km under [validation]"
    folds = _checked(group_folds(units, study.validation.folds, study.seed), setting)
    return SpatialFolds(folds, int(units.max()) + 1, size)


def _matched(context: Context, _: OnProgress) -> MatchedFolds:
    table, observations = context[SITES], context.observations
    if context.offers(CELLS) and context[CELLS].grid:
        domain = Domain("places", context[CELLS].coordinates)
    else:
        domain = domain_of(context.sites, len(context.main_table), table.shapes, table.outline)
    _numbers, first, place_of_row, sizes = np.unique(
        observations.places, return_index=True, return_inverse=True, return_counts=True
    )
    points = unit_vectors(*observations.coordinates[first].T)
    wanted = None if domain.coordinates is None else unit_vectors(*domain.coordinates.T)
    match = matched_folds(points, sizes, wanted, context[RANDOM_FOLDS].of_row[first], context.study.seed)
    clusters = place_of_row if match.clusters is None else match.clusters[place_of_row]
    distances = match.to_predict_km, match.random_km, match.matched_km
    return MatchedFolds(match.folds[place_of_row], domain.kind, match.clusters is None, clusters, *distances)


RANDOM_FOLDS = Step(
    "random_folds",
    "Drawing folds",
    Folds,
    _random,
    needs=lambda _: [OBSERVATIONS],
    settings=lambda results: [results.study.validation.folds, results.study.seed],
)
SPATIAL_FOLDS = Step(
    "spatial_folds",
    "Drawing folds",
    SpatialFolds,
    _spatial,
    needs=lambda _: [OBSERVATIONS],
    settings=lambda results: [results.study.validation.folds, results.study.validation.block_km, results.study.seed],
)
MATCHED_FOLDS = Step("matched_folds", "Drawing folds", MatchedFolds, _matched, needs=lambda _: [SITES, RANDOM_FOLDS])
# By the name under which their scores are reported.
FOLDS: dict[str, Step[Folds]] = {"held_out": RANDOM_FOLDS, "matched": MATCHED_FOLDS, "spatial": SPATIAL_FOLDS}
