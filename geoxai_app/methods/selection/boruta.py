"""Boruta (Kursa and Rudnicki 2010), by the Z-score of out-of-bag permutation loss."""

from dataclasses import dataclass, replace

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


def _with_shadows(training: Training, alive: np.ndarray, rng: np.random.Generator) -> Training:
    """The predictors still in play, then shuffled copies of them."""
    blocks = [training.X[:, training.owners == predictor] for predictor in alive]
    _, first, place = np.unique(training.places, return_index=True, return_inverse=True)

    def shadow(block: np.ndarray) -> np.ndarray:
        # A predictor that is fixed at each place needs a shadow that is too, or it has an unfair edge.
        fixed = len(first) < len(place) and np.array_equal(block, block[first][place], equal_nan=True)
        return rng.permutation(block[first])[place] if fixed else block[rng.permutation(len(block))]

    blocks += [shadow(blocks[k % len(alive)]) for k in range(max(len(alive), FEWEST_SHADOWS))]
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    return replace(training, X=np.hstack(blocks), owners=owners)


def _z_scores(training: Training, seed: int) -> np.ndarray:
    losses = permutation_importance(training.grow(seed), training.X, training.y, training.owners, seed)
    losses = losses[~np.isnan(losses[:, 0])]
    error = losses.std(axis=0) / np.sqrt(len(losses))
    return losses.mean(axis=0) / np.where(error > 0, error, np.inf)


def boruta(training: Training, seed: int, iterations: int = 100, alpha: float = 0.01) -> Decisions:
    """`alpha` is the level of each tail of the binomial test, before the Bonferroni correction."""
    from scipy.special import bdtr

    count, rng = training.n_predictors, np.random.default_rng(seed)
    hits, confirmed, rejected = np.zeros(count, int), np.zeros(count, bool), np.zeros(count, bool)
    scores, shadows = np.full((iterations, count), np.nan), []
    for done in range(1, iterations + 1):
        alive = np.flatnonzero(~rejected)
        z_scores = _z_scores(_with_shadows(training, alive, rng), int(rng.integers(2**31)))
        real, shadow = z_scores[: len(alive)], z_scores[len(alive) :]
        scores[done - 1, alive] = real
        shadows.append([shadow.min(), shadow.mean(), shadow.max()])
        hits[alive] += real > max(shadow.max(), 0)  # beating shadows that all do harm is no sign of use
        undecided = ~confirmed & ~rejected
        confirmed |= undecided & (bdtr(done - hits, done, 0.5) < alpha / count)
        rejected |= undecided & (bdtr(hits, done, 0.5) < alpha / count)
        if (confirmed | rejected).all():
            break
    return Decisions(confirmed, ~confirmed & ~rejected, hits, scores[: len(shadows)], np.array(shadows))
