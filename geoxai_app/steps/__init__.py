"""A step of a study's computation: what it needs, what it is given and what it returns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import numpy as np

from geoxai_app.inputs.sources import SourceFiles
from geoxai_app.study.schema import Study, Target
from geoxai_app.study.sites import Sites
from geoxai_app.study.task import Task
from geoxai_app.threads import OnProgress, ignore

if TYPE_CHECKING:
    from geoxai_app.models.base import Model
    from geoxai_app.models.data import Observations

Arrays = dict[str, np.ndarray]


class Result:
    """A step returns a frozen dataclass of arrays, tables, plain values and other such dataclasses."""

    def summary(self) -> dict[str, Any]:
        """Its part of `geoxai run --json`. For a model's step, each entry goes under the model's name."""
        return {}


R = TypeVar("R", bound=Result)
R_co = TypeVar("R_co", bound=Result, covariant=True)


class Stage(IntEnum):
    """When a step runs, unless an earlier one needs it."""

    CLICK = auto()  # all that a click needs
    HEADLINE = auto()
    TRUST = auto()
    METHODS = auto()
    REST = auto()
    LAST = auto()


class Results(Protocol):
    """A study with one of its targets, and the results of earlier steps."""

    study: Study
    target: Target
    effort: str
    files: SourceFiles
    models: "list[Model]"

    def __getitem__(self, step: "Step[R]") -> R: ...

    def has(self, *steps: "Step[Result]") -> bool: ...

    def offers(self, *steps: "Step[Result]") -> bool: ...

    @property
    def main_table(self) -> Sites:
        """The sites of the study's own table. A step that reads no others outlasts a change to the places."""

    @property
    def sites(self) -> Sites:
        """Those, then the places to predict at."""

    @property
    def observations(self) -> "Observations": ...

    @property
    def task(self) -> Task: ...


class Context(Results, Protocol):
    """What a running step is given."""

    def repeat(
        self, name: str, work: Callable[[int], Arrays], count: int, on_progress: OnProgress = ignore
    ) -> Iterator[Arrays]:
        """`work` for 0, 1, 2... in parallel, perhaps on a cluster. Finished ones survive an interruption."""

    def once(self, name: str, identity: Any, returns: type[R], compute: Callable[[], R]) -> R:
        """For work that depends on the observations and `identity` alone, whichever step asks for it."""

    def computed_for(self, target: Target, step: "Step[R]", on_progress: OnProgress) -> R:
        """A result for another of the study's targets."""


@dataclass(frozen=True)
class Step(Generic[R_co]):
    name: str
    activity: str  # shown while it runs
    returns: type[R_co]
    compute: Callable[[Context, OnProgress], R_co]
    # A result is reused until its version, its settings or a result that it needs changes.
    needs: Callable[[Results], Iterable["Step[Result]"]] = lambda _: ()
    settings: Callable[[Results], Any] = lambda _: None
    version: int = 1
    applies: Callable[[Results], bool] = lambda _: True
    stage: Stage = Stage.REST
    stored: bool = True  # if not, it is so quick that each process computes it for itself
    model: "Model | None" = None
    group: str = ""  # a name that `--only` takes for this step of several models


def stacked(runs: Iterable[Arrays]) -> Arrays:
    listed = list(runs)
    return {name: np.stack([run[name] for run in listed]) for name in listed[0]}


def seed_of(seed: int, run: int) -> int:
    """The first run has the study's own seed, and no two studies' seeds share their later runs."""
    return int(np.random.SeedSequence([seed, run]).generate_state(1)[0]) if run else seed
