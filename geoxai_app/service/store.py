"""Results on disk. An entry is one zip of Parquet, .npy and JSON, so one rename publishes it whole."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from geoxai_app.service.archive import read_archive, write_archive
from geoxai_app.service.memory import release_memory
from geoxai_app.settings import bundled

T = TypeVar("T")


def results_folder(home: Path, study_file: Path) -> Path:
    """Each study file has its own, so that deleting a study takes all of its results and none of another's."""
    path = study_file.resolve()
    # Results outlast a move of the home folder, and an installation in another place.
    for name, root in {"built-in": bundled("data").resolve(), "home": home.resolve()}.items():
        if path.is_relative_to(root):
            path = name / path.relative_to(root)
    return home / "results" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


@dataclass(frozen=True)
class Store:
    folder: Path

    def has(self, key: str) -> bool:
        """Whether an entry is there, without checking it."""
        return self._path(key).is_file()

    def read(self, key: str, kind: type[T]) -> T | None:
        """The entry, or None if it is absent or damaged. Reading a zip checks each member's CRC."""
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                result = read_archive(archive, kind) if archive.comment == key.encode() else None
        except Exception:  # damage can surface as any error of any of the four formats
            return None
        with suppress(OSError):  # for pruning, which goes by last use
            os.utime(self._path(key))
        return result

    def read_or_compute(self, key: str, kind: type[T], compute: Callable[[], T]) -> T:
        """Of several processes that ask at once, one computes and the others wait for it."""
        path = self._path(key)
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if (result := self.read(key, kind)) is None:
                self.write(key, compute())
                release_memory()
                # Read back, so that a fresh result and a stored one are the same thing.
                if (result := self.read(key, kind)) is None:
                    raise OSError(f"{path} could not be read back after writing")
            return result

    def parts_of(self, key: str) -> "Store":
        """Where the finished runs of an unfinished entry wait."""
        return Store(self.folder / f"{key}.parts")

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def write(self, key: str, result: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        unfinished = self._path(key).with_suffix(".part")
        with zipfile.ZipFile(unfinished, "w") as archive:
            archive.comment = key.encode()
            write_archive(archive, result)
        unfinished.replace(self._path(key))

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.zip"
