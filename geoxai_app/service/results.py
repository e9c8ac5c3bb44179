"""The results of one target of one study. They are only read here; `runner.py` computes them."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.sources import SourceFiles
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.models.base import REGISTRY, Model, models_for, models_for_target
from geoxai_app.models.data import Observations
from geoxai_app.service.headline import lowest_error
from geoxai_app.service.plan import CLICK, Plan
from geoxai_app.service.store import Store, results_folder
from geoxai_app.settings import Settings
from geoxai_app.steps import Context, R, Result, Step
from geoxai_app.steps.sites import OBSERVATIONS, SITES
from geoxai_app.study.schema import Study, Target
from geoxai_app.study.sites import Sites
from geoxai_app.study.task import Task, task_of
from geoxai_app.threads import ignore

StepOrName = Step[Result] | str


def name_of(step: StepOrName) -> str:
    return step if isinstance(step, str) else step.name


class StudyResults:
    def __init__(
        self, path: Path, study: Study, target: str | None, settings: Settings, own: FittedModel | None = None
    ) -> None:
        if study.first_model and study.first_model not in REGISTRY:
            raise GeoXAIError(f"{path.name} needs correcting. first_model must be one of: {', '.join(REGISTRY)}.")
        self.path, self.name = path, path.stem
        self.study, self.target = study, study.target(target)
        self.settings, self.effort = settings, settings.effort
        self.own = own
        self.files = SourceFiles(study.all_sources, path, settings)
        self.store = Store(results_folder(settings.home, path))
        models = models_for(study, self.effort, own)
        self.models = models_for_target(models, self.target)
        self.unsuited = [model for model in models if not model.for_target(self.target)]
        self.plan = Plan(self)
        self.keys = self.plan.keys
        self._loaded: dict[str, Result] = {}
        self._best: Model | None = None

    def for_target(self, target: Target) -> "StudyResults":
        return StudyResults(self.path, self.study, target.key, self.settings)

    def offers(self, *steps: StepOrName) -> bool:
        return all(name_of(step) in self.keys for step in steps)

    def has(self, *steps: StepOrName) -> bool:
        """Whether these results, and those they need, are sound and now in memory."""
        return all(self._load(name_of(step)) for step in steps)

    def _load(self, name: str) -> bool:
        if name in self._loaded or name not in self.keys:
            return name in self._loaded
        step = self.plan.steps[name]
        if (step.stored and not self.store.has(self.keys[name])) or not self.has(*self.plan.needs[name]):
            return False
        # A step that is not stored only puts other results together, and so uses nothing of a runner's.
        result = (
            self.store.read(self.keys[name], step.returns) if step.stored else step.compute(cast(Context, self), ignore)
        )
        if result is not None:
            self._loaded[name] = result
        return result is not None

    def __getitem__(self, step: Step[R]) -> R:
        if not self.has(step):
            raise GeoXAIError(f"The “{step.name}” results of {self.study.title} have not been computed yet.")
        return cast(R, self._loaded[step.name])

    def finished(self) -> list[tuple[Step[Result], Result]]:
        return [(step, self[step]) for step in self.plan.steps.values() if self.has(step)]

    def stored(self) -> list[str]:
        """The steps that need no computing. Quick, because no entry is opened."""
        names: list[str] = []
        for name, step in self.plan.steps.items():
            if self.store.has(self.keys[name]) if step.stored else set(self.plan.needs[name]) <= set(names):
                names.append(name)
        return names

    @cached_property
    def click_steps(self) -> list[str]:
        """All that the inspector needs."""
        return self.plan.named(CLICK)

    @property
    def is_clickable(self) -> bool:
        return self.has(*self.click_steps)

    @cached_property
    def main_table(self) -> Sites:
        return self[OBSERVATIONS].as_sites(self.study)

    @cached_property
    def sites(self) -> Sites:
        return self[SITES].as_sites(self.study) if self.study.has_places else self.main_table

    @cached_property
    def observations(self) -> Observations:
        return Observations.of(self.main_table, self.main_table.training)

    @cached_property
    def task(self) -> Task:
        return task_of(self.target, self.main_table)

    def row_of(self, site: str) -> int:
        row = self.sites.row_of_id.get(str(site).strip())
        if row is None and self.sites.timeline:
            row = self.sites.timeline.row_named(str(site).strip())
        if row is None:
            year = f" in {self.target.year}" if self.target.year else ""
            raise GeoXAIError(
                f"{self.study.title} has no {self.study.site_noun} “{site}”{year}. "
                f"Its ids look like {', '.join(self.sites.ids[:3])}."
            )
        return row

    def models_with(self, *steps: ModelStep[Result]) -> list[Model]:
        """Those in the menus that have these steps, computed or not."""
        return [model for model in self.models if not model.baseline and self.offers(*(step(model) for step in steps))]

    def model(self, name: str | None = None) -> Model:
        """By default, the one that the page opens with."""
        offered = {model.name: model for model in self.models_with()}
        if not name:
            wanted = self.study.first_model if self.own is None else None
            return self.best_model() or offered.get(wanted or "") or next(iter(offered.values()))
        if unsuited := next((model for model in self.unsuited if model.name == name), None):
            raise GeoXAIError(f"{unsuited.label} cannot predict these classes, as {unsuited.class_limit}.")
        if name not in offered:
            raise GeoXAIError(f"There is no model “{name}” in this study. Choose from: {', '.join(offered)}.")
        return offered[name]

    def best_model(self) -> Model | None:
        """For a study that names no first model: the one with the lowest error when held out.

        The quick models are compared once all of them are scored, and the slow ones join once all of those are.
        """
        if self._best or self.own or self.study.first_model:
            return self._best
        everyone = self.models_with()
        for models in (everyone, [model for model in everyone if not model.family]):
            if best := lowest_error(self, models):
                self._best = best if models is everyone else None
                return best
        return None

    def ready_model(self, wanted: str, *steps: ModelStep[Result], among: Iterable[Model] | None = None) -> Model | None:
        """The wanted model if it has these results, or else the first model, or else any that does."""
        models, first = self.models_with(*steps) if among is None else among, self.model().name
        ranked = sorted(models, key=lambda model: (model.name != wanted, model.name != first))
        return next((model for model in ranked if self.has(*(step(model) for step in steps))), None)

    def predicted(self, model: Model) -> np.ndarray:
        """One number a site, which its contributions add up to."""
        return self.task.explained(self[PREDICTIONS(model)].predicted)
