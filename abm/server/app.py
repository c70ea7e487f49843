"""The Solara app. Solara renders `Page` once for each tab, so each has a model of its own."""

import warnings
from typing import Any

import solara
from solara.server import settings
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from abm.scenario import Scenario
from abm.server.console import Console
from abm.server.guard import accept_only_events, guarded

_opening: Scenario


@solara.component
def Page() -> Any:
    return Console.element(scenario=_opening)


@solara.component
def Layout(children: Any = ()) -> Any:
    """Stands in for Solara's own layout, which adds a toolbar."""
    return solara.Div(children=list(children), classes=["abm-window"])


def application(opening: Scenario, host: str) -> ASGIApp:
    """The app, in which a new tab starts from `opening`. It asks nothing of any other host."""
    global _opening
    _opening = opening
    settings.telemetry.mixpanel_enable = False
    settings.main.mode = "production"  # any other mode tells solara.dev that the page loaded
    solara.settings.assets.proxy = True  # scripts come from this server
    settings.assets.fontawesome_enabled = False
    settings.kernel.cull_timeout = "2h"
    settings.theme.loader, settings.theme.title = "plain", "consensus-abm"
    warnings.filterwarnings("ignore", "Cookies with samesite=none")  # they serve only framing

    from solara.server.app import AppScript, apps
    from solara.server.starlette import app

    if "__default__" not in apps:
        apps["__default__"] = AppScript(__name__)
    # Solara would download any script that is not installed, and it always asks for KaTeX.
    app.router.routes[:0] = [
        Route("/_solara/cdn/katex{file:path}", _no_katex),
        Mount("/_solara/cdn", StaticFiles(directory=settings.assets.proxy_cache_dir)),
    ]
    accept_only_events()
    return guarded(app, host)


def _no_katex(request: Request) -> Response:
    if request.url.path.endswith(".css"):
        return Response(media_type="text/css")
    return Response("define(() => () => {});", media_type="text/javascript")
