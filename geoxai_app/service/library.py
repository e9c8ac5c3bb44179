"""Studies made in the browser: each a folder of its uploads, its study file and any unfinished choices."""

import hashlib
import json
import re
import shutil
import time
import tomllib
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import IO

from filelock import BaseFileLock, FileLock
from werkzeug.utils import secure_filename

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import Raster
from geoxai_app.inputs.limits import is_raster
from geoxai_app.inputs.rasters.stack import bands_of
from geoxai_app.inputs.tables import sheets_of
from geoxai_app.service.authoring import write_whole
from geoxai_app.service.cleanup import remove_results
from geoxai_app.service.jobs import allow_jobs, stop_jobs
from geoxai_app.service.merging import METHODS, Change, Keys, changes, merged, without_guesses
from geoxai_app.study.drafting import Draft, forget_profiles, profile_of, title_of
from geoxai_app.study.loading import built_in_studies, load_study

CHOICES = "choices.json"
DECLINED = "declined.json"  # as at the last run
FORMS = "forms"  # what each open form was drawn from
FORM_LASTS_SECONDS = 14 * 86_400
FORM_KEYS = ("title", "targets", "predictors", "data", "skip", *METHODS)


def _columns_of(variables: list[Keys | str]) -> list[str]:
    return [variable if isinstance(variable, str) else variable["column"] for variable in variables]


@dataclass
class Choices:
    """A draft, and what the editor remembers beside it."""

    draft: Draft
    declined: list[str] = field(default_factory=list)  # columns that the user does not want as predictors
    set_aside: dict[str, Keys] = field(default_factory=dict)  # unused columns' names, units and kinds
    former_targets: list[str] = field(default_factory=list)
    as_number: dict[str, Keys] = field(default_factory=dict)  # by column: its logarithm, bounds and tolerance
    country: str = ""  # in which CRSs are tried
    saved: Keys | None = None  # the study file as it was when these were read
    replaced: list[Change] = field(default_factory=list)  # choices that a hand edit of that file overrode

    def predictor(self, column: str) -> Keys:
        used = (entry for entry in self.draft.study.get("predictors", []) if entry["column"] == column)
        return next(used, None) or self.set_aside.get(column) or self.draft.predictor(column)

    def is_saved_target(self, column: str | None) -> bool:
        return column in _columns_of((self.saved or {}).get("targets", []))

    def unsaved(self) -> list[Change]:
        return changes(self.saved, self.draft.study) if self.saved else []

    def to_json(self) -> str:
        remembered = ("declined", "set_aside", "former_targets", "as_number", "country", "saved")
        return json.dumps(self.draft.study | {"editor": {key: getattr(self, key) for key in remembered}})

    @classmethod
    def read(cls, folder: Path, path: Path) -> "Choices":
        study = json.loads(path.read_bytes())
        remembered = study.pop("editor", {})
        return cls(Draft(folder, study), **remembered)


def _declined(draft: Draft) -> list[str]:
    """A saved study's unused columns, but for those known to be left out only for a reason, which may yet go."""
    kept = set(_columns_of([*draft.study["targets"], *draft.study.get("predictors", [])]))
    with suppress(OSError, ValueError, GeoXAIError):
        declined_at_run = json.loads((draft.folder / DECLINED).read_bytes())
        kept |= draft.left_out().keys() - set(declined_at_run)
    return [column for column in draft.columns if column not in kept]


class Library:
    def __init__(self, home: Path) -> None:
        self._home, self._root = home, home / "studies"

    def _folder(self, name: str) -> Path:
        if not re.fullmatch(r"[a-z0-9-]+", name) or not (self._root / name).is_dir():
            raise GeoXAIError(f"There is no study “{name}” of your own.")
        return self._root / name

    def study_file(self, name: str) -> Path:
        return self._folder(name) / f"{name}.toml"

    def create(self, filename: str, content: IO[bytes], taken: set[str]) -> str:
        if is_raster(filename):
            raise GeoXAIError("Start with the table of measurements. Rasters are added on the page that follows.")
        stem = re.sub(r"[^a-z0-9]+", "-", secure_filename(title_of(filename)).lower()).strip("-")[:40] or "study"
        self._root.mkdir(parents=True, exist_ok=True)
        for name in (stem if k == 1 else f"{stem}-{k}" for k in count(1)):
            with suppress(FileExistsError):
                if name not in taken | set(built_in_studies()):
                    (self._root / name).mkdir()
                    break
        try:
            study = {"title": title_of(filename), "data": {"file": self.add_file(name, filename, content)}}
        except (GeoXAIError, OSError):
            shutil.rmtree(self._root / name)
            raise
        self.keep(name, Choices(Draft(self._root / name, study)))
        return name

    def add_file(self, name: str, filename: str, content: IO[bytes]) -> str:
        """Saves an upload under a plain name that replaces nothing, once it is known to be readable."""
        folder, suffix = self._folder(name), Path(filename).suffix.lower()
        if suffix in (".shp", ".dbf", ".shx"):
            raise GeoXAIError(
                "A shapefile is several files. Zip the .shp, .shx, .dbf and .prj together, and upload that."
            )
        title = title_of(filename)
        # secure_filename drops every letter that is not Latin.
        stem = secure_filename(title)[:80] if title.isascii() else re.sub(r"[^\w-]+", "_", title).strip("_")[:50]
        stem, suffix = stem or "data", re.sub(r"[^.a-z0-9]", "", Path(filename).name[len(title) :].lower())[:20]
        names = (f"{stem}{suffix}" if k == 1 else f"{stem}-{k}{suffix}" for k in count(1))
        path = next(folder / free for free in names if not (folder / free).exists() and free.lower() != CHOICES)
        with path.open("xb") as saved:
            shutil.copyfileobj(content, saved)
        try:
            if is_raster(path):
                bands_of(path, Raster(file=path.name))
            elif len(sheets_of(path)) < 2:  # with several, the first may be a cover sheet
                profile_of(path)
        except GeoXAIError:
            path.unlink()
            raise
        return path.name

    def editing(self, name: str) -> BaseFileLock:
        """Hold this from reading a study's choices to writing them."""
        return FileLock(self._folder(name) / "editor.lock")

    def _saved(self, name: str) -> Keys | None:
        if not (path := self.study_file(name)).exists():
            return None
        load_study(path)
        saved = without_guesses(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        if "file" in saved["data"]:
            with suppress(GeoXAIError):  # the form names what the table lacks
                Draft(path.parent, saved).complete()
        return saved

    def choices(self, name: str) -> Choices:
        """The study file's, with any unsaved changes. A hand edit since those were made is joined to them."""
        folder, saved = self._folder(name), self._saved(name)
        try:
            choices = Choices.read(folder, folder / CHOICES)
        except (OSError, ValueError):
            if saved is None:
                raise GeoXAIError(f"The study “{name}” has no study file.") from None
            choices = Choices(Draft(folder, deepcopy(saved)), saved=saved)
            with suppress(GeoXAIError, KeyError):
                choices.declined = _declined(choices.draft)
        study = choices.draft.study
        if saved and not choices.saved:  # version 0.1 did not record it, but the form changed only its own keys
            choices.saved = {key: study[key] for key in study if key not in FORM_KEYS}
            choices.saved |= {key: saved[key] for key in saved if key in FORM_KEYS}
        if saved and choices.saved and changes(choices.saved, saved):
            choices.draft.study, choices.replaced = merged(choices.saved, study, deepcopy(saved))
        choices.saved = saved
        return choices

    def keep(self, name: str, choices: Choices) -> None:
        if choices.saved and not choices.unsaved():
            (self._folder(name) / CHOICES).unlink(missing_ok=True)
        else:
            write_whole(self._folder(name) / CHOICES, choices.to_json().encode())

    def discard(self, name: str, choices: Choices) -> None:
        """Goes back to the study file or, before the first run, to the guesses. Files added since then go too."""
        draft = choices.draft
        study = choices.saved or {"title": title_of(draft.data["file"]), "data": {"file": draft.data["file"]}}
        self.keep(name, Choices(kept := Draft(draft.folder, study), saved=choices.saved))
        with suppress(GeoXAIError, OSError):
            for file in draft.files.keys() - kept.files.keys():
                if Path(file).name == file:  # an upload; a study file may name files elsewhere
                    draft.files[file].unlink()

    def record_form(self, name: str, choices: Choices) -> str:
        """Returns the version by which a form says what it was showing."""
        (folder := self._folder(name) / FORMS).mkdir(exist_ok=True)
        version = hashlib.sha256((text := choices.to_json()).encode()).hexdigest()[:24]
        write_whole(folder / f"{version}.json", text.encode())
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > FORM_LASTS_SECONDS:
                    path.unlink()
        return version

    def shown_in_form(self, name: str, version: str) -> Choices:
        path = self._folder(name) / FORMS / f"{version}.json"
        if not re.fullmatch(r"[0-9a-f]{24}", version) or not path.exists():
            raise GeoXAIError("This form was out of date, so its last change was not made. Here is the study as it is.")
        return Choices.read(self._folder(name), path)

    def finish(self, name: str, choices: Choices) -> None:
        choices.draft.complete().check()
        path = self.study_file(name)
        if self._saved(name) != choices.saved:
            raise GeoXAIError("The study file was edited a moment ago. Check the form, and run it again.")
        if not choices.saved or choices.unsaved():  # otherwise its comments and layout stay
            if choices.saved:
                shutil.copyfile(path, path.with_suffix(".toml.bak"))
            write_whole(path, choices.draft.toml().encode())
        write_whole(path.parent / DECLINED, json.dumps(choices.declined).encode())
        (path.parent / CHOICES).unlink(missing_ok=True)
        allow_jobs(self._home, path)
        forget_profiles()  # a large table's takes memory that its computation will want

    def delete(self, name: str) -> None:
        path = self.study_file(name)
        stop_jobs(self._home, path)  # Windows removes no file that a job is reading
        shutil.rmtree(path.parent)
        remove_results(self._home, path)
