"""Running kernels that release the GIL on every core."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")
Report = Callable[[float], None]


def ignore(_: float) -> None:
    """The progress report that nobody listens to."""


def portion(report: Report, step: int, steps: int) -> Report:
    """The report for one of several equal steps."""
    return lambda done: report((step + done) / steps)


@cache
def core_count() -> int:
    # joblib respects a container's quota and LOKY_MAX_CPU_COUNT, which os.cpu_count does not.
    from joblib import cpu_count

    return int(cpu_count())


def map_threads(
    work: Callable[[Item], Output], items: Sequence[Item], report: Report = ignore, threads: int | None = None
) -> list[Output]:
    """`work` for each item, in order. Callers fix the items, so results never depend on the thread count."""
    outputs = []
    pool = ThreadPoolExecutor(threads or core_count()) if len(items) > 1 and threads != 1 else None
    try:
        for output in pool.map(work, items) if pool else map(work, items):
            outputs.append(output)
            report(len(outputs) / len(items))
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return outputs


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
