"""From a study's main table to its validated sites. Nothing here depends on the places to predict at."""

from pathlib import Path

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import to_text
from geoxai_app.settings import MIN_TRAINING_PLACES
from geoxai_app.study.assembling import UNSTATED, Part, Prepared, check_ids, main_part
from geoxai_app.study.columns import ColumnReader, levels_of
from geoxai_app.study.deriving import along_route, with_buffers, with_ratio
from geoxai_app.study.locations import centres, read_outline
from geoxai_app.study.schema import Data, Study, Target
from geoxai_app.study.sites import Sites
from geoxai_app.study.splits import read_splits
from geoxai_app.threads import OnProgress, ignore


def read_observations(
    study: Study, target: Target, files: dict[str, Path], on_progress: OnProgress = ignore
) -> Prepared:
    """The main table's rows, measured or not."""
    outline = read_outline(files[study.data.outline]) if study.data.outline else None
    part = _main_rows(study, target, files)
    check_ids(part.ids)
    part = with_buffers(study, part, files, outline, on_progress)
    table, places, reader = part.table, centres(part.geometry), ColumnReader(study)
    observed = reader.target(table[target.column], target)
    splits, split_notices = read_splits(table, study.data, observed, places["place"], study.seed)
    predictors = reader.predictors(table[observed.notna()])
    if observed.isna().any():
        predictors = pd.concat([predictors, reader.predictors(table[observed.isna()], predictors)]).loc[table.index]
    described = _descriptions(table, study.data).assign(observed=observed, split=splits)
    described = pd.concat([places, described, part.details], axis=1).assign(id=part.ids, row=table.index)
    sites = Sites(described.reset_index(drop=True), predictors.reset_index(drop=True), study.ordered_levels)
    _check_trainable(study, sites, target)
    notices = part.notices() | split_notices | reader.notices
    return Prepared(sites, part.geometry.reset_index(drop=True), outline, notices, part.tables, part.facts)


def _main_rows(study: Study, target: Target, files: dict[str, Path]) -> Part:
    columns, mobile, mortality = study.table_predictors, study.mobile, study.mortality
    if mobile:
        needed = [mobile.value, *mobile.time, *filter(None, (mobile.round, mobile.humidity))]
    elif mortality and target.column == mortality.target:
        needed = [*columns, *(() if mortality.file else mortality.columns)]
    else:
        needed = [target.column, *columns]
    part = main_part(study.data, target, files, needed)
    return along_route(study, mobile, part) if mobile else with_ratio(study, target, part, files)


def _descriptions(table: pd.DataFrame, data: Data) -> pd.DataFrame:
    codes, region = data.missing or (), data.region or data.group
    return pd.DataFrame(
        {
            "name": to_text(table[data.name]) if data.name else "",
            "group": levels_of(table[data.group], codes).fillna(UNSTATED) if data.group else "",
            "region": levels_of(table[region], codes).fillna(UNSTATED) if region else "",
            "fold": to_text(table[data.folds]) if data.folds else "",
            "type": levels_of(table[data.site_type], ()).fillna("") if data.site_type else "",
        },
        index=table.index,
    )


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
