"""`abm sweep` against `mesa.batch_run`, as whole commands on all the machine's cores.

Both sweep the accuracies of 5 experts and 20 novices, score majority and log-odds, and write a
CSV file. Ours also validates each point, works out its exact loss and intervals, and draws a
report. The rival is `plain_mesa`, with all trials inside one step so that `batch_run` adds nothing
to each. It is too slow to run whole, so it is timed on fewer points and scaled, with its start-up
counted once.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import mesa
import numpy as np
import pandas as pd

from benchmarks.harness import Row, duration, race, seconds
from benchmarks.plain_mesa import PlainGroup

SCENARIO = """
seed = 1
rules = ["majority", "log-odds"]
members.experts = { count = 5, accuracy = 0.8 }
members.novices = { count = 20, accuracy = 0.6 }
"""
ROOT = Path(__file__).parent.parent


class Batched(PlainGroup):
    def __init__(self, expert, novice, trials, rng=None, seed=None):
        super().__init__([expert] * 5 + [novice] * 20, rng=1)
        self.trials = trials
        self.datacollector = mesa.DataCollector({"mistakes": "mistakes"})

    def step(self):
        for _ in range(self.trials):
            PlainGroup.step(self)
        self.datacollector.collect(self)
        self.running = False


def batch(points: int, trials: int, out: str) -> None:
    """The rival's whole script."""
    axes = {"expert": np.linspace(0.7, 0.9, points).tolist(), "novice": 0.6, "trials": trials}
    rows = mesa.batch_run(Batched, axes, number_processes=cores(), display_progress=False)
    pd.DataFrame(rows).to_csv(out)


def cores() -> int:
    import loky

    return loky.cpu_count()


def command(*arguments: object) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process."""
    began, words = time.perf_counter(), [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(
        words, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as job:
        messages = job.stderr.read()
        _, status, usage = os.wait4(job.pid, 0)
    if status:
        raise RuntimeError(messages.decode())
    return time.perf_counter() - began, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 1024
    )


def ours(verb: str, *options: object) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "scenario.toml")).write_text(SCENARIO)
        out = ("--out", Path(folder, "out")) if verb == "sweep" else ()
        return command("abm", verb, path, *out, *options)


def sweep(across: int, up: int, trials: int) -> tuple[float, float]:
    experts = f"members.experts.accuracy=0.7:0.9:{across}"
    novices = f"members.novices.accuracy=0.51:0.69:{up}"
    return ours("sweep", "--vary", experts, "--vary", novices, "--trials", trials)


def rival(points: int, trials: int) -> float:
    with TemporaryDirectory() as folder:
        return command("benchmarks.sweeps", points, trials, Path(folder, "results.csv"))[0]


def measure(options: object) -> Iterator[Row]:
    start_up = seconds(lambda: rival(cores(), 1), 2)
    for trials, timed, repeats, target in ((10**4, 40, 3, 40), (10**6, 1, 1, 300)):
        points, timed = 50 * 40, timed * cores()
        theirs = start_up + (rival(timed, trials) - start_up) * points / timed
        yield race(
            f"sweep of {points:,} points × {trials:,} trials, 25 members, {cores()} cores",
            f"mesa.batch_run, scaled from {timed} points",
            min(sweep(50, 40, trials)[0] for _ in range(repeats)),
            theirs,
            f"{target}×",
        )

    (small, small_memory), (large, large_memory) = sweep(100, 100, 1000), sweep(400, 250, 1000)
    for what, at_large, at_small, shown in (
        ("time per point", large / 10**5, small / 10**4, duration),
        ("peak memory", large_memory, small_memory, "{:.0f} MB".format),
    ):
        work, ratio = f"{what}, 100,000 points × 1,000 trials", at_small / at_large
        yield Row(work, "ours on 10,000 points", shown(at_large), shown(at_small), ratio, "flat")

    two, one = (ours("run", "--trials", 3 * 10**9, "--workers", workers)[0] for workers in (2, 1))
    yield race("run of 3 billion trials, 2 workers", "ours with 1 worker", two, one, "1.7×")


if __name__ == "__main__":
    batch(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
