"""Running work on every core: kernels that release the GIL in threads, and whole tasks through joblib."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")
OnProgress = Callable[[float], None]

_limit: ContextVar[int | None] = ContextVar("limit", default=None)


def ignore(_: float) -> None:
    """The progress callback that nobody listens to."""


def portion(on_progress: OnProgress, step: int, steps: int) -> OnProgress:
    """The progress callback for one of several equal steps."""
    return lambda done: on_progress((step + done) / steps)


@cache
def core_count() -> int:
    # joblib respects a container's quota and LOKY_MAX_CPU_COUNT, which os.cpu_count does not.
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _libraries() -> Any:
    """Found once, as that takes longer than a small fit. SciPy brings a BLAS of its own."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Faster for small matrices, and gives the same result on any number of cores."""
    return _libraries().limit(limits=1, user_api="blas")


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    token = _limit.set(threads or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def _alone(work: Callable[[Item], Output], item: Item) -> Output:
    """Work that is one of many in parallel starts no threads of its own."""
    with thread_limit(1):
        return work(item)


def map_threads(
    work: Callable[[Item], Output], items: Sequence[Item], on_progress: OnProgress = ignore, threads: int | None = None
) -> list[Output]:
    """`work` for each item, in order. Callers fix the items, so results never depend on the thread count."""
    outputs, threads = [], threads or _limit.get()
    pool = ThreadPoolExecutor(threads or core_count()) if len(items) > 1 and threads != 1 else None
    try:
        for output in pool.map(partial(_alone, work), items) if pool else map(work, items):
            outputs.append(output)
            on_progress(len(outputs) / len(items))
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return outputs


def spread(
    work: Callable[[Item], Output], items: Sequence[Item], on_progress: OnProgress = ignore, threads: int | None = None
) -> Iterator[Output]:
    """As `map_threads`, but by joblib's current backend, which may be a cluster. `work` must change nothing."""
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    threads, (backend, _) = threads or _limit.get(), get_active_backend(prefer="threads")
    jobs = threads or (core_count() if getattr(backend, "uses_threads", False) else -1)
    # The data travel inside the task. Passed as arguments they would be scattered, and lost with a worker.
    tasks = (delayed(partial(_alone, work, item))() for item in items)
    outputs = Parallel(jobs, prefer="threads", return_as="generator")(tasks) if len(items) > 1 else map(work, items)
    for done, output in enumerate(outputs, 1):
        yield output
        on_progress(done / len(items))


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
