"""Computes the results that a study lacks."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.plan import key_for
from geoxai_app.service.results import StepOrName, StudyResults, name_of
from geoxai_app.service.store import Store
from geoxai_app.steps import Arrays, R, Result, Step
from geoxai_app.steps.sites import OBSERVATIONS
from geoxai_app.study.schema import Target
from geoxai_app.threads import OnProgress, ignore, spread

OnStepProgress = Callable[[Step[Result], float], None]  # a step, and how much of it is done


class Runner(StudyResults):
    """Results that can be added to. It is the `Context` that a running step is given. Pages never hold one."""

    _parts: Store  # the finished runs of the running step

    @classmethod
    def of(cls, results: StudyResults) -> Self:
        """It shares what `results` has in memory."""
        runner = cls(results.path, results.study, results.target.key, results.settings, results.own)
        runner._loaded = results._loaded
        return runner

    def run(self, only: Iterable[StepOrName] | None = None, on_progress: OnStepProgress = lambda *_: None) -> None:
        """Every step, or `only` these and what they need."""
        for name in self.plan.with_needs(self.keys if only is None else map(name_of, only)):
            if not self.has(name):
                self._compute(self.plan.steps[name], on_progress)

    def _compute(self, step: Step[Result], on_progress: OnStepProgress) -> None:
        key = self.keys[step.name]

        def compute() -> Result:
            result = step.compute(self, lambda done: on_progress(step, min(done, 0.99)))
            if self.plan.key_of(step) != key:
                raise GeoXAIError("The data changed while they were being read. Try again.")
            return result

        on_progress(step, 0.0)
        self._parts = self.store.parts_of(key)
        self._loaded[step.name] = self.store.read_or_compute(key, step.returns, compute)
        self._parts.clear()
        on_progress(step, 1.0)

    def repeat(
        self, name: str, work: Callable[[int], Arrays], count: int, on_progress: OnProgress = ignore
    ) -> Iterator[Arrays]:
        parts = self._parts
        missing = [number for number in range(count) if not parts.read(f"{name}-{number}", Arrays)]
        if done := count - len(missing):
            on_progress(done / count)
        for arrays, number in zip(spread(work, missing), missing, strict=True):
            parts.write(f"{name}-{number}", arrays)
            on_progress((done := done + 1) / count)
        for number in range(count):
            yield parts.read(f"{name}-{number}", Arrays) or work(number)

    def once(self, name: str, identity: Any, returns: type[R], compute: Callable[[], R]) -> R:
        return self.store.read_or_compute(key_for(name, [self.keys[OBSERVATIONS.name], identity]), returns, compute)

    def computed_for(self, target: Target, step: Step[R], on_progress: OnProgress) -> R:
        other = Runner(self.path, self.study, target.key, self.settings)
        names = other.plan.with_needs([step.name])
        other.run([step], lambda running, done: on_progress((names.index(running.name) + done) / len(names)))
        return other[step]
