"""Freeing the disk of results: a deleted study's, or those not used lately. Uploads and downloads are never touched."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from geoxai_app.service.jobs import job_files, stop_jobs
from geoxai_app.service.queue import is_locked
from geoxai_app.service.store import results_folder

LOOSE_ENTRY = re.compile(r"(\w+-)?[0-9a-f]{32}\.(zip|part|parts|lock|json|cancel)")


def _files(path: Path) -> list[Path]:
    return [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]


def _remove(path: Path) -> int:
    """Returns the bytes freed. Another worker may be removing it too."""
    size = 0
    with suppress(FileNotFoundError):
        size = sum(file.stat().st_size for file in _files(path))
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    return size


def remove_loose_entries(home: Path) -> int:
    """Version 0.1 kept all studies' results in one folder. They are never read, but they hold users' rows."""
    paths = [*home.glob("results/*"), *home.glob("jobs/*")]
    return sum(_remove(path) for path in paths if LOOSE_ENTRY.fullmatch(path.name))


def remove_results(home: Path, study_file: Path) -> None:
    """Those of every edit and target, and its jobs."""
    stop_jobs(home, study_file)
    for path in (results_folder(home, study_file), *job_files(home, study_file)):
        _remove(path)
    remove_loose_entries(home)


def prune(home: Path, days: float) -> tuple[int, int]:
    """The bytes freed, and those kept. What a running computation holds is kept."""
    freed, kept, cutoff = remove_loose_entries(home), 0, time.time() - days * 86_400
    for path in [*home.glob("results/*/*"), *home.glob("frames/*"), *home.glob("jobs/*.*")]:
        with suppress(FileNotFoundError):
            stats, lock = [file.stat() for file in _files(path)], path.with_suffix(".lock")
            if any(stat.st_mtime > cutoff for stat in stats) or (lock.exists() and is_locked(lock)):
                kept += sum(stat.st_size for stat in stats)
            else:
                freed += _remove(path)
    for folder in home.glob("results/*"):
        with suppress(OSError):  # it is not empty
            folder.rmdir()
    return freed, kept
