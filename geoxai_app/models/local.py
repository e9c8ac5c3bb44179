"""What models with a fit for each place have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from geoxai_app.methods.neighbours import nearest
from geoxai_app.models.base import Fitted, Model
from geoxai_app.models.data import Closeness, Neighbours, Places
from geoxai_app.sphere import great_circle_km, unit_vectors
from geoxai_app.steps import Result
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class LocalStatistics(Result):
    """A row for each place."""

    r2: np.ndarray  # held out, over its neighbourhood
    importance: np.ndarray | None = None  # each predictor's share, in %
    slopes: np.ndarray | None = None  # for each model input


@dataclass(frozen=True)
class Neighbourhood:
    centre: int  # the training site whose fit this is
    radius_km: float
    rows: np.ndarray


@dataclass(frozen=True)
class LocalFit(Fitted):
    bandwidth: float
    bandwidths: np.ndarray  # those searched
    curve: np.ndarray  # their scores

    @abstractmethod
    def statistics(self, places: Places, held_out: np.ndarray, on_progress: OnProgress) -> LocalStatistics:
        """`held_out` are its predictions of the training sites."""

    @property
    def knows_location(self) -> bool:
        return True

    @property
    def counts_places(self) -> bool:
        """Whether its bandwidth is a number of places, and not kilometres."""
        return True

    @cached_property
    def _points(self) -> np.ndarray:
        return unit_vectors(*self.training.coordinates.T)

    def neighbours(self, places: Places, count: int) -> Neighbours:
        """The kernel's heaviest sites are the nearest."""
        points, own = unit_vectors(*places.coordinates.T), self.training.own_place(places)
        positions, chords = nearest(self._points, points, count, self.training.places, own)
        return Neighbours(positions, great_circle_km(chords))

    @property
    def closeness(self) -> Closeness:
        return Closeness("km", "km", "distance on the ground", 1)

    @property
    def tuning(self) -> dict[str, float]:
        return {"bandwidth": self.bandwidth}

    def summary(self) -> dict[str, Any]:
        return {"bandwidths": self.bandwidth}


@dataclass(frozen=True)
class AdjustableFit(LocalFit):
    """One that a reader can ask again with another bandwidth, or blended with the global model."""

    local_weight: float

    @abstractmethod
    def adjusted(self, bandwidth: float | None, local_weight: float | None) -> Self:
        """With the nearest settings that can be shown. It is itself if they are the study's."""

    @property
    @abstractmethod
    def bandwidth_range(self) -> tuple[float, float]: ...

    @abstractmethod
    def neighbourhood(self, place: Places) -> Neighbourhood: ...


class LocalModel(Model):
    fitted_type: ClassVar[type[LocalFit]]
    criterion: ClassVar[str]  # what its bandwidth's curve shows
    family = "local"
    holds_out = exact = True
