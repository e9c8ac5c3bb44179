"""Running work on every core: kernels that release the GIL in threads, and whole tasks through joblib."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain, islice, takewhile
from threading import Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")
OnProgress = Callable[[float], None]

MOST_THREADS = 256

_SPENT: Future[Any] = Future()  # in place of an output that has been handed on, which may be large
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


@cache
def _pool() -> ThreadPoolExecutor:
    """Its threads last, as starting them would take much of a short job. It starts one only when all are busy."""
    return ThreadPoolExecutor(MOST_THREADS)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _in_threads(
    work: Callable[[Item], Output], items: Sequence[Item], threads: int, stop: Callable[[], bool] = never
) -> Generator[Output, None, None]:
    """The caller's thread takes items too, so a job is never kept waiting for the pool."""
    shares, lock = _shares(len(items), threads), Lock()
    taken: list[Future[Output]] = []
    is_over = False

    def take_one() -> bool:
        nonlocal is_over
        with lock:
            if is_over := is_over or len(taken) == len(items) or (bool(taken) and stop()):
                return False
            number = len(taken)
            taken.append(output := Future[Output]())
        try:
            output.set_result(_within(work, items[number], shares[number]))
        except BaseException as error:
            is_over = True
            output.set_exception(error)
        return True

    def take_all() -> None:
        while take_one():
            pass

    helpers = [_pool().submit(take_all) for _ in range(min(threads, len(items)) - 1)]
    try:
        for number in range(len(items)):
            while not (number < len(taken) and taken[number].done()) and take_one():
                pass
            if number == len(taken):
                return
            output, taken[number] = taken[number], _SPENT
            yield output.result()
    finally:
        with lock:
            is_over = True
        wait([helper for helper in helpers if not helper.cancel()])


def map_threads(
    work: Callable[[Item], Output], items: Sequence[Item], on_progress: OnProgress = ignore, threads: int | None = None
) -> list[Output]:
    """`work` for each item, in order. Callers fix the items, so results never depend on the thread count."""
    threads = threads or _limit.get() or core_count()
    outputs = _in_threads(work, items, threads) if len(items) > 1 and threads > 1 else (work(item) for item in items)
    return list(_reported(outputs, len(items), on_progress))


def _reported(
    outputs: Generator[Output, None, None], count: int, on_progress: OnProgress
) -> Generator[Output, None, None]:
    """A callback that raises, to cancel, ends the work."""
    with closing(outputs):
        for done, output in enumerate(outputs, 1):
            yield output
            on_progress(done / count)


def spread(
    work: Callable[[Item], Output],
    items: Sequence[Item],
    on_progress: OnProgress = ignore,
    threads: int | None = None,
    stop: Callable[[], bool] = never,
) -> Generator[Output, None, None]:
    """As `map_threads`, but by joblib's current backend, which may be a cluster. `work` must change nothing.

    Once `stop` says so, only the items already handed out are finished. The first always is.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    threads, (backend, _) = threads or _limit.get(), get_active_backend(prefer="threads")
    if getattr(backend, "uses_threads", False) or len(items) < 2:
        return _reported(_in_threads(work, items, threads or core_count(), stop), len(items), on_progress)
    # The data travel inside the task. Passed as arguments they would be scattered, and lost with a worker.
    tasks = (delayed(partial(_within, work, item, 1))() for item in items)
    in_turn = chain(islice(tasks, 1), takewhile(lambda _: not stop(), tasks))
    parallel = Parallel(threads or -1, return_as="generator", pre_dispatch=threads or "2*n_jobs")
    return _reported(parallel(in_turn), len(items), on_progress)


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
