"""Opening the page, in a browser or in a notebook."""

import asyncio
import errno
import socket
import sys
import threading
import webbrowser
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from abm.config.errors import InputError
from abm.scenario.loading import ScenarioLike, load

if TYPE_CHECKING:
    from abm.model import GroupModel
    from abm.scenario.definition import Scenario
    from abm.server.console import Console

FIRST_SCENARIO = "experts-and-novices"


def page(
    scenario: ScenarioLike | None = None, model: "type[GroupModel] | None" = None
) -> "Console":
    """The page as a widget. Make it the last line of a Jupyter cell.

    Parameters
    ----------
    scenario, model
        As for `serve`.

    Examples
    --------
    >>> widget = abm.server.page("diffusion-confidence")
    >>> widget.close()
    """
    from abm.server.console import Console

    return Console(scenario=load(FIRST_SCENARIO if scenario is None else scenario).using(model))


def serve(
    scenario: ScenarioLike | None = None,
    *,
    port: int = 8765,
    host: str = "127.0.0.1",
    browser: bool = True,
    model: "type[GroupModel] | None" = None,
) -> None:
    """Serve the page until Ctrl-C.

    Parameters
    ----------
    scenario
        What each tab starts from: anything that `abm.load` takes.
    port, host
        Where to listen. Port 0 takes any free one. Anyone who can reach the host can use the page.
    browser
        Whether to open one.
    model
        As for `run`.

    Examples
    --------
    It does not return, so here the Ctrl-C is arranged beforehand:

    >>> import signal, threading
    >>> threading.Timer(5, signal.raise_signal, [signal.SIGINT]).start()
    >>> abm.serve("network-consensus", port=0, browser=False)
    """
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise InputError("serve: cannot run inside a notebook; use abm.server.page(scenario)")
    opening = load(FIRST_SCENARIO if scenario is None else scenario).using(model)
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        import uvicorn
        from threadpoolctl import threadpool_limits

        app = _application(opening, host)
        config = uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=10)
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        print(f"The page is at {address} (Ctrl-C stops it)", file=sys.stderr, flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        with threadpool_limits(1):  # the arrays are small, and the browser needs a core
            uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    """A socket to serve on, or else the reason and the cure."""
    if not host:
        raise InputError("--host: is empty; give an address, such as 127.0.0.1")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            cure = "stop what is using it, or choose another with --port (0 takes any free one)"
            raise InputError(f"port {port} is already in use; {cure}") from None
        cure = "give --host an address of this machine, and --port a number from 1024 to 65535"
        raise InputError(f"cannot listen on {host}, port {port}: {error}; {cure}") from None
    # Otherwise each frame waits 40 ms for the small message before it to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _application(opening: "Scenario", host: str) -> Any:
    from abm.server import app
    from abm.server.guard import guarded
    from abm.server.hosting import offline_solara
    from abm.server.session import Session

    # A scenario that the page cannot show is refused here, and the first tab finds all compiled.
    with closing(Session(opening)) as session:
        session.frame()
    app.opening = opening
    return guarded(offline_solara(app.__name__), host)
