"""One function mapped over jobs: here while that is quick, and in other processes too if not."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import lru_cache, partial
from importlib.metadata import version
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from abm.config.errors import InputError

Job = TypeVar("Job")
Done = TypeVar("Done")
Progress = Callable[[int, int], None]
"""Told how much is done, and out of how much."""
Numbered = list[tuple[int, Any]]

RELEASE = version("consensus-abm")
"""Read on import, as an upgrade on disk does not reach a worker that is already running."""
MOST_WORKERS = 1024
_START_UP = 2.0
"""Seconds that a process may take to import Mesa and load the compiled loops."""
_BATCH = 0.1
"""Seconds of work to send at once: enough to hide the cost of sending, and little to lose."""
_FEW_WORKERS = 4
"""With more, this process does no jobs itself: it would keep them waiting for theirs."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class UnfitWorker(InputError, BrokenExecutor):
    """A worker's install cannot do our jobs. It stops the work, rather than failing one point."""


def check_release(who: str, theirs: str, ours: str) -> None:
    """Refuse help from another release, whose figures might differ."""
    if theirs != ours:
        raise UnfitWorker(
            f"{who} runs consensus-abm {theirs}, but this is {ours}; "
            "install the same release on both, and restart the cluster"
        )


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
    early: dict[int, Done] = {}
    with closing(as_finished(function, jobs, count, workers, executor)) as finished:
        for number in range(count):
            while number not in early:
                early.update([next(finished)])
            yield early.pop(number)


def as_finished(
    function: Callable[[Job], Done],
    jobs: Iterable[Job],
    count: int,
    workers: int | None = None,
    executor: Executor | None = None,
    pace: float = 0.1,
) -> Generator[tuple[int, Done], None, None]:
    """Each job's number and result, as soon as it is known. `pace` guesses a job's seconds."""
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"workers: must be from 1 to {MOST_WORKERS}, not {workers}")
    if executor is not None:
        sent: dict[Future[Any], Numbered] = {}
        try:
            yield from _send(executor, function, _Backlog(jobs, count), workers or 256, sent)
        finally:
            for future in sent:
                future.cancel()
    elif workers == 1 or count < 2:
        yield from enumerate(map(function, jobs))
    else:
        with closing(_LocalWorkers(function, _Backlog(jobs, count), workers, pace)) as local:
            for _ in range(count):
                yield local.next_result()


class _Backlog:
    """The jobs that nobody has begun, which two threads may take from."""

    def __init__(self, jobs: Iterable[Any], count: int) -> None:
        self.left = count
        self._fresh = enumerate(jobs)
        self._returned: deque[tuple[int, Any]] = deque()
        self._lock = threading.Lock()

    def take(self, most: int) -> Numbered:
        with self._lock:
            taken = [self._returned.popleft() for _ in range(min(most, len(self._returned)))]
            taken += islice(self._fresh, most - len(taken))
            self.left -= len(taken)
            return taken

    def give_back(self, jobs: Numbered) -> None:
        with self._lock:
            self._returned.extend(jobs)
            self.left += len(jobs)


def _send(
    executor: Executor,
    function: Callable[[Any], Any],
    backlog: _Backlog,
    workers: int,
    sent: dict[Future[Any], Numbered],
) -> Iterator[tuple[int, Any]]:
    """Keep an executor busy with batches whose size follows the pace of the work."""
    import cloudpickle

    if not isinstance(executor, ThreadPoolExecutor):
        # So any executor can carry a class from a plug-in or a notebook.
        function = partial(_call_pickled, RELEASE, cloudpickle.dumps(function))
    size, finished = 1, SimpleQueue[Future[Any]]()
    while True:
        fair_share = backlog.left // min(4 * workers, 128) + 1
        while len(sent) < 2 * workers and (batch := backlog.take(min(size, fair_share))):
            sent[future := executor.submit(partial(_do_batch, function, batch))] = batch
            future.add_done_callback(finished.put)
        if not sent:
            return
        results, seconds = (future := _wait_for(finished)).result()
        backlog.give_back(sent.pop(future)[len(results) :])
        size = max(1, int(len(results) * min(4, _BATCH / max(seconds, 1e-9))))
        yield from results


def _wait_for(queue: SimpleQueue[Done]) -> Done:
    """The next item. On Windows, Ctrl-C is heard only between waits."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=0.2)


def _do_batch(function: Callable[[Any], Any], batch: Numbered) -> tuple[Numbered, float]:
    """Stops short if the jobs prove slow, so that results are saved and others can help."""
    began, results = time.perf_counter(), []
    for number, job in batch:
        results.append((number, function(job)))
        if time.perf_counter() - began > 4 * _BATCH:
            break
    return results, time.perf_counter() - began


@lru_cache(maxsize=1)
def _unpickled(pickled: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(pickled)


def _call_pickled(release: str, pickled: bytes, job: Any) -> Any:
    check_release("a worker", RELEASE, release)  # with each job, as workers may join at any time
    return _unpickled(pickled)(job)


class _LocalWorkers:
    """This thread does jobs. Another starts processes once they would pay, and feeds them."""

    def __init__(
        self, function: Callable[[Any], Any], backlog: _Backlog, workers: int | None, pace: float
    ) -> None:
        self._function, self._backlog, self._pace = function, backlog, pace
        self._done, self._began = 0, time.perf_counter()
        self._relieved = False
        self._results = SimpleQueue[tuple[int, Any] | Exception]()
        self._pool: Any = None
        self._closed, self._starting = threading.Event(), threading.Lock()
        if self._seconds_left() >= _START_UP:
            import loky  # noqa: F401  (two threads should not import at once)
        threading.Thread(target=self._manage, args=(workers,), daemon=True).start()

    def next_result(self) -> tuple[int, Any]:
        if self._results.empty() and not self._relieved:
            for number, job in self._backlog.take(1):
                self._began = time.perf_counter()
                result = self._function(job)
                if self._done:  # the first job pays for imports
                    self._pace += (time.perf_counter() - self._began - self._pace) / self._done
                self._done += 1
                return number, result
        if isinstance(found := _wait_for(self._results), Exception):
            raise found
        return found

    def close(self) -> None:
        self._closed.set()
        with self._starting:
            if self._pool:
                # loky does not wait for the thread that feeds this queue. If that outlived us, it
                # could be killed at exit while it frees the queue's locks, and a leak be reported.
                calls = self._pool._call_queue
                self._pool.shutdown(kill_workers=True)
                if calls._thread:
                    calls._thread.join(timeout=2)

    def _seconds_left(self) -> float:
        overdue = time.perf_counter() - self._began - _START_UP
        return self._backlog.left * max(self._pace, overdue)

    def _manage(self, workers: int | None) -> None:
        while self._seconds_left() < _START_UP:
            if self._closed.wait(0.05):
                return
        try:
            # Unlike the standard library, loky does not rerun a script without a `__main__` guard.
            import loky

            workers = min(workers or loky.cpu_count(), self._backlog.left + 1)
            processes = workers - (workers <= _FEW_WORKERS)
            with self._starting:
                if self._closed.is_set() or not processes:
                    return
                self._pool = loky.ProcessPoolExecutor(
                    processes, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
                )
                _hold_interrupts()
                started = self._pool.submit(int)
            started.result()
            self._relieved = processes == workers
            for result in _send(self._pool, self._function, self._backlog, processes, {}):
                self._results.put(result)
        except Exception as error:
            self._results.put(error)


def _hold_interrupts() -> None:
    """Children inherit this thread's mask, so Ctrl-C cannot catch them half started."""
    if os.name == "posix":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # or loky starts it later, which clears the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # on Windows a launcher stands between us and the parent
        threading.Thread(target=follow_parent, daemon=True).start()
    import abm.model  # noqa: F401  (slow, and the parent keeps working until it is done)

    gc.freeze()  # or each collection would walk through all that was imported
