"""Computing outside the web process. A job's lock says that it lives; its state file says how far it is."""

import hashlib
import json
import logging
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from geoxai_app.service.results import StudyResults

CANCELLED = "You cancelled the computation. Finished steps are kept."
INTERRUPTED = "The computation stopped unexpectedly. Finished steps are kept."


@dataclass(frozen=True)
class JobState:
    analysis: str | None = None
    done: float = 0.0
    error: str | None = None


class Job:
    def __init__(self, results: StudyResults) -> None:
        self._results = results
        name = hashlib.sha256(" ".join(results.keys.values()).encode()).hexdigest()[:32]
        self._state_path = results.settings.home / "jobs" / f"{name}.json"
        self._cancel_path = self._state_path.with_suffix(".cancel")

    def state(self) -> JobState:
        try:
            return JobState(**json.loads(self._state_path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return JobState()

    def is_running(self) -> bool:
        if lock := self._try_lock():
            lock.release()
        return lock is None

    def start(self) -> None:
        """Computes whatever is missing, unless some process is already doing so."""
        if lock := self._try_lock():
            self._cancel_path.unlink(missing_ok=True)
            self._record(JobState())
            threading.Thread(target=self._supervise, args=(lock,), daemon=True).start()

    def cancel(self) -> None:
        """Asks whichever process supervises the job to stop it, and waits a moment for that."""
        if self.is_running():
            self._cancel_path.touch()
            with suppress(Timeout), FileLock(self._state_path.with_suffix(".lock"), timeout=3):
                pass

    def _stop_when_cancelled(self, worker: "subprocess.Popen[bytes]") -> None:
        while worker.poll() is None and not self._cancel_path.exists():
            time.sleep(0.1)
        worker.kill()

    def _try_lock(self) -> BaseFileLock | None:
        self._state_path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._state_path.with_suffix(".lock"), thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def _supervise(self, lock: BaseFileLock) -> None:
        results, settings = self._results, self._results.settings
        order = [
            str(results.path),
            results.target.key,
            settings.effort,
            str(settings.home),
            settings.data and str(settings.data),
        ]
        command = [sys.executable, "-m", "geoxai_app.service.worker", json.dumps(order)]
        state = JobState()
        try:
            # Started beside the package, so that the worker runs this copy of it.
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]
            ) as worker:
                threading.Thread(target=self._stop_when_cancelled, args=(worker,), daemon=True).start()
                for line in worker.stdout or ():
                    self._record(state := JobState(**json.loads(line)))
        except (OSError, ValueError):
            logging.getLogger(__name__).exception("The job for %s failed", results.name)
        finally:
            try:
                if not state.error and not results.has(*results.keys):
                    self._record(
                        JobState(state.analysis, error=CANCELLED if self._cancel_path.exists() else INTERRUPTED)
                    )
            finally:
                lock.release()

    def _record(self, state: JobState) -> None:
        # A reader that meets a half-written file sees no progress for one poll, which is harmless.
        self._state_path.write_text(json.dumps(asdict(state)))
