"""Running work on every core: kernels that release the GIL in threads, and whole tasks through joblib."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain, islice, takewhile
from threading import Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")
OnProgress = Callable[[float], None]

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_blas_lock, _blas_limits = Lock(), list[Any]()


def ignore(_: float) -> None:
    """The progress callback that nobody listens to."""


def never() -> bool:
    return False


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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Faster for small matrices, and gives the same result on any number of cores.

    The limit is the whole process's, so it lasts until the last thread that wants it has finished.
    """
    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else _libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    token = _limit.set(threads or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def _within(work: Callable[[Item], Output], item: Item, threads: int) -> Output:
    with thread_limit(threads):
        return work(item)


def _shares(n_items: int, threads: int) -> list[int]:
    """The threads that each item may start: none of its own, but for those too few to fill the last round."""
    left_over = n_items % threads
    return [1] * (n_items - left_over) + [-(-threads // max(left_over, 1))] * left_over


def map_threads(
    work: Callable[[Item], Output], items: Sequence[Item], on_progress: OnProgress = ignore, threads: int | None = None
) -> list[Output]:
    """`work` for each item, in order. Callers fix the items, so results never depend on the thread count."""
    outputs, threads = [], threads or _limit.get() or core_count()
    pool = ThreadPoolExecutor(threads) if len(items) > 1 and threads > 1 else None
    try:
        for output in (
            pool.map(partial(_within, work), items, _shares(len(items), threads)) if pool else map(work, items)
        ):
            outputs.append(output)
            on_progress(len(outputs) / len(items))
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return outputs


def spread(
    work: Callable[[Item], Output],
    items: Sequence[Item],
    on_progress: OnProgress = ignore,
    threads: int | None = None,
    stop: Callable[[], bool] = never,
) -> Iterator[Output]:
    """As `map_threads`, but by joblib's current backend, which may be a cluster. `work` must change nothing.

    Once `stop` says so, only the items already handed out are finished. The first always is.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    threads, (backend, _) = threads or _limit.get(), get_active_backend(prefer="threads")
    jobs = threads or (core_count() if getattr(backend, "uses_threads", False) else -1)
    # The data travel inside the task. Passed as arguments they would be scattered, and lost with a worker.
    tasks = (
        delayed(partial(_within, work, *task))() for task in zip(items, _shares(len(items), max(jobs, 1)), strict=True)
    )
    in_turn = chain(islice(tasks, 1), takewhile(lambda _: not stop(), tasks))
    parallel = Parallel(jobs, prefer="threads", return_as="generator", pre_dispatch=jobs if jobs > 0 else "2*n_jobs")
    outputs = parallel(in_turn) if len(items) > 1 else map(work, items)
    for done, output in enumerate(outputs, 1):
        yield output
        on_progress(done / len(items))


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
