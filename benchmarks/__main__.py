"""Rerun the benchmarks and print a Markdown table: python -m benchmarks [SUITE ...]"""

import argparse
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

SUITES = ("votes", "diffusion", "scale", "spectra", "sweeps", "server", "panels", "interaction")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
parser.add_argument("--panels", type=Path, help="a folder of real vote tables")
options = parser.parse_args()
if unknown := set(options.suites) - set(SUITES):
    parser.error(f"no suite called {', '.join(unknown)}")

print("| work | rival | ours | rival's | ratio | target |\n|---|---|---|---|---|---|")
for suite in options.suites or SUITES:
    module = import_module(f"benchmarks.{suite}")
    with threadpool_limits(1):
        for row in module.measure(options):
            print(row, flush=True)
