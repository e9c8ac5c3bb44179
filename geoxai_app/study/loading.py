"""Finding a study file, and reading it with errors that say what to change."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import Raster
from geoxai_app.settings import bundled
from geoxai_app.study.schema import Study

Schema = TypeVar("Schema", bound=BaseModel)
PROBLEMS = {
    "missing": "is required",
    "extra_forbidden": "is not a known key here",
    "tuple_type": "should be a list, in square brackets",
    "model_type": "should be a table of keys",
}


def built_in_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((bundled("data") / "studies").glob("*.toml"))}


def saved_studies(home: Path) -> dict[str, Path]:
    """Those made in the browser."""
    return {path.stem: path for path in sorted(home.glob("studies/*/*.toml")) if path.stem == path.parent.name}


def find_study(reference: str | Path, home: Path) -> Path:
    """A built-in or saved study's name, or the path of a study file."""
    built_in = built_in_studies() | saved_studies(home)
    if str(reference).lower() in built_in:
        return built_in[str(reference).lower()]
    if Path(reference).is_file():
        return Path(reference).resolve()
    raise GeoXAIError(
        f"There is no study “{reference}”. Give the path of a study file, or one of: {', '.join(built_in)}."
    )


def load_study(path: Path) -> Study:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return _with_every_band(text, path) if _names_only_rasters(text) else _parse(text, path.name)
    except (OSError, UnicodeDecodeError) as error:
        raise GeoXAIError(f"{path.name} cannot be read as a study file, which is TOML text in UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        where = f"line {line[1]}" if (line := re.search(r"line (\d+)", str(error))) else "its end"
        hint = "Check its quotes, commas and brackets, and write paths with /."
        if re.search("overwrite|twice", str(error)):
            hint = "That key or table is there twice."
        raise GeoXAIError(f"{path.name} cannot be read as a study file (TOML) at {where}. {hint}") from error


@lru_cache(maxsize=64)
def _parse(text: str, name: str) -> Study:
    return validated(Study, tomllib.loads(text), f"{name} needs")


@lru_cache(maxsize=64)
def _names_only_rasters(text: str) -> bool:
    contents = tomllib.loads(text)
    return isinstance(contents.get("rasters"), list) and "predictors" not in contents


def _with_every_band(text: str, path: Path) -> Study:
    from geoxai_app.inputs.rasters.stack import Stack

    contents, what_needs = tomllib.loads(text), f"{path.name} needs"
    rasters = [validated(Raster, raster, f"The rasters of {path.name} need") for raster in contents["rasters"]]
    bands = Stack.of(rasters, {raster.file: path.parent / raster.file for raster in rasters}).bands
    return validated(Study, contents | {"predictors": [band.predictor() for band in bands.values()]}, what_needs)


def validated(schema: type[Schema], contents: dict[str, Any], what_needs: str) -> Schema:
    try:
        return schema.model_validate(contents)
    except ValidationError as error:
        # A list whose only item is faulty is also reported as too short.
        problems = [p for p in error.errors() if p["type"] != "too_short" or not p["input"]]
        raise GeoXAIError(f"{what_needs} correcting. " + " ".join(map(_describe, problems))) from error


def _describe(problem: Any) -> str:
    where = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])[1:]
    if problem["type"] in PROBLEMS:
        return f"{where} {PROBLEMS[problem['type']]}."
    message = problem["msg"].removeprefix("Value error, ")
    return f"{where}: {message}." if where else f"{message}."
