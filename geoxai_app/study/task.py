"""What kind of thing is predicted: its scale, its scores, a site's error, what a miss is, and its intervals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geoxai_app.methods.validation.data_checks import robust_sd
from geoxai_app.methods.validation.scores import Scores, score
from geoxai_app.study.sites import Sites
from geoxai_app.study.variables import Target

WILD_ERROR = 6  # robust standard deviations
LARGEST_LOGARITHM = 700  # beyond, its exponential is no float


@dataclass(frozen=True)
class Task:
    """A number, modelled as it is."""

    target: Target
    minimum: float = -np.inf  # on the modelled scale
    maximum: float = np.inf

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

    def errors(self, observed: Any, predicted: Any) -> Any:
        """Signed; NaN where nothing was observed."""
        return observed - predicted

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


def _bounds_shown(target: Target, measured: np.ndarray) -> tuple[float, float]:
    """Counts and concentrations stop at 0, and shares at 1 or 100% too."""
    if measured.min() < 0:
        return -np.inf, np.inf
    if target.is_percentage and measured.max() <= 100:
        return 0.0, 100.0
    return 0.0, 1.0 if not target.unit and measured.max() <= 1 else np.inf


def task_of(target: Target, sites: Sites | None = None) -> Task:
    """With `sites`, it knows the target's bounds: the study's, or else those that the training data show."""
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
