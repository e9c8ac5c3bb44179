"""First come, first served, across processes. A ticket is a lock, so a process that dies gives up its place."""

import time
import uuid
from collections.abc import Callable, Iterator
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
        self.path = path

    def ahead(self) -> int:
        """How many are still before this one."""
        return sum(other < self.path for other in self._others())

    def turn(self, seconds: float) -> Callable[[], bool]:
        """Starts a turn, and gives the test of whether it is over: it has lasted that long, and another waits."""
        end = time.monotonic() + seconds
        return lambda: time.monotonic() >= end and bool(self._others())

    def _others(self) -> list[Path]:
        held = []
        with FileLock(self.path.with_name("desk")):
            for other in set(self.path.parent.glob("*.ticket")) - {self.path}:
                if is_locked(other):
                    held.append(other)
                else:
                    other.unlink(missing_ok=True)
        return held


@contextmanager
def ticket(folder: Path) -> Iterator[Ticket]:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "desk"):
        path = folder / f"{time.time_ns():020d}-{uuid.uuid4().hex}.ticket"
        held = FileLock(path).acquire()
    with held:
        yield Ticket(path)
