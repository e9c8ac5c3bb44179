"""Boruta (Kursa and Rudnicki 2010), by the Z-score of out-of-bag permutation loss."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from geoxai_app.methods.trees.importance import permutation_importance
from geoxai_app.methods.trees.training import Training

FEWEST_SHADOWS = 5


@dataclass(frozen=True)
class Decisions:
    confirmed: np.ndarray
    tentative: np.ndarray
    hits: np.ndarray
    scores: np.ndarray  # iterations × predictors; NaN once a predictor is rejected
    shadows: np.ndarray  # iterations × the shadows' least, mean and greatest score


def _fixed_at_places(training: Training) -> np.ndarray:
    """The predictors that have one value at each place, if any place has several rows."""
    _, first, place = np.unique(training.places, return_index=True, return_inverse=True)
    X, at_first = training.X, training.X[first][place]
    varies = ((at_first != X) & ~(np.isnan(X) & np.isnan(at_first))).any(axis=0)
    return (np.bincount(training.owners, varies) == 0) & (len(first) < len(place))


def _with_shadows(training: Training, alive: np.ndarray, is_fixed: np.ndarray, rng: np.random.Generator) -> Training:
    """The predictors still in play, then shuffled copies of them."""
    shadowed = np.resize(alive, max(len(alive), FEWEST_SHADOWS))
    rows = np.tile(np.arange(len(training.y)), (len(alive) + len(shadowed), 1))
    rng.permuted(rows[len(alive) :], axis=1, out=rows[len(alive) :])
    # A predictor that is fixed at each place needs a shadow that is too, or it has an unfair edge.
    if len(fixed := len(alive) + np.flatnonzero(is_fixed[shadowed])):
        _, first, place = np.unique(training.places, return_index=True, return_inverse=True)
        rows[fixed] = rng.permuted(np.tile(first, (len(fixed), 1)), axis=1)[:, place]
    owners, columns = np.nonzero(np.append(alive, shadowed)[:, None] == training.owners)
    return replace(training, X=training.X[rows[owners].T, columns], owners=owners)


def _z_scores(training: Training, seed: int) -> np.ndarray:
    losses = permutation_importance(training.grow(seed), training.X, training.y, training.owners, seed)
    losses = losses[~np.isnan(losses[:, 0])]
    error = losses.std(axis=0) / np.sqrt(len(losses))
    return losses.mean(axis=0) / np.where(error > 0, error, np.inf)


@lru_cache(maxsize=8)
def _rarely_as_few(most_tosses: int, level: float) -> list[int]:
    """For each number of tosses of a coin, the most heads whose lower tail is below `level`, or -1."""
    from scipy.special import bdtr

    return [int((bdtr(np.arange(tosses), tosses, 0.5) < level).sum()) - 1 for tosses in range(most_tosses + 1)]


def boruta(
    training: Training, seed: int, iterations: int = 100, alpha: float = 0.01, confirm_only: bool = False
) -> Decisions:
    """`alpha` is the level of each tail of the binomial test, before the Bonferroni correction.

    With `confirm_only` it stops once no more can be confirmed. The same ones are, but more may be left tentative.
    """
    count, rng = training.n_predictors, np.random.default_rng(seed)
    rare = _rarely_as_few(iterations, alpha / count)
    hits, confirmed, rejected = np.zeros(count, int), np.zeros(count, bool), np.zeros(count, bool)
    scores, shadows = np.full((iterations, count), np.nan), []
    is_fixed = _fixed_at_places(training)
    for done in range(1, iterations + 1):
        alive = np.flatnonzero(~rejected)
        z_scores = _z_scores(_with_shadows(training, alive, is_fixed, rng), int(rng.integers(2**31)))
        real, shadow = z_scores[: len(alive)], z_scores[len(alive) :]
        scores[done - 1, alive] = real
        shadows.append([shadow.min(), shadow.mean(), shadow.max()])
        hits[alive] += real > max(shadow.max(), 0)  # beating shadows that all do harm is no sign of use
        undecided = ~confirmed & ~rejected
        confirmed |= undecided & (done - hits <= rare[done])
        rejected |= undecided & (hits <= rare[done])
        could_pass = done - hits <= rare[iterations]  # with a hit in every iteration to come
        if (confirmed | rejected | (confirm_only & ~could_pass)).all():
            break
    return Decisions(confirmed, ~confirmed & ~rejected, hits, scores[: len(shadows)], np.array(shadows))
