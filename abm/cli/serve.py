"""`abm serve`."""

from typing import Annotated

from typer import Argument, Option

import abm
from abm.cli import options as o


def serve(
    scenario: Annotated[
        str, Argument(metavar="[SCENARIO]", help="A scenario file, or a name from `abm scenarios`.")
    ] = "experts-and-novices",
    changes: o.Changes = None,
    seed: o.Seed = None,
    plugins: o.Plugins = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[
        str, Option(help="The address to listen on. Anyone who can reach it can use the page.")
    ] = "127.0.0.1",
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open a browser.")] = False,
) -> None:
    """Watch a group decide in the browser, and change it while it runs."""
    opening = o.read_scenario(scenario, changes, plugins, seed=seed)
    abm.serve(opening, port=port, host=host, browser=not no_browser)


COMMANDS = (serve,)
