"""SHAP values and GeoShapley of another library's trees, on the scale of their link."""

import numpy as np

from geoxai_app.methods.estimators.converted import Converted
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.shap.geo_shapley import BY_TREES, GeoShapley, forest_geo_shapley


def converted_shap(trees: Converted, numbers: np.ndarray, players: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`numbers` are the inputs as `trees.read` gives them, and `players` holds each input's."""
    steps = [forest_shap(trees.forest, rows, owners=players[trees.sources]) for rows in trees.in_steps(numbers)]
    values, base = map(np.concatenate, zip(*steps, strict=True))
    return values, base


def class_shap(trees: Converted, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows × inputs × classes, and rows × classes: of a forest's probabilities, or a booster's scores."""
    players = np.arange(trees.n_inputs)
    if trees.class_of_tree is None:
        return converted_shap(trees, numbers, players)
    by_class = [converted_shap(trees.of_class(k), numbers, players) for k in range(trees.class_of_tree.max() + 1)]
    values, base = (np.stack(arrays, axis=-1) for arrays in zip(*by_class, strict=True))
    return values, base


def converted_geo_shapley(trees: Converted, numbers: np.ndarray, players: np.ndarray) -> GeoShapley:
    """The last player is the location."""
    steps = [forest_geo_shapley(trees.forest, rows, players[trees.sources]) for rows in trees.in_steps(numbers)]
    names = ("base_values", "primary", "location", "interaction", "error")
    base, primary, location, interaction, error = (np.concatenate([getattr(s, name) for s in steps]) for name in names)
    return GeoShapley(base, primary, location, interaction, error, BY_TREES, trees.link)
