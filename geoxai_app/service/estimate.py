"""The time left in a step, from its pace so far."""

import time

SETTLED_SECONDS = 4


class Estimate:
    def __init__(self) -> None:
        self._first: dict[str, tuple[float, float]] = {}

    def seconds_left(self, step: str, done: float) -> float | None:
        """Counted from the step's first sign of progress, which may be all that an earlier run had finished."""
        if not 0 < done < 1:
            return None
        then, before = self._first.setdefault(step, (time.monotonic(), done))
        elapsed = time.monotonic() - then
        return elapsed * (1 - done) / (done - before) if done > before and elapsed >= SETTLED_SECONDS else None


def time_left(seconds: float | None) -> str:
    if seconds is None or seconds < 5:
        return ""
    amount = (
        f"{5 * round(seconds / 5)} s"
        if seconds < 90
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )
    return f"about {amount} left"
