"""The studies on offer, kept in memory until their study file or data changes."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.sources import SourceFiles
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import Runner
from geoxai_app.settings import Settings, bundled
from geoxai_app.study.loading import built_in_studies, find_study, load_study, saved_studies

KEPT_IN_MEMORY = 12


def open_results(reference: str | Path, target: str | None = None, effort: str | None = None) -> Runner:
    settings = Settings.from_environment()
    path = find_study(reference, settings.home)
    return Runner(path, load_study(path), target, replace(settings, effort=effort or settings.effort))


def _examples() -> dict[str, Path]:
    """The built-in studies, in the order of their list. One that it lacks comes last."""
    studies, order = built_in_studies(), (bundled("data") / "studies" / "order.txt").read_text().split()
    return {name: studies[name] for name in order if name in studies} | studies


class Catalogue:
    def __init__(self, references: Iterable[str | Path], settings: Settings, own: FittedModel | None = None) -> None:
        """`own` is the user's model for the named studies."""
        self.settings, self._own = settings, own
        self.named: dict[str, Path] = {}
        for path in (find_study(reference, settings.home) for reference in references):
            if self.named.setdefault(path.stem, path) != path:
                raise GeoXAIError(f"Two study files are named {path.name}. Rename one.")
        self._listed = self.named or _examples()
        self._opened: dict[tuple[Path, str], StudyResults] = {}  # by study file and target, the last used last
        self._versions: dict[Path, object] = {}
        self._lock = threading.Lock()

    @property
    def paths(self) -> dict[str, Path]:
        """A public dashboard never shows uploads that were not named. A new built-in study never hides an upload."""
        saved = {} if self.settings.public else saved_studies(self.settings.home)
        return saved | self._listed | saved | self.named

    def is_saved(self, name: str) -> bool:
        return not self.settings.public and self.paths.get(name) == saved_studies(self.settings.home).get(name, "")

    def drafts(self) -> list[str]:
        """Uploads with choices that have not been run."""
        if self.settings.public:
            return []
        return sorted(choices.parent.name for choices in self.settings.home.glob("studies/*/choices.json"))

    def open(self, name: str, target: str | None = None) -> StudyResults:
        paths = self.paths
        if name not in paths:
            raise GeoXAIError(f"There is no study “{name}”. This dashboard has: {', '.join(paths)}.")
        path = paths[name]
        study = load_study(path)
        fingerprints = SourceFiles(study.all_sources, path, self.settings).fingerprints()
        # The time tells a study from a deleted one that had its name and contents.
        version, target = (study, fingerprints, path.stat().st_mtime_ns), study.target(target).key
        with self._lock:
            if self._versions.get(path) != version:
                self._forget(path)
                self._versions[path] = version
            own = self._own if path in self.named.values() else None
            results = self._opened.pop((path, target), None) or StudyResults(path, study, target, self.settings, own)
            self._opened[path, target] = results
            if len(self._opened) > KEPT_IN_MEMORY:
                del self._opened[next(iter(self._opened))]
        return results

    def forget_deleted(self) -> bool:
        """Lets go of studies whose file is gone, whichever process removed it. Returns whether there were any."""
        with self._lock:
            deleted = [path for path in self._versions if not path.exists()]
            for path in deleted:
                self._forget(path)
        return bool(deleted)

    def _forget(self, path: Path) -> None:
        self._versions.pop(path, None)
        self._opened = {key: results for key, results in self._opened.items() if results.path != path}

    def titles(self) -> dict[str, str]:
        """A faulty study goes by its name; its own page says what is wrong."""
        titles = {name: name for name in self.paths}
        for name, path in self.paths.items():
            with suppress(GeoXAIError):
                titles[name] = load_study(path).title
        return titles

    def offline_examples(self) -> dict[str, str]:
        studies = {name: load_study(path) for name, path in _examples().items() if self.paths.get(name) == path}
        return {name: study.title for name, study in studies.items() if not any(s.url for s in study.sources)}
