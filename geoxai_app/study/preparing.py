"""From a study's files to its validated table of sites."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import parse_numbers, to_numbers
from geoxai_app.inputs.recipes import run_recipe
from geoxai_app.inputs.tables import read_table
from geoxai_app.settings import MAX_LEVELS, MIN_TRAINING_PLACES
from geoxai_app.study.locations import centres, drawn_shapes, locate, read_outline
from geoxai_app.study.schema import Data, Predictor, Study, Target
from geoxai_app.study.sites import Sites

UNSTATED = "Not stated"
SPLIT_SPELLINGS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


@dataclass(frozen=True)
class Prepared:
    sites: Sites
    shapes: list[dict[str, Any]] | None
    outline: list[dict[str, Any]] | None
    unlocated_rows: list[int]
    moved_rows: list[int]


def prepare(study: Study, target: Target, files: dict[str, Path]) -> Prepared:
    data = study.data
    roles = [data.id, data.name, data.x, data.y, data.split, data.group, data.region, data.folds]
    needed = [*filter(None, roles), target.column, *(predictor.column for predictor in study.predictors)]
    table = run_recipe(data.recipe, files, needed) if data.recipe else read_table(files[str(data.file)], needed)

    ids = _text(table[data.id]) if data.id else pd.Series(np.arange(1, len(table) + 1), table.index).astype(str)
    if unknown := set(data.exclude) - set(ids):
        raise GeoXAIError(f"exclude under [data] names “{min(unknown)}”, which is no row's id.")
    table, ids = table[~ids.isin(data.exclude)], ids[~ids.isin(data.exclude)]
    geometry = locate(table, data)
    located = geometry.notna()
    if not located.any():
        raise GeoXAIError("No row of the table has a location.")
    table, geometry = table[located], geometry[located]
    observed = _observed(table[target.column], target, data)
    places, given = centres(geometry), _splits(table, data, observed.notna())
    splits = given if data.split_places else _one_split_a_place(given, places["place"])
    sites = Sites(
        table=places.assign(
            id=_checked_ids(ids[located]),
            name=_text(table[data.name]) if data.name else "",
            group=_levels(table[data.group], data).fillna(UNSTATED) if data.group else "",
            region=_levels(table[region], data).fillna(UNSTATED) if (region := data.region or data.group) else "",
            fold=_text(table[data.folds]) if data.folds else "",
            observed=observed,
            split=splits,
        ).reset_index(drop=True),
        predictors=pd.DataFrame({p.column: _predictor(table[p.column], p, data) for p in study.predictors}).reset_index(
            drop=True
        ),
    )
    _check_trainable(sites, target)
    outline = read_outline(files[data.outline]) if data.outline else None
    return Prepared(
        sites, drawn_shapes(geometry), outline, located.index[~located].tolist(), splits.index[splits != given].tolist()
    )


def _text(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(cells):  # a layer's whole numbers often arrive as floats
        cells = cells.convert_dtypes()
    return cells.astype(str).fillna("").str.strip()


def _checked_ids(ids: pd.Series) -> pd.Series:
    if (ids == "").any():
        raise GeoXAIError(f"Row {(ids == '').idxmax()} has no value in the id column “{ids.name}”.")
    if ids.duplicated().any():
        twice = ids[ids.duplicated()].iloc[0]
        first, second = ids.index[ids == twice][:2]
        raise GeoXAIError(
            f"Rows {first} and {second} have the same id, “{twice}”. Choose a column that differs in every row, "
            "or leave id out to number the rows."
        )
    return ids


def _holds_words(cells: pd.Series) -> bool:
    numbers, unreadable = parse_numbers(cells)
    return bool(unreadable.sum() > numbers.notna().sum())


def _observed(cells: pd.Series, target: Target, data: Data) -> pd.Series:
    if _holds_words(cells):
        raise GeoXAIError(f"The target “{target.column}” holds text. Only regression is supported: choose a number.")
    values = to_numbers(cells, data.missing)
    if target.log and (values <= 0).any():
        row = (values <= 0).idxmax()
        raise GeoXAIError(f"Row {row} of “{target.column}” is {values[row]:g}, which has no logarithm. Remove log.")
    return np.log(values) if target.log else values


def _levels(cells: pd.Series, data: Data) -> pd.Series:
    """Levels that differ only in letter case are one level, under its commonest spelling."""
    text = _text(cells)
    text = text.mask((text == "") | parse_numbers(cells)[0].isin(data.missing))
    spellings = text.value_counts().index.to_series()
    return text.str.lower().map(spellings.groupby(spellings.str.lower()).first()).astype(str)


def _predictor(cells: pd.Series, predictor: Predictor, data: Data) -> pd.Series:
    if predictor.kind == "number" or (predictor.kind is None and not _holds_words(cells)):
        return to_numbers(cells, data.missing)
    levels = _levels(cells, data)
    if levels.nunique() > MAX_LEVELS:
        raise GeoXAIError(
            f"The predictor “{predictor.column}” is read as a category with {levels.nunique():,} levels, such as "
            f"“{levels.dropna().iloc[0]}”. The limit is {MAX_LEVELS}. Write it as plain numbers, or leave it out."
        )
    return levels


def _splits(table: pd.DataFrame, data: Data, measured: pd.Series) -> pd.Series:
    given = _text(table[data.split]) if data.split else pd.Series("train", table.index)
    splits = given.str.lower().map(SPLIT_SPELLINGS).where(measured, "unmeasured")
    if splits.isna().any():
        row = splits.isna().idxmax()
        raise GeoXAIError(f"Row {row} of “{data.split}” is “{given[row]}”. Use train, validation or test.")
    return splits


def _one_split_a_place(splits: pd.Series, places: pd.Series) -> pd.Series:
    """A test row at a training place would be scored on what the model has already seen."""
    measured = splits != "unmeasured"
    return splits.mask(measured, splits[measured].groupby(places).transform("first"))


def _check_trainable(sites: Sites, target: Target) -> None:
    places = len(np.unique(sites.places[sites.training]))
    if places < MIN_TRAINING_PLACES:
        raise GeoXAIError(
            f"Only {places} distinct training places have a value of “{target.column}”. "
            f"At least {MIN_TRAINING_PLACES} are needed."
        )
    if np.ptp(sites.observed[sites.training]) == 0:
        raise GeoXAIError(f"“{target.column}” is the same at every training site, so there is nothing to predict.")
    training = sites.predictors.iloc[sites.training]
    if empty := list(training.columns[training.isna().all()]):
        raise GeoXAIError(f"The predictor “{empty[0]}” has no value at any training site. Leave it out.")
    if (training.nunique(dropna=False) == 1).all():
        raise GeoXAIError("Every predictor is the same at all training sites, so there is nothing to learn from.")
