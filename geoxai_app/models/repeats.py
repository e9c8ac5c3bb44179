"""Repeated cross-validation of a linear model and a forest, with Boruta inside each fold (Fania et al. 2024).

Each site is predicted and explained, in every repeat, by the one forest that held it out.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.selection.pipeline import Pipeline, filled, linear_predictions
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.leaf_weights import LeafIndex
from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.folds import group_folds
from geoxai_app.methods.validation.scores import correlation, mean_scores, score
from geoxai_app.models.data import Observations, Places
from geoxai_app.settings import MAX_REPEATED_SITES
from geoxai_app.steps import Arrays, Context, Result, Results, Step, seed_of, stacked
from geoxai_app.steps.sites import OBSERVATIONS
from geoxai_app.study.schema import RepeatedSettings, Study
from geoxai_app.threads import OnProgress

REPEAT_COUNTS = {"quick": 2, "standard": 10, "paper": 100}
FULL_REPEATS_UP_TO = 500  # training sites; beyond, standard effort does fewer
NODE_SIZE = 5
COMPARED = {"linear": "Linear", "forest": "Forest"}


def repeated_settings(study: Study) -> RepeatedSettings:
    return study.repeated or RepeatedSettings()


def repeated_table(observations: Observations, settings: RepeatedSettings) -> Training:
    table = observations.X, observations.y, observations.owners, observations.places
    return Training(*table, settings.trees, settings.share_per_split, NODE_SIZE, n_classes=observations.n_classes)


def pipeline_of(settings: RepeatedSettings) -> Pipeline:
    return Pipeline(settings.boruta_trees if settings.boruta else None, settings.iterations)


@dataclass(frozen=True)
class Trial:
    fit: np.ndarray  # positions among the observations
    held: np.ndarray  # positions among the places
    seed: int


@dataclass(frozen=True)
class Design:
    """Everything that a repeat needs, so that it can run on another machine."""

    observations: Observations
    settings: RepeatedSettings
    folds: int
    repeats: int
    seed: int

    @classmethod
    def of(cls, results: Results) -> "Design":
        study, most = results.study, REPEAT_COUNTS[results.effort]
        scaled = min(most, max(most * FULL_REPEATS_UP_TO // len(results.observations), REPEAT_COUNTS["quick"]))
        repeats = repeated_settings(study).repeats or (most if results.effort == "paper" else scaled)
        return cls(results.observations, repeated_settings(study), study.validation.folds, repeats, study.seed)

    @property
    def table(self) -> Training:
        return repeated_table(self.observations, self.settings)

    def trials(self, repeat: int, places: Places) -> Iterator[Trial]:
        """A site that never trains is dealt to a fold too, and so meets one forest in each repeat."""
        folds = group_folds(self.observations.places, self.folds, seed_of(self.seed, repeat))
        positions = self.observations.position_of(places)
        dealt = np.where(positions >= 0, folds[positions], places.rows % self.folds)
        for fold in range(self.folds):
            seed = seed_of(self.seed, repeat * self.folds + fold)
            yield Trial(np.flatnonzero(folds != fold), np.flatnonzero(dealt == fold), seed)


@dataclass(frozen=True)
class Averaged:
    """For some places, means over the repeats. Place k's leaf mates are `mates[starts[k]:starts[k + 1]]`."""

    predicted: np.ndarray
    base: np.ndarray
    values: np.ndarray
    spread: np.ndarray
    starts: np.ndarray
    mates: np.ndarray  # positions among the observations
    weights: np.ndarray
    shared: np.ndarray

    @classmethod
    def over(cls, repeats: Iterable[Arrays], n_places: int, n_observations: int) -> "Averaged":
        """Of `answers_in_repeat`'s. Leaf mates are added up as they come, since there can be very many."""
        answers, n_pairs = [], n_places * n_observations
        weights, shared = np.zeros(n_pairs), np.zeros(n_pairs, np.int32)
        for repeat in repeats:
            weights[repeat["pairs"]] += repeat["weights"]
            shared[repeat["pairs"]] += repeat["shared"]
            answers.append({name: repeat[name] for name in ("predicted", "base", "values")})
        predicted, base, values = stacked(answers).values()
        pairs = np.flatnonzero(shared)
        starts = np.searchsorted(pairs, np.arange(n_places + 1) * n_observations)
        means = predicted.mean(axis=0), base.mean(axis=0), values.mean(axis=0), values.std(axis=0)
        mates = (pairs % n_observations).astype(np.int32)
        return cls(*means, starts, mates, weights[pairs] / len(answers), shared[pairs])


def answers_in_repeat(design: Design, places: Places, forests: Iterable[tuple[Trial, Forest]]) -> Arrays:
    """Each place by its fold's forest. A pair is a place and one of its leaf mates, as one number."""
    table, mates = design.table, []
    predicted, base = np.empty((2, len(places)))
    values = np.empty((len(places), table.n_predictors))
    for trial, forest in forests:
        training, X = filled(table.rows(trial.fit), places.X[trial.held])
        values[trial.held], base[trial.held] = forest_shap(forest, X, owners=table.owners)
        predicted[trial.held] = forest.average(leaves := forest.leaves(X))
        leaf_mates = LeafIndex.build(forest, forest.leaves(training.X)).mates(forest, leaves)
        listed = np.nonzero(leaf_mates.rows >= 0)
        pairs = trial.held[listed[0]] * len(table.y) + trial.fit[leaf_mates.rows[listed]]
        mates.append((pairs, leaf_mates.weights[listed], leaf_mates.shared[listed].astype(np.int32)))
    pairs, weights, shared = map(np.concatenate, zip(*mates, strict=True))
    return {
        "predicted": predicted,
        "base": base,
        "values": values,
        "pairs": pairs,
        "weights": weights,
        "shared": shared,
    }


@dataclass(frozen=True)
class Setup:
    """One choice of predictors, over all repeats and folds."""

    scores: dict[str, Any]  # of the linear model and the forest
    impurity: np.ndarray  # each predictor's share, in %

    @classmethod
    def of(cls, observed: np.ndarray, linear: np.ndarray, forest: np.ndarray, impurity: np.ndarray) -> "Setup":
        scores = {
            name: mean_scores(score(observed, run) | {"r": correlation(observed, run)} for run in runs)
            for name, runs in zip(COMPARED, (linear, forest), strict=True)
        }
        return cls(scores, 100 * impurity.mean(axis=(0, 1)))


@dataclass(frozen=True)
class Repeats(Result):
    averaged: Averaged  # for the sites of the study's own table
    setups: dict[str, Setup]
    kept: np.ndarray  # repeats × folds × predictors
    z_scores: np.ndarray | None  # Boruta's medians, of the same shape
    shadows: np.ndarray | None
    predictors: list[str]

    @property
    def empty_folds(self) -> int:
        return int((~self.kept.any(axis=2)).sum())

    def summary(self) -> dict[str, Any]:
        usually = [
            name for name, share in zip(self.predictors, self.kept.mean(axis=(0, 1)), strict=True) if share >= 0.5
        ]
        return {
            "repeats": {"repeats": len(self.kept), "folds": self.kept.shape[1], "empty": self.empty_folds},
            "repeated": {name: setup.scores for name, setup in self.setups.items()},
            "impurity": {
                name: dict(zip(self.predictors, setup.impurity.tolist(), strict=True))
                for name, setup in self.setups.items()
            },
            "selection": {} if self.z_scores is None else {"boruta": usually},
        }


def _one_repeat(design: Design, places: Places, repeat: int) -> Arrays:
    table, forests, by_fold = design.table, [], []
    compared = {name: np.empty(len(places)) for name in ("linear", "linear_all", "forest_all")}
    for trial in design.trials(repeat, places):
        training, X = filled(table.rows(trial.fit), places.X[trial.held])
        kept, decisions = pipeline_of(design.settings).select(training, trial.seed)
        forests.append((trial, forest := training.grow(trial.seed, kept)))
        whole = forest if kept.all() else training.grow(trial.seed)
        compared["forest_all"][trial.held] = whole.predict(X)
        compared["linear"][trial.held] = linear_predictions(training, kept, X)
        compared["linear_all"][trial.held] = linear_predictions(training, np.ones_like(kept), X)
        fold = {"kept": kept, "impurity": training.importance(forest), "impurity_all": training.importance(whole)}
        if decisions:
            fold |= {"z": np.nanmedian(decisions.scores, axis=0), "shadows": np.median(decisions.shadows, axis=0)}
        by_fold.append(fold)
    return answers_in_repeat(design, places, forests) | compared | stacked(by_fold)


def _run(context: Context, on_progress: OnProgress) -> Repeats:
    if (count := len(context.main_table)) > MAX_REPEATED_SITES:
        raise GeoXAIError(f"[repeated] is limited to {MAX_REPEATED_SITES:,} sites, and this study has {count:,}.")
    design, observations, small_parts = Design.of(context), context.observations, []

    def finished() -> Iterator[Arrays]:
        work = partial(_one_repeat, design, Places.of(context.main_table))
        for repeat in context.repeat("repeat", work, design.repeats, on_progress):
            small_parts.append(
                {name: repeat[name] for name in repeat.keys() - {"pairs", "weights", "shared", "values"}}
            )
            yield repeat

    averaged = Averaged.over(finished(), count, len(observations))
    runs, y, rows = stacked(small_parts), observations.y, observations.rows
    setups = {"all": Setup.of(y, runs["linear_all"][:, rows], runs["forest_all"][:, rows], runs["impurity_all"])}
    if design.settings.boruta:
        setups["boruta"] = Setup.of(y, runs["linear"][:, rows], runs["predicted"][:, rows], runs["impurity"])
    names = [predictor.column for predictor in context.study.predictors]
    return Repeats(averaged, setups, runs["kept"], runs.get("z"), runs.get("shadows"), names)


def _settings(results: Results) -> Any:
    settings = repeated_settings(results.study).model_dump(exclude={"similarity", "link_from"})
    return [settings, results.effort, results.study.validation.folds, results.study.seed]


REPEATS = Step(
    "repeats",
    "Repeating cross-validation",
    Repeats,
    _run,
    needs=lambda _: [OBSERVATIONS],
    settings=_settings,
    version=2,
    applies=lambda results: bool(results.study.repeated) and results.target.most_classes <= 2,
)
