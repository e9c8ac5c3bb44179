"""Grows regression forests: each predictor is sorted once, and nodes partition that order in place."""

import numpy as np
from numba import njit

from geoxai_app.models.draws import bootstrap, tree_seeds, uniform
from geoxai_app.models.forest import LEAF, Forest, as_float32
from geoxai_app.threads import Report, chunks, ignore, map_threads

CELLS_PER_TASK = 500_000  # rows × columns × trees: enough work to be worth a thread


def grow_forest(
    X: np.ndarray,
    y: np.ndarray,
    *,
    n_trees: int = 100,
    columns_per_split: int | None = None,
    min_node_size: int = 1,
    places: np.ndarray | None = None,
    in_bag: np.ndarray | None = None,
    seed: int = 0,
    threads: int | None = None,
    report: Report = ignore,
) -> Forest:
    """A random forest by squared error. X may hold NaN.

    Nodes of `min_node_size` draws or fewer are not split. Rows that share a value of `places` are
    bootstrapped together. `in_bag` (trees × rows) replaces the bootstrap.
    """
    values = as_float32(X.T)
    order = np.argsort(values, axis=1, kind="stable").astype(np.uint32)  # NaN sorts last
    target = np.array(y, dtype=np.float64)
    states = tree_seeds(seed, n_trees)
    if in_bag is None:
        in_bag = bootstrap(states, np.arange(len(target)) if places is None else places)
    counts = np.ascontiguousarray(in_bag, dtype=np.uint16)
    tried = min(columns_per_split or len(values), len(values))

    def grow(trees: slice) -> list[np.ndarray]:
        room = 2 * int(np.count_nonzero(counts[trees]))
        sizes = np.empty(trees.stop - trees.start, np.int64)
        dtypes = (np.int32, np.int32, np.int32, np.float64, np.bool_, np.float64, np.float64)
        nodes = [np.empty(room, dtype) for dtype in dtypes]
        used = _grow(values, order, target, counts[trees], states[trees], tried, min_node_size, sizes, *nodes)
        return [sizes, *(array[:used] for array in nodes)]

    parts = map_threads(grow, chunks(n_trees, max(1, CELLS_PER_TASK // values.size)), report, threads)
    sizes, *nodes = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return Forest(np.concatenate([[0], np.cumsum(sizes)]), *nodes, in_bag=counts)  # type: ignore[misc]


@njit(nogil=True, cache=True, error_model="numpy")
def _grow(
    values: np.ndarray,
    order: np.ndarray,
    y: np.ndarray,
    counts: np.ndarray,
    states: np.ndarray,
    tried: int,
    min_node_size: int,
    sizes: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    cover: np.ndarray,
) -> int:
    n_columns, n_rows = values.shape
    rows = np.empty((n_columns, n_rows + 1), np.uint32)  # per column, each node's rows in sorted order
    spill = np.empty(n_rows + 1, np.uint32)
    to_left = np.empty(n_rows, np.uint8)
    weight = np.empty(n_rows, np.float64)
    pending = np.empty((n_rows + 1, 4), np.int64)  # node, start, stop, a column whose order is current
    shuffled = np.empty(n_columns, np.int64)
    used = 0
    for tree in range(len(counts)):
        state = states[tree]
        for row in range(n_rows):
            weight[row] = counts[tree, row]
        drawn = 0
        for j in range(n_columns):
            shuffled[j] = j
            drawn = 0
            for k in range(n_rows):
                rows[j, drawn] = order[j, k]
                drawn += counts[tree, order[j, k]] > 0
        root = used
        used += 1
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = root, 0, drawn, 0
        waiting = 1
        while waiting:
            waiting -= 1
            node, start = pending[waiting, 0], pending[waiting, 1]
            stop, current = pending[waiting, 2], pending[waiting, 3]
            # Offsets from one row's target keep a pure node's value exact, and make purity a test for zero.
            first = y[rows[current, start]]
            total, offset, spread = 0.0, 0.0, 0.0
            for k in range(start, stop):
                row = rows[current, k]
                total += weight[row]
                offset += weight[row] * (y[row] - first)
                spread += abs(y[row] - first)
            mean = first + offset / total
            value[node], cover[node] = mean, total
            left[node], right[node], column[node] = LEAF, LEAF, LEAF
            threshold[node], missing_left[node] = 0.0, False
            if total <= min_node_size or spread == 0:
                continue

            best_gain, best_column, best_cut, best_missing_left = -1.0, -1, 0.0, False
            for attempt in range(n_columns):
                if attempt >= tried and best_column >= 0:
                    break
                pick = attempt + int(uniform(state) * (n_columns - attempt))
                j = shuffled[pick]
                shuffled[pick], shuffled[attempt] = shuffled[attempt], j
                if _is_constant(values, rows, j, start, stop):
                    continue
                gain, cut, missing_goes_left = _best_cut(values, rows, j, start, stop, y, weight, mean, total)
                # Equal gains differ only by rounding: the column drawn first keeps the split.
                if gain > best_gain * (1 + 1e-12):
                    best_gain, best_column, best_cut, best_missing_left = gain, j, cut, missing_goes_left
            if best_column < 0:
                continue

            middle = start
            for k in range(start, stop):
                row = rows[best_column, k]
                x = values[best_column, row]
                to_left[row] = (x <= best_cut) | (best_missing_left & (x != x))
                middle += to_left[row]
            for j in range(n_columns):
                # A constant column stays constant below, so its order is never read again; nor is that
                # of any other column when both children are single rows.
                if j == best_column or (stop - start > 2 and not _is_constant(values, rows, j, start, stop)):
                    _partition(rows, j, start, stop, to_left, spill)
            left[node], right[node] = used - root, used - root + 1
            column[node], threshold[node], missing_left[node] = best_column, best_cut, best_missing_left
            for child, begin, end in ((used + 1, middle, stop), (used, start, middle)):
                pending[waiting, 0], pending[waiting, 1] = child, begin
                pending[waiting, 2], pending[waiting, 3] = end, best_column
                waiting += 1
            used += 2
        sizes[tree] = used - root
    return used


@njit(inline="always")
def _is_constant(values: np.ndarray, rows: np.ndarray, j: int, start: int, stop: int) -> bool:
    lowest = values[j, rows[j, start]]
    return (lowest != lowest) | (lowest == values[j, rows[j, stop - 1]])


@njit(inline="always", error_model="numpy")
def _best_cut(
    values: np.ndarray,
    rows: np.ndarray,
    j: int,
    start: int,
    stop: int,
    y: np.ndarray,
    weight: np.ndarray,
    mean: float,
    total: float,
) -> tuple[float, float, bool]:
    """The gain, threshold and side for missing values of column j's best split."""
    known, missing_weight, missing_sum = stop, 0.0, 0.0
    while np.isnan(values[j, rows[j, known - 1]]):
        known -= 1
        missing_weight += weight[rows[j, known]]
        missing_sum += weight[rows[j, known]] * (y[rows[j, known]] - mean)

    best_gain, best_at, best_missing_left = -1.0, start, False
    if known < stop:
        best_gain, best_at = missing_sum**2 / (missing_weight * (total - missing_weight)), known
    for missing_side in range(2 if known < stop else 1):
        left_weight, left_sum = missing_side * missing_weight, missing_side * missing_sum
        row = rows[j, start]
        for k in range(start + 1, known):
            left_weight += weight[row]
            left_sum += weight[row] * (y[row] - mean)
            previous = values[j, row]
            row = rows[j, np.uint64(k)]
            balance = left_weight * (total - left_weight)
            if (left_sum * left_sum > best_gain * balance) & (values[j, row] > previous):
                best_gain, best_at = left_sum * left_sum / balance, k
                # With none missing here, a missing value later follows the majority.
                best_missing_left = missing_side == 1 if known < stop else 2 * left_weight > total
    if best_at == known:
        return best_gain, np.inf, False
    below, above = np.float64(values[j, rows[j, best_at - 1]]), np.float64(values[j, rows[j, best_at]])
    return best_gain, (below + above) / 2, best_missing_left


@njit(inline="always")
def _partition(rows: np.ndarray, j: int, start: int, stop: int, to_left: np.ndarray, spill: np.ndarray) -> None:
    """A stable partition with no branch on the data. Unsigned indices skip numba's wrap-around test."""
    kept, spilled = np.uint64(start), np.uint64(0)
    for k in range(start, stop):
        row = rows[j, np.uint64(k)]
        rows[j, kept] = row
        spill[spilled] = row
        kept += np.uint64(to_left[row])
        spilled += np.uint64(1 - to_left[row])
    for k in range(spilled):
        rows[j, kept + np.uint64(k)] = spill[k]
