"""The network of similar sites, and its centralities (Fania et al. 2024, Equations 6–11)."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from geoxai_app.methods.scaling import Scaling
from geoxai_app.methods.trees.primitives import step
from geoxai_app.threads import one_blas_thread

CENTRALITIES = ("degree", "betweenness", "closeness", "eigenvector")
THRESHOLDS = np.arange(1, 100) / 100
MOST_SOURCES = 200  # in the search for a threshold, paths from this many sites stand for all
ROW_MULTIPLE = 32  # so that a vectorised loop leaves no links over


def correlations(X: np.ndarray, fitted: np.ndarray, standardised: bool) -> np.ndarray:
    """Spearman's correlation between rows. Gaps are filled, and columns scaled, as the `fitted` rows show."""
    from scipy.stats import rankdata

    scaling = Scaling.fit(X[fitted])
    ranks = rankdata(scaling.apply(X) if standardised else np.where(np.isnan(X), scaling.fill, X), axis=1)
    ranks -= ranks.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(ranks, axis=1)
    # Rounded, as correlations of ranks often fall exactly on a threshold.
    return (ranks @ ranks.T / np.maximum(np.outer(norms, norms), 1e-12)).round(12)


def links(correlation: np.ndarray, threshold: float) -> np.ndarray:
    return (np.abs(correlation) >= threshold) & ~np.eye(len(correlation), dtype=bool)


def _paths(linked: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Betweenness as a count of ordered pairs, and each source's closeness."""
    betweenness, closeness = np.zeros((2, len(linked)))
    padded = np.zeros((len(linked), -(-len(linked) // ROW_MULTIPLE) * ROW_MULTIPLE), np.bool_)
    padded[:, : len(linked)] = linked
    _brandes(padded, sources, betweenness, closeness)
    return betweenness, closeness


def entropy_curve(correlation: np.ndarray) -> np.ndarray:
    """At each threshold, the entropy in bits of betweenness as a share of pairs (Equation 9).

    The shares are not rescaled to sum to 1, which would favour a nearly complete graph.
    """
    sources = np.unique(np.linspace(0, len(correlation) - 1, MOST_SOURCES).round().astype(np.int64))
    pairs, curve = max(len(sources) * (len(correlation) - 1) * (len(correlation) - 2) / len(correlation), 1), []
    for threshold in THRESHOLDS:
        betweenness = _paths(links(correlation, threshold), sources)[0]
        shares = betweenness[betweenness > 0] / pairs
        curve.append(0 - shares @ np.log2(shares))
    return np.array(curve)


def centralities(linked: np.ndarray) -> np.ndarray:
    """Sites × CENTRALITIES, scaled as networkx scales them, but for degree, which is a count."""
    count = len(linked)
    betweenness, closeness = _paths(linked, np.arange(count))
    # Where components tie, power iteration from equal values ends at this mixture of their eigenvectors.
    with one_blas_thread():
        values, vectors = np.linalg.eigh(linked.astype(float))
    leading = vectors[:, values > values[-1] - 1e-9]
    eigenvector = np.abs(leading @ leading.sum(axis=0))
    pairs = max((count - 1) * (count - 2), 1)
    columns = [linked.sum(axis=1), betweenness / pairs, closeness, eigenvector / np.linalg.norm(eigenvector)]
    return np.column_stack(columns).round(12)


@dataclass(frozen=True)
class SimilarityNetwork:
    correlation: np.ndarray
    curve: np.ndarray
    threshold: float
    centralities: np.ndarray


def similarity_network(
    X: np.ndarray, fitted: np.ndarray, standardised: bool, threshold: float | None = None
) -> SimilarityNetwork:
    """Every row is a node, but only the `fitted` rows decide the filling, the scaling and the threshold."""
    correlation = correlations(X, fitted, standardised)
    curve = entropy_curve(correlation[np.ix_(fitted, fitted)])
    threshold = threshold or float(THRESHOLDS[np.argmax(curve)])
    return SimilarityNetwork(correlation, curve, threshold, centralities(links(correlation, threshold)))


@njit(nogil=True, cache=True)
def _brandes(linked: np.ndarray, sources: np.ndarray, betweenness: np.ndarray, closeness: np.ndarray) -> None:
    """A level of the search at a time, by whole rows of `linked`, as most thresholds give a dense network."""
    count = len(linked)
    queue, ends = np.empty(count + 1, np.uint64), np.zeros(count + 3, np.uint64)
    paths, share, sums = np.empty(count), np.empty(count), np.empty(linked.shape[1])
    for source in sources:
        for node in range(count):
            paths[node] = 0.0
        paths[source], queue[0], ends[1] = 1.0, source, 1
        level, reached, total = 0, 1, 0
        while reached < count and ends[level] < ends[level + 1]:
            _sum_over_links(linked, queue[ends[level] : ends[level + 1]], paths, sums)
            level += 1
            for node in range(count):
                is_new = (paths[node] == 0) & (sums[node] > 0)
                queue[reached], paths[node] = node, paths[node] + is_new * sums[node]
                reached, total = reached + is_new, total + is_new * level
            ends[level + 1] = reached
        # Wasserman and Faust's form, which scales by the share of the network that can be reached.
        closeness[source] = (reached - 1) ** 2 / (total * (count - 1)) if total else 0.0
        ends[level + 2] = reached
        for back in range(level, 0, -1):
            _sum_over_links(linked, queue[ends[back + 1] : ends[back + 2]], share, sums)
            for node in queue[ends[back] : ends[back + 1]]:
                betweenness[node] += paths[node] * sums[node]
                share[node] = 1 / paths[node] + sums[node]


@step
def _sum_over_links(linked: np.ndarray, nodes: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """For every node, the values of those among `nodes` that it is linked to."""
    for other in range(len(sums)):
        sums[other] = 0.0
    for node in nodes:
        value = values[node]
        for other in range(len(sums)):
            sums[other] += value if linked[node, other] else 0.0
