"""Where to cut a node's rows of three or more classes, by Gini impurity. For two, squared error is the same thing."""

import numpy as np

from geoxai_app.methods.trees.cuts import ONE, Cut, Node, Row, Table, gaps_in, step


@step
def _move_left(table: Table, row: Row, squares: tuple[float, float]) -> tuple[float, float]:
    """Each side's sum of squared class weights, once this row has changed sides."""
    k, weight, tally = np.uint64(table.y[row]), table.weight[row], table.tally
    left, right = squares[0] + weight * (2 * tally[0, k] + weight), squares[1] - weight * (2 * tally[1, k] - weight)
    tally[0, k] += weight
    tally[1, k] -= weight
    return left, right


@step
def _all_on_the_right(table: Table, j: Row, node: Node) -> tuple[float, float]:
    tally, squares = table.tally, 0.0
    for k in range(tally.shape[1]):
        tally[0, k], tally[1, k] = 0.0, 0.0
    for at in range(node.start, node.stop):
        tally[1, np.uint64(table.y[table.rows[j, at]])] += table.weight[table.rows[j, at]]
    for k in range(tally.shape[1]):
        squares += tally[1, k] * tally[1, k]
    return 0.0, squares


@step
def best_class_cut(table: Table, j: Row, node: Node) -> Cut:
    """Its sums are left at 0, as a node of classes has no mean."""
    x, rows = table.x, table.rows
    known, missing_weight, _ = gaps_in(table, j, node)
    gain, divide, side, chosen_weight = -1.0, known, 0, 0.0
    for missing_side in range(2 if known < node.stop else 1):
        squares, left_weight = _all_on_the_right(table, j, node), missing_side * missing_weight
        for at in range(known, node.stop if missing_side else known):
            squares = _move_left(table, rows[j, at], squares)
        # With the gaps on the right, the last cut parts them from every known value.
        last = known + ONE if known < node.stop and not missing_side else known
        for at in range(node.start + ONE, last):
            previous = rows[j, at - ONE]
            squares = _move_left(table, previous, squares)
            left_weight += table.weight[previous]
            if x[j, rows[j, at]] != x[j, previous]:
                purity = squares[0] / left_weight + squares[1] / (node.total - left_weight)
                if purity > gain:
                    gain, divide, side, chosen_weight = purity, at, missing_side, left_weight
    return Cut(gain, divide, known, side, chosen_weight, 0.0, 0.0, np.nan)
