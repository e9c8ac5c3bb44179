"""What a study of stations over time covers. Other studies do not have this step."""

from dataclasses import dataclass
from typing import Any

from geoxai_app.steps import Context, Result, Step
from geoxai_app.steps.sites import SITES
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class Times(Result):
    stations: int
    steps: int
    first: str
    last: str

    def summary(self) -> dict[str, Any]:
        return {"times": vars(self)}


def _count(context: Context, _: OnProgress) -> Times:
    timeline = context.sites.timeline
    assert timeline
    return Times(len(timeline.rows_of), len(timeline.steps), str(timeline.keys[0]), str(timeline.keys[-1]))


TIMES = Step(
    "times",
    "Reading the data",
    Times,
    _count,
    needs=lambda _: [SITES],
    applies=lambda results: bool(results.study.data.time),
    stored=False,
)
