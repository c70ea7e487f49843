"""Keeps other websites from driving the page, and the browser from asking other hosts."""

import socket
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from ipyvue.VueTemplateWidget import Events
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Vue compiles its templates in the browser, which needs the two 'unsafe' sources.
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'none'"
)


def trusted(headers: Headers, host: str) -> bool:
    """Whether a request names this server and, if it comes from a page, comes from ours."""
    asked = headers.get("host", "")
    if headers.get("origin", f"http://{asked}") != f"http://{asked}":
        return False
    # Another site can point a name of its own at this machine, but it cannot own a bare address.
    try:
        name = urlsplit(f"//{asked}").hostname or ""
        own = ("localhost", host.lower(), socket.gethostname().lower())
        return name in own or bool(ip_address(name))
    except ValueError:
        return False


def guarded(app: ASGIApp, host: str) -> ASGIApp:
    """The app, answering only `trusted` requests and forbidding browsers to frame it."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        if scope["type"] == "lifespan" or trusted(Headers(scope=scope), host):
            await app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = "Refused: open the address that `abm serve` printed."
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    return guard


def accept_only_events() -> None:
    """ipyvue lets a browser name any Python function to call, which suits only a notebook."""
    handle = Events._handle_event

    def handle_events(self: Any, widget: Any, content: dict[str, Any], buffers: Any) -> None:
        if content.keys() <= {"event", "data"}:
            handle(self, widget, content, buffers)

    Events._handle_event = handle_events
