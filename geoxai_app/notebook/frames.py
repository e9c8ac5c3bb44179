"""`explain`: writes a frame and its study file, so that it is a study like any other."""

import hashlib
import io
from collections.abc import Sequence
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.explainers.fitted_model import FittedModel, fitted_names
from geoxai_app.inputs.tables import find_name
from geoxai_app.notebook.explained import Explained
from geoxai_app.service.authoring import write_study
from geoxai_app.settings import Settings
from geoxai_app.study.preparing import SPLIT_SPELLINGS

SPLIT = "geoxai split"


def explain(
    frame: pd.DataFrame,
    target: str,
    *,
    model: Any = None,
    predictors: Sequence[str] | None = None,
    categories: Sequence[str] = (),
    x: str | None = None,
    y: str | None = None,
    crs: Any = None,
    id: str | None = None,
    split: str | None = None,
    train: Any = None,
    log: bool = False,
    unit: str = "",
    title: str | None = None,
    local: bool = False,
    effort: str | None = None,
) -> Explained:
    """Explains `target` at each row of a DataFrame or GeoDataFrame. What is not given is guessed.

    `model` is your own fitted regressor or pipeline; with `log` it must predict the natural logarithm. Say which
    rows it was fitted on, by a `split` column or by `train` (index labels or a boolean mask). Otherwise it is taken
    to have seen them all, and gets no held-out score. See docs/python.md.
    """
    if not isinstance(frame, pd.DataFrame):
        raise GeoXAIError(f"frame must be a DataFrame or GeoDataFrame, not {type(frame).__name__}.")
    if split is not None and train is not None:
        raise GeoXAIError("Give split or train, not both.")
    table = frame.rename(columns=str).reset_index(drop=True)
    if table.columns.has_duplicates:
        raise GeoXAIError(f"Two columns are named “{table.columns[table.columns.duplicated()][0]}”. Rename one.")
    if train is not None:
        table[split := SPLIT] = np.where(_training_rows(frame, train), "train", "test")
    data = {"x": x, "y": y, "crs": None if crs is None else str(crs), "id": id, "split": split}

    own = None
    if model is not None:
        predictors = _columns_of(model, list(table.columns), predictors)
        given = table[find_name(list(table.columns), split, "The frame has no column")] if split else None
        seen = (
            np.ones(len(table), bool)
            if given is None
            else given.astype(str).str.strip().str.lower().map(SPLIT_SPELLINGS) == "train"
        )
        own = FittedModel(model, pd.DataFrame(table[predictors]), np.flatnonzero(seen))
        # A column that only looks like a split says nothing of what this model saw.
        data |= {"split": split or "", "split_places": "train"}
        categories = [*categories, *(name for name in predictors if isinstance(table[name].dtype, pd.CategoricalDtype))]

    content = _parquet(table)
    keys: dict[str, Any] = {"title": title or target} | ({"local": {}} if local else {})
    choices = repr((target, predictors, categories, data, log, unit, keys)).encode()
    settings = Settings.from_environment()
    folder = settings.home / "frames" / hashlib.sha256(content + choices).hexdigest()[:24]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "data.parquet").write_bytes(content)
    described = {"column": target, "unit": unit, "log": log}
    draft, _ = write_study(
        folder / "study.toml", data | {"file": folder / "data.parquet"}, described, predictors, categories, **keys
    )
    return Explained(folder / "study.toml", frame.index, draft.left_out(), own, effort)


def _training_rows(frame: pd.DataFrame, train: Any) -> np.ndarray:
    labels = train.index if isinstance(train, pd.DataFrame) else train
    if pd.api.types.is_bool_dtype(np.asarray(labels)):
        mask = (
            labels.reindex(frame.index)
            if isinstance(labels, pd.Series) and not labels.index.equals(frame.index)
            else labels
        )
        if len(mask) != len(frame) or pd.isna(mask).any():
            raise GeoXAIError(f"As a mask, train needs one value for each of the frame's {len(frame)} rows.")
        return np.asarray(mask, bool)
    if not pd.Index(labels).isin(frame.index).all():
        raise GeoXAIError(
            "train holds labels that are not in the frame's index. Pass X_train.index, or a boolean mask."
        )
    return frame.index.isin(labels)


def _columns_of(model: Any, columns: list[str], predictors: Sequence[str] | None) -> list[str]:
    names = fitted_names(model) or predictors
    if names is None:
        raise GeoXAIError(
            "The model does not name its columns, or is not fitted. Give predictors, in the order it takes them."
        )
    spelled = {column.replace(" ", "_"): column for column in columns}  # as LightGBM renames them
    return [
        name if name in columns else spelled.get(name) or find_name(columns, name, "The frame has no column")
        for name in names
    ]


def _parquet(table: pd.DataFrame) -> bytes:
    """Columns of mixed objects are written as text."""
    mixed = [name for name, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    plain, stream = table.astype(dict.fromkeys(mixed, str)), io.BytesIO()
    has_shapes = isinstance(table, geopandas.GeoDataFrame) and table.active_geometry_name in table
    (plain if has_shapes else pd.DataFrame(plain)).to_parquet(stream)
    return stream.getvalue()
