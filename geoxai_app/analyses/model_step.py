"""A step that is written once, and run for each model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic

from geoxai_app.models.base import Model
from geoxai_app.steps import Context, R_co, Result, Results, Stage, Step
from geoxai_app.threads import OnProgress


def is_offered(model: Model, _: Results) -> bool:
    return not model.baseline


@dataclass(frozen=True)
class ModelStep(Generic[R_co]):
    """Called with a model, it gives that model's `Step`. Its fields are a Step's, with the model as first argument."""

    name: str
    activity: str
    returns: type[R_co]
    compute: Callable[[Model, Context, OnProgress], R_co]
    needs: Callable[[Model, Results], Iterable[Step[Result]]]
    settings: Callable[[Model, Results], Any] = lambda *_: None
    version: int = 1
    applies: Callable[[Model, Results], bool] = is_offered
    stage: Stage = Stage.CLICK
    stored: bool = True

    def name_for(self, model: str) -> str:
        return f"{model}_{self.name}"

    def stage_for(self, model: Model) -> Stage:
        """The diagnostics of a slow model wait until every model can be clicked."""
        if self.stage >= Stage.TRUST and (model.stage > Stage.HEADLINE or model.slow_folds):
            return max(self.stage, Stage.REST)
        return max(self.stage, model.stage)

    def __call__(self, model: Model) -> Step[R_co]:
        return Step(
            self.name_for(model.name),
            self.activity,
            self.returns,
            partial(self.compute, model),
            partial(self.needs, model),
            partial(self.settings, model),
            self.version,
            partial(self.applies, model),
            self.stage_for(model),
            self.stored,
            model,
            f"{model.family}_{self.name}" if model.family else self.name,
        )
