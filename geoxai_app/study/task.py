"""What kind of thing is predicted: its scale, its scores, a site's error, what a miss is, and its intervals."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from geoxai_app.methods.classes import likeliest, perfect_prediction, probability_of
from geoxai_app.methods.validation.class_scores import class_scores
from geoxai_app.methods.validation.data_checks import robust_sd
from geoxai_app.methods.validation.scores import Scores, score
from geoxai_app.settings import MAX_CLASSES
from geoxai_app.study.sites import Sites
from geoxai_app.study.variables import Target

WILD_ERROR = 6  # robust standard deviations
LARGEST_LOGARITHM = 700  # beyond, its exponential is no float
ROWS_PER_CODE = 3


@dataclass(frozen=True)
class Task:
    """A number, modelled as it is."""

    score_names: ClassVar[dict[str, str]] = {"r2": "R²", "rmse": "RMSE", "mae": "MAE"}
    skill: ClassVar[str] = "r2"  # the score that is quoted first; higher is better
    loss: ClassVar[str] = "rmse"  # the one that models are ranked by; lower is better
    no_skill: ClassVar[float] = 0.0  # a skill of this or less is of no use
    chance: ClassVar[str] = "no better than the mean"

    target: Target
    minimum: float = -np.inf  # on the modelled scale
    maximum: float = np.inf
    classes: tuple[str, ...] = ()

    @property
    def unit(self) -> str:
        """Of predictions, errors and contributions."""
        return self.target.unit

    @property
    def is_transformed(self) -> bool:
        return False

    def encode(self, measured: Any) -> Any:
        """From the target's own unit to the modelled scale."""
        return measured

    def decode(self, modelled: Any) -> Any:
        return modelled

    def scores(self, observed: np.ndarray, predicted: np.ndarray) -> Scores:
        return score(observed, predicted)

    def pooled_scores(self, observed: np.ndarray, predicted: np.ndarray, folds: np.ndarray) -> Scores:
        """Of the predictions of several folds together."""
        return self.scores(observed, predicted)

    def errors(self, observed: Any, predicted: Any) -> Any:
        """Signed; NaN where nothing was observed."""
        return observed - predicted

    def misfits(self, observed: Any, predicted: Any) -> Any:
        """What is a miss once it reaches the tolerance."""
        return self.errors(observed, predicted)

    def typical_misfit(self, misfits: np.ndarray) -> Scores:
        return {"rmse": float(np.sqrt(np.mean(misfits**2))) if len(misfits) else None}

    def perfect(self, observed: np.ndarray) -> np.ndarray:
        """The prediction that would have no error."""
        return perfect_prediction(observed, len(self.classes))

    def explained(self, predicted: np.ndarray) -> np.ndarray:
        """The one number of each prediction that its contributions add up to."""
        return predicted

    def usual_outcome(self, prediction: np.ndarray) -> int | None:
        """For one row: the class whose probability that is."""
        return None

    def tolerance(self, held_out_errors: np.ndarray) -> float:
        """The error from which a prediction is a miss: the RMSE, less any wild errors.

        It is never zero, or even a perfect prediction would miss.
        """
        usual = np.abs(held_out_errors) <= (WILD_ERROR * robust_sd(held_out_errors) or np.inf)
        return self.target.tolerance or max(float(np.sqrt(np.mean(held_out_errors[usual] ** 2))), 1e-12)

    def interval(self, predicted: np.ndarray, half_width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.clip([predicted - half_width, predicted + half_width], self.minimum, self.maximum)
        return low, high


class LogTask(Task):
    """A positive number, modelled as its natural logarithm."""

    @property
    def unit(self) -> str:
        return f"log {self.target.unit or self.target.label.lower()}"

    @property
    def is_transformed(self) -> bool:
        return True

    def encode(self, measured: Any) -> Any:
        return np.log(measured)

    def decode(self, modelled: Any) -> Any:
        return np.exp(np.minimum(modelled, LARGEST_LOGARITHM))


class ClassTask(Task):
    """Classes, numbered from 0 and predicted as `methods.classes` describes."""

    score_names: ClassVar[dict[str, str]] = {
        "auc": "AUC",
        "log_loss": "Log loss",
        "brier": "Brier score",
        "accuracy": "Accuracy",
        "balanced_accuracy": "Balanced accuracy",
    }
    skill, loss, no_skill, chance = "auc", "brier", 0.6, "little or no better than chance"

    @property
    def unit(self) -> str:
        return ""

    def scores(self, observed: np.ndarray, predicted: np.ndarray) -> Scores:
        return class_scores(observed, predicted)

    def pooled_scores(self, observed: np.ndarray, predicted: np.ndarray, folds: np.ndarray) -> Scores:
        """A constant in each fold ranks nothing, though holding a class out lowers its fold's constant."""
        scores = self.scores(observed, predicted)
        is_constant = not any(np.ptp(predicted[folds == fold], axis=0).any() for fold in np.unique(folds))
        return scores | {"auc": 0.5} if is_constant and scores["auc"] is not None else scores

    def errors(self, observed: Any, predicted: Any) -> Any:
        """Of two classes, 1 or 0 less the probability. Of more, what the observed class's probability lacks of 1."""
        return observed - predicted if len(self.classes) == 2 else 1 - probability_of(observed, predicted)

    def misfits(self, observed: Any, predicted: Any) -> Any:
        """1 where misclassified, and else 0."""
        return np.sign(np.abs(observed - likeliest(predicted)))

    def typical_misfit(self, misfits: np.ndarray) -> Scores:
        return {"misclassified": float(misfits.mean()) if len(misfits) else None}

    def explained(self, predicted: np.ndarray) -> np.ndarray:
        """The probability of the positive class of two, or else of the likeliest."""
        return predicted if predicted.ndim == 1 else predicted.max(axis=1)

    def usual_outcome(self, prediction: np.ndarray) -> int | None:
        return 1 if prediction.ndim == 1 else int(prediction[0].argmax())

    def tolerance(self, held_out_errors: np.ndarray) -> float:
        """Neighbours miss, as a group, if half of them are misclassified."""
        return 0.5


def may_be_codes(numbers: np.ndarray) -> bool:
    """Whether they are a few whole numbers, each used again and again, as the codes of classes are."""
    known = numbers[~np.isnan(numbers)]
    distinct = np.unique(known)
    is_few = 2 <= len(distinct) <= min(MAX_CLASSES, len(known) / ROWS_PER_CODE)
    return is_few and bool((distinct == distinct.round()).all())


def _bounds_shown(target: Target, measured: np.ndarray) -> tuple[float, float]:
    """Counts and concentrations stop at 0, and shares at 1 or 100% too."""
    if measured.min() < 0:
        return -np.inf, np.inf
    if target.is_percentage and measured.max() <= 100:
        return 0.0, 100.0
    return 0.0, 1.0 if not target.unit and measured.max() <= 1 else np.inf


def task_of(target: Target, sites: Sites | None = None) -> Task:
    """With `sites`, it knows the target's bounds: the study's, or else those that the training data show."""
    if target.is_classes:
        return ClassTask(target, 0.0, 1.0, sites.classes if sites else ())
    task = LogTask(target) if target.log else Task(target)
    if sites is None:
        return task
    minimum, maximum = _bounds_shown(target, task.decode(sites.observed[sites.training]))
    bounds = [
        minimum if target.minimum is None else target.minimum,
        maximum if target.maximum is None else target.maximum,
    ]
    bounds = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).tolist()
    with np.errstate(divide="ignore"):  # a logarithm has no lower bound at 0
        minimum, maximum = task.encode(np.maximum(bounds, 0) if target.log else bounds)
    return replace(task, minimum=float(minimum), maximum=float(maximum))
