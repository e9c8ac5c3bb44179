"""Repeated cross-validation of a linear model and a forest, with Boruta inside each fold (Fania et al. 2024).

Each site is predicted and explained, in every repeat, by the one forest that held it out. Those are averaged.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.analyses.contributions import shap_result
from geoxai_app.analyses.cross_validation import validated_afresh
from geoxai_app.analyses.families import REPEATED
from geoxai_app.analyses.fitting import scores_by_split, seed_of, stacked, training_on
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.selection.pipeline import Pipeline, filled, linear_predictions
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.leaf_weights import LeafIndex
from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.folds import group_folds
from geoxai_app.methods.validation.scores import correlation, mean_scores, score
from geoxai_app.settings import MAX_REPEATED_SITES
from geoxai_app.study.schema import RepeatedSettings
from geoxai_app.threads import OnProgress

REPEATS = {"quick": 2, "standard": 10, "paper": 100}
FULL_REPEATS_UP_TO = 500  # training sites; beyond, standard effort does fewer
Arrays = dict[str, np.ndarray]


def repeated_settings(context: Context) -> RepeatedSettings:
    return context.study.repeated or RepeatedSettings()


@dataclass(frozen=True)
class Design:
    """Everything that a repeat needs, so that it can run on another machine."""

    sites: Training  # every site, measured or not
    training: np.ndarray
    pipeline: Pipeline
    folds: int
    repeats: int
    seed: int

    @classmethod
    def of(cls, context: Context) -> "Design":
        sites, settings, most = context.sites, repeated_settings(context), REPEATS[context.effort]
        scaled = min(most, max(most * FULL_REPEATS_UP_TO // len(sites.training), REPEATS["quick"]))
        table = training_on(context, np.arange(len(sites)))
        return cls(
            replace(table, n_trees=settings.trees, share_per_split=settings.share_per_split, min_node_size=5),
            sites.training,
            Pipeline(settings.boruta_trees if settings.boruta else None, settings.iterations),
            context.study.validation.folds,
            settings.repeats or (most if context.effort == "paper" else scaled),
            context.study.seed,
        )

    def fold_of_site(self, repeat: int) -> np.ndarray:
        """A site that never trains is dealt to a fold too, and so meets one forest in each repeat."""
        folds = np.arange(len(self.sites.y)) % self.folds
        folds[self.training] = group_folds(self.sites.places[self.training], self.folds, seed_of(self.seed, repeat))
        return folds

    def trials(self, repeat: int) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        """For each fold: the sites to fit, those held out, and the seed."""
        folds = self.fold_of_site(repeat)
        for fold in range(self.folds):
            fit = self.training[folds[self.training] != fold]
            yield fit, np.flatnonzero(folds == fold), seed_of(self.seed, repeat * self.folds + fold)


def explained_by(forest: Forest, training: Training, asked: np.ndarray) -> Arrays:
    """Rows × predictors for the SHAP values; rows × training rows for the leaf weights and shared leaves."""
    values, base = forest_shap(forest, asked, owners=training.owners)
    leaves = forest.leaves(asked)
    mates = LeafIndex.build(forest, forest.leaves(training.X)).mates(forest, leaves)
    weights, shared = np.zeros(mates.rows.shape), np.zeros(mates.rows.shape, np.int32)
    np.put_along_axis(weights, mates.rows, mates.weights, axis=1)  # padding lands in the spare last column
    np.put_along_axis(shared, mates.rows, mates.shared, axis=1)
    found = {"values": values, "base": base, "predicted": forest.average(leaves)}
    return found | {"weights": weights[:, :-1], "shared": shared[:, :-1]}


def _one_repeat(design: Design, repeat: int) -> Arrays:
    count, by_fold, mates = len(design.sites.y), [], []
    found = {name: np.empty(count) for name in ("base", "forest", "linear", "forest_all", "linear_all")}
    found["values"] = np.empty((count, design.sites.n_predictors))
    for fit, held, seed in design.trials(repeat):
        training, asked = filled(design.sites.rows(fit), design.sites.X[held])
        kept, decisions = design.pipeline.select(training, seed)
        forest = training.grow(seed, kept)
        whole, explained = forest if kept.all() else training.grow(seed), explained_by(forest, training, asked)
        found["values"][held], found["base"][held] = explained["values"], explained["base"]
        found["forest"][held], found["forest_all"][held] = explained["predicted"], whole.predict(asked)
        found["linear"][held] = linear_predictions(training, kept, asked)
        found["linear_all"][held] = linear_predictions(training, kept | True, asked)
        at = np.nonzero(explained["shared"])
        mates.append((held[at[0]] * count + fit[at[1]], explained["weights"][at], explained["shared"][at]))
        by_fold.append(
            {"kept": kept, "impurity": training.importance(forest), "impurity_all": training.importance(whole)}
        )
        if decisions:
            by_fold[-1] |= {
                "z": np.nanmedian(decisions.scores, axis=0),
                "shadows": np.median(decisions.shadows, axis=0),
            }
    found["pairs"], found["weights"], found["shared"] = map(np.concatenate, zip(*mates, strict=True))
    return found | stacked(by_fold)


def over_repeats(observed: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    return mean_scores(score(observed, run) | {"r": correlation(observed, run)} for run in predicted)


def compute(context: Context, on_progress: OnProgress) -> Result:
    sites, count = context.sites, len(context.sites)
    if count > MAX_REPEATED_SITES:
        raise GeoXAIError(f"[repeated] is limited to {MAX_REPEATED_SITES:,} sites, and this study has {count:,}.")
    design, repeats = Design.of(context), []
    pairs = np.empty(0, int)  # of a site and a leaf mate
    weights: np.ndarray = np.empty(0)
    shared: np.ndarray = np.empty(0)
    for found in context.repeat("repeat", partial(_one_repeat, design), design.repeats, on_progress):
        pairs, at = np.unique(np.append(pairs, found.pop("pairs")), return_inverse=True)
        weights = np.bincount(at, np.append(weights, found.pop("weights") / design.repeats))
        shared = np.bincount(at, np.append(shared, found.pop("shared")))
        repeats.append(found)
    runs = stacked(repeats)
    arrays = {name: runs[name] for name in runs.keys() - {"values", "base"}} | {
        "predicted": runs["forest"].mean(axis=0),
        "values": runs["values"].mean(axis=0),
        "base": runs["base"].mean(axis=0),
        "spread": runs["values"].std(axis=0),
        "starts": np.searchsorted(pairs, np.arange(count + 1) * count),
        "mates": (pairs % count).astype(np.int32),
        "weights": weights,
        "shared": shared.astype(np.int32),
    }
    names, observed = sites.predictors.columns, sites.observed[sites.training]
    setups = {"all": "_all"} | ({"boruta": ""} if design.pipeline.boruta_trees else {})
    summary: dict[str, Any] = {
        "repeats": {"repeats": design.repeats, "folds": design.folds, "empty": int((~runs["kept"].any(axis=2)).sum())},
        "repeated": {
            setup: {
                model: over_repeats(observed, runs[model + end][:, sites.training]) for model in ("linear", "forest")
            }
            for setup, end in setups.items()
        },
        "impurity": {
            setup: dict(zip(names, 100 * runs["impurity" + end].mean(axis=(0, 1)), strict=True))
            for setup, end in setups.items()
        },
    }
    # Training sites are held out here, and are scored in the folds that all models share.
    scores = scores_by_split(sites, arrays["predicted"])
    summary["scores"] = {REPEATED: {split: found for split, found in scores.items() if split != "train"}}
    if design.pipeline.boruta_trees:
        summary["selection"] = {"boruta": list(names[runs["kept"].mean(axis=(0, 1)) >= 0.5])}
    return Result(arrays, facts={"summary": summary})


def _contributions(context: Context, _: OnProgress) -> Result:
    arrays = context.result(REPEATED).arrays
    return shap_result(context, REPEATED, np.arange(len(context.sites)), (arrays["values"], arrays["base"]))


def _select_and_predict(design: Design, training: Training, asked: np.ndarray) -> Arrays:
    training, asked = filled(replace(design.sites, X=training.X, y=training.y, places=training.places), asked)
    return {REPEATED: training.grow(design.seed, design.pipeline.select(training, design.seed)[0]).predict(asked)}


def _validate(context: Context, on_progress: OnProgress) -> Result:
    return validated_afresh(context, partial(_select_and_predict, Design.of(context)), on_progress)


def _settings(context: Context) -> Any:
    settings = repeated_settings(context).model_dump(exclude={"similarity", "link_from"})
    return [settings, context.effort, context.study.validation.folds, context.study.seed]


ANALYSES = [
    Analysis(
        REPEATED,
        "Repeating cross-validation",
        compute,
        needs=("sites",),
        settings=_settings,
        applies=lambda context: bool(context.study.repeated),
    ),
    Analysis("repeated_shap", "Averaging the explanations", _contributions, needs=(REPEATED,)),
    Analysis(
        "repeated_cross_validation",
        "Holding whole areas out",
        _validate,
        needs=("cross_validation", REPEATED),
    ),
]
