"""Random and spatial cross-validation over the training sites, with mean and linear baselines."""

from collections.abc import Callable
from functools import partial

import numpy as np

from geoxai_app.analyses.base import MODELS, Analysis, Context, Result
from geoxai_app.analyses.fitting import penalty_for, refit, scores_by_split, training_on
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.linear import global_line
from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.blocks import block_size, blocks
from geoxai_app.methods.validation.folds import Split, group_folds, splits
from geoxai_app.methods.validation.scores import score
from geoxai_app.threads import OnProgress

SCHEMES = ("held_out", "spatial")  # random folds, and folds of whole blocks or groups
MIN_FITTED = 5
# Given one fold's training rows and its held-out predictors: each model's predictions.
Procedure = Callable[[Training, np.ndarray], dict[str, np.ndarray]]


def _baselines(context: Context, fit: np.ndarray, asked: np.ndarray | slice) -> dict[str, np.ndarray]:
    X, y = context.sites.X, context.sites.observed
    linear = global_line(X[fit], y[fit], X[asked]).predicted
    return {"linear": linear, "mean": np.full(len(linear), y[fit].mean())}


def _by_place(context: Context, column: str) -> np.ndarray:
    """A column's levels as numbers. A place goes with its first row, or it would be on both sides of a fold."""
    return context.sites.table.iloc[context.sites.training].groupby("place")[column].transform("first").factorize()[0]


def _spatial_units(context: Context) -> tuple[np.ndarray, float | None]:
    """Each training site's group or block, and the blocks' size."""
    sites, settings = context.sites, context.study.validation
    if context.study.data.group:
        return _by_place(context, "group"), None
    lon, lat = sites.coordinates[sites.training].T
    size = settings.block_km or block_size(lon, lat, settings.folds)
    return blocks(lon, lat, size), size


def _random_folds(context: Context) -> np.ndarray:
    sites, study = context.sites, context.study
    if not study.data.folds:
        return group_folds(sites.places[sites.training], study.validation.folds, study.seed)
    folds = _by_place(context, "fold")
    _check_folds(folds, "folds under [data]")
    return folds


def compute(context: Context, on_progress: OnProgress) -> Result:
    sites, study, training = context.sites, context.study, context.sites.training
    units, size = _spatial_units(context)
    folds = {
        "held_out": _random_folds(context),
        "spatial": group_folds(units, study.validation.folds, study.seed),
    }
    _check_folds(folds["spatial"], "block_km under [validation]" if size else "group under [data]")
    arrays = {f"{scheme}_folds": found for scheme, found in folds.items()}
    scores = {
        model: scores_by_split(sites, fitted) for model, fitted in _baselines(context, training, slice(None)).items()
    }
    penalties = []
    for scheme in SCHEMES:
        predicted = {model: np.empty(len(training)) for model in (*MODELS, "linear", "mean")}
        for fit, held in splits(folds[scheme]):
            penalties.append(penalty_for(context, training[fit]))
            found = {
                m: refit(context, m, training[fit], penalties[-1]).predict(sites.X[training[held]]) for m in MODELS
            }
            for model, values in (found | _baselines(context, training[fit], training[held])).items():
                predicted[model][held] = values
            on_progress(len(penalties) / sum(found.max() + 1 for found in folds.values()))
        for model, values in predicted.items():
            arrays[f"{scheme}_{model}"] = values
            scores.setdefault(model, {})[scheme] = score(sites.observed[training], values)
    spatial = {"block_km": size, "units": int(units.max()) + 1, "folds": int(folds["spatial"].max()) + 1}
    return Result(arrays, facts={"penalties": penalties, "summary": {"scores": scores, "spatial_folds": spatial}})


def _check_folds(folds: np.ndarray, setting: str) -> None:
    if len(folds) - np.bincount(folds).max() < MIN_FITTED:
        raise GeoXAIError(f"One fold holds nearly every training site, so none can be held out. Change {setting}.")


def _one_trial(procedure: Procedure, training: Training, trials: list[Split], trial: int) -> dict[str, np.ndarray]:
    fit, held = trials[trial]
    return procedure(training.rows(fit), training.X[held])


def validated_afresh(context: Context, procedure: Procedure, on_progress: OnProgress) -> Result:
    """The same folds, for models that choose their predictors: each fold makes its own choice."""
    sites, validated = context.sites, context.result("cross_validation").arrays
    training, in_core = training_on(context, sites.training), sites.in_core[sites.training]
    arrays = {f"{scheme}_folds": validated[f"{scheme}_folds"] for scheme in SCHEMES}
    trials = [
        (scheme, (fit[in_core[fit]], held)) for scheme in SCHEMES for fit, held in splits(arrays[f"{scheme}_folds"])
    ]
    work = partial(_one_trial, procedure, training, [split for _, split in trials])
    scores: dict[str, dict] = {}
    for found, (scheme, (_, held)) in zip(context.repeat("fold", work, len(trials), on_progress), trials, strict=True):
        for model, values in found.items():
            arrays.setdefault(f"{scheme}_{model}", np.empty(len(training.y)))[held] = values
    for model in found:
        scores[model] = {scheme: score(training.y, arrays[f"{scheme}_{model}"]) for scheme in SCHEMES}
    return Result(arrays, facts={"summary": {"scores": scores}})


def held_out_predictions(context: Context, model: str) -> np.ndarray:
    """Each site's prediction by a model that did not see it. The network needs the random folds for that."""
    predicted = context.result(model).arrays["predicted"].copy()
    if model == "network":
        predicted[context.sites.training] = context.result("cross_validation").arrays["held_out_network"]
    return predicted


CROSS_VALIDATION = Analysis(
    "cross_validation",
    "Cross-validating",
    compute,
    needs=("forest", "network"),
    settings=lambda context: [context.study.validation.folds, context.study.validation.block_km],
)
