import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from multiprocessing import get_context

import psutil
import pytest
from loky.backend.queues import Queue
from processes import ended, started, until, workers_of

from abm.config.errors import InputError
from abm.engine.parallel import as_finished, spread


def test_short_work_starts_no_process(monkeypatch):
    starts = []
    monkeypatch.setattr("loky.ProcessPoolExecutor", lambda *a, **k: starts.append(a))
    assert list(spread(lambda x: time.sleep(0.02) or x * x, range(9), 9, 2)) == [
        x * x for x in range(9)
    ]
    assert not starts


def test_long_work_is_shared_and_closing_ends_the_workers_and_their_feeder(monkeypatch):
    def job(number):
        time.sleep(0.01)
        return number, os.getpid()

    def slow_to_end(*arguments, feed=Queue._feed):
        feeders.append(threading.current_thread())
        feed(*arguments)
        time.sleep(0.3)

    feeders = []
    monkeypatch.setattr(Queue, "_feed", staticmethod(slow_to_end))
    with closing(spread(job, range(10**6), 10**6, workers=2)) as results:
        for expected, (number, process) in enumerate(results):
            assert number == expected
            if process != os.getpid():
                break
    assert not psutil.pid_exists(process)
    assert [each.is_alive() for each in feeders] == [False]


def test_results_come_in_order_but_a_slow_job_holds_up_no_other():
    release = threading.Event()

    def job(number):
        return number if number or release.wait(60) else None

    with ThreadPoolExecutor(2) as threads:
        finished = as_finished(job, range(50), 50, executor=threads)
        assert sorted(next(finished) for _ in range(49)) == [(x, x) for x in range(1, 50)]
        release.set()
        assert list(finished) == [(0, 0)]
        assert list(spread(job, range(5000), 5000, 2, threads)) == list(range(5000))


def test_a_batch_that_proves_slow_hands_back_the_rest(monkeypatch):
    monkeypatch.setattr("abm.engine.parallel._BATCH", 0.002)
    done = []

    def job(number):
        time.sleep(0.01 * (300 <= number < 320))
        done.append(number)
        return number

    with ThreadPoolExecutor(1) as thread:
        assert list(spread(job, range(999), 999, 1, thread)) == list(range(999))
    assert sorted(done) == list(range(999))


def test_the_standard_process_pool_can_carry_a_local_function():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert list(spread(lambda x: x + 1, range(3), 3, executor=pool)) == [1, 2, 3]
        with pytest.raises(ZeroDivisionError):
            list(spread(lambda x: 1 / x, range(3), 3, executor=pool))


def test_a_senseless_number_of_workers_is_refused():
    with pytest.raises(InputError, match="workers: must be from 1"):
        list(spread(abs, [1], 1, workers=0))


@pytest.mark.parametrize("seconds_of_work", [0, 1.2], ids=["starting", "working"])
def test_ctrl_c_ends_a_run_and_its_workers_quietly(seconds_of_work):
    with started("run", "condorcet-jury", "--trials", 1e12, "--workers", 2) as run:
        (worker,) = until(lambda: workers_of(run))
        until(lambda: worker.cpu_times().user >= seconds_of_work)
        os.killpg(run.pid, signal.SIGINT)
        out, err = run.communicate(timeout=60)
        assert run.returncode in (130, -signal.SIGINT)  # a shell shows both as 130
        assert (out, err.strip()) == ("", "") and ended(worker)
