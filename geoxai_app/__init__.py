"""GeoXAI: why a model predicted what it did at a place, which sites it leaned on, and whether to trust it."""

import atexit
import gc
from importlib import import_module
from typing import Any

# Imported on first use, so that the command line starts without the scientific stack.
_PUBLIC = {
    "Boruta": "api.boruta",
    "GeoXAIError": "errors",
    "GeographicalRandomForest": "api.geographical_forest",
    "explain": "api.frames",
    "geo_shapley": "api.shapley",
    "sobol_indices": "api.sensitivity",
    "tree_shap": "api.shapley",
}
__all__ = list(_PUBLIC)


def start_quickly() -> None:
    """For GeoXAI's own processes. The libraries make a million lasting objects, which Python would search for garbage
    again and again while they load, and once more at exit.
    """
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
