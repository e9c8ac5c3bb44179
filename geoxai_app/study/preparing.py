"""From a study's files to its validated table of sites."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import holds_words, missing_codes, parse_numbers, to_numbers, to_text
from geoxai_app.settings import MAX_LEVELS, MAX_SITES, MIN_TRAINING_PLACES
from geoxai_app.study.assembling import check_ids, extra_part, main_part
from geoxai_app.study.locations import centres, drawn_shapes, read_outline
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
    notices: dict[str, list[Any]]  # what was done to the table


def prepare(study: Study, target: Target, files: dict[str, Path]) -> Prepared:
    data, columns = study.data, [predictor.column for predictor in study.predictors]
    main = main_part(data, files, [target.column, *columns])
    parts = [main, *([extra_part(data, files, columns, main)] if data.predict_at or data.predict_sheet else [])]
    ids, geometry = (
        pd.concat([part.ids for part in parts]),
        pd.concat([part.geometry for part in parts], ignore_index=True),
    )
    check_ids(ids.rename(data.id))
    if len(ids) > MAX_SITES:
        raise GeoXAIError(f"With the places to predict at there are more rows than the limit of {MAX_SITES:,}.")

    codes = {
        name: codes_of(data, [part.table[name] for part in parts if name in part.table])
        for name in (target.column, *columns)
    }
    places, table = centres(geometry), main.table
    observed = observed_values(table[target.column], target, codes[target.column])
    given = _splits(table, data, observed.notna())
    splits = _one_split_a_place(given, places["place"][: len(table)].set_axis(table.index), data.split_places)
    measured = pd.DataFrame(
        {
            "name": to_text(table[data.name]) if data.name else "",
            "group": _levels(table[data.group], data.missing or ()).fillna(UNSTATED) if data.group else "",
            "region": _levels(table[region], data.missing or ()).fillna(UNSTATED)
            if (region := data.region or data.group)
            else "",
            "fold": to_text(table[data.folds]) if data.folds else "",
            "observed": observed,
            "split": splits,
        }
    ).reset_index(drop=True)
    unmeasured = {"name": "", "group": "", "region": UNSTATED, "fold": "", "split": "unmeasured"}
    sites = Sites(
        table=places.join(measured).fillna(unmeasured).assign(id=ids.to_numpy(), row=ids.index),
        predictors=pd.DataFrame(
            {
                p.column: _predictor([part.table[p.column] for part in parts], p, codes[p.column])
                for p in study.predictors
            }
        ),
    )
    _check_trainable(sites, target)
    notices = main.notices() | {
        "dropped": [row for part in parts for row in part.notices()["dropped"]],
        "rows_moved": splits.index[splits != given].tolist(),
        "missing_codes": [f"{code:g} in {name}" for name in codes for code in codes[name] if data.missing is None],
    }
    return Prepared(sites, drawn_shapes(geometry), read_outline(files[data.outline]) if data.outline else None, notices)


def codes_of(data: Data, parts: list[pd.Series]) -> Sequence[float]:
    """The codes for no value in one column."""
    return (
        missing_codes(pd.concat([parse_numbers(cells)[0] for cells in parts])) if data.missing is None else data.missing
    )


def observed_values(cells: pd.Series, target: Target, codes: Sequence[float]) -> pd.Series:
    if holds_words(cells):
        raise GeoXAIError(f"The target “{target.column}” holds text. Only regression is supported: choose a number.")
    values = to_numbers(cells, codes)
    if target.log and (values <= 0).any():
        row = (values <= 0).idxmax()
        raise GeoXAIError(f"Row {row} of “{target.column}” is {values[row]:g}, which has no logarithm. Switch log off.")
    return np.log(values) if target.log else values


def _levels(cells: pd.Series, codes: Sequence[float]) -> pd.Series:
    """Levels that differ only in letter case, or as 1 and 1.0 do, are one level, under its commonest spelling."""
    text, numbers = to_text(cells), parse_numbers(cells)[0]
    text = text.mask((text == "") | numbers.isin(codes))
    text = text.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True).str.replace("[\\s\u00a0]+", " ", regex=True)
    same = text.str.lower()
    spellings = pd.DataFrame({"same": same, "text": text}).value_counts().reset_index()
    return same.map(spellings.groupby("same")["text"].first()).astype(str)


def _predictor(parts: list[pd.Series], predictor: Predictor, codes: Sequence[float]) -> pd.Series:
    if predictor.kind == "number" or (predictor.kind is None and not holds_words(parts[0])):
        return pd.concat([to_numbers(cells, codes) for cells in parts], ignore_index=True)
    levels = _levels(pd.concat(map(to_text, parts), ignore_index=True), codes)
    if levels.nunique() > MAX_LEVELS:
        raise GeoXAIError(
            f"The predictor “{predictor.column}” is read as a category with {levels.nunique():,} levels, such as "
            f"“{levels.dropna().iloc[0]}”. The limit is {MAX_LEVELS}. Write it as plain numbers, or leave it out."
        )
    return levels


def _splits(table: pd.DataFrame, data: Data, measured: pd.Series) -> pd.Series:
    given = to_text(table[data.split]) if data.split else pd.Series("train", table.index)
    splits = given.str.lower().map(SPLIT_SPELLINGS).where(measured, "unmeasured")
    if splits.isna().any():
        row = splits.isna().idxmax()
        raise GeoXAIError(f"Row {row} of “{data.split}” is “{given[row]}”. Use train, validation or test.")
    return splits


def _one_split_a_place(splits: pd.Series, places: pd.Series, rule: str) -> pd.Series:
    """A test row at a training place would be scored on what the model has already seen."""
    if rule == "keep":
        return splits
    measured = splits[splits != "unmeasured"]
    if rule == "train":
        measured = measured.sort_values(key=lambda split: split != "train", kind="stable")
    return measured.groupby(places).transform("first").reindex(splits.index, fill_value="unmeasured")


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
