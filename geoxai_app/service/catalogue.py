"""The studies on offer, kept in memory until their study file or data changes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.sources import SourceFiles
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import Settings
from geoxai_app.study.loading import built_in_studies, find_study, load_study, saved_studies

KEPT_IN_MEMORY = 12


def open_results(reference: str | Path, target: str | None = None, effort: str | None = None) -> StudyResults:
    settings = Settings.from_environment()
    path = find_study(reference, settings.home)
    return StudyResults(path, load_study(path), target, replace(settings, effort=effort or settings.effort))


class Catalogue:
    def __init__(self, references: Iterable[str | Path], settings: Settings, own: FittedModel | None = None) -> None:
        """`own` is the user's model for the named studies."""
        self.settings, self._own = settings, own
        self.named: dict[str, Path] = {}
        for path in (find_study(reference, settings.home) for reference in references):
            if self.named.setdefault(path.stem, path) != path:
                raise GeoXAIError(f"Two study files are named {path.name}. Rename one.")
        self._listed = self.named or built_in_studies()
        self._open = lru_cache(maxsize=KEPT_IN_MEMORY)(self._read)

    @property
    def paths(self) -> dict[str, Path]:
        """A public dashboard never shows uploads that were not named. A new built-in study never hides an upload."""
        saved = {} if self.settings.public else saved_studies(self.settings.home)
        return saved | self._listed | saved | self.named

    def is_saved(self, name: str) -> bool:
        return not self.settings.public and self.paths.get(name) == saved_studies(self.settings.home).get(name, "")

    def unfinished(self) -> list[str]:
        """Uploads whose study has never been run."""
        found = sorted(choices.parent.name for choices in self.settings.home.glob("studies/*/choices.json"))
        return [] if self.settings.public else [name for name in found if name not in self.paths]

    def open(self, name: str, target: str | None = None) -> StudyResults:
        paths = self.paths
        if name not in paths:
            raise GeoXAIError(f"There is no study “{name}”. This dashboard has: {', '.join(paths)}.")
        path = paths[name]
        study = load_study(path)
        fingerprints = SourceFiles(study.all_sources, path, self.settings).fingerprints()
        return self._open(path, study.target(target).key, study.model_dump_json(), fingerprints)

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
        return StudyResults(
            path, load_study(path), target, self.settings, self._own if path in self.named.values() else None
        )
