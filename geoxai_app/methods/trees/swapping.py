"""Where rows end in a tree when one predictor at a time is taken from another row.

Only where the other row's value leads another way is the tree walked again. As in `Forest.leaves`, all walks advance
together, with no branch on the data.
"""

import numpy as np
from numba import njit

from geoxai_app.methods.trees.forest import LEAF, child, goes_left

BLOCK = 256  # rows whose walks fit the processor's cache


@njit(nogil=True, cache=True)
def swapped_leaves(
    root: int,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    owner: np.ndarray,
    X: np.ndarray,
    rows: np.ndarray,
    donors: np.ndarray,
    shifts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's own leaf; and for each swap that turns a row aside, its place k in `rows`, its predictor and leaf.

    `rows[k]` takes predictor p from `donors[k + shifts[p]]`. These and `owner` are uint32.
    """
    leaves, parted = np.full(len(rows), root, np.uint32), np.zeros((len(rows), len(shifts)), np.bool_)
    swaps, live = np.empty((parted.size + 1, 3), np.uint32), np.empty(parted.size, np.uint32)
    n_swaps, n_live = np.uint64(0), np.uint64(len(rows) * (left[root] != LEAF))
    for k in range(n_live):
        live[k] = k
    while n_live:
        walking, n_live = n_live, np.uint64(0)
        for at in range(walking):
            k = live[at]
            node = leaves[k]
            j = np.uint64(column[node])
            predictor, cut, missing = owner[j], threshold[node], missing_left[node]
            own = goes_left(X[rows[k], j], cut, missing)
            differs = own != goes_left(X[donors[k + shifts[predictor]], j], cut, missing)
            swaps[n_swaps, 0], swaps[n_swaps, 1] = k, predictor
            swaps[n_swaps, 2] = child(root, left[node], right[node], not own)
            n_swaps += np.uint64(differs > parted[k, predictor])
            parted[k, predictor] |= differs
            leaves[k], live[n_live] = child(root, left[node], right[node], own), k
            n_live += np.uint64(left[leaves[k]] != LEAF)

    for swap in range(n_swaps):
        live[n_live] = swap
        n_live += np.uint64(left[swaps[swap, 2]] != LEAF)
    while n_live:
        walking, n_live = n_live, np.uint64(0)
        for at in range(walking):
            swap = live[at]
            k, predictor, node = swaps[swap, 0], swaps[swap, 1], swaps[swap, 2]
            j = np.uint64(column[node])
            row = np.uint32(rows[k] ^ (rows[k] ^ donors[k + shifts[predictor]]) * np.uint32(owner[j] == predictor))
            node = child(root, left[node], right[node], goes_left(X[row, j], threshold[node], missing_left[node]))
            swaps[swap, 2], live[n_live] = node, swap
            n_live += np.uint64(left[node] != LEAF)
    return leaves, swaps[:n_swaps]
