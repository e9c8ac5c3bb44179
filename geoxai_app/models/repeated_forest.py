"""The cross-validated forest: the mean of the forests that held a site out in repeated cross-validation."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from geoxai_app.methods.scaling import Scaling
from geoxai_app.methods.selection.pipeline import filled
from geoxai_app.methods.shap.geo_shapley import GeoShapley, forest_geo_shapley, location_last
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.models.base import Fitted, Model, register
from geoxai_app.models.data import SHARED_LEAVES, Closeness, Contributions, Influence, Neighbours, Observations, Places
from geoxai_app.models.located import padded
from geoxai_app.models.repeats import (
    REPEATS,
    Averaged,
    Design,
    Repeats,
    Trial,
    answers_in_repeat,
    pipeline_of,
    repeated_table,
)
from geoxai_app.steps import Context, Result, Results, Stage, Step
from geoxai_app.steps.folds import Folds
from geoxai_app.study.schema import RepeatedSettings, Study
from geoxai_app.threads import OnProgress, ignore, map_threads


@dataclass(frozen=True)
class OneForest(Fitted):
    """What one fold of one repeat fits."""

    forest: Forest
    fill: np.ndarray

    def predict(self, places: Places) -> np.ndarray:
        return self.forest.predict(np.where(np.isnan(places.X), self.fill, places.X))


@dataclass(frozen=True)
class RepeatedFit(Fitted):
    design: Design
    repeats: Repeats
    # The forests and answers for the places last asked about, since a what-if asks about one site many times.
    _forests: dict[bytes, list[list[tuple[Trial, Forest]]]] = field(default_factory=dict)
    _answers: dict[bytes, Averaged] = field(default_factory=dict)

    def _regrow(self, places: Places, repeat: int) -> list[tuple[Trial, Forest]]:
        return [
            (trial, filled(self.design.table.rows(trial.fit), places.X[:0])[0].grow(trial.seed, kept))
            for trial, kept in zip(self.design.trials(repeat, places), self.repeats.kept[repeat], strict=True)
            if len(trial.held)
        ]

    def regrown_answers(self, places: Places) -> Averaged:
        repeats, sites, question = range(self.design.repeats), places.rows.tobytes(), places.X.tobytes()
        if answers := self._answers.get(sites + question):
            return answers
        if len(places) > 1:  # too many forests to keep
            by_repeat = map_threads(lambda k: answers_in_repeat(self.design, places, self._regrow(places, k)), repeats)
        else:
            forests = self._forests.get(sites) or map_threads(lambda k: self._regrow(places, k), repeats)
            self._forests.clear()
            self._forests[sites] = forests
            by_repeat = [answers_in_repeat(self.design, places, own) for own in forests]
        self._answers.clear()
        self._answers[sites + question] = answers = Averaged.over(by_repeat, len(places), len(self.training))
        return answers

    def _averaged(self, places: Places) -> tuple[Averaged, np.ndarray]:
        """The answers, and the places' positions in them."""
        if places.changes or places.rows.min() < 0 or places.rows.max() >= len(self.repeats.averaged.predicted):
            return self.regrown_answers(places), np.arange(len(places))
        return self.repeats.averaged, places.rows

    def predict(self, places: Places) -> np.ndarray:
        averaged, positions = self._averaged(places)
        return averaged.predicted[positions]

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        averaged, positions = self._averaged(places)
        return Contributions(averaged.values[positions], averaged.base[positions], spread=averaged.spread[positions])

    def geo_shapley(self, places: Places, coordinates: list[int], on_progress: OnProgress = ignore) -> GeoShapley:
        """The mean over the forests that held each place out."""
        players, runs = location_last(self.training.owners, coordinates), []
        for repeat in range(self.design.repeats):
            effects = np.empty((len(places), 2 * players.max() + 2))
            for trial, forest in self._regrow(places, repeat):
                one = forest_geo_shapley(
                    forest, filled(self.design.table.rows(trial.fit), places.X[trial.held])[1], players
                )
                effects[trial.held] = np.column_stack([one.base_values, one.location, one.primary, one.interaction])
            runs.append(effects)
            on_progress(len(runs) / self.design.repeats)
        means = np.mean(runs, axis=0)
        primary, interaction = np.split(means[:, 2:], 2, axis=1)
        return padded(
            replace(one, base_values=means[:, 0], location=means[:, 1], primary=primary, interaction=interaction),
            coordinates,
        )

    def influence(self, place: Places) -> Influence:
        averaged, [position] = self._averaged(place)
        own = slice(*averaged.starts[position : position + 2])
        return Influence.ranked(self.training.rows[averaged.mates[own]], averaged.weights[own], averaged.shared[own])

    def neighbours(self, places: Places, count: int) -> Neighbours:
        averaged, positions = self._averaged(places)
        closest = Neighbours(np.full((len(places), count), -1), np.zeros((len(places), count), int))
        for k, (start, stop) in enumerate(zip(averaged.starts[positions], averaged.starts[positions + 1], strict=True)):
            best = start + np.lexsort((-averaged.weights[start:stop], -averaged.shared[start:stop]))[:count]
            closest.positions[k, : len(best)] = averaged.mates[best]
            closest.closeness[k, : len(best)] = averaged.shared[best]
        return closest

    @property
    def closeness(self) -> Closeness:
        return SHARED_LEAVES

    def basis(self, place: Places) -> str:
        return f"held out in {self.design.repeats} repeats"


@register
@dataclass(frozen=True)
class RepeatedForest(Model):
    name, label, colour, fitted_type = "repeated", "Cross-validated forest", "#2a3140", RepeatedFit
    rank, stage, family = 30, Stage.HEADLINE, "repeated"
    holds_out = exact = leading = slow_folds = True
    scored_in_sample = stores_fit = False
    most_classes, class_limit = 2, "it averages the explanations of one probability over its repeats"

    repeating: RepeatedSettings
    seed: int
    kept: np.ndarray | None = None  # in a fold where Boruta has already chosen

    @classmethod
    def for_study(cls, study: Study, effort: str, own: Any) -> Self | None:
        if not study.repeated:
            return None
        return cls(study.repeated.model_copy(update={"similarity": None, "link_from": None}), study.seed)

    def needs(self, folds: Step[Folds] | None) -> list[Step[Result]]:
        return [REPEATS]

    def in_fold(self, context: Context, folds: Step[Folds], fold: int) -> Self:
        """The random folds are usually those of the first repeat."""
        trials, fit = Design.of(context).trials(0, context.observations.as_places()), context[folds].split()[fold][0]
        for trial, kept in zip(trials, context[REPEATS].kept[0], strict=True):
            if np.array_equal(trial.fit, fit):
                return replace(self, seed=trial.seed, kept=kept)
        return self

    def fit_study(self, context: Context, on_progress: OnProgress) -> RepeatedFit:
        return RepeatedFit(context.observations, Design.of(context), context[REPEATS])

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> OneForest:
        training, _ = filled(repeated_table(observations, self.repeating), observations.X[:0])
        kept = pipeline_of(self.repeating).select(training, self.seed)[0] if self.kept is None else self.kept
        return OneForest(observations, training.grow(self.seed, kept), Scaling.fit(observations.X).fill)

    def describe(self, results: Results, fitted: RepeatedFit) -> str:
        settings, design = self.repeating, fitted.design
        boruta = ", and Boruta (Kursa and Rudnicki 2010) chooses the predictors in each fold, on at most 500 rows"
        return (
            f"After Fania et al. (2024): {design.folds} folds, repeated {design.repeats} times, with {settings.trees} "
            f"trees that try {settings.share_per_split:.0%} of the predictors at a split. Gaps take the fold's "
            f"training median{boruta if settings.boruta else ''}. A {results.study.site_noun}'s prediction, SHAP "
            "values and leaf weights are means over the forests that held it out."
        )
