"""Solara's server, set up to ask nothing of any other host."""

import warnings
from functools import cache

import solara
from solara.server import settings
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from abm.server.guard import accept_only_events


@cache  # Solara has one app for each process
def offline_solara(module: str) -> ASGIApp:
    """The app that serves this module's `Page`."""
    settings.telemetry.mixpanel_enable = False
    settings.main.mode = "production"  # any other mode tells solara.dev that the page loaded
    solara.settings.assets.proxy = True  # scripts come from this server
    settings.assets.fontawesome_enabled = False
    settings.kernel.cull_timeout = "2h"
    settings.theme.loader, settings.theme.title = "plain", "consensus-abm"
    warnings.filterwarnings("ignore", "Cookies with samesite=none")  # they serve only framing

    from solara.server.app import AppScript, apps
    from solara.server.starlette import app

    apps["__default__"] = AppScript(module)
    # Solara would download any script that is not installed, and it always asks for KaTeX.
    app.router.routes[:0] = [
        Route("/_solara/cdn/katex{file:path}", _no_katex),
        Mount("/_solara/cdn", StaticFiles(directory=settings.assets.proxy_cache_dir)),
    ]
    accept_only_events()
    return app


def _no_katex(request: Request) -> Response:
    if request.url.path.endswith(".css"):
        return Response(media_type="text/css")
    return Response("define(() => () => {});", media_type="text/javascript")
