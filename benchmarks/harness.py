"""Timing two things side by side."""

import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).parent.parent
RELEASE = "3d54682"
Job = tuple[Callable[[], object], int]
"""Some work, and how many units it does."""


@dataclass
class Row:
    """One comparison. `ratio` is how many times better we are than the rival."""

    work: str
    rival: str
    ours: str
    theirs: str
    ratio: float | None
    target: str

    def __str__(self) -> str:
        ratio = "–" if self.ratio is None else f"{self.ratio:,.{2 if self.ratio < 10 else 0}f}×"
        cells = (self.work, self.rival, self.ours, self.theirs, ratio, self.target)
        return f"| {' | '.join(cells)} |"


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least wall time of several calls. The first pays for compiling, so it seldom counts."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def in_turns(*jobs: Job, rounds: int = 9) -> list[float]:
    """Each job's least time per unit. They take turns, since a shared machine's speed wanders."""
    times = [[seconds(work, 1) / units for work, units in jobs] for _ in range(rounds)]
    return [min(each) for each in zip(*times, strict=True)]


def command(*arguments: object) -> tuple[float, float]:
    """Run `python -m ARGUMENTS`; return its seconds and the megabytes of its largest process."""
    began, words = time.perf_counter(), [sys.executable, "-m", *map(str, arguments)]
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, cwd=ROOT, **quietly) as job:
        messages = job.stderr.read()
        _, status, usage = os.wait4(job.pid, 0)
    if status:
        raise RuntimeError(messages.decode())
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - began, usage.ru_maxrss / unit


def duration(time: float) -> str:
    """Seconds in a readable unit."""
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
    size, unit = next((each for each in units if time >= each[0]), units[-1])
    return f"{float(f'{time / size:.3g}'):,g} {unit}"


def race(work: str, rival: str, ours: float, theirs: float, target: str) -> Row:
    """A row from two times for the same amount of work."""
    return Row(work, rival, duration(ours), duration(theirs), theirs / ours, target)


@cache
def _release() -> TemporaryDirectory:
    """The last release's package from git, beside today's benchmarks."""
    folder = TemporaryDirectory()
    archive = subprocess.check_output(["git", "archive", RELEASE, "abm", "scenarios"], cwd=ROOT)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder.name, filter="data")
    shutil.copytree(ROOT / "benchmarks", Path(folder.name) / "benchmarks")
    return folder


def released(work: Callable[..., Any], *arguments: object) -> Any:
    """What a function of a benchmark gives when `abm` is the last release."""
    script = (
        "import pickle, sys, threadpoolctl; work, arguments = pickle.load(sys.stdin.buffer); "
        "threadpoolctl.threadpool_limits(1); pickle.dump(work(*arguments), sys.stdout.buffer)"
    )
    given = pickle.dumps((work, arguments))
    done = subprocess.check_output([sys.executable, "-c", script], input=given, cwd=_release().name)
    return pickle.loads(done)
