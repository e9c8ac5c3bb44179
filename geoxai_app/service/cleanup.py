"""Freeing the disk of results that have not been used lately. Studies, uploads and downloads are never touched."""

import shutil
import time
from pathlib import Path

from geoxai_app.service.queue import is_locked

CACHES = ("results", "frames", "jobs")


def _files(path: Path) -> list[Path]:
    return [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]


def prune(home: Path, days: float) -> tuple[int, int]:
    """The bytes freed, and those kept. What a running computation holds is kept."""
    freed, kept, cutoff = 0, 0, time.time() - days * 86_400
    for path in [path for name in CACHES for path in (home / name).glob("*")]:
        if not path.exists() or (path.parent.name == "jobs" and path.is_dir()):
            continue
        stats, lock = [file.stat() for file in _files(path)], path.with_suffix(".lock")
        size = sum(stat.st_size for stat in stats)
        if any(stat.st_mtime > cutoff for stat in stats) or (lock.exists() and is_locked(lock)):
            kept += size
        else:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            freed += size
    return freed, kept
