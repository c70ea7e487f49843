"""Whole commands: start-up, a second core, and peak memory (as Linux and macOS report it)."""

import subprocess
import sys
from functools import partial

from benchmarks.harness import Row, command, in_turns, race

JURY = ("abm", "run", "condorcet-jury")


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], capture_output=True), 1


def peak_memory(work, *arguments, target):
    megabytes = command(*arguments, "--workers", 1)[1]
    return Row(f"peak memory, {work}", "–", f"{megabytes:.0f} MB", "–", None, target)


def measure(options):
    starts = {
        "`abm --help`": (("abm", "--help"), "1×"),
        "a scenario error": ((*JURY, "--set", "members.jurors.accuracy=70"), "1×"),
        "`abm run experts-and-novices`": (("abm", "run", "experts-and-novices"), "0.33×"),
    }
    for work, (words, target) in starts.items():
        times = in_turns(python("-m", *words), python("-c", "import mesa"))
        yield race(work, "`import mesa`", *times, target)

    for work, trials, rounds, target in (("short", "1e6", 9, "1×"), ("long", "8e9", 2, "1.7×")):
        run = (*JURY, "--trials", trials, "--workers")
        two, one = in_turns(*((partial(command, *run, n), 1) for n in (2, 1)), rounds=rounds)
        yield race(f"a {work} run, 2 workers", "ours with 1 worker", two, one, target)

    yield peak_memory("10⁵ trials", *JURY, "--trials", "1e5", target="flat")
    yield peak_memory("10⁹ trials", *JURY, "--trials", "1e9", target="flat")
    crowd = ("--set", "members.jurors.count=100000", "--trials", "1e5")
    yield peak_memory("100,000 members", *JURY, *crowd, target="1 GB")
    network = 'deliberation.network={ graph = "small-world", degree = 6 }'
    swarm = ("abm", "run", "network-consensus", "--set", "members.swarm.count=10000")
    yield peak_memory(
        "10,000 on a graph", *swarm, "--set", network, "--trials", 2000, target="2 GB"
    )
