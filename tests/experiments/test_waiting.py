import _thread
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from abm.engine.parallel import spread


def test_ctrl_c_is_heard_while_waiting_for_a_job():
    release, ended = threading.Event(), threading.Event()

    def job(number):
        time.sleep(0.3)
        _thread.interrupt_main()  # as on Windows, this does not wake a thread that is blocked
        release.wait(30)
        ended.set()

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(1) as thread:
        with pytest.raises(KeyboardInterrupt):
            list(spread(job, [0], 1, executor=thread))
        signal.signal(signal.SIGINT, handler)
        assert not ended.is_set()
        release.set()
