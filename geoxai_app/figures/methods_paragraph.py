"""A study's methods as one paragraph for a paper, with the works that it cites."""

import re
import tomllib
from dataclasses import dataclass
from importlib.metadata import version

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.analyses.predictions import FIT
from geoxai_app.figures import wording
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.headline import headline_sentence
from geoxai_app.models.base import Model
from geoxai_app.service.headline import headline_of
from geoxai_app.service.results import StudyResults
from geoxai_app.service.warnings import warnings_for
from geoxai_app.settings import bundled
from geoxai_app.steps.folds import MATCHED_FOLDS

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


def _data(results: StudyResults) -> str:
    study, counts = results.study, {name: len(results.sites.rows(key)) for key, name in wording.SPLIT_NAMES.items()}
    sites = _listed([f"{count:,} {name.lower()}" for name, count in counts.items() if count])
    labels = [predictor.label for predictor in study.predictors]
    names = (
        f" ({'; '.join(labels) if ',' in ''.join(labels) else _listed(labels)})" if len(labels) <= MOST_LISTED else ""
    )
    scale = ", as its natural logarithm," if results.target.log else ""
    if results.task.classes:
        scale = f", in the classes {'; '.join(results.task.classes)},"
    return (
        f"{Formats(results).measured_title}{scale} was modelled from {len(labels)} "
        f"{'predictor' if len(labels) == 1 else 'predictors'}{names} at {sites} {study.sites_noun}."
    )


def _skill(results: StudyResults, model: Model) -> list[str]:
    if not (headline := headline_of(results, model)):
        return []
    sentences = [f"It scored {headline_sentence(results, model).partition(': ')[2]}"]
    if headline.split == "matched":
        sentences.append(
            f"The {results[MATCHED_FOLDS].get_n_splits()} folds were drawn so that the distances from held-out to "
            "training places match those at which the model predicts (Linnenbrink et al. 2024)."
        )
    return sentences


def _trust(results: StudyResults, model: Model) -> list[str]:
    sentences, study = [], results.study
    if results.has(INTERVALS(model)) and (calibration := results[INTERVALS(model)].calibration):
        sentences.append(
            f"{calibration.level:.0%} conformal prediction intervals (Lei et al. 2018) covered "
            f"{calibration.overall.coverage:.1%} of {calibration.overall.sites:,} held-out observations."
        )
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
        _data(results),
        results.study.stand_in,
        f"The model was “{model.label}”{': ' + _continued(description) if description else '.'}",
        *_skill(results, model),
        "Predictions were attributed to the predictors by SHAP values (Lundberg and Lee 2017).",
        *_trust(results, model),
        f"All was computed with GeoXAI {version('geoxai')} (seed {results.study.seed}, {results.effort} effort).",
        f"Caveats: {' '.join(warnings)}" if warnings else "",
    ]
    paragraph = " ".join(filter(None, sentences))
    works = tomllib.loads((bundled("data") / "references.toml").read_text("utf-8"))
    references = {work for mention, work in works.items() if re.search(mention, paragraph)}
    return Methods(paragraph, sorted(references))
