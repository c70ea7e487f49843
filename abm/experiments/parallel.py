"""One function mapped over jobs: here while that is quick, and in other processes if not."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import TypeVar

from abm.errors import InputError

Job = TypeVar("Job")
Done = TypeVar("Done")
Progress = Callable[[int, int], None]
"""Told how much is done, and out of how much."""

MOST_WORKERS = 1024
_WORTH_WORKERS = 3.0
"""Seconds of work left that repay starting processes, each of which must import Mesa."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def spread(
    function: Callable[[Job], Done],
    jobs: Iterable[Job],
    count: int,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Generator[Done, None, None]:
    """`function` of each of `count` jobs, in order. Close the iterator to stop early.

    `workers` defaults to the cores that we may use. With an `executor`, all jobs go to it.
    """
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"workers: must be from 1 to {MOST_WORKERS}, not {workers}")
    jobs = iter(jobs)
    if executor is not None:
        waiting: deque[Future[Done]] = deque()
        try:
            yield from _submit(executor, function, jobs, 4 * (workers or 256), waiting)
        finally:
            for future in waiting:
                future.cancel()
        return
    quickest = float("inf")  # the first job may include compiling
    for done, job in enumerate(jobs, 1):
        began = time.perf_counter()
        result = function(job)
        quickest = min(quickest, time.perf_counter() - began)
        yield result
        settled = done > 1 or quickest > _WORTH_WORKERS
        if workers != 1 and settled and quickest * (count - done) > _WORTH_WORKERS:
            workers = min(workers or _cores(), count - done)
            if workers > 1:
                yield from _in_processes(function, jobs, workers)


def _cores() -> int:
    import loky

    return int(loky.cpu_count())


def _submit(
    executor: Executor,
    function: Callable[[Job], Done],
    jobs: Iterator[Job],
    ahead: int,
    waiting: deque[Future[Done]],
) -> Iterator[Done]:
    for job in jobs:
        waiting.append(executor.submit(function, job))
        if len(waiting) >= ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _in_processes(
    function: Callable[[Job], Done], jobs: Iterator[Job], workers: int
) -> Iterator[Done]:
    # Unlike the standard library, loky neither reruns a script that lacks a `__main__` guard nor
    # fails on a sensor defined in a notebook or a plug-in.
    import loky

    pool = loky.ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    try:
        with _interrupts_held():
            started = pool.submit(int)
        for job in jobs:
            yield function(job)
            if started.done():
                break
        yield from _submit(pool, function, jobs, 4 * workers, deque())
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Children inherit this, so Ctrl-C cannot catch them half started; we end them ourselves."""
    mask = getattr(signal, "pthread_sigmask", None)  # not on Windows
    before = mask(signal.SIG_BLOCK, [signal.SIGINT]) if mask else ()
    try:
        yield
    finally:
        if mask:
            mask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # on Windows a launcher stands between us and the parent
        threading.Thread(target=follow_parent, daemon=True).start()
    import abm.model  # noqa: F401  (slow, and the parent keeps working until it is done)
