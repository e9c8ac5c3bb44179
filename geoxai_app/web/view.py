"""What a page shows. The browser keeps it in the address, and sends each part the keys that it watches."""

import json
import math
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from itertools import chain
from typing import Any

from dash import dcc

from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.errors import GeoXAIError
from geoxai_app.models.base import REGISTRY, Fitted
from geoxai_app.models.local import AdjustableFit
from geoxai_app.service.explanation import telling_row
from geoxai_app.service.results import StudyResults
from geoxai_app.steps import Result, Step
from geoxai_app.study.timeline import Moment


@dataclass(frozen=True)
class View:
    study: str = ""
    target: str = ""
    tab: str = "map"
    site: str = ""
    time: str = ""
    period: str = ""
    versus: str = ""
    model: str = ""
    colour: str = "observed"
    range: str = ""
    split: str = "all"
    case: str = "all"
    size: str = "weight"
    diagram: str = "activation"
    bars: str = "top"
    predictor: str = ""
    outcome: str = ""
    threshold: str = ""
    round: str = ""
    bandwidth: str = ""
    share: str = ""
    editing: str = ""
    whatif: str = ""
    map: str = ""

    @classmethod
    def of(cls, request: dict[str, Any]) -> "View":
        return cls(**{field.name: str(request[field.name]) for field in fields(cls) if request.get(field.name)})

    def adjusted(self, fitted: Fitted) -> Fitted:
        """With this view's bandwidth and local share, if it takes them."""
        if isinstance(fitted, AdjustableFit):
            return fitted.adjusted(self.number("bandwidth"), self.number("share"))
        return fitted

    @property
    def changes(self) -> dict[str, Any]:
        try:
            changes = json.loads(self.whatif)
        except (ValueError, RecursionError):
            return {}
        return changes if isinstance(changes, dict) else {}

    def row(self, results: StudyResults) -> int:
        """With a time, it is the station's row that is nearest to that."""
        row = results.row_of(self.site) if self.site else telling_row(results)
        if not self.time or not (timeline := results.sites.timeline):
            return row
        step = timeline.step_at(self.time)
        return row if timeline.step_of_row[row] == step else timeline.nearest_row(timeline.stations[row], step)

    def moment(self, results: StudyResults) -> Moment | None:
        """What the map shows of a study over time: the view's time, or else its site's, or else the first."""
        if not (timeline := results.sites.timeline):
            return None
        step = 0
        with suppress(GeoXAIError):  # the inspector says what is wrong with an address
            step = timeline.step_at(self.time) if self.time else timeline.step_of_row[self.row(results)]
        return timeline.moment(step, self.period)

    def picked_class(self, results: StudyResults) -> int | None:
        """None too for a class of another target."""
        return results.task.classes.index(self.outcome) if self.outcome in results.task.classes else None

    def number(self, key: str) -> float | None:
        try:
            value = float(getattr(self, key))
        except ValueError:
            return None
        return value if math.isfinite(value) else None


DEFAULTS = asdict(View())
FRESH = {
    key: DEFAULTS[key] for key in ("site", "time", "versus", "model", "editing", "whatif")
}  # the way on from an address that is wrong


AnyStep = Step[Result] | ModelStep[Result]
LAST_FOR_A_CLICK: tuple[AnyStep, ...] = (SIMILAR, DATA_WARNINGS)  # a study becomes clickable with one of these


def step_names(*steps: AnyStep) -> tuple[str, ...]:
    """A model's step has a name for each model that any study may have."""
    names = ([step.name] if isinstance(step, Step) else map(step.name_for, REGISTRY) for step in steps)
    return tuple(dict.fromkeys(chain.from_iterable(names)))


@dataclass(frozen=True)
class Watcher:
    """A part of the page. It is asked again when one of its keys changes, or one of its needs arrives."""

    id: str
    keys: tuple[str, ...] = ()
    needs: tuple[str, ...] | None = None  # None: every step
    tab: str | None = None  # asked only while this tab is open
    unwatched: tuple[str, ...] = ()  # keys that it is told, but not asked again for
    only_with: str = ""  # a step; in a study without it, the part stays empty and is never asked

    @property
    def request(self) -> str:
        return f"{self.id}-request"

    def store(self) -> dcc.Store:
        return dcc.Store(id=self.request)
