"""Writing a study file from a few choices, for the command line and for Python."""

import os
import shutil
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.names import find_name
from geoxai_app.study.drafting import Draft

CHOICES_SHOWN = 15


def write_study(
    output: Path,
    data: dict[str, Any],
    target: dict[str, Any],
    predictors: Sequence[str] | None,
    categories: Sequence[str] = (),
    country: str | None = None,
    rasters: Sequence[str | Path] = (),
    **keys: Any,
) -> tuple[Draft, dict[str, Any]]:
    """What is None is guessed. Nothing is written unless the study can be read."""
    folder, data = output.resolve().parent, {key: value for key, value in data.items() if value is not None}
    data |= {role: _relative(data[role], folder) for role in {"file", "boundaries", "predict_at"} & set(data)}
    if rasters:  # they are often large, and stay where they are when the study is copied
        keys["rasters"] = list(
            dict.fromkeys(
                Path(raster).as_posix() if Path(raster).is_absolute() else _relative(raster, folder)
                for raster in rasters
            )
        )
    study = keys | {
        "targets": [{key: value for key, value in target.items() if value not in (None, "") and value is not False}]
    }
    study |= {"data": data} if predictors is None else {"predictors": list(predictors), "data": data}
    if not folder.is_dir():
        raise GeoXAIError(f"The folder {folder} does not exist.")
    draft = Draft(folder, study).complete()
    draft.guess_task()
    if question := draft.task_question():
        raise GeoXAIError(f'{question} Give --task number or --task classes; in Python, task="number" or "classes".')
    chosen = {predictor["column"]: predictor for predictor in draft.study["predictors"]}
    for name in categories:
        chosen[find_name(list(chosen), name, "There is no predictor")]["kind"] = "category"
    if country and not data.get("crs") and (choices := draft.crs_choices(country)):
        lines = "".join(f"\n  {choice}" for k, choice in enumerate(choices) if k < CHOICES_SHOWN or not choice.rival)
        raise GeoXAIError(f"Which CRS is it? These put the rows in {country}. Give one as --crs.{lines}")
    _, notices = draft.check()
    write_whole(output, draft.toml().encode())
    return draft, notices


def _relative(file: str | Path, folder: Path) -> str:
    path = Path(file).resolve()
    with suppress(ValueError):  # another drive has no relative path
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()


def write_whole(path: Path, content: bytes) -> None:
    """A write that fails leaves the old file as it was."""
    path = path.resolve()
    unfinished = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        unfinished.write_bytes(content)
        with suppress(OSError):
            shutil.copymode(path, unfinished)
        unfinished.replace(path)
    except OSError as error:
        raise GeoXAIError(f"{path.name} could not be written: {error.strerror}. Nothing was changed.") from error
    finally:
        unfinished.unlink(missing_ok=True)
