"""Writing a study file from a few choices, for the command line and for Python."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.tables import find_name
from geoxai_app.study.drafting import Draft


def write_study(
    output: Path,
    data: dict[str, Any],
    target: dict[str, Any],
    predictors: Sequence[str] | None,
    categories: Sequence[str] = (),
    **keys: Any,
) -> tuple[Draft, dict[str, Any]]:
    """What is None is guessed. Nothing is written unless the study can be read."""
    folder, data = output.resolve().parent, {key: value for key, value in data.items() if value is not None}
    for role in {"file", "boundaries", "predict_at"} & set(data):
        path = Path(data[role]).resolve()
        with suppress(ValueError):  # another drive has no relative path
            path = Path(os.path.relpath(path, folder))
        data[role] = path.as_posix()
    study = keys | {"targets": [{key: value for key, value in target.items() if value}]}
    study |= {"data": data} if predictors is None else {"predictors": list(predictors), "data": data}
    if not folder.is_dir():
        raise GeoXAIError(f"The folder {folder} does not exist.")
    draft = Draft(folder, study).complete()
    chosen = {predictor["column"]: predictor for predictor in draft.study["predictors"]}
    for name in categories:
        chosen[find_name(list(chosen), name, "There is no predictor")]["kind"] = "category"
    _, notices = draft.check()
    output.write_text(draft.toml(), encoding="utf-8")
    return draft, notices
