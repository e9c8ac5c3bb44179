"""Where rows end in a tree when one predictor at a time is taken from another row.

Only where the other row's value leads another way is the tree walked again.
"""

from typing import NamedTuple

import numpy as np

from geoxai_app.methods.trees.primitives import ONE, ZERO, Index, step
from geoxai_app.methods.trees.walking import Walks, column_at, empty_walks, finish_walks, is_inner, next_node

BLOCK = 256  # rows whose walks fit the processor's cache


class Swaps(NamedTuple):
    """For a block of rows. A swap is listed only if it turns its row aside."""

    own: Walks  # of the rows as they are
    turned: Walks  # a walk for each swap
    place: np.ndarray  # of each swap's row in the block
    is_listed: np.ndarray  # predictors × rows; all False between uses
    # At each step of the rows' own walks:
    tested: np.ndarray  # each one's column
    other: np.ndarray  # the node that its donor's value leads to
    turning: np.ndarray  # the rows for which that is another


def empty_swaps(n_predictors: int) -> Swaps:
    most = BLOCK * n_predictors
    place, is_listed = np.empty(most + 1, np.uint32), np.zeros(most, np.bool_)
    return Swaps(empty_walks(BLOCK), empty_walks(most), place, is_listed, *np.empty((3, BLOCK + 1), np.uint32))


@step
def walk_swaps(
    packed: np.ndarray,
    root: int,
    owner: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    count: int,
    shifts: np.ndarray,
    swaps: Swaps,
) -> Index:
    """Fills `swaps` for the first `count` of `rows`, and gives their number.

    `rows` say where each starts among the `keys`. `rows[k]` takes column j from `rows[k + shifts[j]]`.
    """
    own, turned, tested, other, turning = swaps.own, swaps.turned, swaps.tested, swaps.other, swaps.turning
    n_live, n_swaps = np.uint64(count), ZERO
    for k in range(n_live):
        own.node[k], own.live[k] = root, k
    while n_live:
        for at in range(n_live):
            k = own.live[at]
            node = own.node[k]
            j = tested[k] = column_at(packed, node)
            own.node[k] = next_node(packed, node, keys[rows[k] + j])
            other[k] = next_node(packed, node, keys[rows[k + shifts[j]] + j])
        walking, n_live, n_turning = n_live, ZERO, ZERO
        for at in range(walking):
            k = own.live[n_live] = turning[n_turning] = own.live[at]
            n_live += is_inner(packed, own.node[k])
            n_turning += np.uint64(other[k] != own.node[k])
        for at in range(n_turning):
            k = turning[at]
            predictor, donor = owner[tested[k]], rows[k + shifts[tested[k]]]
            turned.node[n_swaps], turned.row[n_swaps], turned.donor[n_swaps] = other[k], rows[k], donor
            turned.predictor[n_swaps], swaps.place[n_swaps] = predictor, k
            n_swaps += ONE - np.uint64(swaps.is_listed[np.uint64(BLOCK) * predictor + k])
            swaps.is_listed[np.uint64(BLOCK) * predictor + k] = True
    for swap in range(n_swaps):
        swaps.is_listed[np.uint64(BLOCK) * turned.predictor[swap] + swaps.place[swap]] = False
    finish_walks(packed, keys, turned, n_swaps, owner)
    return n_swaps
