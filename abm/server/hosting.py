"""Solara's server, set up to ask nothing of any other host."""

import warnings
from functools import cache
from importlib.metadata import files
from pathlib import Path

import solara
from solara.server import settings
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from abm.config.errors import InputError
from abm.server.guard import accept_only_events

# What this release of Solara loads before it draws anything.
_LOADER = "requirejs@2.3.6/require.js"
_APP = "@widgetti/solara-vuetify-app@10.1.1/dist/solara-vuetify-app8.min.js"
_WIDGETS = "jupyter-vue/extension"


@cache  # Solara has one app for each process
def offline_solara(module: str) -> ASGIApp:
    """The app that serves this module's `Page`."""
    settings.telemetry.mixpanel_enable = False
    settings.main.mode = "production"  # any other mode tells solara.dev that the page loaded
    solara.settings.assets.proxy = True  # scripts come from this server
    settings.assets.proxy_cache_dir = _scripts_folder()
    settings.assets.fontawesome_enabled = False
    settings.kernel.cull_timeout = "2h"
    settings.theme.loader, settings.theme.title = "plain", "consensus-abm"
    warnings.filterwarnings("ignore", "Cookies with samesite=none")  # they serve only framing

    from solara.server.app import AppScript, apps
    from solara.server.server import get_nbextension_names
    from solara.server.starlette import app

    if _WIDGETS not in get_nbextension_names():
        raise _missing("ipyvue")
    apps["__default__"] = AppScript(module)
    # Solara would download any script that is not installed, and it always asks for KaTeX.
    app.router.routes[:0] = [
        Route("/_solara/cdn/katex{file:path}", _no_katex),
        Mount("/_solara/cdn", StaticFiles(directory=settings.assets.proxy_cache_dir)),
    ]
    accept_only_events()
    return app


def _scripts_folder() -> Path:
    """Where the installer put them. Solara guesses, and is wrong under pipx and `uv tool`."""
    for file in files("solara-assets") or ():
        if file.match(_LOADER):
            folder = Path(file.locate()).resolve().parents[1]
            if (folder / _LOADER).is_file() and (folder / _APP).is_file():
                return folder
    raise _missing("solara-assets")


def _missing(package: str) -> InputError:
    cure = "install the project with its serve extra again, in a new environment"
    return InputError(f"the page would be blank, as scripts of {package} are missing; {cure}")


def _no_katex(request: Request) -> Response:
    if request.url.path.endswith(".css"):
        return Response(media_type="text/css")
    return Response("define(() => () => {});", media_type="text/javascript")
