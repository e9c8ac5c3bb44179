"""Freeing the disk of results that have not been used lately. Studies, uploads and downloads are never touched."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from geoxai_app.service.queue import is_locked


def _files(path: Path) -> list[Path]:
    return [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _loose_entries(home: Path) -> list[Path]:
    """Version 0.1 kept all studies' results in one folder. They are never read, but they hold users' rows."""
    return list(home.glob("results/*.*"))


def prune(home: Path, days: float) -> tuple[int, int]:
    """The bytes freed, and those kept. What a running computation holds is kept."""
    freed, kept, cutoff = 0, 0, time.time() - days * 86_400
    for path in _loose_entries(home):
        freed += sum(file.stat().st_size for file in _files(path))
        _remove(path)
    for path in [*home.glob("results/*/*"), *home.glob("frames/*"), *home.glob("jobs/*.*")]:
        if not path.exists():
            continue
        stats, lock = [file.stat() for file in _files(path)], path.with_suffix(".lock")
        size = sum(stat.st_size for stat in stats)
        if any(stat.st_mtime > cutoff for stat in stats) or (lock.exists() and is_locked(lock)):
            kept += size
        else:
            _remove(path)
            freed += size
    for folder in home.glob("results/*"):
        with suppress(OSError):  # it is not empty
            folder.rmdir()
    return freed, kept
