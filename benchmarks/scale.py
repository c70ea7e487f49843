"""Whole commands: start-up, a second core, and peak memory (as Linux and macOS report it)."""

import subprocess
import sys

from benchmarks.harness import Row, command, race, seconds

JURY = ("abm", "run", "condorcet-jury")


def timed(*arguments, repeats=7):
    return seconds(
        lambda: subprocess.run([sys.executable, *arguments], capture_output=True), repeats
    )


def peak_memory(work, *arguments, target):
    megabytes = command(*arguments, "--workers", 1)[1]
    return Row(f"peak memory, {work}", "–", f"{megabytes:.0f} MB", "–", None, target)


def measure(options):
    mesa = timed("-c", "import mesa")
    yield race("`abm --help`", "`import mesa`", timed("-m", "abm", "--help"), mesa, "1×")
    error = timed("-m", *JURY, "--set", "members.jurors.accuracy=70")
    yield race("a scenario error", "`import mesa`", error, mesa, "1×")
    first = timed("-m", "abm", "run", "experts-and-novices")
    yield race("`abm run experts-and-novices`", "`import mesa`", first, mesa, "0.33×")

    for work, trials, repeats, target in (("short", "1e6", 7, "1×"), ("long", "8e9", 1, "1.7×")):
        run = (*JURY, "--trials", trials, "--workers")
        two, one = (min(command(*run, n)[0] for _ in range(repeats)) for n in (2, 1))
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
