"""Computing outside the web process. A job's lock says that it lives; its state file says how far it is.

Jobs wait in two queues, one for all that a click needs and one for the rest. So at most two processes compute, and a
long analysis never keeps a newly opened study from being clickable.
"""

import hashlib
import json
import logging
import math
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from geoxai_app.analyses import ANALYSES
from geoxai_app.analyses.base import Stage
from geoxai_app.service.queue import is_locked, ticket
from geoxai_app.service.results import StudyResults

CANCELLED = "You cancelled the computation. Finished steps are kept."
INTERRUPTED = "The computation stopped unexpectedly. Finished steps are kept."


@dataclass(frozen=True)
class JobState:
    analysis: str | None = None
    done: float = 0.0
    error: str | None = None
    seconds_left: float | None = None
    ahead: int = 0  # jobs before it in its queue


class Job:
    def __init__(self, results: StudyResults) -> None:
        self._results = results
        name = hashlib.sha256(" ".join(results.keys.values()).encode()).hexdigest()[:32]
        self._state_path = results.settings.home / "jobs" / f"{name}.json"
        self._cancel_path, self._lock_path = map(self._state_path.with_suffix, (".cancel", ".lock"))
        self._desk_path = self._state_path.with_name("desk.lock")  # so that a look at a lock is not taken for a job

    def state(self) -> JobState:
        try:
            return JobState(**json.loads(self._state_path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return JobState()

    def is_running(self) -> bool:
        self._state_path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._desk_path):
            return is_locked(self._lock_path)

    def start(self) -> "Job":
        """Computes whatever is missing, unless some process is already doing so."""
        self._state_path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._desk_path), suppress(Timeout):
            lock = FileLock(self._lock_path, thread_local=False)
            lock.acquire(blocking=False)
            self._cancel_path.unlink(missing_ok=True)
            self._record(JobState())
            threading.Thread(target=self._supervise, args=(lock,), daemon=True).start()
        return self

    def wait(self, seconds: float = math.inf) -> None:
        deadline = time.monotonic() + seconds
        while self.is_running() and time.monotonic() < deadline:
            time.sleep(0.1)

    def cancel(self) -> None:
        """Asks whichever process supervises the job to stop it, and waits a moment for that."""
        if self.is_running():
            self._cancel_path.touch()
            self.wait(3)

    def _supervise(self, lock: BaseFileLock) -> None:
        results, error = self._results, None
        first = results.with_needs(name for name in results.keys if ANALYSES[name].stage == Stage.CLICK)
        try:
            for queue, names in (("first", first), ("rest", list(results.keys))):
                # Nobody on a public page can press "Try again".
                for _ in range(1 + 2 * results.settings.public):
                    if (error := self._in_turn(queue, names)) != INTERRUPTED:
                        break
                if error:
                    break
        except (OSError, ValueError):
            logging.getLogger(__name__).exception("The job for %s failed", results.name)
            error = INTERRUPTED
        finally:
            with suppress(OSError):
                self._record(JobState(error=error))
            lock.release()

    def _in_turn(self, queue: str, names: list[str]) -> str | None:
        """Waits, then computes. Returns what went wrong, if anything did."""
        if self._results.has(*names):
            return None
        with ticket(self._state_path.parent / queue) as place:
            while not self._cancel_path.exists() and (ahead := place.ahead()):
                self._record(JobState(ahead=ahead))
                time.sleep(0.2)
            self._record(JobState())
            error = CANCELLED if self._cancel_path.exists() else self._compute(names)
        if error or self._results.has(*names):
            return error
        return CANCELLED if self._cancel_path.exists() else INTERRUPTED

    def _compute(self, names: list[str]) -> str | None:
        results, settings, state = self._results, self._results.settings, JobState()
        data = settings.data and str(settings.data)
        order = [str(results.path), results.target.key, settings.effort, str(settings.home), data, names]
        command = [sys.executable, "-m", "geoxai_app.service.worker", json.dumps(order)]
        # Started beside the package, so that the worker runs this copy of it.
        folder = Path(__file__).parents[2]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder) as worker:
            threading.Thread(target=self._stop_when_cancelled, args=(worker,), daemon=True).start()
            for line in worker.stdout or ():
                self._record(state := JobState(**json.loads(line)))
        return state.error

    def _stop_when_cancelled(self, worker: "subprocess.Popen[bytes]") -> None:
        while worker.poll() is None and not self._cancel_path.exists():
            time.sleep(0.1)
        worker.kill()

    def _record(self, state: JobState) -> None:
        # A reader that meets a half-written file sees no progress for one poll, which is harmless.
        self._state_path.write_text(json.dumps(asdict(state)))
