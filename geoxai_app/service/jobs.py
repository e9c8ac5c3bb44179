"""Computing outside the web process. A job's lock says that it lives; its state file says how far it is.

Jobs wait in two queues, one for all that a click needs and one for the rest. So at most two processes compute, and a
long analysis never keeps a newly opened study from being clickable. A job that has had its turn goes to the back of its
queue if another waits there. A job watches its own study, and ends once an edit has made its results useless, whoever
made that edit.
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

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.memory import release_memory, return_freed_memory
from geoxai_app.service.queue import Ticket, is_locked, ticket
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import GaveWay, Runner
from geoxai_app.service.store import results_folder
from geoxai_app.steps import Result, Step
from geoxai_app.study.loading import load_study

CANCELLED = "You cancelled the computation. Finished steps are kept."
INTERRUPTED = "The computation stopped unexpectedly. Finished steps are kept."
OUTDATED = "The study changed while it was being computed."
GAVE_WAY = "Another computation's turn came."
WATCH_SECONDS = 0.25
TURN_SECONDS = 20.0  # each turn starts a process, which must read its results again


@dataclass(frozen=True)
class JobState:
    analysis: str | None = None
    done: float = 0.0
    error: str | None = None
    seconds_left: float | None = None
    ahead: int = 0  # jobs before it in its queue
    gave_way: bool = False


def job_files(home: Path, study_file: Path, suffix: str = "") -> list[Path]:
    """Those of all of a study's edits and targets."""
    return list(home.glob(f"jobs/{results_folder(home, study_file).name}.*{suffix}"))


def stop_jobs(home: Path, study_file: Path) -> None:
    """Cancels all of a study's jobs, in whichever process, and waits until they write no more."""
    deadline = time.monotonic() + 10
    while running := [lock for lock in job_files(home, study_file, ".lock") if _is_held(lock)]:
        if time.monotonic() > deadline:
            raise GeoXAIError("The study's computation has not stopped yet. Try again in a moment.")
        for lock in running:
            lock.with_suffix(".cancel").touch()
        time.sleep(0.1)


def allow_jobs(home: Path, study_file: Path) -> None:
    """Takes back every Cancel, so that the study's page starts what is missing."""
    for path in job_files(home, study_file, ".cancel"):
        path.unlink(missing_ok=True)


def _desk(lock_path: Path) -> BaseFileLock:
    """Held while looking at a job's lock, so that the look is not taken for a job."""
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(lock_path.with_name("desk.lock"))


def _is_held(lock_path: Path) -> bool:
    with _desk(lock_path):
        return lock_path.exists() and is_locked(lock_path)


class Job:
    def __init__(self, results: StudyResults) -> None:
        self._results, home = results, results.settings.home
        name = hashlib.sha256(" ".join(results.keys.values()).encode()).hexdigest()[:32]
        self._state_path = home / "jobs" / f"{results_folder(home, results.path).name}.{name}.json"
        self._cancel_path, self._lock_path = map(self._state_path.with_suffix, (".cancel", ".lock"))

    def state(self) -> JobState:
        try:
            return JobState(**json.loads(self._state_path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return JobState()

    def is_running(self) -> bool:
        return _is_held(self._lock_path)

    def is_cancelled(self) -> bool:
        return self._cancel_path.exists()

    def start(self) -> "Job":
        """Computes whatever is missing, unless some process is already doing so."""
        with _desk(self._lock_path), suppress(Timeout):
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
        first = results.plan.with_needs(results.click_steps)
        try:
            for queue, names in (("first", first), ("rest", list(results.keys))):
                # Nobody on a public page can press "Try again".
                for _ in range(3 if results.settings.public else 1):
                    if (error := self._in_turns(queue, names)) != INTERRUPTED:
                        break
                if error:
                    break
        except (OSError, ValueError):
            logging.getLogger(__name__).exception("The job for %s failed", results.name)
            error = INTERRUPTED
        finally:
            with suppress(OSError):
                # An edit may be undone, and an open page then starts this job again.
                self._record(JobState(error=None if error == OUTDATED else error))
            lock.release()

    def _in_turns(self, queue: str, names: list[str]) -> str | None:
        while (error := self._in_turn(queue, names)) == GAVE_WAY:
            pass
        return error

    def _in_turn(self, queue: str, names: list[str]) -> str | None:
        """Waits, then computes. Returns what went wrong, if anything did."""
        if self._results.has(*names):
            return None
        with ticket(self._state_path.parent / queue) as place:
            while not (error := self._reason_to_stop()) and (ahead := place.ahead()):
                self._record(JobState(ahead=ahead))
                time.sleep(WATCH_SECONDS)
            self._record(JobState())
            error = error or self._compute(names, place) or self._compute_here(names, place)
        if error or not self._results.has(*names):
            return self._reason_to_stop() or error or INTERRUPTED
        return None

    def _reason_to_stop(self) -> str | None:
        if self.is_cancelled():
            return CANCELLED
        results = self._results
        try:
            now = StudyResults(
                results.path, load_study(results.path), results.target.key, results.settings, results.own
            )
        except (GeoXAIError, OSError):
            # The fault may be a typing slip, and nobody on a public page could start the job again.
            return None if results.settings.public else OUTDATED
        return None if now.keys == results.keys else OUTDATED

    def _compute(self, names: list[str], place: Ticket) -> str | None:
        results, settings, state = self._results, self._results.settings, JobState()
        data = settings.data and str(settings.data)
        order = [str(results.path), results.target.key, settings.effort, str(settings.home), data, names]
        command = [
            sys.executable,
            "-m",
            "geoxai_app.service.worker",
            json.dumps([*order, str(place.path), TURN_SECONDS]),
        ]
        # Started beside the package, so that the worker runs this copy of it.
        folder = Path(__file__).parents[2]
        return_freed_memory()
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder) as worker:
            reasons: list[str] = []
            threading.Thread(target=self._watch, args=(worker, reasons), daemon=True).start()
            for line in worker.stdout or ():
                self._record(state := JobState(**json.loads(line)))
                if state.done == 1:
                    release_memory()
        if reasons:
            return reasons[0]
        return GAVE_WAY if state.gave_way else state.error

    def _compute_here(self, names: list[str], place: Ticket) -> str | None:
        """The steps of a user's own model, which exists only in this process."""

        def on_progress(step: Step[Result], done: float) -> None:
            if reason := self._reason_to_stop():
                raise GeoXAIError(reason)
            self._record(JobState(step.name, done))

        try:
            if self._results.own:
                Runner.of(self._results).run(names, on_progress, place.turn(TURN_SECONDS))
        except GaveWay:
            return GAVE_WAY
        except GeoXAIError as error:
            return str(error)
        return None

    def _watch(self, worker: "subprocess.Popen[bytes]", reasons: list[str]) -> None:
        """Adds to `reasons` why it stopped the worker, as that may no longer hold a moment later."""
        while worker.poll() is None:
            if reason := self._reason_to_stop():
                reasons.append(reason)
                worker.kill()
            time.sleep(WATCH_SECONDS)

    def _record(self, state: JobState) -> None:
        # A reader that meets a half-written file sees no progress for one poll, which is harmless.
        self._state_path.write_text(json.dumps(asdict(state)))
