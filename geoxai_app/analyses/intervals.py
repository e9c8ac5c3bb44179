"""Each site's prediction interval, and how often intervals hold observations that did not calibrate them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.cross_validation import HELD_OUT, IN_FOLDS
from geoxai_app.analyses.forward import FORWARD, has_forward
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import PLACES_AT_ONCE, PREDICTIONS
from geoxai_app.methods.neighbours import nearest_elsewhere
from geoxai_app.methods.samples import sample_of
from geoxai_app.methods.validation.folds import group_folds, splits
from geoxai_app.methods.validation.intervals import ErrorModel, claimable_level, conformal_quantile, fit_error_model
from geoxai_app.methods.validation.matched_folds import km_across_folds
from geoxai_app.models.base import Model
from geoxai_app.models.data import Places
from geoxai_app.sphere import great_circle_km, quadrants, unit_vectors
from geoxai_app.steps import Context, Result, Results, Stage
from geoxai_app.steps.folds import FOLDS, MATCHED_FOLDS
from geoxai_app.steps.times import TIMES
from geoxai_app.threads import OnProgress, chunks

MOST_CALIBRATING = 5000  # sites
FEWEST_CALIBRATING = 10  # places
FEWEST_TESTED = 200  # places
MOST_PREDICTORS = 12  # the most important ones inform the error model
CHECKING_FOLDS = 5


@dataclass(frozen=True)
class Coverage:
    sites: int
    coverage: float
    half_width: float


@dataclass(frozen=True)
class Calibration:
    level: float  # the study's, or the highest that so few places can support
    error_model: ErrorModel
    columns: np.ndarray  # the model inputs that it takes
    quantile: float  # of held-out errors over the error model's scale
    overall: Coverage
    regions: dict[str, Coverage]
    fifths: list[Coverage]  # from the lowest predictions to the highest


@dataclass(frozen=True)
class Intervals(Result):
    half_width: np.ndarray  # before the target's bounds; NaN without a calibration
    region: np.ndarray  # each site's, as a position among the names
    region_names: list[str]
    calibration: Calibration | None
    refusal: str = ""

    def summary(self) -> dict[str, Any]:
        if not (calibration := self.calibration):
            return {}
        regions = {name: vars(coverage) for name, coverage in calibration.regions.items()}
        parts = {"regions": regions, "fifths": [vars(fifth) for fifth in calibration.fifths]}
        return {"intervals": {"level": calibration.level} | vars(calibration.overall) | parts}


@dataclass(frozen=True)
class _Trial:
    """Held-out predictions of some sites, and how far each then was from the training data."""

    rows: np.ndarray
    predicted: np.ndarray
    index: np.ndarray
    km: np.ndarray


def error_features(
    places: Places, columns: np.ndarray, predicted: np.ndarray, index: np.ndarray, km: np.ndarray
) -> np.ndarray:
    return np.column_stack([places.X[:, columns], predicted, index, km, places.coordinates])


def km_to_training(results: Results, places: Places) -> np.ndarray:
    """Each location is looked up once, as a station has many rows."""
    training = results.observations
    own, (lon, lat) = training.own_place(places), places.coordinates.T
    locations = pd.factorize(lon + 1j * lat)[0] * (own.max(initial=0) + 2) + own
    _, distinct, of_place = np.unique(locations, return_index=True, return_inverse=True)
    numbers, first = np.unique(training.places, return_index=True)
    points, wanted = unit_vectors(*training.coordinates[first].T), unit_vectors(lon[distinct], lat[distinct])
    return great_circle_km(nearest_elsewhere(points, wanted, numbers, own[distinct]))[of_place]


def widening(index: np.ndarray, limit: float) -> np.ndarray:
    """Beyond the area of applicability no held-out error says how large errors get, and a forest would level off."""
    return np.sqrt(np.maximum(index / limit, 1)) if limit > 0 else np.ones(len(index))


def half_width_at(
    results: Results, model: Model, places: Places, predicted: np.ndarray, index: np.ndarray
) -> np.ndarray:
    """For any places, given their predictions and dissimilarity index. NaN for a model without intervals."""
    if not (calibration := results[INTERVALS(model)].calibration):
        return np.full(len(places), np.nan)
    features = error_features(places, calibration.columns, predicted, index, km_to_training(results, places))
    stretch = widening(index, results[APPLICABILITY(model)].limit)
    return calibration.quantile * calibration.error_model.scale(features) * stretch


def _trials(model: Model, context: Context, km: np.ndarray) -> tuple[list[_Trial], np.ndarray]:
    """First the trial that calibrates, then one that only informs the error model; and the groups held out whole."""
    sites, applicability, held_out = context.sites, context[APPLICABILITY(model)], context[HELD_OUT(model)]
    if held_out.refusal:  # the rows that the model did not see must do
        rows = sample_of(np.flatnonzero(~np.isnan(held_out.errors)), MOST_CALIBRATING)
        return [_Trial(rows, held_out.predicted[rows], applicability.index[rows], km[rows])], sites.places[rows]
    training, matched = context.observations, context[MATCHED_FOLDS]
    of_core = sample_of(np.arange(training.in_core.sum()), MOST_CALIBRATING)
    some = np.flatnonzero(training.in_core)[of_core]
    _, first, place_of_row = np.unique(training.places, return_index=True, return_inverse=True)
    points = unit_vectors(*training.coordinates[first].T)
    trials = [
        _Trial(
            training.rows[some],
            context[IN_FOLDS[kind](model)].predicted[some],
            applicability.index_in_folds[kind][of_core],
            km_across_folds(points, context[FOLDS[kind]].of_row[first], place_of_row[some]),
        )
        for kind in (["matched"] if matched.is_random else ["matched", "held_out"])
    ]
    return trials, matched.clusters[some]


def _regions(context: Context) -> tuple[np.ndarray, list[str]]:
    """Each site's region by the study's column, or else its quarter of the study."""
    table, data = context.sites.table, context.study.data
    regions = table["region"] if data.region or data.group else quadrants(*context.sites.coordinates.T)
    numbers, names = pd.factorize(regions, sort=True)
    return numbers.astype(np.int32), list(map(str, names))


def _coverage(
    context: Context, rows: np.ndarray, regions: np.ndarray, predicted: np.ndarray, half_width: np.ndarray
) -> tuple[Coverage, dict[str, Coverage], list[Coverage]]:
    """Overall, by region, and by fifth of the prediction."""
    observed, (low, high) = context.sites.observed[rows], context.task.interval(predicted, half_width)
    checks = pd.DataFrame({"covered": (low <= observed) & (observed <= high), "half_width": (high - low) / 2})

    def of(part: pd.DataFrame) -> Coverage:
        return Coverage(len(part), part["covered"].mean(), part["half_width"].mean())

    by_region = sorted(checks.groupby(regions), key=lambda group: -len(group[1]))
    fifths = np.array_split(np.argsort(predicted, kind="stable"), min(5, len(rows)))
    return of(checks), {str(name): of(part) for name, part in by_region}, [of(checks.iloc[fifth]) for fifth in fifths]


def _test_split_calibrates(context: Context) -> bool:
    """It is the headline, and does if no other places are named and it is large enough for a steady quantile."""
    sites = context.sites
    return context[MATCHED_FOLDS].domain == "test" and len(np.unique(sites.places[sites.assessed])) >= FEWEST_TESTED


def _quantile_of_others(scores: np.ndarray, groups: np.ndarray, level: float, seed: int) -> np.ndarray:
    """For each row, so that no observation sizes the interval that it is checked against."""
    quantiles = np.empty(len(scores))
    for others, part in splits(group_folds(groups, CHECKING_FOLDS, seed)):
        quantiles[part] = conformal_quantile(scores[others], level)
    return quantiles


def _compute(model: Model, context: Context, _: OnProgress) -> Intervals:
    sites, study, applicability = context.sites, context.study, context[APPLICABILITY(model)]
    everywhere, predicted = Places.of(sites), context[PREDICTIONS(model)].predicted
    km, refusal = km_to_training(context, everywhere), context[HELD_OUT(model)].refusal
    (trials, groups), (region, names) = _trials(model, context, km), _regions(context)
    first, n_places = trials[0], len(np.unique(sites.places[trials[0].rows]))
    if n_places < FEWEST_CALIBRATING:
        reason = f"{refusal} With {FEWEST_CALIBRATING} or more test places, those would calibrate its intervals."
        return Intervals(np.full(len(sites), np.nan), region, names, None, reason)

    level, calibrating = claimable_level(study.validation.level, n_places), slice(len(first.rows))
    columns = np.sort(np.argsort(-applicability.importance[sites.owners], kind="stable")[:MOST_PREDICTORS])
    features = np.vstack(
        [error_features(Places.of(sites, t.rows), columns, t.predicted, t.index, t.km) for t in trials]
    )
    stretch = widening(np.concatenate([trial.index for trial in trials]), applicability.limit)
    errors = (
        np.abs(np.concatenate([context.task.errors(sites.observed[t.rows], t.predicted) for t in trials])) / stretch
    )
    error_model, own_scales = fit_error_model(
        features, errors, np.tile(groups, len(trials)), calibrating, level, study.seed
    )
    scores = errors[calibrating] / own_scales[calibrating]

    scales = np.concatenate(
        [
            error_model.scale(
                error_features(everywhere.subset(rows), columns, predicted[rows], applicability.index[rows], km[rows])
            )
            for rows in chunks(len(sites), PLACES_AT_ONCE)
        ]
    )
    scales[first.rows] = own_scales[-len(first.rows) :]  # so that no site's own error sets its width
    scales *= widening(applicability.index, applicability.limit)
    assessed = sites.assessed
    if _test_split_calibrates(context) and not refusal:
        scores = np.abs(context[HELD_OUT(model)].errors[assessed]) / scales[assessed]
        half_width = scales * conformal_quantile(scores, level)
        half_width[assessed] = scales[assessed] * _quantile_of_others(scores, sites.places[assessed], level, study.seed)
    else:
        half_width = scales * conformal_quantile(scores, level)

    if context.offers(FORWARD(model)):  # folds of places had their times' other stations to lean on
        half_width = np.where(
            context[TIMES].is_forecast, np.fmax(half_width, context[FORWARD(model)].half_width), half_width
        )

    if sites.has_split and not refusal:
        checked = _coverage(
            context, assessed, np.take(names, region[assessed]), predicted[assessed], half_width[assessed]
        )
    else:
        widths = (own_scales * stretch)[calibrating] * _quantile_of_others(scores, groups, level, study.seed)
        checked = _coverage(context, first.rows, np.take(names, region[first.rows]), first.predicted, widths)
    return Intervals(
        half_width,
        region,
        names,
        Calibration(level, error_model, columns, conformal_quantile(scores, level), *checked),
    )


INTERVALS = ModelStep(
    "intervals",
    "Calibrating intervals",
    Intervals,
    _compute,
    needs=lambda model, results: [APPLICABILITY(model), *([FORWARD(model)] if has_forward(results) else [])],
    settings=lambda _, results: [results.study.validation.level, results.target.bounding],
    applies=lambda model, results: not results.target.is_classes and not model.baseline,
    version=2,
    stage=Stage.TRUST,
)
