"""The process that a job starts. It prints one JSON line for each change of state."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import Settings
from geoxai_app.study.loading import load_study


def _tell(**state: object) -> None:
    print(json.dumps(state), flush=True)


def _exit_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    path, target, effort, home, data = json.loads(sys.argv[1])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":  # there, a blocked read of stdin stalls the loading of DLLs
        threading.Thread(target=_exit_with_the_server, daemon=True).start()
        os.nice(5)  # clicks come first
    try:
        settings = Settings(home=Path(home), data=Path(data) if data else None, effort=effort)
        results = StudyResults(Path(path), load_study(Path(path)), target, settings)
        results.run(progress=lambda analysis, done: _tell(analysis=analysis, done=done))
    except (GeoXAIError, OSError) as error:
        _tell(error=str(error))


if __name__ == "__main__":
    main()
