"""What a model has to say about one site."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoxai_app.analyses.cases import CASES, SIMILAR, TOLERANCE
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.predictions import FIT, PREDICTIONS
from geoxai_app.methods.classes import as_probabilities, likeliest
from geoxai_app.methods.samples import sample_of
from geoxai_app.models.base import Fitted, Model, core_models, reference_model
from geoxai_app.models.classes import outcome_contributions
from geoxai_app.models.data import Contributions, Influence
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject, subject_at

MOST_CANDIDATES = 10_000  # for the site that a study opens on


@dataclass(frozen=True)
class Explanation:
    """The base value and the contributions add up to the prediction."""

    subject: Subject
    model: Model
    fitted: Fitted
    is_stored: bool  # neither the site's values nor the model's settings were changed
    observed: float
    predicted: float
    held_out: bool
    base_value: float
    contributions: np.ndarray
    location: float | None  # the part of the base value that is the place's
    spread: np.ndarray | None  # each contribution's SD over repeats
    prediction: np.ndarray  # as the model gives it, in one row
    outcome: int | None  # for classes, the one whose probability `predicted` is
    regional: float | None = None  # the part of the base value that all places shared at that time

    @property
    def row(self) -> int:
        return self.subject.row

    @property
    def probabilities(self) -> np.ndarray:
        return as_probabilities(self.prediction)[0]

    @property
    def chosen(self) -> int:
        """The likeliest class."""
        return int(likeliest(self.prediction)[0])

    @cached_property
    def influence(self) -> Influence | None:
        return self.fitted.influence(self.subject.place)


@dataclass(frozen=True)
class Case:
    """A site's case and its evidence. The errors are held-out ones, and NaN where there is none."""

    label: str  # empty without an error
    held_out_prediction: float
    error: float
    tolerance: float
    neighbours: np.ndarray
    closeness: np.ndarray
    neighbour_errors: np.ndarray
    neighbour_misses: np.ndarray
    distance: float  # to the neighbours
    spread: float  # among them
    far: bool
    refusal: str  # why the model has no held-out errors at training sites


def _explained(prediction: np.ndarray, outcome: int | None) -> float:
    return float(prediction[0] if outcome is None else as_probabilities(prediction)[0, outcome])


def explain_site(
    results: StudyResults, where: int | Subject, model: Model, adjusted: Fitted | None = None
) -> Explanation:
    """`adjusted` is the model's fit with other settings."""
    subject = where if isinstance(where, Subject) else subject_at(results, where)
    row, predictions, fitted = subject.row, results[PREDICTIONS(model)], adjusted or results[FIT(model)]
    is_stored = not subject.changed and fitted is results[FIT(model)]
    prediction = predictions.predicted[[row]] if is_stored else fitted.predict(subject.place)
    usual = results.task.usual_outcome(prediction)
    outcome = usual if subject.outcome is None else subject.outcome
    in_advance = is_stored and results.has(SHAP(model)) and not np.isnan(results[SHAP(model)].base[row])
    shap: Contributions
    if in_advance and outcome == usual:
        shap, at = results[SHAP(model)], row
    else:
        shap, at = outcome_contributions(fitted, subject.place, results.effort, outcome), 0
    base, values = float(shap.base[at]), shap.values[at]
    location = None if shap.location is None else float(shap.location[at])
    if coordinates := results[DATA_WARNINGS].coordinates if results.has(DATA_WARNINGS) else []:
        # Two columns that together say where the site is are one thing to a reader.
        moved, values = float(values[coordinates].sum()), values.copy()
        base, location, values[coordinates] = base + moved, (location or 0.0) + moved, 0
    return Explanation(
        subject,
        model,
        fitted,
        is_stored,
        float(results.sites.observed[row]),
        _explained(prediction, outcome),
        bool(predictions.held_out[row]),
        base,
        values,
        location,
        None if shap.spread is None else shap.spread[at],
        prediction,
        outcome,
        None if shap.regional is None else float(shap.regional[at]),
    )


def case_of(results: StudyResults, explanation: Explanation) -> Case | None:
    """None until cases are computed. A changed site has no observation, and so no case."""
    model, row = explanation.model, explanation.row
    if not explanation.is_stored or not results.has(CASES(model)):
        return None
    similar, held_out = results[SIMILAR(model)], results[HELD_OUT(model)]
    return Case(
        str(results[CASES(model)].labels[row]),
        _explained(held_out.predicted[[row]], explanation.outcome),
        float(held_out.errors[row]),
        results[TOLERANCE].value,
        similar.rows[row],
        similar.closeness[row],
        held_out.errors[similar.rows[row]],
        np.abs(held_out.misfits[similar.rows[row]]) >= results[TOLERANCE].value,
        float(similar.distances[row].mean()),
        float(similar.spread[row]),
        bool(similar.far[row]),
        held_out.refusal,
    )


def paired_with(results: StudyResults, model: Model) -> list[Model]:
    """The model and the one that it is shown beside. Of the two, a core model keeps its usual side."""
    first, second = core_models(results)
    if model is second:
        return [first, second]
    return [model, second if model is first or model.stage > first.stage else first]


def contrasting_row(results: StudyResults) -> int:
    """The study's second choice, or else the largest miss."""
    if results.study.second_site in results.sites.row_of_id:
        return results.row_of(str(results.study.second_site))
    rows = results.sites.assessed
    return int(rows[np.argmax(np.abs(results[HELD_OUT(reference_model(results))].errors[rows]))])


def telling_row(results: StudyResults) -> int:
    """The study's choice, or else the sound prediction that lies furthest from its base value."""
    if results.study.first_site in results.sites.row_of_id:
        return results.row_of(str(results.study.first_site))
    rows, model = sample_of(results.sites.assessed, MOST_CANDIDATES), reference_model(results)
    distances = results[SIMILAR(model)].distances[rows].mean(axis=1)
    sound = (results[CASES(model)].labels[rows] == "III-A") & (distances <= np.quantile(distances, 0.75))
    moved = np.abs(results.predicted(model)[rows] - np.nanmean(results[SHAP(model)].base))
    return int(rows[np.argmax(np.where(sound, moved, 0))])
