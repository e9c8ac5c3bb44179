"""A study's methods as one paragraph for a paper, with the works that it cites."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.cross_validation import CROSS_VALIDATION
from geoxai_app.analyses.forward import FORWARD
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.analyses.predictions import FIT
from geoxai_app.figures import wording
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.headline import headline_sentence
from geoxai_app.models.base import Model
from geoxai_app.service.headline import headline_of, scores_of
from geoxai_app.service.results import StudyResults
from geoxai_app.service.warnings import warnings_for, without_advice
from geoxai_app.settings import bundled
from geoxai_app.steps.folds import MATCHED_FOLDS
from geoxai_app.steps.sites import SITES
from geoxai_app.steps.times import mostly_forecasts
from geoxai_app.study.timeline import Timeline

MOST_LISTED = 12  # predictors


@dataclass(frozen=True)
class Methods:
    paragraph: str
    references: list[str]

    def __str__(self) -> str:
        return "\n".join([self.paragraph, "", "References", *self.references, ""])


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _continued(sentence: str) -> str:
    return sentence if sentence[:2].isupper() else sentence[:1].lower() + sentence[1:]


def _named(names: Sequence[str]) -> str:
    return "; ".join(names) if "," in "".join(names) else _listed(list(names))


def _data(results: StudyResults) -> list[str]:
    study, sites = results.study, results.sites
    counts = {split: len(sites.rows(split)) for split in wording.SPLIT_NAMES}
    unmeasured, labels = counts.pop("unmeasured"), [predictor.label for predictor in study.predictors]
    measured = _listed([f"{count:,} {wording.SPLIT_NAMES[split].lower()}" for split, count in counts.items() if count])
    names = f" ({_named(labels)})" if len(labels) <= MOST_LISTED else ""
    scale = ", as its natural logarithm," if results.target.log else ""
    if results.task.classes:
        scale = f", with the classes {_named(results.task.classes)},"
    predicted = f", and predicted for {unmeasured:,} without a measurement" if unmeasured else ""
    sentences = [
        f"{Formats(results).measured_title}{scale} was modelled from {len(labels)} "
        f"{'predictor' if len(labels) == 1 else 'predictors'}{names}, with {measured} {study.sites_noun}{predicted}."
    ]
    if timeline := sites.timeline:
        sentences.append(
            f"They are at {len(timeline.rows_of):,} stations and {len(timeline.steps):,} times, "
            f"{_period(timeline, slice(None))}."
        )
        if mostly_forecasts(results, "test"):
            sentences.append(f"The test was {_period(timeline, sites.rows('test'))}.")
    notices = results[SITES].notices
    if dropped := len(notices.get("dropped", ())):
        sentences.append(f"{_rows_were(dropped)} left out as unusable.")
    if moved := len(notices.get("rows_moved", ())):
        sentences.append(f"{_rows_were(moved)} moved to another split, so that no place is both trained on and tested.")
    return sentences


def _period(timeline: Timeline, rows: np.ndarray | slice) -> str:
    steps = timeline.step_of_row[rows]
    return f"from {timeline.label(steps.min())} to {timeline.label(steps.max())}"


def _rows_were(count: int) -> str:
    return "One row was" if count == 1 else f"{count:,} rows were"


def _skill(results: StudyResults, model: Model) -> list[str]:
    if not (headline := headline_of(results, model)):
        return []
    sentences = [f"It scored {headline_sentence(results, model).partition(': ')[2]}"]
    scores, is_forecast_test = scores_of(results, model), mostly_forecasts(results, "test")
    if headline.split == "matched" or (is_forecast_test and "matched" in scores):
        folds, match = results[MATCHED_FOLDS], "the distances from held-out to training places"
        how = f"random by place, as {match} then best match" if folds.is_random else f"drawn so that {match} match"
        sentences.append(
            f"The {folds.get_n_splits()} folds were {how} those at which the model predicts (Linnenbrink et al. 2024)."
        )
    if "forward" in scores and not is_forecast_test:
        sentences.append("For the future, each stretch of time was predicted by a fit to the earlier ones alone.")
    if results.best_model() is model and results.offers(CROSS_VALIDATION(model)):
        sentences.append(
            f"It was chosen from {len(results.models_with())} models by cross-validation of the training data"
            + (
                ", before the test."
                if headline.split == "test"
                else ", so its score at new places is slightly optimistic."
            )
        )
    return sentences


def _trust(results: StudyResults, model: Model) -> list[str]:
    sentences, study = [], results.study
    if results.has(INTERVALS(model)) and (calibration := results[INTERVALS(model)].calibration):
        sentences.append(
            f"{calibration.level:.0%} conformal prediction intervals (Lei et al. 2018) covered "
            f"{calibration.overall.coverage:.1%} of {calibration.overall.sites:,} held-out observations."
        )
    if results.has(FORWARD(model)) and (coverage := results[FORWARD(model)].coverage) is not None:
        sentences.append(f"At later times, intervals sized by the earlier errors alone covered {coverage:.0%}.")
    if results.has(PREDICTION_SETS(model)) and (sets := results[PREDICTION_SETS(model)].calibration):
        sentences.append(
            f"{sets.level:.0%} conformal prediction sets, calibrated for each class (Vovk 2012), covered "
            f"{sets.overall.coverage:.1%} of {sets.overall.sites:,} held-out observations."
        )
    if results.has(APPLICABILITY(model)):
        sentences.append(
            f"{int(results[APPLICABILITY(model)].outside.sum()):,} of the {len(results.sites):,} {study.sites_noun} "
            "lie outside its area of applicability (Meyer and Pebesma 2021)."
        )
    if results.has(CASES(model)):
        sentences.append(
            f"Each held-out error was judged against those of the {study.cases.neighbours} most similar training "
            f"{study.sites_noun} (Stadtler et al. 2022)."
        )
    return sentences


def methods_of(results: StudyResults, model: Model) -> Methods:
    """Of what is computed so far."""
    description = model.describe(results, results[FIT(model)])
    warnings = warnings_for(results, model)
    sentences = [
        *_data(results),
        results.study.stand_in,
        f"The model was “{model.label}”{': ' + _continued(description) if description else '.'}",
        *_skill(results, model),
        "Predictions were attributed to the predictors by SHAP values (Lundberg and Lee 2017).",
        *_trust(results, model),
        f"All was computed with GeoXAI {version('geoxai')} (seed {results.study.seed}, {results.effort} effort).",
        f"Caveats: {' '.join(map(without_advice, warnings))}" if warnings else "",
    ]
    paragraph = " ".join(filter(None, sentences))
    works = tomllib.loads((bundled("data") / "references.toml").read_text("utf-8"))
    references = {work for mention, work in works.items() if re.search(mention, paragraph)}
    return Methods(paragraph, sorted(references))
