"""`abm sweep` against `mesa.batch_run`, as whole commands on all the machine's cores.

Both sweep the accuracies of 5 experts and 20 novices, score majority and log-odds, and write a
CSV file. Ours also validates each point, works out its exact loss and intervals, and draws a
report. The rival is `plain_mesa`, with all trials inside one step so that `batch_run` adds nothing
to each. It is too slow to run whole, so it is timed on fewer points and scaled, with its start-up
counted once.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import mesa
import numpy as np
import pandas as pd

from benchmarks.harness import Row, command, duration, race, seconds
from benchmarks.plain_mesa import PlainGroup

SCENARIO = """
seed = 1
rules = ["majority", "log-odds"]
members.experts = { count = 5, accuracy = 0.8 }
members.novices = { count = 20, accuracy = 0.6 }
"""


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


def sweep(across: int, up: int, trials: int) -> tuple[float, float]:
    experts = f"members.experts.accuracy=0.7:0.9:{across}"
    novices = f"members.novices.accuracy=0.51:0.69:{up}"
    with TemporaryDirectory() as folder:
        (path := Path(folder, "scenario.toml")).write_text(SCENARIO)
        options = ("--vary", experts, "--vary", novices, "--trials", trials)
        return command("abm", "sweep", path, "--out", Path(folder, "out"), *options)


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


if __name__ == "__main__":
    batch(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
