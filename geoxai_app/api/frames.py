"""`explain`: writes a frame and its study file, so that it is a study like any other."""

import hashlib
import io
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from geoxai_app.api.explained import Explained
from geoxai_app.api.own_classes import labels_in_order, task_of_model
from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.figures.notices import data_notices
from geoxai_app.inputs.names import find_name
from geoxai_app.inputs.numbers import cell_text, to_text
from geoxai_app.methods.shap.fitted_model import FittedModel, fitted_names
from geoxai_app.service.authoring import write_study, write_whole
from geoxai_app.settings import Settings
from geoxai_app.study.drafting import COLUMN_ROLES, Draft
from geoxai_app.study.guessing import Profile
from geoxai_app.study.splits import SPLIT_SPELLINGS

SPLIT, INDEX = "geoxai split", "geoxai index"
Method = bool | dict[str, Any]  # whether it is on, or its keys in the study file


def explain(
    frame: pd.DataFrame,
    target: str,
    *,
    task: str | None = None,
    positive: Any = None,
    above: float | None = None,
    model: Any = None,
    predictors: Sequence[str] | None = None,
    categories: Sequence[str] = (),
    rasters: str | Path | Sequence[str | Path] = (),
    x: str | None = None,
    y: str | None = None,
    crs: Any = None,
    id: str | None = None,
    time: str | None = None,
    station: str | None = None,
    split: str | None = None,
    train: Any = None,
    missing: Sequence[float] | None = None,
    log: bool = False,
    unit: str = "",
    title: str | None = None,
    local: Method = False,
    selection: Method = False,
    repeated: Method = False,
    effort: str | None = None,
) -> Explained:
    """Explain `target` at each row of a DataFrame or GeoDataFrame.

    What is not given is guessed. A warning says which columns were left out and why, and what was done to the rows.

    Parameters
    ----------
    frame : DataFrame or GeoDataFrame
        A row for each site, or each station and time. Rows with no target are predicted, but not trained on.
    target : str
        The column of numbers or classes to predict.
    task : {"number", "classes"}, optional
        Which of those it holds. It must be given for whole numbers that may be codes, unless `model` tells.
    positive : label, optional
        The class to set against the rest. Of two, it is guessed.
    above : float, optional
        Predict whether the number exceeds this.
    model : fitted regressor, classifier or pipeline, optional
        Your own model. Say which rows it was fitted on, with `split` or `train`. Otherwise it is taken to have
        seen them all.
    predictors : list of str, optional
        By default the columns that `model` was fitted on, or else all that suit, in alphabetical order.
    categories : list of str, optional
        Predictors whose numbers are class codes.
    rasters : path or list of paths, optional
        GeoTIFFs whose bands are predictors. Rows take their cell's value, unless the frame has that column. Every
        cell is then predicted: see `Explained.export`.
    x, y : str, optional
        The coordinate columns. A GeoDataFrame needs none.
    crs : str, int or CRS, optional
        Of the coordinates, such as "EPSG:28992". By default the frame's own, or longitude and latitude.
    id : str, optional
        A column of unique ids. By default one that looks like it, or else the index.
    time : str, optional
        For stations over time, the column of dates. By default one is looked for; "" says that there is none.
    station : str, optional
        The column of the stations' codes.
    split : str, optional
        A column of "train", "validation", "test" and "reference".
    train : index labels, boolean mask or DataFrame, optional
        The training rows, in place of `split`. The others are test rows.
    missing : list of float, optional
        Codes that mean no value, beside the customary ones such as -999. An empty list says that there are none.
    log : bool, default False
        Model the target's natural logarithm. `model` must then predict that.
    unit : str, optional
        The target's unit, for the charts.
    title : str, optional
        The study's title. By default the target's name.
    local : bool or dict, default False
        Fit geographical forests and GWR. A dict holds the keys of the study file's [local].
    selection : bool or dict, default False
        Choose predictors by RFE and Sobol indices. A dict holds the keys of [selection].
    repeated : bool or dict, default False
        Run Boruta and SHAP in repeated cross-validation. A dict holds the keys of [repeated].
    effort : {"quick", "standard", "paper"}, optional
        How much sampling to do. By default GEOXAI_EFFORT, or else "standard".

    Returns
    -------
    Explained
        Its results are computed when they are first used, and kept.

    Raises
    ------
    GeoXAIError
        If the frame cannot be read as a study. The message names the cause.
    """
    if not isinstance(frame, pd.DataFrame):
        raise GeoXAIError(f"frame must be a DataFrame or GeoDataFrame, not {type(frame).__name__}.")
    if split is not None and train is not None:
        raise GeoXAIError("Give split or train, not both.")
    table, target = frame.rename(columns=str).reset_index(drop=True), str(target)
    predictors, categories = None if predictors is None else _names(predictors), _names(categories)
    if table.columns.has_duplicates:
        raise GeoXAIError(f"Two columns are named “{table.columns[table.columns.duplicated()][0]}”. Rename one.")
    if train is not None:
        table[split := SPLIT] = np.where(_training_rows(frame, train), "train", "test")
    data = {
        "x": x,
        "y": y,
        "crs": None if crs is None else str(crs),
        "id": id,
        "time": time,
        "station": station,
        "split": split,
        "missing": None if missing is None else list(missing),
    }

    described = {"column": target, "unit": unit, "log": log, "task": task, "above": above}
    described["positive"] = None if positive is None else str(positive)
    own = None
    if model is not None:
        predictors = _columns_of(model, list(table.columns), predictors)
        given = table[find_name(list(table.columns), split, "The frame has no column")] if split else None
        seen = (
            np.ones(len(table), bool)
            if given is None
            else given.astype(str).str.strip().str.lower().map(SPLIT_SPELLINGS) == "train"
        )
        cells, X = (
            table[find_name(list(table.columns), target, "The frame has no column")],
            pd.DataFrame(table[predictors]),
        )
        own = FittedModel(model, X, np.flatnonzero(seen))
        described["task"] = task_of_model(own, described, cells)
        if own.classes:
            labels = labels_in_order(own, described, _storable(cells.to_frame())[cells.name], np.flatnonzero(seen))
            own = FittedModel(model, X, np.flatnonzero(seen), classes=labels)
        else:
            _check_scale(own.predicted, cells, log)
        predictors = list(own.X.columns)
        # A column that only looks like a split says nothing of what this model saw.
        data |= {"split": split or "", "split_places": "train"}

    table = _storable(table)
    if (
        id is None
        and frame.index.is_unique
        and frame.index.nlevels == 1
        and (frame.index.name or not Profile(table).identifier())
    ):
        data["id"] = name = str(frame.index.name) if frame.index.name not in (None, *frame.columns) else INDEX
        table[name] = frame.index.astype(str)
    table.to_parquet(stream := io.BytesIO())
    content = stream.getvalue()
    methods = {"local": local, "selection": selection, "repeated": repeated}
    keys: dict[str, Any] = {"title": title or target}
    keys |= {name: on if isinstance(on, dict) else {} for name, on in methods.items() if on or on == {}}
    paths = [Path(raster).resolve() for raster in ([rasters] if isinstance(rasters, str | Path) else rasters)]
    keys |= {"rasters": paths} if paths else {}
    choices = repr((target, predictors, categories, data, described, keys)).encode()
    settings = Settings.from_environment()
    folder = settings.home / "frames" / hashlib.sha256(content + choices).hexdigest()[:24]
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "data.parquet", content)
    draft, notices = write_study(
        folder / "study.toml", data | {"file": folder / "data.parquet"}, described, predictors, categories, **keys
    )
    _say_what_was_done(draft, notices, set(map(str, frame.columns)) - {id} if predictors is None else ())
    reasons = {name: "It is not among the predictors given" for name in draft.columns if name != draft.target}
    return Explained(folder / "study.toml", frame.index, reasons | draft.left_out(), own, effort)


def _say_what_was_done(draft: Draft, notices: dict[str, Any], guessed_from: Collection[str]) -> None:
    """`guessed_from` are the columns among which the predictors were guessed, if they were."""
    in_use = {draft.data.get(role) for role in COLUMN_ROLES}
    if (
        (taken := draft.profile.columns.get(draft.data.get("id", "")))
        and taken.name in guessed_from
        and not taken.named_as_id
    ):
        in_use.remove(taken.name)  # it may have been meant as a predictor
    unused = [
        f"{name} ({why[0].lower()}{why[1:]})"
        for name, why in draft.left_out().items()
        if name in guessed_from and name not in in_use
    ]
    sentences = [f"Not used as predictors: {listed(unused, 12)}. To use them, name the predictors."] if unused else []
    if sentences := sentences + data_notices(notices, most=5):
        warnings.warn(" ".join(sentences), stacklevel=3)


def _names(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _check_scale(predicted: np.ndarray, cells: pd.Series, log: bool) -> None:
    observed = pd.to_numeric(cells, errors="coerce").astype(float)
    if (typical := observed.median()) > 0 and observed.min() > 0:
        gaps = abs(np.median(predicted) - typical), abs(np.median(predicted) - np.log(typical))
        if gaps[log] > 10 * gaps[not log] and gaps[log] > (np.log(observed) if log else observed).std():
            raise GeoXAIError(
                f"The model seems to predict {'the target itself' if log else 'its logarithm'}. Pass log={not log}."
            )


def _training_rows(frame: pd.DataFrame, train: Any) -> np.ndarray:
    labels = train.index if isinstance(train, pd.DataFrame) else train
    flags = np.asarray(labels)
    if pd.api.types.is_bool_dtype(flags) or (len(flags) == len(frame) > 2 and set(flags) <= {0, 1}):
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
    if isinstance(train, pd.DataFrame):
        # After reset_index or concat, the same labels are other rows, which the model would be tested on.
        shared = [name for name in train if name in frame]
        theirs, ours = (set(pd.util.hash_pandas_object(rows[shared].astype(str))) for rows in (train, frame))
        if not theirs <= ours:
            raise GeoXAIError(
                "train's rows are not the frame's rows of the same index labels. Pass a boolean mask instead."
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


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Decimals become floats. Mixed objects become text, and so do a category's levels, which may be intervals."""
    plain = table.copy()
    for name in table.columns[table.dtypes == "object"]:
        numeric = pd.api.types.infer_dtype(table[name]) in ("decimal", "floating", "mixed-integer-float")
        plain[name] = (
            pd.to_numeric(table[name]) if numeric else table[name].map(cell_text, na_action="ignore").astype(str)
        )
    for name in plain.select_dtypes("category"):
        plain[name] = to_text(plain[name].astype(object)).mask(plain[name].isna()).astype("category")
    has_shapes = isinstance(table, geopandas.GeoDataFrame) and table.active_geometry_name in table
    return plain if has_shapes else pd.DataFrame(plain)
