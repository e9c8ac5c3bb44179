"""What an analysis is, what it is given and what it returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, Protocol

import numpy as np
import pandas as pd

from geoxai_app.inputs.sources import SourceFiles
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.study.schema import Study, Target
from geoxai_app.study.sites import Sites
from geoxai_app.threads import OnProgress, ignore

MODELS = ("forest", "network")
LOCAL_FORESTS = ("grf", "grf_weighted")


@dataclass(frozen=True)
class Result:
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    # JSON. What stands under "summary" is merged into the study's summary.
    facts: dict[str, Any] = field(default_factory=dict)


class Context(Protocol):
    """A study with one of its targets, and the results of earlier analyses."""

    study: Study
    target: Target
    effort: str
    files: SourceFiles
    own: FittedModel | None

    @property
    def sites(self) -> Sites: ...

    def result(self, name: str) -> Result: ...

    def repeat(
        self, name: str, work: Callable[[int], dict[str, np.ndarray]], count: int, on_progress: OnProgress = ignore
    ) -> Iterator[dict[str, np.ndarray]]:
        """`work` for 0, 1, 2... in parallel, perhaps on a cluster. Finished ones survive an interruption."""

    def computed_for(self, target: Target, name: str, on_progress: OnProgress) -> Result:
        """An analysis of another of the study's targets."""


class Stage(IntEnum):
    """When an analysis runs, unless an earlier one needs it."""

    CLICK = auto()  # all that a click needs
    HEADLINE = auto()
    TRUST = auto()
    METHODS = auto()
    REST = auto()
    LAST = auto()


@dataclass(frozen=True)
class Analysis:
    name: str
    activity: str  # shown while it runs
    compute: Callable[[Context, OnProgress], Result]
    # A result is reused until its version, its settings or a result that it needs changes.
    needs: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()  # needed too, if the study has them
    settings: Callable[[Context], Any] = lambda _: None
    version: int = 1
    applies: Callable[[Context], bool] = lambda _: True
    stage: Stage = Stage.REST
