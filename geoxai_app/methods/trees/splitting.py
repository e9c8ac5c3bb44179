"""The kernel that grows trees. A node's rows stay sorted by every predictor, and are partitioned in place.

Most nodes are small, and there that costs more than it saves. A small node sorts its rows only by the predictors
that it tries, and stops trying once a split is as good as any can be. The tree is the same either way.

Row positions are unsigned, which spares numba its test for negative indices. The steps are inner functions,
which numba inlines without counting references to their arrays.
"""

from typing import Any

import numpy as np
from numba import njit

from geoxai_app.methods.trees.draws import advance, below
from geoxai_app.methods.trees.forest import LEAF, goes_left

Row = Any  # an unsigned integer
# The gain; where the known values divide and end; 1 if missing ones go left; the left weight; both sides' sums.
Split = tuple[float, Row, Row, int, float, float, float]
ZERO, ONE = np.uint64(0), np.uint64(1)
SMALL = np.uint64(10)  # rows


@njit(nogil=True, cache=True, error_model="numpy")
def grow_trees(
    values: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
    seeds: np.ndarray,
    tried: int,
    min_node_size: int,
    toward: np.ndarray,
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    cover: np.ndarray,
) -> None:
    n_forests, n_columns, n_rows = values.shape
    x = np.empty((n_columns, n_rows), np.float32)
    y: Any = np.empty(n_rows)
    weight: Any = np.empty(n_rows)
    rows = np.empty((n_columns, n_rows + 1), np.uint32)
    spill, to_left = np.empty(n_rows + 1, np.uint32), np.empty(n_rows, np.uint8)
    pending = np.empty((n_rows + 1, 5), np.uint64)  # node, start, stop, a column whose order is current, seed
    shuffled = np.empty(n_columns, np.uint64)
    rank, keys = np.empty((n_columns, n_rows), np.int32), np.empty(SMALL, np.int32)
    members = np.empty(SMALL, np.uint32)

    def add_node(
        slot: Any, node: Row, start: Row, stop: Row, current: Row, seed: Row, mean: float, total: float
    ) -> bool:
        """Writes a leaf, and says whether it is worth trying to split."""
        value[node], cover[node] = y[rows[current, start]] if stop - start == ONE else mean, total
        left[node], right[node], column[node], threshold[node], missing_left[node] = LEAF, LEAF, LEAF, 0.0, False
        pending[slot, 0], pending[slot, 1], pending[slot, 2] = node, start, stop
        pending[slot, 3], pending[slot, 4] = current, seed
        return (total > min_node_size) & (stop - start > ONE)

    def is_constant(j: Row, start: Row, stop: Row) -> bool:
        lowest = x[j, rows[j, start]]
        return (lowest != lowest) | (lowest == x[j, rows[j, stop - ONE]])

    def best_cut(j: Row, start: Row, stop: Row, mean: float, total: float) -> Split:
        known, missing_weight, missing_sum = stop, 0.0, 0.0
        while np.isnan(x[j, rows[j, known - ONE]]):
            known -= ONE
            missing_weight += weight[rows[j, known]]
            missing_sum += weight[rows[j, known]] * (y[rows[j, known]] - mean)
        gain, divide, side, chosen_weight, chosen_sum, whole = -1.0, known, 0, 0.0, 0.0, 0.0
        for missing_side in range(2 if known < stop else 1):
            left_weight, left_sum = missing_side * missing_weight, missing_side * missing_sum
            row, before = rows[j, start], gain
            for at in range(start + ONE, known):
                left_weight += weight[row]
                left_sum += weight[row] * (y[row] - mean)
                previous = x[j, row]
                row = rows[j, at]
                # Written as selections, as a branch on the data would often be mispredicted.
                here = left_sum * left_sum / (left_weight * (total - left_weight)) if x[j, row] > previous else -1.0
                better = here > gain
                divide, gain = at if better else divide, here if better else gain
                chosen_weight, chosen_sum = left_weight if better else chosen_weight, left_sum if better else chosen_sum
            side = missing_side if gain > before else side
            whole = left_sum + weight[row] * (y[row] - mean) + (1 - missing_side) * missing_sum
        apart = missing_sum * missing_sum / (missing_weight * (total - missing_weight)) if known < stop else -1.0
        if apart > gain:
            gain, divide, side, chosen_weight, chosen_sum = apart, known, 0, total - missing_weight, whole - missing_sum
        return gain, divide, known, side, chosen_weight, chosen_sum, whole - chosen_sum

    def sort_members(j: Row, start: Row, size: Row) -> None:
        for k in range(size):
            keys[k] = rank[j, members[k]]
        for k in range(size):
            at = start
            for other in range(size):
                at += np.uint64(keys[other] < keys[k])
            rows[j, at] = members[k]

    def best_possible(size: Row, mean: float, total: float) -> float:
        """No split gains more than the best cut through the target itself."""
        most = 0.0
        for k in range(size):
            lower, lower_sum = 0.0, 0.0
            for other in range(size):
                share = weight[members[other]] * (y[members[other]] < y[members[k]])
                lower, lower_sum = lower + share, lower_sum + share * (y[members[other]] - mean)
            most = max(most, lower_sum * lower_sum / (lower * (total - lower)) if lower else 0.0)
        return most * (1 - 1e-13)

    def partition(j: Row, start: Row, stop: Row) -> None:
        """Stable, and with no branch on the data."""
        kept, spilled = start, ZERO
        for at in range(start, stop):
            row = rows[j, at]
            side = np.uint64(to_left[row])
            rows[j, kept] = row
            spill[spilled] = row
            kept += side
            spilled += ONE - side
        for at in range(spilled):
            rows[j, kept + at] = spill[at]

    used = ZERO
    for forest in range(n_forests):
        for k in range(n_rows):
            y[k] = targets[forest, k]
            for j in range(n_columns):
                x[j, k], rank[j, order[forest, j, k]] = values[forest, j, k], k
        for tree in range(counts.shape[1]):
            drawn, total, offset = ZERO, 0.0, 0.0
            for k in range(n_rows):
                weight[k] = counts[forest, tree, k]
                total += weight[k]
                offset += weight[k] * (y[k] - y[0])
            for j in range(n_columns):
                drawn = ZERO
                for k in range(n_rows):
                    rows[j, drawn] = order[forest, j, k]
                    drawn += np.uint64(weight[order[forest, j, k]] > 0)
            root = used
            used += ONE
            waiting = np.int64(add_node(0, root, ZERO, drawn, ZERO, seeds[forest, tree], y[0] + offset / total, total))
            while waiting:
                waiting -= 1
                node, start, stop = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
                best, state = pending[waiting, 3], pending[waiting, 4]
                mean, total, alike = value[node], cover[node], start + ONE
                while alike < stop and y[rows[best, alike]] == y[rows[best, start]]:
                    alike += ONE
                if alike == stop:
                    value[node] = y[rows[best, start]]
                    continue

                split: Split = (-1.0, start, start, 0, 0.0, 0.0, 0.0)
                is_small, enough = stop - start <= SMALL, np.inf
                if is_small:
                    for at in range(start, stop):
                        members[at - start] = rows[best, at]
                    enough = best_possible(stop - start, mean, total) if tried > 3 else enough
                for j in range(n_columns):
                    shuffled[j] = j
                for attempt in range(n_columns):
                    if attempt >= tried and split[0] >= 0:
                        break
                    state, bits = advance(state)
                    if split[0] >= enough:
                        continue  # the draws go on, as they seed the children
                    pick = np.uint64(attempt + below(bits, n_columns - attempt))
                    candidate = shuffled[pick]
                    shuffled[pick] = shuffled[attempt]
                    if is_small:
                        sort_members(candidate, start, stop - start)
                    if not is_constant(candidate, start, stop):
                        found = best_cut(candidate, start, stop, mean, total)
                        # Equal gains differ only by rounding: the column drawn first keeps the split.
                        if found[0] > split[0] * (1 + 1e-12):
                            split, best = found, candidate
                gain, divide, known, side, left_total, left_sum, right_sum = split
                if gain < 0:
                    continue

                above = np.float64(x[best, rows[best, divide]]) if divide < known else np.inf
                cut = (np.float64(x[best, rows[best, divide - ONE]]) + above) / 2
                # With none missing here, a missing value later follows the majority.
                missing = side == 1 if known < stop else 2 * left_total > total
                left[node], right[node] = used - root, used - root + ONE
                column[node], threshold[node], missing_left[node] = best, cut, missing
                for at in range(start, stop):
                    to_left[rows[best, at]] = (at < divide) | ((at >= known) & missing)
                middle = divide
                if side:
                    middle += stop - known
                    partition(best, start, stop)

                # Each node has its own seed, so a branch is the same whether or not its sibling is grown.
                state, left_seed = advance(state)
                state, right_seed = advance(state)
                want_left = len(toward) == 0 or goes_left(toward[forest, best], cut, missing)
                want_right = len(toward) == 0 or not want_left
                before, right_total = waiting, total - left_total
                right_mean, left_mean = mean + right_sum / right_total, mean + left_sum / left_total
                waiting += want_right & add_node(
                    waiting, used + ONE, middle, stop, best, right_seed, right_mean, right_total
                )
                waiting += want_left & add_node(waiting, used, start, middle, best, left_seed, left_mean, left_total)
                used += ONE + ONE
                # The other columns' order is read only below a further split. A constant column stays constant.
                largest = max(middle - start if want_left else ZERO, stop - middle if want_right else ZERO)
                if waiting > before and largest > SMALL:
                    for other in range(np.uint64(n_columns)):
                        if other != best and not is_constant(other, start, stop):
                            partition(other, start, stop)
            roots[forest * counts.shape[1] + tree + 1] = used
