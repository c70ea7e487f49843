"""The Solara app. Solara renders `Page` once for each tab, so each has a model of its own."""

from typing import Any

import solara

from abm.scenario.definition import Scenario
from abm.server.console import Console

opening: Scenario | None = None
"""What a new tab starts from; `serve` sets it."""


@solara.component
def Page() -> Any:
    return Console.element(scenario=opening)


@solara.component
def Layout(children: Any = ()) -> Any:
    """Stands in for Solara's own layout, which adds a toolbar."""
    return solara.Div(children=list(children), classes=["abm-window"])
