"""Computes the results that a study lacks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.plan import key_for
from geoxai_app.service.results import StepOrName, StudyResults, name_of
from geoxai_app.service.store import Store
from geoxai_app.steps import Arrays, R, Result, Step
from geoxai_app.steps.sites import OBSERVATIONS
from geoxai_app.study.schema import Target
from geoxai_app.threads import OnProgress, ignore, never, one_blas_thread, spread

OnStepProgress = Callable[[Step[Result], float], None]  # a step, and how much of it is done


class GaveWay(Exception):
    """The runner stopped for another's sake. All that it had begun is finished and stored."""


def _key_of(results: StudyResults, step: Step[Result]) -> str:
    """Also of a step that the plan leaves out, because it runs only when it is asked for."""
    if step.name in results.keys:
        return results.keys[step.name]
    return key_for(
        step.name, [step.version, step.settings(results), [results.keys[n.name] for n in step.needs(results)]]
    )


def file_of(results: StudyResults, step: Step[Result], suffix: str) -> Path:
    """Where a step keeps what is too large to hold in memory."""
    return results.store.folder / f"{_key_of(results, step)}{suffix}"


class Runner(StudyResults):
    """Results that can be added to. It is the `Context` that a running step is given. Pages never hold one."""

    _running: Step[Result]
    _parts: Store  # the finished runs of the running step
    _turn_is_over: Callable[[], bool] = staticmethod(never)

    @classmethod
    def of(cls, results: StudyResults) -> Self:
        """It shares what `results` has in memory."""
        runner = cls(results.path, results.study, results.target.key, results.settings, results.own)
        runner._loaded = results._loaded
        return runner

    def run(
        self,
        only: Iterable[StepOrName] | None = None,
        on_progress: OnStepProgress = lambda *_: None,
        turn_is_over: Callable[[], bool] = never,
    ) -> None:
        """Every step, or `only` these and what they need. Once its turn is over it raises `GaveWay`, between two
        steps or two of a step's runs.
        """
        self._turn_is_over = turn_is_over
        names = self.plan.with_needs(self.keys if only is None else map(name_of, only))
        for computed, name in enumerate(name for name in names if not self.has(name)):
            if computed and turn_is_over():
                raise GaveWay
            self._compute(self.plan.steps[name], on_progress)

    def _compute(self, step: Step[Result], on_progress: OnStepProgress) -> None:
        key = self.keys[step.name]

        def compute() -> Result:
            # Steps share out their own work, with which BLAS's threads would compete. A user's model may need those.
            with nullcontext() if self.own else one_blas_thread():
                result = step.compute(self, lambda done: on_progress(step, min(done, 0.99)))
            if self.plan.key_of(step) != key:
                raise GeoXAIError("The data changed while they were being read. Try again.")
            return result

        on_progress(step, 0.0)
        self._running, self._parts = step, self.store.parts_of(key)
        self._loaded[step.name] = self.store.read_or_compute(key, step.returns, compute)
        self._parts.clear()
        on_progress(step, 1.0)

    def run_for_file(self, step: Step[Result], suffix: str, on_progress: OnStepProgress) -> Path:
        """The step's file, which is made unless it is there. The step need not be in the plan."""
        self.run(step.needs(self), on_progress)
        path = file_of(self, step, suffix)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                on_progress(step, 0.0)
                self._running, self._parts = step, self.store.parts_of(_key_of(self, step))
                step.compute(self, lambda done: on_progress(step, min(done, 0.99)))
                self._parts.clear()
                on_progress(step, 1.0)
            path.touch()  # for pruning, which goes by last use
        return path

    def file_for(self, suffix: str) -> Path:
        return file_of(self, self._running, suffix)

    def repeat(
        self, name: str, work: Callable[[int], Arrays], count: int, on_progress: OnProgress = ignore
    ) -> Iterator[Arrays]:
        parts = self._parts
        missing = [number for number in range(count) if not parts.read(f"{name}-{number}", Arrays)]
        if done := count - len(missing):
            on_progress(done / count)
        with closing(spread(work, missing, stop=self._turn_is_over)) as outputs:
            for arrays, number in zip(outputs, missing, strict=False):
                parts.write(f"{name}-{number}", arrays)
                on_progress((done := done + 1) / count)
        if done < count:
            raise GaveWay
        for number in range(count):
            yield parts.read(f"{name}-{number}", Arrays) or work(number)

    def once(self, name: str, identity: Any, returns: type[R], compute: Callable[[], R]) -> R:
        return self.store.read_or_compute(key_for(name, [self.keys[OBSERVATIONS.name], identity]), returns, compute)

    def computed_for(self, target: Target, step: Step[R], on_progress: OnProgress) -> R:
        other = Runner(self.path, self.study, target.key, self.settings)
        names = other.plan.with_needs([step.name])
        other.run(
            [step],
            lambda running, done: on_progress((names.index(running.name) + done) / len(names)),
            self._turn_is_over,
        )
        return other[step]
