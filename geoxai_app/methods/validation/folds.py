"""Assigning rows to cross-validation folds."""

import numpy as np

Split = tuple[np.ndarray, np.ndarray]


def group_folds(groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold. A group stays whole; groups are dealt at random, large ones first, to the smallest fold."""
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    # Only groups big enough to unbalance a fold go first: sorting all would leave nothing to chance.
    large = sizes[shuffled] > len(groups) / (4 * count)
    dealt = shuffled[np.argsort(-sizes[shuffled] * large, kind="stable")]
    filled = [0] * count
    fold_of_group = np.empty(len(sizes), np.int64)
    for group in dealt:
        fold_of_group[group] = fold = filled.index(min(filled))
        filled[fold] += sizes[group]
    return fold_of_group[group_of_row]


def stratified_folds(groups: np.ndarray, classes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, with every class spread evenly. A group stays whole, and counts as its rarest class."""
    group_of_row, numbers = np.unique(groups, return_inverse=True)[1], classes.astype(int)
    rarity = np.argsort(np.argsort(np.bincount(numbers), kind="stable"))
    rarest = np.full(group_of_row.max() + 1, len(rarity))
    np.minimum.at(rarest, group_of_row, rarity[numbers])
    dealt = np.lexsort((np.random.default_rng(seed).random(len(rarest)), rarest))
    return (np.argsort(dealt) % count)[group_of_row]


def splits(folds: np.ndarray) -> list[Split]:
    """The rows to fit on and the rows held out, for each fold."""
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
