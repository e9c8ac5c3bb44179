"""Finding a study file, and reading it with errors that say what to change."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from geoxai_app.errors import GeoXAIError
from geoxai_app.settings import bundled
from geoxai_app.study.schema import Study

PROBLEMS = {
    "missing": "is required",
    "extra_forbidden": "is not a known key here",
    "tuple_type": "should be a list, in square brackets",
    "model_type": "should be a table of keys",
}


def built_in_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((bundled("data") / "studies").glob("*.toml"))}


def find_study(reference: str | Path) -> Path:
    """A built-in study's name, or the path of a study file."""
    built_in = built_in_studies()
    if str(reference).lower() in built_in:
        return built_in[str(reference).lower()]
    if Path(reference).is_file():
        return Path(reference).resolve()
    raise GeoXAIError(
        f"There is no study “{reference}”. Give the path of a study file, or one of: {', '.join(built_in)}."
    )


def load_study(path: Path) -> Study:
    try:
        return _parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise GeoXAIError(f"{path.name} cannot be read as a study file (TOML, in UTF-8): {error}") from error
    except ValidationError as error:
        # A list whose only item is faulty is also reported as too short.
        problems = [p for p in error.errors() if p["type"] != "too_short" or not p["input"]]
        raise GeoXAIError(f"{path.name} needs correcting. " + " ".join(map(_describe, problems))) from error


@lru_cache(maxsize=64)
def _parse(text: str) -> Study:
    return Study.model_validate(tomllib.loads(text))


def _describe(problem: Any) -> str:
    where = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])[1:]
    if problem["type"] in PROBLEMS:
        return f"{where} {PROBLEMS[problem['type']]}."
    message = problem["msg"].removeprefix("Value error, ")
    return f"{where}: {message}." if where else f"{message}."
