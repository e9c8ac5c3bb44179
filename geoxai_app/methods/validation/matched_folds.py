"""Folds whose held-out places are as far from the training places as the places to predict at are.

After Linnenbrink, Milà, Ludwig and Meyer (2024): k-fold nearest neighbour distance matching.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geoxai_app.sphere import great_circle_km

MOST_MEASURED = 2000  # places whose distances stand for all
MOST_LINKED = 2000  # places in the hierarchy of clusters; every other joins the nearest of them
CANDIDATES = 40
FEWEST_CANDIDATES = 12
FULL_SEARCH_UP_TO = 20_000  # places
LARGEST_FOLD = 0.5
MOST_TOO_NEAR = 0.04  # of the held-out places, nearer than 99% of those to predict at
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Matching:
    folds: np.ndarray  # of each place
    clusters: np.ndarray | None  # the groups that are held out whole; None if the random folds match best
    to_predict_km: np.ndarray  # from places to predict at to the nearest training place
    random_km: np.ndarray  # from held-out places to the nearest of another fold
    matched_km: np.ndarray


def _nearest_km(training: np.ndarray, points: np.ndarray, rank: int = 1) -> np.ndarray:
    from scipy.spatial import KDTree

    return great_circle_km(KDTree(training, balanced_tree=False, compact_nodes=False).query(points, [rank])[0][:, 0])


def km_across_folds(points: np.ndarray, folds: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """From each of the `measured` points to the nearest point of another fold."""
    km = np.empty(len(measured))
    for fold in np.unique(folds[measured]):
        held = folds[measured] == fold
        km[held] = _nearest_km(points[folds != fold], points[measured[held]])
    return km


def _clusterings(points: np.ndarray, fewest: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """From `fewest` clusters to nearly one a place: Ward's, and beyond their number cells round random places."""
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial import KDTree

    shuffled = points[rng.permutation(len(points))]
    hierarchy, nearest_linked = ward(shuffled[:MOST_LINKED]), KDTree(shuffled[:MOST_LINKED]).query(points)[1]
    candidates = np.clip(CANDIDATES * FULL_SEARCH_UP_TO // len(points), FEWEST_CANDIDATES, CANDIDATES)
    for count in np.unique(np.geomspace(fewest, max(len(points) - 2, fewest), candidates).round().astype(int)):
        if count < MOST_LINKED:
            clusters = fcluster(hierarchy, count, "maxclust")[nearest_linked]
        else:
            clusters = KDTree(shuffled[:count]).query(points)[1]
        yield np.unique(clusters, return_inverse=True)[1]


def _dealt(clusters: np.ndarray, along: np.ndarray, sizes: np.ndarray, n_folds: int) -> np.ndarray:
    """In their order along the main axis, so that neighbouring clusters part. One that fills a fold has it alone."""
    order = np.argsort(np.bincount(clusters, along) / np.bincount(clusters), kind="stable")
    large = np.bincount(clusters, sizes)[order] > sizes.sum() / n_folds
    fold_of_cluster = np.empty(len(order), int)
    fold_of_cluster[order[large]] = np.arange(large.sum())
    fold_of_cluster[order[~large]] = large.sum() + np.arange((~large).sum()) % (n_folds - large.sum())
    return fold_of_cluster[clusters]


def matched_folds(
    points: np.ndarray, sizes: np.ndarray, domain: np.ndarray | None, random_folds: np.ndarray, seed: int
) -> Matching:
    """`points` are the training places and `domain` the places to predict at, as unit vectors.

    `sizes` counts each place's rows. With no domain, the model is used at places like the training ones.
    """
    from scipy.stats import ks_2samp, wasserstein_distance

    rng, n_folds = np.random.default_rng(seed), len(np.unique(random_folds))
    measured = rng.permutation(len(points))[:MOST_MEASURED]
    between, in_random = _nearest_km(points, points[measured], rank=2), km_across_folds(points, random_folds, measured)
    wanted = between if domain is None else _nearest_km(points, domain[rng.permutation(len(domain))[:MOST_MEASURED]])
    best = Matching(random_folds, None, wanted, in_random, in_random)
    if ks_2samp(between, wanted, alternative="greater", method="asymp").pvalue >= SIGNIFICANCE:
        return best  # the training places are no nearer to each other than to the places to predict at
    centred = points - points.mean(axis=0)
    along, nearest_wanted = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], np.quantile(wanted, 0.01)

    def mismatch_of(km: np.ndarray) -> tuple[bool, float]:
        """Places tested beside their twins must not make up for others that are tested too far away."""
        return bool(np.mean(km < nearest_wanted) > MOST_TOO_NEAR), wasserstein_distance(wanted, km)

    mismatch = mismatch_of(in_random)
    for clusters in _clusterings(points, n_folds, rng):
        folds = _dealt(clusters, along, sizes, n_folds)
        if np.bincount(folds, sizes).max() > LARGEST_FOLD * sizes.sum():
            continue
        km = km_across_folds(points, folds, measured)
        if (distance := mismatch_of(km)) < mismatch:
            best, mismatch = Matching(folds, clusters, wanted, in_random, km), distance
    return best
