"""One module per data set. Its `build(files)` returns the table of sites.

One of synthetic data also has `write(file, path)` for its sources, and its `truth`, `EFFECTS` and `FAULTY` sites.
"""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import TYPE_CHECKING

from geoxai_app.errors import GeoXAIError

if TYPE_CHECKING:
    import pandas as pd

RECIPES = tuple(module.name for module in iter_modules(__path__))


def recipe_file(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.py")


def synthetic_recipe(name: str | None) -> ModuleType | None:
    recipe = import_module(f"{__name__}.{name}") if name else None
    return recipe if hasattr(recipe, "truth") else None


def run_recipe(name: str, files: dict[str, Path], needed: list[str]) -> "pd.DataFrame":
    recipe = import_module(f"{__name__}.{name}")
    if absent := [file for file in recipe.FILES if file not in files]:
        raise GeoXAIError(f"The recipe “{name}” needs these under [[sources]]: {', '.join(absent)}.")
    try:
        table = recipe.build(files)
    except GeoXAIError:
        raise
    except Exception as error:  # a copy under GEOXAI_DATA is not checked, and may be any file
        raise GeoXAIError(f"The recipe “{name}” could not use its source files: {error!r}") from error
    if absent := [column for column in needed if column not in table]:
        raise GeoXAIError(f"The recipe “{name}” gives no column “{absent[0]}”.")
    return table
