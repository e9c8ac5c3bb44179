"""The one forest type: flat node arrays plus in-bag counts."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.trees.walking import FIELDS, find_leaves, pack
from geoxai_app.threads import chunks, map_threads

LEAF = -1
ROWS_PER_TASK = 1024
OF_NODES = ("left", "right", "column", "threshold", "missing_left", "value", "cover")


@dataclass(frozen=True)
class Forest:
    """Tree t owns the nodes `roots[t]:roots[t + 1]`. Children are numbered from their tree's root."""

    roots: np.ndarray
    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    value: np.ndarray  # one a node, or nodes × classes
    cover: np.ndarray  # training weight that reached the node
    in_bag: np.ndarray  # trees × training rows, in the smallest type; no columns for a converted forest

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    @property
    def splits(self) -> tuple[np.ndarray, ...]:
        """What a kernel needs to walk the trees."""
        return self.roots, self.left, self.right, self.column, self.threshold, self.missing_left

    @cached_property
    def packed(self) -> np.ndarray:
        """The splits as `walking` reads them."""
        packed = np.empty(int(FIELDS) * len(self.left), np.uint32)
        pack(*self.splits, packed)
        return packed

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Forest":
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    @classmethod
    def joined(cls, parts: list["Forest"]) -> "Forest":
        if len(parts) == 1:
            return parts[0]
        arrays = {field.name: np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)}
        return cls(**arrays | {"roots": np.cumsum(np.concatenate([[0], *(np.diff(part.roots) for part in parts)]))})

    @classmethod
    def from_sklearn(cls, model: Any) -> "Forest":
        from sklearn.utils.validation import check_is_fitted

        if not isinstance(model, sklearn_forests()):
            raise GeoXAIError(
                f"The model must be a random forest, extra trees or a decision tree, not {type(model).__name__}."
            )
        check_is_fitted(model)
        if model.n_outputs_ != 1:
            raise GeoXAIError(f"The model has {model.n_outputs_} targets. Fit one model per target.")
        forest = cls.from_sklearn_trees(getattr(model, "estimators_", [model]))
        return forest if averages_its_rows(model) else forest.with_expected_values()

    @classmethod
    def from_sklearn_trees(cls, estimators: Any) -> "Forest":
        states = [estimator.tree_.__getstate__() for estimator in estimators]
        roots = np.cumsum([0] + [state["node_count"] for state in states])
        # One allocation: several would each be paged in afresh, which takes longer than filling them.
        floats = np.empty((4, roots[-1]))
        (threshold, cover), whole = floats[:2], floats[2:].view(np.int32).reshape(4, -1)
        (left, right, column), missing_left = whole[:3], whole[3].view(np.bool_)[: roots[-1]]
        for root, state in zip(roots.tolist(), states, strict=False):
            _read_nodes(state["nodes"], root, left, right, column, threshold, missing_left, cover)
        value = np.concatenate([state["values"] for state in states])[:, 0]
        value = value if hasattr(estimators[0], "classes_") else value[:, 0]
        in_bag = np.zeros((len(states), 0), np.uint8)
        return cls(roots, left, right, column, threshold, missing_left, value, cover, in_bag)

    def with_expected_values(self) -> "Forest":
        """Each inner node holds the mean of its leaves, weighted by cover, as a base value must be."""
        value = self.value.copy()
        _average_leaves(self.roots, self.left, self.right, self.cover, value.reshape(len(value), -1))
        return replace(self, value=value)

    def of_class(self, k: int) -> "Forest":
        """The same trees, predicting one class's probability."""
        return replace(self, value=np.ascontiguousarray(self.value[:, k]))

    def by_output(self) -> list["Forest"]:
        """A forest for each of many classes, or else itself."""
        return [self.of_class(k) for k in range(self.value.shape[1])] if self.value.ndim > 1 else [self]

    def cut_back(self) -> "Forest":
        """For one class of many, without the branches that hold none of it. Its SHAP values come that much sooner."""
        return replace(self, left=np.where(self.value == 0, LEAF, self.left).astype(np.int32))

    def with_trees(self, chosen: np.ndarray) -> "Forest":
        """`chosen` is a mask."""
        sizes = np.diff(self.roots)
        nodes = {name: array[np.repeat(chosen, sizes)] for name, array in self.to_arrays().items() if name in OF_NODES}
        return Forest(np.append(0, np.cumsum(sizes[chosen])), **nodes, in_bag=self.in_bag[chosen])

    def some_trees(self, first: int, stop: int) -> "Forest":
        """A view, where `with_trees` copies."""
        nodes = {name: getattr(self, name)[self.roots[first] : self.roots[stop]] for name in OF_NODES}
        return Forest(self.roots[first : stop + 1] - self.roots[first], **nodes, in_bag=self.in_bag[first:stop])

    def leaves(self, X: np.ndarray) -> np.ndarray:
        """Rows × trees: the node that each row ends in."""
        X, packed, leaves = np.asarray(X), self.packed, np.empty((len(X), self.n_trees), np.int32)
        parts = chunks(len(X), ROWS_PER_TASK)
        map_threads(lambda part: find_leaves(packed, self.roots, X[part], leaves[part]), parts)
        return leaves

    def predict(self, X: np.ndarray) -> np.ndarray:
        parts = chunks(len(X), 64 * ROWS_PER_TASK) or [slice(0)]
        return np.concatenate([self.average(self.leaves(X[part])) for part in parts])

    def predict_each(self, X: np.ndarray, owners: np.ndarray, n_trees: int) -> np.ndarray:
        """For forests of `n_trees` laid end to end: each row by the forest that owns it."""
        leaves = np.empty((len(X), n_trees), np.int32)
        for row, owner in enumerate(owners.tolist()):
            find_leaves(self.packed, self.roots[owner * n_trees :], X[row : row + 1], leaves[row : row + 1])
        return self.average(leaves)

    def average(self, nodes: np.ndarray, usable: np.ndarray | bool = True) -> np.ndarray:
        """Each row's mean node value over its usable trees."""
        value, means = self.value.reshape(len(self.value), -1), np.empty((len(nodes), *self.value.shape[1:]))
        for part in chunks(len(nodes), ROWS_PER_TASK):
            counted = np.array(np.broadcast_to(usable, nodes.shape)[part], order="C")
            _average(value, np.array(nodes[part], np.uint32, order="C"), counted, means[part].reshape(len(counted), -1))
        return means

    def unseen(self, n_rows: int, training: np.ndarray) -> np.ndarray:
        """Rows × trees: True where the tree did not train on the row. `training` lists the rows grown on."""
        usable = np.ones((n_rows, self.n_trees), np.bool_)
        usable[training] = self.in_bag.T == 0
        return usable


def sklearn_forests() -> Any:
    """The classes that convert to a Forest."""
    from sklearn import ensemble, tree

    regressors = ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor, tree.DecisionTreeRegressor
    return *regressors, ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier, tree.DecisionTreeClassifier


def averages_its_rows(model: Any) -> bool:
    """False where a node holds a median, or a mean that was clipped to keep the forest monotonic."""
    return (
        isinstance(model, sklearn_forests())
        and model.criterion in ("squared_error", "friedman_mse", "poisson", "gini", "entropy", "log_loss")
        and (model.monotonic_cst is None or not np.any(model.monotonic_cst))
    )


def as_float32(X: np.ndarray) -> np.ndarray:
    """Trees compare in float32, as scikit-learn's do."""
    return np.array(X, dtype=np.float32, order="C")


@njit(inline="always")
def goes_left(x: float, threshold: float, missing_left: bool) -> bool:
    return (x <= threshold) | (missing_left & (x != x))


@njit(cache=True)
def _read_nodes(
    nodes: np.ndarray,
    root: int,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    cover: np.ndarray,
) -> None:
    """scikit-learn's records, in one pass. Field by field, this would take longer than explaining a row."""
    for k in range(len(nodes)):
        node, at = nodes[k], np.uint64(root + k)
        left[at], right[at], column[at] = node.left_child, node.right_child, node.feature
        threshold[at], missing_left[at] = node.threshold, node.missing_go_to_left
        cover[at] = node.weighted_n_node_samples


@njit(nogil=True, cache=True, error_model="numpy")
def _average(value: np.ndarray, nodes: np.ndarray, usable: np.ndarray, means: np.ndarray) -> None:
    for row in range(len(nodes)):
        for k in range(value.shape[1]):
            total, count = 0.0, 0
            for tree in range(nodes.shape[1]):
                total, count = total + usable[row, tree] * value[nodes[row, tree], k], count + usable[row, tree]
            means[row, k] = total / count


@njit(nogil=True, cache=True, error_model="numpy")
def _average_leaves(
    roots: np.ndarray, left: np.ndarray, right: np.ndarray, cover: np.ndarray, value: np.ndarray
) -> None:
    """Children come after their parent."""
    for tree in range(len(roots) - 1):
        root = roots[tree]
        for node in range(roots[tree + 1] - 1, root - 1, -1):
            if left[node] != LEAF:
                share = cover[root + left[node]] / cover[node]
                for k in range(value.shape[1]):
                    value[node, k] = share * value[root + left[node], k] + (1 - share) * value[root + right[node], k]
