"""First come, first served, across processes. A ticket is a lock, so a process that dies gives up its place."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


def is_locked(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True


class Ticket:
    def __init__(self, path: Path) -> None:
        self._path = path

    def ahead(self) -> int:
        """How many are still before this one."""
        count = 0
        with FileLock(self._path.with_name("desk")):
            for other in self._path.parent.glob("*.ticket"):
                if other.name < self._path.name and is_locked(other):
                    count += 1
                elif other.name < self._path.name:
                    other.unlink(missing_ok=True)
        return count


@contextmanager
def ticket(folder: Path) -> Iterator[Ticket]:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "desk"):
        path = folder / f"{time.time_ns():020d}-{uuid.uuid4().hex}.ticket"
        held = FileLock(path).acquire()
    with held:
        yield Ticket(path)
