"""What a model is fitted to, what it is asked about, and the forms of its answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.methods.classes import perfect_prediction
from geoxai_app.study.sites import Sites
from geoxai_app.threads import chunks


def _seconds(sites: Sites, rows: Any) -> np.ndarray | None:
    return sites.timeline.times.view(np.int64)[rows] if sites.timeline else None


def _some(of: Any, names: tuple[str, ...], positions: Any) -> dict[str, Any]:
    return {name: values[positions] for name in names if (values := getattr(of, name)) is not None}


@dataclass(frozen=True)
class Places:
    """Places to predict at, with their predictors encoded as model inputs."""

    rows: np.ndarray  # each one's row among the study's sites, or -1 for a place that is no site
    X: np.ndarray
    coordinates: np.ndarray  # longitude and latitude
    changes: dict[int, Any] = field(default_factory=dict)  # by predictor, values that are not the sites' own
    in_sample: bool = False  # a training site is then predicted with its own observation
    times: np.ndarray | None = None  # in seconds, for a study over time

    @classmethod
    def of(cls, sites: Sites, rows: Any = slice(None)) -> "Places":
        return cls(np.arange(len(sites))[rows], sites.X[rows], sites.coordinates[rows], times=_seconds(sites, rows))

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, positions: Any) -> "Places":
        return replace(self, **_some(self, ("rows", "X", "coordinates", "times"), positions))

    def chunks(self, size: int) -> Iterator["Places"]:
        return map(self.subset, chunks(len(self), size))


@dataclass(frozen=True)
class Observations:
    """Training sites."""

    rows: np.ndarray  # each one's row among the study's sites
    X: np.ndarray
    y: np.ndarray
    coordinates: np.ndarray
    places: np.ndarray  # a number that rows at one location share
    in_core: np.ndarray  # the sample that stands for a large study where all of it would be too slow
    owners: np.ndarray  # each input's predictor
    is_category: np.ndarray  # for each predictor
    n_classes: int = 0  # that `y` numbers; 0 if it is a quantity
    times: np.ndarray | None = None

    @classmethod
    def of(cls, sites: Sites, rows: np.ndarray) -> "Observations":
        # Numbered afresh, so that other rows of the table have no say in any random draw.
        places = pd.factorize(sites.places[rows])[0]
        in_core = sites.in_core[rows] | (sites.splits[rows] != "train")
        X, y = sites.X if len(rows) == len(sites) else sites.X[rows], sites.observed[rows]
        coordinates = sites.coordinates[rows[np.unique(places, return_index=True)[1]]][places]  # one for each place
        times = _seconds(sites, rows)
        return cls(rows, X, y, coordinates, places, in_core, sites.owners, sites.is_category, len(sites.classes), times)

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, positions: Any) -> "Observations":
        return replace(self, **_some(self, ("rows", "X", "y", "coordinates", "places", "in_core", "times"), positions))

    @property
    def core(self) -> "Observations":
        return self if self.in_core.all() else self.subset(self.in_core)

    @property
    def perfect(self) -> np.ndarray:
        """The prediction that would have no error."""
        return perfect_prediction(self.y, self.n_classes)

    def without_inputs(self) -> "Observations":
        """For a fitted model that needs to know only which sites it saw."""
        return replace(self, X=self.X[:, :0])

    def as_places(self) -> Places:
        return Places(self.rows, self.X, self.coordinates, times=self.times)

    def position_of(self, places: Places) -> np.ndarray:
        """Each place's position among these observations, or -1."""
        positions = np.full(max(self.rows.max(), places.rows.max(initial=0)) + 2, -1)  # the last answers for -1
        if not places.in_sample:
            positions[self.rows] = np.arange(len(self))
        return positions[places.rows]

    def own_place(self, places: Places) -> np.ndarray:
        """The location whose rows may not explain each place: a training site's own, or else -1."""
        positions = self.position_of(places)
        return np.where(positions >= 0, self.places[positions], -1)

    def by_predictor(self, values: np.ndarray) -> np.ndarray:
        """Rows × model inputs, summed over each category's levels."""
        return np.add.reduceat(values, np.unique(self.owners, return_index=True)[1], axis=1)


@dataclass(frozen=True)
class Contributions:
    """For each place, the base value and the predictors' values add up to the prediction."""

    values: np.ndarray  # places × predictors
    base: np.ndarray
    location: np.ndarray | None = None  # the part of the base value that is the place's
    spread: np.ndarray | None = None  # of each value, where it is a mean over several fits
    regional: np.ndarray | None = None  # the part of the base value that all places shared at that time


@dataclass(frozen=True)
class Influence:
    """The training sites behind one prediction, heaviest first."""

    rows: np.ndarray
    weights: np.ndarray
    shared: np.ndarray  # leaves
    near: np.ndarray | None = None  # the part of each weight that is for being near; the rest is for being alike

    @classmethod
    def ranked(
        cls, rows: np.ndarray, weights: np.ndarray, shared: np.ndarray, near: np.ndarray | None = None
    ) -> "Influence":
        order = np.argsort(-np.abs(weights), kind="stable")
        return cls(rows[order], weights[order], shared[order], None if near is None else near[order])


@dataclass(frozen=True)
class Neighbours:
    """Places × their closest training sites, by position among the fitted model's observations. -1 is none."""

    positions: np.ndarray
    closeness: np.ndarray


@dataclass(frozen=True)
class Closeness:
    """How a model measures closeness."""

    key: str  # in JSON
    heading: str
    phrase: str  # "By ..."
    decimals: int


SHARED_LEAVES = Closeness("shared_leaves", "Leaves", "shared leaves", 0)
PREDICTOR_DISTANCE = Closeness("predictor_distance", "Distance", "distance in weighted predictors", 3)
