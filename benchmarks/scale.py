"""Whole commands: start-up, a second core, and peak memory (as Linux and macOS report it)."""

import os
import subprocess
import sys

from benchmarks.harness import Row, race, seconds

ABM = (sys.executable, "-m", "abm")
JURY = (*ABM, "run", "condorcet-jury")


def timed(*command, repeats=5):
    return seconds(lambda: subprocess.run(command, capture_output=True), repeats)


def peak_memory(work, *command, target):
    child = subprocess.Popen([*command, "--workers", "1"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    megabytes = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    return Row(f"peak memory, {work}", "–", f"{megabytes:.0f} MB", "–", None, target)


def measure(options):
    mesa = timed(sys.executable, "-c", "import mesa")
    yield race("`abm --help`", "`import mesa`", timed(*ABM, "--help"), mesa, "1×")
    error = timed(*JURY, "--set", "members.jurors.accuracy=70")
    yield race("a scenario error", "`import mesa`", error, mesa, "1×")
    first = timed(*ABM, "run", "experts-and-novices")
    yield race("`abm run experts-and-novices`", "`import mesa`", first, mesa, "0.33×")

    for work, trials, repeats, target in (("short", "1e6", 5, "1×"), ("long", "8e9", 1, "1.7×")):
        command = (*JURY, "--trials", trials, "--workers")
        two, one = (timed(*command, workers, repeats=repeats) for workers in "21")
        yield race(f"a {work} run, 2 workers", "1 worker", two, one, target)

    yield peak_memory("10⁵ trials", *JURY, "--trials", "1e5", target="flat")
    yield peak_memory("10⁹ trials", *JURY, "--trials", "1e9", target="flat")
    crowd = ("--set", "members.jurors.count=100000", "--trials", "1e5")
    yield peak_memory("100,000 members", *JURY, *crowd, target="1 GB")
    graph = (
        "--set",
        "members.swarm.count=10000",
        "--set",
        "deliberation.network.graph=small-world",
    )
    command = (*ABM, "run", "network-consensus", *graph, "--set", "deliberation.network.degree=6")
    yield peak_memory("10,000 members on a graph", *command, "--trials", "2000", target="2 GB")
