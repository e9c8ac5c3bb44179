"""The process that a job starts. It prints one JSON line for each change of state."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

from geoxai_app import start_quickly
from geoxai_app.errors import GeoXAIError
from geoxai_app.service.estimate import Estimate
from geoxai_app.service.queue import Ticket
from geoxai_app.settings import Settings


def _exit_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    start_quickly()
    from geoxai_app.service.runner import GaveWay, Runner
    from geoxai_app.study.loading import load_study

    path, target, effort, home, data, names, place, turn_seconds = json.loads(sys.argv[1])
    # The pipe is kept from any process that this one starts, which would hold it open after this one is killed.
    pipe, estimate = os.fdopen(os.dup(sys.stdout.fileno()), "w"), Estimate()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def tell(**state: object) -> None:
        print(json.dumps(state), file=pipe, flush=True)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":  # there, a blocked read of stdin stalls the loading of DLLs
        threading.Thread(target=_exit_with_the_server, daemon=True).start()
        os.nice(10)  # clicks come first
    try:
        settings = Settings(home=Path(home), data=Path(data) if data else None, effort=effort)
        results = Runner(Path(path), load_study(Path(path)), target, settings)
        results.run(
            filter(results.offers, names),  # a user's own model is not in this process
            lambda step, done: tell(analysis=step.name, done=done, seconds_left=estimate.seconds_left(step.name, done)),
            Ticket(Path(place)).turn(turn_seconds),
        )
    except GaveWay:
        tell(gave_way=True)
    except (GeoXAIError, OSError) as error:
        tell(error=str(error))
    except MemoryError:
        tell(error="The computer ran out of memory. Finished steps are kept.")


if __name__ == "__main__":
    main()
