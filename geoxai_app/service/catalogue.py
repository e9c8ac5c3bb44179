"""The studies on offer, kept in memory until their study file or data changes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.sources import SourceFiles
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import Settings
from geoxai_app.study.loading import built_in_studies, find_study, load_study

KEPT_IN_MEMORY = 12


def open_results(reference: str | Path, target: str | None = None, effort: str | None = None) -> StudyResults:
    settings = Settings.from_environment()
    path = find_study(reference)
    return StudyResults(path, load_study(path), target, replace(settings, effort=effort or settings.effort))


class Catalogue:
    def __init__(self, references: Iterable[str | Path], settings: Settings) -> None:
        self.settings = settings
        self.paths: dict[str, Path] = {}
        for path in [find_study(reference) for reference in references] or built_in_studies().values():
            if self.paths.setdefault(path.stem, path) != path:
                raise GeoXAIError(f"Two study files are named {path.name}. Rename one.")
        self._open = lru_cache(maxsize=KEPT_IN_MEMORY)(self._read)

    def open(self, name: str, target: str | None = None) -> StudyResults:
        if name not in self.paths:
            raise GeoXAIError(f"There is no study “{name}”. This dashboard has: {', '.join(self.paths)}.")
        path = self.paths[name]
        study = load_study(path)
        fingerprints = SourceFiles(study.all_sources, path, self.settings).fingerprints()
        return self._open(path, study.target(target).column, study.model_dump_json(), fingerprints)

    def titles(self) -> dict[str, str]:
        """A faulty study goes by its name; its own page says what is wrong."""
        titles = {name: name for name in self.paths}
        for name, path in self.paths.items():
            with suppress(GeoXAIError):
                titles[name] = load_study(path).title
        return titles

    def offline_examples(self) -> dict[str, str]:
        studies = {name: load_study(path) for name, path in built_in_studies().items() if self.paths.get(name) == path}
        return {name: study.title for name, study in studies.items() if not any(s.url for s in study.sources)}

    def _read(self, path: Path, target: str, *_unchanged: object) -> StudyResults:
        return StudyResults(path, load_study(path), target, self.settings)
