"""One target of one study: loads its results, or computes those that are missing."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from geoxai_app.analyses import ANALYSES
from geoxai_app.analyses.base import Analysis, Result
from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.sources import SourceFiles
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.service.store import Store, results_folder
from geoxai_app.settings import Settings
from geoxai_app.study.schema import Study, Target
from geoxai_app.study.sites import Sites
from geoxai_app.threads import OnProgress, ignore, spread

Progress = Callable[[str, float], None]  # an analysis's name, and how much of it is done


class StudyResults:
    def __init__(
        self, path: Path, study: Study, target: str | None, settings: Settings, own: FittedModel | None = None
    ) -> None:
        self.path, self.name = path, path.stem
        self.study, self.target = study, study.target(target)
        self.settings, self.effort = settings, settings.effort
        self.own = own
        self.files = SourceFiles(study.all_sources, path, settings)
        self._store = Store(results_folder(settings.home, path))
        self._loaded: dict[str, Result] = {}
        self._parts = self._store  # of the analysis that is running
        self.keys: dict[str, str] = {}
        for analysis in ANALYSES.values():
            if analysis.applies(self) and analysis.name not in study.skip and set(analysis.needs) <= set(self.keys):
                self.keys[analysis.name] = self._key(analysis)

    def _needs(self, analysis: Analysis) -> list[str]:
        return [*analysis.needs, *(name for name in analysis.uses if name in self.keys)]

    def _key(self, analysis: Analysis) -> str:
        identity = [analysis.version, analysis.settings(self), [self.keys[need] for need in self._needs(analysis)]]
        return f"{analysis.name}-{hashlib.sha256(to_json(identity)).hexdigest()[:32]}"

    def with_needs(self, names: Iterable[str]) -> list[str]:
        """The analyses named and all that they need, in running order."""
        wanted = set(names)
        if unknown := wanted - set(self.keys):
            raise GeoXAIError(
                f"There is no analysis “{min(unknown)}” in this study. Choose from: {', '.join(self.keys)}."
            )
        for name in reversed(self.keys):
            if name in wanted:
                wanted.update(self._needs(ANALYSES[name]))
        return [name for name in self.keys if name in wanted]

    def stored(self) -> list[str]:
        """Analyses that have an entry in the store. Quick, because no entry is opened."""
        return [name for name, key in self.keys.items() if self._store.has(key)]

    def offers(self, *names: str) -> bool:
        return all(name in self.keys for name in names)

    def forget(self) -> None:
        for key in self.keys.values():
            self._store.remove(key)
        self._loaded.clear()

    def has(self, *names: str) -> bool:
        """Whether these results, and those they need, are sound and now in memory."""
        if all(name in self._loaded for name in names):
            return True
        if not self.offers(*names):
            return False
        for name in self.with_needs(names):
            if name not in self._loaded:
                if not (result := self._store.read(self.keys[name])):
                    return False
                self._loaded[name] = result
        return True

    def result(self, name: str) -> Result:
        if name not in self._loaded and not self.has(name):
            raise GeoXAIError(f"The “{name}” results of {self.study.title} have not been computed yet.")
        return self._loaded[name]

    def run(self, only: Iterable[str] | None = None, progress: Progress = lambda *_: None) -> None:
        for name in self.with_needs(only or self.keys):
            if not self.has(name):
                progress(name, 0.0)
                compute = partial(self._compute, ANALYSES[name], progress)
                self._loaded[name] = self._store.read_or_compute(self.keys[name], compute)
                self._store.parts_of(self.keys[name]).clear()
                progress(name, 1.0)

    def _compute(self, analysis: Analysis, progress: Progress) -> Result:
        self._parts = self._store.parts_of(self.keys[analysis.name])
        result = analysis.compute(self, lambda done: progress(analysis.name, min(done, 0.99)))
        if self._key(analysis) != self.keys[analysis.name]:
            raise GeoXAIError("The data changed while they were being read. Try again.")
        return result

    def repeat(
        self, name: str, work: Callable[[int], dict[str, np.ndarray]], count: int, on_progress: OnProgress = ignore
    ) -> Iterator[dict[str, np.ndarray]]:
        parts = self._parts
        missing = [number for number in range(count) if not parts.read(f"{name}-{number}")]
        if done := count - len(missing):
            on_progress(done / count)
        for arrays, number in zip(spread(work, missing), missing, strict=True):
            parts.write(f"{name}-{number}", Result(arrays))
            on_progress((done := done + 1) / count)
        for number in range(count):
            part = parts.read(f"{name}-{number}")
            yield part.arrays if part else work(number)

    def for_target(self, target: Target) -> "StudyResults":
        return StudyResults(self.path, self.study, target.key, self.settings)

    def computed_for(self, target: Target, name: str, on_progress: OnProgress) -> Result:
        other = self.for_target(target)
        steps = other.with_needs([name])
        other.run([name], lambda step, done: on_progress((steps.index(step) + done) / len(steps)))
        return other.result(name)

    @cached_property
    def sites(self) -> Sites:
        tables = self.result("sites").tables
        return Sites(tables["sites"], tables["predictors"], self.study.ordered_levels)

    def row_of(self, site: str) -> int:
        row = self.sites.row_of_id.get(str(site).strip())
        if row is None:
            year = f" in {self.target.year}" * bool(self.target.year)
            raise GeoXAIError(
                f"{self.study.title} has no {self.study.site_noun} “{site}”{year}. "
                f"Its ids look like {', '.join(self.sites.ids[:3])}."
            )
        return row

    def predicted(self, model: str) -> np.ndarray:
        """Out-of-bag at the forest's training sites; fitted at the network's."""
        return self.result(model).arrays["predicted"]

    def residuals(self, model: str) -> np.ndarray:
        return self.sites.observed - self.predicted(model)
