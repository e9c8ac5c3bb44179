"""One module per published data set. Its `build(files)` returns the table of sites."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from geoxai_app.errors import GeoXAIError

if TYPE_CHECKING:
    import pandas as pd

RECIPES = tuple(module.name for module in iter_modules(__path__))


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
