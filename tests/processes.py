"""Running `abm` as a process of its own, for tests that interrupt it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


@contextmanager
def started(*arguments, **options):
    """In its own process group, as a shell would start it."""
    words = [sys.executable, "-m", "abm", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A background job inherits an ignored SIGINT, and would pass that on.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with psutil.Popen(words, start_new_session=True, **pipes, **options) as process:
        signal.signal(signal.SIGINT, before)
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def workers_of(process):
    found = []
    for child in process.children():
        with suppress(psutil.Error):
            found += [child] if "LokyProcess" in " ".join(child.cmdline()) else []
    return found


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
