"""Forests on the predictors that each of five rules keeps (Venkatraman Jagatha et al. 2024)."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from geoxai_app.methods.selection.monte_carlo import Runs
from geoxai_app.models.base import Model, Predictor, register
from geoxai_app.models.data import Observations, Places
from geoxai_app.models.forest import BareForest, ForestFit, training_table
from geoxai_app.models.selection import SELECTION_RUNS, kept_count, selection_in, selection_settings
from geoxai_app.settings import MAX_CLASSES
from geoxai_app.steps import Context, Result, Results, Step
from geoxai_app.steps.folds import Folds
from geoxai_app.study.schema import ForestSettings, Study
from geoxai_app.threads import OnProgress, ignore


@dataclass(frozen=True)
class SelectedFit(ForestFit):
    def basis(self, place: Places) -> str:
        return "out-of-bag, but helped to choose the predictors"


@dataclass(frozen=True)
class SelectedForest(Model):
    """It does not hold out: a training site has a say in the choice, though not in the trees that predict it."""

    method: ClassVar[str]  # of `methods` under [selection]
    chooses_in_each_run: ClassVar[bool] = False
    fitted_type, family, exact = SelectedFit, "selected", True
    most_classes = MAX_CLASSES

    growing: ForestSettings
    seed: int
    kept: np.ndarray | None = None  # known once the runs are

    @classmethod
    def for_study(cls, study: Study, effort: str, own: Any) -> Self | None:
        return cls(study.forest, study.seed) if study.selection and cls.method in study.selection.methods else None

    @abstractmethod
    def rule(self, runs: Any, study: Study) -> np.ndarray:
        """The predictors that it keeps: in each run, or by all runs together."""

    def kept_by_run(self, runs: Runs, count: int, study: Study) -> np.ndarray:
        return np.broadcast_to(self.rule(runs, study), (count, len(study.predictors)))

    def votes(self, runs: Runs, study: Study) -> np.ndarray | None:
        """For the rule that stands for its method: the predictors that each run would keep by itself."""
        return self.rule(runs, study) if self.chooses_in_each_run else None

    def needs(self, folds: Step[Folds] | None) -> list[Step[Result]]:
        return [selection_in(folds) if folds else SELECTION_RUNS]

    def fit_study(self, context: Context, on_progress: OnProgress) -> SelectedFit:
        selection = context[SELECTION_RUNS]
        first_run = self.kept_by_run(selection.runs, selection.count, context.study)[0]
        return replace(self, kept=first_run).fit(context.observations, on_progress)

    def in_fold(self, context: Context, folds: Step[Folds], fold: int) -> Self:
        return replace(self, kept=self.kept_by_run(context[selection_in(folds)].by_fold[fold], 1, context.study)[0])

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> SelectedFit:
        return SelectedFit.grown(observations, self.growing, self.seed, on_progress, self.kept)

    def refit(self, observations: Observations) -> Predictor:
        return BareForest(training_table(observations.core, self.growing).grow(self.seed, self.kept))


@register
class RFE(SelectedForest):
    name, label, colour, rank, method, chooses_in_each_run = "rfe", "RFE", "#56b4e9", 40, "rfe", True

    def rule(self, runs: Any, study: Study) -> np.ndarray:
        return runs.positions < kept_count(study)

    def describe(self, results: Results, fitted: Any) -> str:
        selection, step = results[SELECTION_RUNS], selection_settings(results.study).step
        dropped = f"{step:.0%} of those that remain" if step < 1 else f"{step:.0f}"
        return (
            f"After Venkatraman Jagatha, Schneider and Sauter (2024), it keeps {kept_count(results.study)} predictors, "
            f"dropping {dropped} at a step. There are {selection.count} Monte Carlo runs on {len(selection.rows):,} "
            f"training {results.study.sites_noun}, and the map shows the first. Each fold chooses again, from one run."
        )


@register
class RFECV(SelectedForest):
    name, label, colour, rank, method, chooses_in_each_run = "rfecv", "RFECV", "#0072b2", 41, "rfe", True

    def rule(self, runs: Any, study: Study) -> np.ndarray:
        return runs.ranks == 1

    def describe(self, results: Results, fitted: Any) -> str:
        return "As RFE, but it keeps the number of predictors that scores best in five folds."


@register
class ParsimoniousRFECV(SelectedForest):
    name, label, colour, rank, method = "rfecv_parsimonious", "RFECV parsimonious", "#0b3a5e", 42, "rfe"

    def rule(self, runs: Any, study: Study) -> np.ndarray:
        """What the runs agree on, or failing that the best predictor."""
        rank = runs.ranks.mean(axis=0)
        return (rank < 2) | (rank == rank.min())

    def describe(self, results: Results, fitted: Any) -> str:
        return "It keeps the predictors whose mean RFECV rank over the runs is below 2."


@register
class ParsimoniousSobol(SelectedForest):
    name, label, colour, rank, method = "sobol", "GSA parsimonious", "#e69f00", 43, "sobol"

    def rule(self, runs: Any, study: Study) -> np.ndarray:
        first = runs.indices[:, 0].mean(axis=0)
        return (first > selection_settings(study).threshold) | (np.arange(len(first)) == first.argmax())

    def votes(self, runs: Any, study: Study) -> np.ndarray | None:
        return runs.indices[:, 0] > selection_settings(study).threshold

    def describe(self, results: Results, fitted: Any) -> str:
        return (
            "After Venkatraman Jagatha, Schneider and Sauter (2024), it keeps the predictors whose mean first-order "
            f"Sobol index (Saltelli et al. 2010) over {results[SELECTION_RUNS].count} runs is above "
            f"{selection_settings(results.study).threshold:g}. Each fold chooses again, from one run."
        )


@register
class SobolWithExtras(ParsimoniousSobol):
    name, label, colour, rank = "sobol_forced", "GSA with extras", "#b8500a", 44

    @classmethod
    def for_study(cls, study: Study, effort: str, own: Any) -> Self | None:
        return super().for_study(study, effort, own) if selection_settings(study).forced else None

    def rule(self, runs: Any, study: Study) -> np.ndarray:
        return super().rule(runs, study) | np.array(study.matching(selection_settings(study).forced))

    def votes(self, runs: Any, study: Study) -> None:
        return None

    def describe(self, results: Results, fitted: Any) -> str:
        study = results.study
        forced = zip(study.predictors, study.matching(selection_settings(study).forced), strict=True)
        names = [f"{p.group.lower()} buffers" if p.radius else p.label for p, is_forced in forced if is_forced]
        return f"It keeps those, and: {'; '.join(dict.fromkeys(names))}."
