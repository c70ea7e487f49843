"""Rerun the benchmarks and print a Markdown table: python -m benchmarks [SUITE ...]"""

import argparse
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

SUITES = (
    "votes",
    "paths",
    "diffusion",
    "scale",
    "spectra",
    "sweeps",
    "server",
    "panels",
    "truth",
    "spending",
    "interaction",
    "studies",
    "everything",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
parser.add_argument("--panels", type=Path, help="a folder of real vote tables")
options = parser.parse_args()
if unknown := set(options.suites) - set(SUITES):
    parser.error(f"no suite called {', '.join(unknown)}")

if len(options.suites) != 1:
    # A process for each suite, so that one's memory and imports do not count against the next.
    for suite in options.suites or SUITES:
        folder = ["--panels", options.panels] if options.panels else []
        subprocess.run([sys.executable, "-m", "benchmarks", suite, *folder], check=True)
else:
    (suite,) = options.suites
    module = import_module(f"benchmarks.{suite}")
    print(f"\n## {suite}\n\n| work | rival | ours | rival's | ratio | target |\n{'|---' * 6}|")
    with threadpool_limits(1):
        for row in module.measure(options):
            print(row, flush=True)
