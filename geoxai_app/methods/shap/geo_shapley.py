"""GeoShapley (Li 2024): exact for a forest, and from coalitions for any function.

Take the players in a random order. A predictor's primary effect is its mean marginal contribution when it comes
before the location; when it comes after, that mean is the primary effect plus its interaction with the location.
The location's own effect is what the prediction has beyond those and the base value.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from geoxai_app.methods.shap.coalitions import EXACT_UP_TO, coalition_outputs
from geoxai_app.methods.shap.forest_shap import forest_shap, measure_paths
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.threads import OnProgress, ignore, portion

BY_TREES = "exact tree GeoShapley"


@dataclass(frozen=True)
class GeoShapley:
    """Predictions, each split into a base value, the predictors' effects, the location's, and their interactions.

    Attributes
    ----------
    base_values : ndarray of shape (n_rows,)
        The prediction when nothing is known. `base_value` gives it as one number.
    primary : ndarray of shape (n_rows, n_predictors)
        Each predictor's effect wherever the row lies. The coordinates are not among the predictors.
    location : ndarray of shape (n_rows,)
        The location's own effect.
    interaction : ndarray of shape (n_rows, n_predictors)
        What the location adds to each predictor's effect.
    error : ndarray of shape (n_rows,)
        The largest standard error among a row's values, from sampling orders. Zero where they are exact.
    method : str
        How the values were computed.
    link : {"identity", "log", "logit"}
        The scale on which they add up to the prediction.
    feature_names : list of str or None
        The predictors' names, from `geo_shapley` on a DataFrame.
    """

    base_values: np.ndarray
    primary: np.ndarray
    location: np.ndarray
    interaction: np.ndarray
    error: np.ndarray
    method: str
    link: str = "identity"
    feature_names: list[str] | None = None

    @property
    def base_value(self) -> float:
        return float(self.base_values.mean())

    @property
    def predicted(self) -> np.ndarray:
        return self.base_values + self.location + (self.primary + self.interaction).sum(axis=1)

    @property
    def shap_values(self) -> np.ndarray:
        """The predictors' Shapley values and, last, the location's. Each interaction is shared equally."""
        halves = self.interaction / 2
        return np.column_stack([self.primary + halves, self.location + halves.sum(axis=1)])


def location_last(owners: np.ndarray, location: Any) -> np.ndarray:
    """Each column's player, when the predictors numbered in `location` are one, which comes after the others."""
    is_location = np.isin(np.arange(owners.max() + 1), location)
    return np.where(is_location, np.count_nonzero(~is_location), np.cumsum(~is_location) - 1)[owners]


def forest_geo_shapley(
    forest: Forest,
    X: np.ndarray,
    owners: np.ndarray,
    *,
    usable: np.ndarray | None = None,
    paths: np.ndarray | None = None,
    on_progress: OnProgress = ignore,
) -> GeoShapley:
    """`owners` gives each column's player, and the last player is the location. The rest is as in `forest_shap`."""
    paths = measure_paths(forest, owners) if paths is None else paths
    (before, base), (after, _) = (
        forest_shap(
            forest, X, owners=owners, usable=usable, paths=paths, on_progress=portion(on_progress, step, 2),
            last_known=last_known,
        )
        for step, last_known in enumerate((False, True))
    )  # fmt: skip
    predicted = forest.average(forest.leaves(X), True if usable is None else usable)
    location = predicted - base - after[:, :-1].sum(axis=1)
    return GeoShapley(base, before[:, :-1], location, (after - before)[:, :-1], np.zeros(len(X)), BY_TREES)


def sampled_geo_shapley(
    predict: Callable[[Any], np.ndarray],
    X: Any,
    background: Any,
    owners: np.ndarray,
    *,
    orders: int = 64,
    seed: int = 0,
    on_progress: OnProgress = ignore,
) -> GeoShapley:
    """What is not known of a row comes from the `background` rows. Both are arrays, or both DataFrames.

    `owners` gives each column's player, and the last player is the location. Few players get every coalition. Many
    get about `orders` random orders, and at least two for each background row, at 4 × players predictions an order.
    """
    n_predictors, n_background = int(owners.max()), len(background)
    is_exact = n_predictors < EXACT_UP_TO
    repeats = 1 if is_exact else max(2, -(-orders // n_background))
    known, effects_of = _all_coalitions(n_predictors) if is_exact else _walks(n_predictors, n_background, repeats, seed)
    # Background rows × the location unknown or known × coalitions × players.
    players = np.zeros((n_background, 2, known.shape[-2], n_predictors + 1), bool)
    players[..., :-1], players[:, 1, :, -1] = known[:, None], True
    source = np.repeat(np.arange(n_background), players[0, ..., 0].size)

    base, predicted = float(np.mean(predict(background))), predict(X)
    means, error = np.empty((len(X), 2 * n_predictors + 1)), np.zeros(len(X))
    mixed = players.reshape(len(source), -1)[:, owners]
    for part, outputs in coalition_outputs(predict, X, background, mixed, source):
        before, after = effects_of(outputs.reshape(len(outputs), *players.shape[:-1]))
        # Rows × background rows × repeats × (primary effects, interactions, the location's).
        location = (predicted[part] - base)[:, None, None, None] - after.sum(axis=-1, keepdims=True)
        effects = np.concatenate([before, after - before, location], axis=-1)
        means[part] = effects.mean(axis=(1, 2))
        if not is_exact:
            error[part] = np.sqrt(effects.var(axis=2, ddof=1).mean(axis=1).max(axis=1) / (n_background * repeats))
        on_progress(part.stop / len(X))
    method = f"{'exact' if is_exact else 'sampled'} GeoShapley against {n_background} background rows"
    if not is_exact:
        method += f", with standard errors of up to {error.max():.2g}"
    primary, interaction = np.split(means[:, :-1], 2, axis=1)
    return GeoShapley(np.full(len(X), base), primary, means[:, -1], interaction, error, method)


# From the coalitions' outputs, each predictor's effect before the location and after it.
Effects = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _chance_after(n_before: np.ndarray, n_predictors: int) -> np.ndarray:
    """That a predictor comes after the location, given how many other predictors precede it."""
    return (n_before + 1) / (n_predictors + 1)


def _all_coalitions(n_predictors: int) -> tuple[np.ndarray, Effects]:
    known = (np.arange(2**n_predictors)[:, None] >> np.arange(n_predictors)) % 2 == 1
    n_before = known.sum(axis=1, keepdims=True) - known
    shapley = np.array([1 / (n_predictors * comb(n_predictors - 1, k)) for k in range(n_predictors)])
    credit, after = np.where(known, 2, -2) * shapley[n_before], _chance_after(n_before, n_predictors)

    def effects(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return outputs[:, :, :1] @ (credit * (1 - after)), outputs[:, :, 1:] @ (credit * after)

    return known[None], effects


def _walks(n_predictors: int, n_background: int, repeats: int, seed: int) -> tuple[np.ndarray, Effects]:
    """Each order is walked both ways, which is exact for a model whose terms each hold one predictor and the place."""
    forward = np.random.default_rng(seed).random((n_background, repeats, n_predictors)).argsort(axis=-1)
    position = np.stack([forward, n_predictors - 1 - forward], axis=2)
    known = position[..., None, :] < np.arange(n_predictors + 1)[:, None]
    after = _chance_after(position, n_predictors)

    def effects(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps = np.diff(outputs.reshape(*outputs.shape[:3], repeats, 2, -1))
        marginal = np.take_along_axis(steps, position[None, :, None], axis=-1)
        return (marginal[:, :, 0] * (1 - after)).sum(axis=-2), (marginal[:, :, 1] * after).sum(axis=-2)

    return known.reshape(n_background, -1, n_predictors), effects
