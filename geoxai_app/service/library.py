"""Studies made in the browser: each a folder of its uploads, its study file and any unfinished choices."""

import json
import re
import shutil
import tomllib
import uuid
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from werkzeug.utils import secure_filename

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.tables import sheets_of
from geoxai_app.service.cleanup import remove_results
from geoxai_app.service.jobs import allow_jobs, stop_jobs
from geoxai_app.study.drafting import Draft, profile_of
from geoxai_app.study.loading import built_in_studies, load_study

CHOICES = "choices.json"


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
        stem = re.sub(r"[^a-z0-9]+", "-", Path(secure_filename(filename)).stem.lower()).strip("-")[:40] or "study"
        self._root.mkdir(parents=True, exist_ok=True)
        for name in (stem if k == 1 else f"{stem}-{k}" for k in count(1)):
            with suppress(FileExistsError):
                if name not in taken | set(built_in_studies()):
                    (self._root / name).mkdir()
                    break
        try:
            study = {"title": Path(filename).stem, "data": {"file": self.add_file(name, filename, content)}}
        except (GeoXAIError, OSError):
            shutil.rmtree(self._root / name)
            raise
        self.keep(name, Draft(self._root / name, study))
        return name

    def add_file(self, name: str, filename: str, content: IO[bytes]) -> str:
        """Saves an upload under a plain name that replaces nothing, once it is known to be readable."""
        folder, suffix = self._folder(name), Path(filename).suffix.lower()
        if suffix in (".shp", ".dbf", ".shx"):
            raise GeoXAIError(
                "A shapefile is several files. Zip the .shp, .shx, .dbf and .prj together, and upload that."
            )
        stem, suffix = secure_filename(Path(filename).stem)[:80] or "data", re.sub(r"[^.\w]", "", suffix)[:12]
        names = (f"{stem}{f'-{k}' * (k > 1)}{suffix}" for k in count(1))
        path = next(folder / free for free in names if not (folder / free).exists() and free.lower() != CHOICES)
        with path.open("xb") as saved:
            shutil.copyfileobj(content, saved)
        try:
            if len(sheets_of(path)) < 2:  # with several, the first may be a cover sheet
                profile_of(path)
        except GeoXAIError:
            path.unlink()
            raise
        return path.name

    def draft(self, name: str) -> Draft:
        folder, path = self._folder(name), self.study_file(name)
        with suppress(OSError, ValueError):
            return Draft(folder, json.loads((folder / CHOICES).read_bytes()))
        load_study(path)
        study: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        # What a finished study leaves out was declined, and is not to be guessed again.
        study["data"] = dict.fromkeys(("id", "name", "split", "x", "y"), "") | study["data"]
        return Draft(folder, study)

    def keep(self, name: str, draft: Draft) -> None:
        _replace(self._folder(name) / CHOICES, json.dumps(draft.study))

    def finish(self, name: str, draft: Draft) -> None:
        draft.check()
        _replace(self.study_file(name), draft.toml())
        (self._folder(name) / CHOICES).unlink(missing_ok=True)
        allow_jobs(self._home, self.study_file(name))

    def delete(self, name: str) -> None:
        path = self.study_file(name)
        stop_jobs(self._home, path)  # Windows removes no file that a job is reading
        shutil.rmtree(path.parent)
        remove_results(self._home, path)


def _replace(path: Path, text: str) -> None:
    unfinished = path.with_name(f"{uuid.uuid4().hex}.part")
    unfinished.write_text(text, encoding="utf-8")
    unfinished.replace(path)
