"""Warnings about the table itself. They name columns; labels are no part of a result, and are added when it is read."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.errors import listed
from geoxai_app.methods.samples import sample_of
from geoxai_app.methods.validation import data_checks
from geoxai_app.sphere import unwrapped
from geoxai_app.steps import Context, Result, Stage, Step
from geoxai_app.steps.sites import OBSERVATIONS
from geoxai_app.study.sites import Sites
from geoxai_app.study.task import may_be_codes
from geoxai_app.threads import OnProgress

MOST_ROWS = 2000  # for the checks of several columns at once
WILD_PREDICTOR_GAP = 20  # forests shrug off a wild predictor, and real ones have long tails
MOST_WILD_COLUMNS = 3
FEWEST_OF_CLASS = 10  # places


@dataclass(frozen=True)
class DataWarnings(Result):
    sentences: list[str]
    coordinates: list[int]  # the two predictors that give the location, if the study has such


def _wild(sites: Sites, column: str, values: np.ndarray, wild: np.ndarray) -> str:
    rows, shown = sites.table["row"].to_numpy()[wild], [f"{value:,.6g}" for value in values[wild]]
    subject = (
        f"Row {rows[0]} of “{column}” is {shown[0]}"
        if len(wild) == 1
        else f"Rows {listed(rows)} of “{column}” are {listed(shown)}"
    )
    return (
        f"{subject}, where the median is {np.nanmedian(values):,.3g}. Check for a typing error, another unit or a code "
        "for no value; then correct it, or list it under missing."
    )


def _about_target(context: Context) -> list[str]:
    sites, column, task = context.main_table, context.target.column, context.task
    if task.classes:
        return _about_classes(sites, column)
    measured, target = task.decode(sites.observed), context.target
    wild = data_checks.wild_values(measured)
    sentences = [_wild(sites, column, measured, wild)] if len(wild) else []
    if not task.is_transformed and data_checks.wants_logarithm(measured[np.setdiff1d(sites.training, wild)]):
        sentences.append(
            f"“{column}” has a long upper tail, so a few high values steer the models and the scores. "
            "Consider modelling its logarithm (log = true)."
        )
    if not (target.task or target.log or target.unit) and may_be_codes(measured):
        codes = listed([f"{code:.0f}" for code in np.unique(measured[~np.isnan(measured)])], 6)
        sentences.append(
            f"“{column}” is modelled as a number, but holds only {codes}. If those are codes of classes, these results "
            'mean nothing: give the target task = "classes". If they are amounts, task = "number" ends this warning.'
        )
    return sentences


def _about_classes(sites: Sites, column: str) -> list[str]:
    training = sites.table.iloc[sites.training]
    places = training.groupby("observed")["place"].nunique().reindex(range(len(sites.classes)), fill_value=0)
    rare = [f"{name} ({count})" for name, count in zip(sites.classes, places, strict=True) if count < FEWEST_OF_CLASS]
    if not rare:
        return []
    return [
        f"Too few training places to learn or score these classes of “{column}” well: {listed(rare)}. Expect them to "
        "be missed, and their scores to be largely chance. Merge them with others, or add places."
    ]


def _about_predictors(context: Context) -> list[str]:
    sites, target = context.main_table, context.target.column
    numbers = sites.predictors.loc[:, ~sites.is_category]
    wild = {name: data_checks.wild_values(numbers[name].to_numpy(), WILD_PREDICTOR_GAP) for name in numbers}
    sentences = [_wild(sites, name, numbers[name].to_numpy(), rows) for name, rows in wild.items() if len(rows)]
    sentences, rows = sentences[:MOST_WILD_COLUMNS], sample_of(sites.training, MOST_ROWS)
    X, names = numbers.to_numpy()[rows], [f"“{name}”" for name in numbers]
    find_leaks = data_checks.class_giveaways if context.task.classes else data_checks.giveaways
    if leaks := find_leaks(X, context.task.decode(sites.observed[rows])):
        subject = (
            f"{names[leaks[0]]} all but gives"
            if len(leaks) == 1
            else f"{names[leaks[0]]} and {names[leaks[1]]} all but give"
        )
        sentences.append(
            f"{subject} “{target}” away. If the target is computed from that, or it is not known where you predict, "
            "leave it out of the predictors: the scores are otherwise too good."
        )
    return sentences


def _coordinate_copies(sites: Sites) -> list[str]:
    rows, numbers = sample_of(sites.training, MOST_ROWS), sites.predictors.loc[:, ~sites.is_category]
    lon, lat = sites.coordinates[rows].T
    return list(numbers.columns[data_checks.coordinate_copies(numbers.to_numpy()[rows], unwrapped(lon), lat)])


def _compute(context: Context, _: OnProgress) -> DataWarnings:
    sentences, data = _about_target(context) + _about_predictors(context), context.study.data
    copies, names = _coordinate_copies(context.main_table), list(context.main_table.predictors)
    pair = [data.x, data.y] if data.x in names and data.y in names else copies
    if renamed := [f"“{name}”" for name in copies if name not in (data.x, data.y)]:
        sentences.append(
            f"{listed(renamed)} {'is a copy' if len(renamed) == 1 else 'are copies'} of the coordinates, which lets a "
            "model recognise places and passes for a driver. Leave that out, unless you mean to model location."
        )
    return DataWarnings(sentences, sorted(names.index(name) for name in pair) if len(pair) == 2 else [])


DATA_WARNINGS = Step(
    "data_warnings",
    "Reading the data",
    DataWarnings,
    _compute,
    needs=lambda _: [OBSERVATIONS],
    settings=lambda results: [results.target.task, bool(results.target.unit)],
    stage=Stage.CLICK,
)
