"""From a study's files to its validated table of sites."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.joining import comparable
from geoxai_app.inputs.numbers import BLANKS, holds_words, missing_codes, parse_numbers, to_numbers, to_text
from geoxai_app.settings import MAX_LEVELS, MAX_SITES, MIN_TRAINING_PLACES
from geoxai_app.study.assembling import Part, check_ids, extra_part, main_part
from geoxai_app.study.deriving import along_route, grid_part, with_buffers, with_ratio
from geoxai_app.study.holdout import stratified_test
from geoxai_app.study.locations import centres, read_outline
from geoxai_app.study.schema import Data, Predictor, Study, Target
from geoxai_app.study.sites import Sites
from geoxai_app.threads import OnProgress, ignore

UNSTATED = "Not stated"
SPLIT_SPELLINGS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
    "reference": "reference",
}


@dataclass(frozen=True)
class Prepared:
    sites: Sites
    geometry: geopandas.GeoSeries
    outline: geopandas.GeoSeries | None
    notices: dict[str, list[Any]]  # what was done to the table
    tables: dict[str, pd.DataFrame]
    facts: dict[str, Any]


def _parts(study: Study, target: Target, files: dict[str, Path], outline: geopandas.GeoSeries | None) -> list[Part]:
    data, columns, mobile, mortality = study.data, study.table_predictors, study.mobile, study.mortality
    if mobile:
        needed = [mobile.value, *mobile.time, *filter(None, (mobile.round, mobile.humidity))]
    elif mortality and target.column == mortality.target:
        needed = [*columns, *(() if mortality.file else mortality.columns)]
    else:
        needed = [target.column, *columns]
    main = main_part(data, target, files, needed)
    main = along_route(study, mobile, main) if mobile else with_ratio(study, target, main, files)
    parts = [main, *([extra_part(data, files, columns, main)] if data.predict_at or data.predict_sheet else [])]
    return parts + ([grid_part(study, study.grid.spacing, main, outline)] if study.grid else [])


def prepare(study: Study, target: Target, files: dict[str, Path], on_progress: OnProgress = ignore) -> Prepared:
    data, columns = study.data, [predictor.column for predictor in study.predictors]
    outline = read_outline(files[data.outline]) if data.outline else None
    parts = _parts(study, target, files, outline)
    ids, geometry = (
        pd.concat([part.ids for part in parts]),
        pd.concat([part.geometry for part in parts], ignore_index=True),
    )
    check_ids(ids.rename(data.id))
    if len(ids) > MAX_SITES:
        raise GeoXAIError(f"With the places to predict at there are more rows than the limit of {MAX_SITES:,}.")

    parts = with_buffers(study, parts, files, outline, on_progress)
    main, read = parts[0], [*study.table_predictors, *[target.column] * (not study.mobile)]
    codes: dict[str, Sequence[float]] = dict.fromkeys([target.column, *columns], ()) | {
        name: codes_of(data, [part.table[name] for part in parts if name in part.table]) for name in read
    }
    places, table = centres(geometry), main.table
    observed = observed_values(table[target.column], target, codes[target.column])
    given = _splits(table, data, observed.notna())
    splits = _one_split_a_place(given, places["place"][: len(table)].set_axis(table.index), data.split_places)
    moved = splits.index[splits != given].tolist()
    if data.test_share:
        splits = _with_test_share(
            splits, observed, places["place"][: len(table)].to_numpy(), data.test_share, study.seed
        )
    measured = pd.DataFrame(
        {
            "name": to_text(table[data.name]) if data.name else "",
            "group": _levels(table[data.group], data.missing or ()).fillna(UNSTATED) if data.group else "",
            "region": _levels(table[region], data.missing or ()).fillna(UNSTATED)
            if (region := data.region or data.group)
            else "",
            "fold": to_text(table[data.folds]) if data.folds else "",
            "type": _levels(table[data.site_type], ()).fillna("") if data.site_type else "",
            "observed": observed,
            "split": splits,
        }
    )
    measured = pd.concat([measured, main.details], axis=1).reset_index(drop=True)
    unmeasured = {"name": "", "type": "", "group": "", "region": UNSTATED, "fold": "", "split": "unmeasured"}
    sites = Sites(
        table=places.join(measured).fillna(unmeasured).assign(id=ids.to_numpy(), row=ids.index),
        predictors=pd.DataFrame(
            {
                p.column: _predictor([part.table[p.column] for part in parts], p, codes[p.column])
                for p in study.predictors
            }
        ),
        ordered=study.ordered_levels,
    )
    _check_trainable(study, sites, target)
    notices = main.notices() | {
        "dropped": [row for part in parts for row in part.notices()["dropped"]],
        "rows_moved": moved,
        "missing_codes": [f"{code:g} in {name}" for name in codes for code in codes[name] if data.missing is None],
    }
    facts = {name: fact for part in parts for name, fact in part.facts.items()}
    return Prepared(sites, geometry, outline, notices, main.tables, facts)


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
    if predictor.levels:
        return _ordered(pd.concat(map(to_text, parts)), predictor).reset_index(drop=True)
    if predictor.kind == "number" or (predictor.kind is None and not holds_words(parts[0])):
        return pd.concat([to_numbers(cells, codes) for cells in parts], ignore_index=True)
    levels = _levels(pd.concat(map(to_text, parts), ignore_index=True), codes)
    if levels.nunique() > MAX_LEVELS:
        raise GeoXAIError(
            f"The predictor “{predictor.column}” is read as a category with {levels.nunique():,} levels, such as "
            f"“{levels.dropna().iloc[0]}”. The limit is {MAX_LEVELS}. Write it as plain numbers, or leave it out."
        )
    return levels


def _ordered(text: pd.Series, predictor: Predictor) -> pd.Series:
    spelled = dict(zip(comparable(pd.Series(predictor.levels)), predictor.levels, strict=True))
    levels = text.map(dict(zip(distinct := text.drop_duplicates(), comparable(distinct).map(spelled), strict=True)))
    if unknown := sorted(found for found in text[levels.isna().to_numpy()].unique() if found.lower() not in BLANKS):
        raise GeoXAIError(f"“{predictor.column}” holds “{unknown[0]}”, which is not among its levels or classes.")
    return levels.astype(str)


def _with_test_share(splits: pd.Series, observed: pd.Series, places: np.ndarray, share: float, seed: int) -> pd.Series:
    if (splits == "test").any():
        raise GeoXAIError("The split column already has test rows. Leave test_share out of [data].")
    training, drawn = (splits == "train").to_numpy(), splits.copy()
    held = stratified_test(observed.to_numpy()[training], places[training], share, seed)
    drawn[training] = np.where(held, "test", "train")
    return drawn


def _splits(table: pd.DataFrame, data: Data, measured: pd.Series) -> pd.Series:
    given = to_text(table[data.split]) if data.split else pd.Series("train", table.index)
    splits = given.str.lower().map(SPLIT_SPELLINGS).where(measured, "unmeasured")
    if splits.isna().any():
        row = splits.isna().idxmax()
        raise GeoXAIError(f"Row {row} of “{data.split}” is “{given[row]}”. Use train, validation, test or reference.")
    return splits


def _one_split_a_place(splits: pd.Series, places: pd.Series, rule: str) -> pd.Series:
    """A test row at a training place would be scored on what the model has already seen."""
    if rule == "keep":
        return splits
    measured = splits[splits != "unmeasured"]
    if rule == "train":
        measured = measured.sort_values(key=lambda split: split != "train", kind="stable")
    return measured.groupby(places).transform("first").reindex(splits.index, fill_value="unmeasured")


def _check_trainable(study: Study, sites: Sites, target: Target) -> None:
    places = len(np.unique(sites.places[sites.training]))
    if places < MIN_TRAINING_PLACES:
        raise GeoXAIError(
            f"Only {places} distinct training places have a value of “{target.column}”. "
            f"At least {MIN_TRAINING_PLACES} are needed."
        )
    if np.ptp(sites.observed[sites.training]) == 0:
        raise GeoXAIError(f"“{target.column}” is the same at every training site, so there is nothing to predict.")
    training = sites.predictors.iloc[sites.training]
    if empty := [name for name in study.table_predictors if training[name].isna().all()]:
        raise GeoXAIError(f"The predictor “{empty[0]}” has no value at any training site. Leave it out.")
    if (training.nunique(dropna=False) == 1).all():
        raise GeoXAIError("Every predictor is the same at all training sites, so there is nothing to learn from.")
