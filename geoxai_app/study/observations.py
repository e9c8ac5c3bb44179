"""From a study's main table to its validated sites. Nothing here depends on the places to predict at."""

from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import decimal_marks, to_text
from geoxai_app.settings import MIN_TRAINING_PLACES
from geoxai_app.study.assembling import UNSTATED, Part, Prepared, check_ids, check_site_count, main_part
from geoxai_app.study.calendar import with_calendar
from geoxai_app.study.censoring import mostly_censored
from geoxai_app.study.classes import read_target
from geoxai_app.study.columns import ColumnReader, levels_of
from geoxai_app.study.deriving import along_route, with_buffers, with_ratio
from geoxai_app.study.locations import centres, read_outline
from geoxai_app.study.near_duplicates import merged_places
from geoxai_app.study.sampling import required_columns, with_rasters
from geoxai_app.study.schema import Data, Study, Target
from geoxai_app.study.sites import Sites
from geoxai_app.study.splits import read_splits
from geoxai_app.study.stations import station_columns, timed
from geoxai_app.threads import OnProgress, ignore, portion


def read_observations(
    study: Study, target: Target, files: dict[str, Path], on_progress: OnProgress = ignore
) -> Prepared:
    """The main table's rows, measured or not."""
    outline = read_outline(files[study.data.outline]) if study.data.outline else None
    part = _main_rows(study, target, files)
    if study.data.time:
        part, times = timed(part, study.data)
        part = replace(part, table=with_calendar(part.table, times, study.data.calendar, times.min()))
    else:
        check_site_count(len(part.ids))
        check_ids(part.ids)
    table, reader = part.table, ColumnReader(study)
    observed, classes = read_target(table[target.column], target, reader.target_codes(table[target.column], target))
    if not (measured := observed.notna()).any():
        raise GeoXAIError(f"No row has a value of “{target.column}”.")
    notices = part.notices() | {"mostly_censored": mostly_censored(reader.censoring, observed, target.column)}
    predictors, buffer_notes = _predictors(study, part, measured, reader, files, outline, on_progress)
    places, place_notes = _places(part.geometry, measured)
    check_site_count(places["place"].max() + 1)
    splits, split_notices = read_splits(table, study.data, observed, places["place"], study.seed)
    described = _descriptions(part, study.data, measured).assign(observed=observed, split=splits)
    described = pd.concat([places, described, part.details], axis=1)
    described = described.assign(id=part.ids, row=table.index, censored=reader.censoring.marks(table.index))
    if study.data.time:
        described = described.assign(**station_columns(part, study.data, places["place"], times))
        check_ids(described["id"].rename(study.data.id))
    sites = Sites(
        described.reset_index(drop=True), predictors.reset_index(drop=True), study.ordered_levels, classes=classes
    )
    _check_trainable(study, sites, target)
    notices |= split_notices | reader.notices() | {"notes": part.notes + buffer_notes + place_notes}
    facts = part.facts | ({"classes": list(classes)} if classes else {})
    return Prepared(sites, part.geometry.reset_index(drop=True), outline, notices, part.tables, facts)


def _places(geometry: geopandas.GeoSeries, measured: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    """Measured places are numbered first, as folds are drawn by those numbers, and they alone can be merged."""
    places = centres(pd.concat([geometry[measured], geometry[~measured]]))
    locations = places.iloc[: measured.sum()].drop_duplicates("place")
    merged = merged_places(locations["lon"].to_numpy(), locations["lat"].to_numpy())
    count = merged.max() + 1
    if count == len(locations):
        return places.loc[geometry.index], []
    unmeasured = np.arange(count, count + places["place"].max() + 1 - len(locations))
    places["place"] = np.concatenate([merged, unmeasured])[places["place"]]
    note = (
        f"{len(locations):,} locations stand in {count:,} groups a few metres across. Each group is taken as one "
        "place, so its rows are held out together."
    )
    return places.loc[geometry.index], [note]


def _predictors(
    study: Study,
    part: Part,
    measured: pd.Series,
    reader: ColumnReader,
    files: dict[str, Path],
    outline: geopandas.GeoSeries | None,
    on_progress: OnProgress,
) -> tuple[pd.DataFrame, list[str]]:
    """The measured rows are read by themselves, and the others as places to predict at are."""
    if measured.all():
        table, notes = with_buffers(study, part, files, outline, on_progress)
        return reader.predictors(table), notes
    first = part.rows(measured)
    table, notes = with_buffers(study, first, files, outline, portion(on_progress, 0, 2))
    others, _ = with_buffers(study, part.rows(~measured), files, outline, portion(on_progress, 1, 2), first.geometry)
    if "decimal" in table.attrs:
        table.attrs = others.attrs = table.attrs | decimal_marks(table, table.attrs)
    settled = reader.predictors(table)
    return pd.concat([settled, reader.predictors(others, settled)]).loc[part.table.index], notes


def _main_rows(study: Study, target: Target, files: dict[str, Path]) -> Part:
    columns, mobile, mortality = required_columns(study, files), study.mobile, study.mortality
    if mobile:
        needed = [mobile.value, *mobile.time, *filter(None, (mobile.round, mobile.humidity))]
    elif mortality and target.column == mortality.target:
        needed = [*columns, *(() if mortality.file else mortality.columns)]
    else:
        needed = [target.column, *columns]
    part = main_part(study.data, target, files, needed)
    part = along_route(study, mobile, part) if mobile else with_ratio(study, target, part, files)
    return with_rasters(study, part, files)


def _descriptions(part: Part, data: Data, measured: pd.Series) -> pd.DataFrame:
    table, codes, region = part.table, data.missing or (), data.region or data.group

    def levels(column: str) -> pd.Series:
        return levels_of(table[column], codes, levels_of(table[column][measured], codes))

    return pd.DataFrame(
        {
            "name": part.names(data.name),
            "group": levels(data.group).fillna(UNSTATED) if data.group else "",
            "region": levels(region).fillna(UNSTATED) if region else "",
            "fold": to_text(table[data.folds]) if data.folds else "",
            "type": levels(data.site_type).fillna("") if data.site_type else "",
        }
    )


def _check_trainable(study: Study, sites: Sites, target: Target) -> None:
    places = len(np.unique(sites.places[sites.training]))
    if places < MIN_TRAINING_PLACES:
        undetected = (np.isnan(sites.observed) & sites.table["censored"].str.startswith(f"{target.column} ")).any()
        hint = " Values beyond a limit count if they state it, as <0.5 does." if undetected else ""
        raise GeoXAIError(
            f"Only {places} distinct training places have a value of “{target.column}”. "
            f"At least {MIN_TRAINING_PLACES} are needed.{hint}"
        )
    if np.ptp(sites.observed[sites.training]) == 0:
        same = f"“{sites.classes[int(sites.observed[sites.training[0]])]}”" if sites.classes else "the same"
        raise GeoXAIError(f"“{target.column}” is {same} at every training site, so there is nothing to predict.")
    training = sites.predictors.iloc[sites.training]
    if empty := [name for name in study.table_predictors if training[name].isna().all()]:
        raise GeoXAIError(f"The predictor “{empty[0]}” has no value at any training site. Leave it out.")
    if (training.nunique(dropna=False) == 1).all():
        raise GeoXAIError("Every predictor is the same at all training sites, so there is nothing to learn from.")
