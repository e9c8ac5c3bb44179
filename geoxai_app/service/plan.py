"""Which steps a study has, in what order they run, and the key of each one's result."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic_core import to_json

from geoxai_app.analyses import MODEL_STEPS, STUDY_STEPS
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.errors import GeoXAIError
from geoxai_app.steps import Result, Results, Stage, Step

CLICK = "click"  # names all that the inspector needs


def key_for(name: str, identity: Any) -> str:
    return f"{name}-{hashlib.sha256(to_json(identity, fallback=np.ndarray.tolist)).hexdigest()[:32]}"


class Plan:
    """By stage, each step after those that it needs. A step whose needs the study lacks is left out."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.steps: dict[str, Step[Result]] = {}
        self.needs: dict[str, list[str]] = {}
        self.keys: dict[str, str] = {}
        wanted = [*(step(model) for model in results.models for step in MODEL_STEPS), *STUDY_STEPS]
        for step in sorted(wanted, key=lambda step: step.stage):
            if self._is_possible(step):
                self._add(step)

    def _is_possible(self, step: Step[Result]) -> bool:
        if step.name in self.steps:
            return True
        return step.applies(self._results) and all(map(self._is_possible, step.needs(self._results)))

    def _add(self, step: Step[Result]) -> str:
        if step.name not in self.steps:
            self.needs[step.name] = [self._add(need) for need in step.needs(self._results)]
            self.steps[step.name], self.keys[step.name] = step, self.key_of(step)
        return step.name

    def key_of(self, step: Step[Result]) -> str:
        identity = [step.version, step.settings(self._results), [self.keys[need] for need in self.needs[step.name]]]
        return key_for(step.name, identity)

    def named(self, name: str) -> list[str]:
        """The steps that a user means: one by its name, a model's predictions, or one step of several models."""
        if name in self.steps:
            return [name]
        if name == CLICK:
            return [step.name for step in self.steps.values() if step.stage == Stage.CLICK]
        if PREDICTIONS.name_for(name) in self.steps:
            return [PREDICTIONS.name_for(name)]
        if members := [step.name for step in self.steps.values() if step.group == name]:
            return members
        offered = dict.fromkeys([CLICK, *(step.group or step.name for step in self.steps.values())])
        raise GeoXAIError(f"There is no analysis “{name}” in this study. Choose from: {', '.join(offered)}.")

    def with_needs(self, names: Iterable[str]) -> list[str]:
        """The steps named and all that they need, in running order."""
        wanted = {step for name in names for step in self.named(name)}
        for name in reversed(self.steps):
            if name in wanted:
                wanted.update(self.needs[name])
        return [name for name in self.steps if name in wanted]
