import asyncio
import json
import socket
import subprocess
import sys
from http.client import HTTPConnection

import psutil
import pytest
from starlette.datastructures import Headers

import abm.server
from abm.server.guard import trusted

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
KERNEL = "/jupyter/api/kernels/test/channels?session_id=test"


def status(server, path, **headers):
    connection = HTTPConnection(server[1].removeprefix("http://"), timeout=20)
    connection.request("GET", path, headers=headers)
    found = connection.getresponse().status
    connection.close()
    return found


def test_it_listens_only_on_loopback(server):
    connections = psutil.Process(server[0].pid).net_connections()
    assert {each.laddr.ip for each in connections} == {"127.0.0.1"}


def test_only_its_own_page_may_connect(server):
    assert status(server, "/") == 200
    assert status(server, KERNEL, **UPGRADE, Origin=server[1]) == 101
    for origin in ("http://other.test", "http://127.0.0.1:1", "null"):
        assert status(server, KERNEL, **UPGRADE, Origin=origin) == 403
    rebound = {"Host": "other.test:8765", "Origin": "http://other.test:8765"}
    assert status(server, "/", **rebound) == status(server, KERNEL, **UPGRADE, **rebound) == 403


@pytest.mark.parametrize(
    ("host", "welcome"),
    [
        ("localhost:9000", True),
        ("[::1]:8765", True),
        ("lectern.test:8765", True),
        ("localhost.other.test", False),
        ("[", False),
        ("", False),
    ],
)
def test_which_names_it_answers_to(host, welcome):
    assert trusted(Headers({"host": host}), "Lectern.test") is welcome


def test_a_script_that_is_not_installed_is_not_fetched(monkeypatch):
    code = """
import asyncio, solara.server.cdn_helper as cdn
from abm.server.hosting import offline_solara
cdn.fetch_from_cdn = lambda url: print("fetched")
async def show(message): print(message.get("status", ""), end="")
path = "/_solara/cdn/a@1.0.0/b.js"
scope = dict(type="http", method="GET", path=path, headers=[], query_string=b"")
asyncio.run(offline_solara("abm.server.app")(scope, asyncio.Event().wait, show))
from solara.server import settings
print("", settings.telemetry.mixpanel_enable)
"""
    monkeypatch.setenv("SOLARA_TELEMETRY_MIXPANEL_ENABLE", "true")
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "404 False\n"


def test_a_port_in_use_gets_the_cure(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = cli("serve", "--no-browser", "--port", taken.getsockname()[1])
    assert finished.status == 2 and "already in use" in finished.err and "--port" in finished.err


def test_a_scenario_too_large_for_the_page_is_refused_at_the_start(cli):
    finished = cli("serve", "--no-browser", "--port=0", "--set", "members.novices.count=500000")
    assert finished.status == 2 and "use `abm run`" in finished.err


def test_a_missing_extra_gets_the_cure():
    code = """
import importlib.metadata as metadata, sys
from abm.cli import main
def missing(name): raise metadata.PackageNotFoundError(name)
metadata.distribution, sys.argv = missing, ["abm", "serve", "--no-browser"]
sys.modules.update(dict.fromkeys(["solara", "ipyvue", "uvicorn", "starlette"]))
main()
"""
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert finished.returncode == 2 and "Traceback" not in finished.stderr
    assert 'pip install ".[serve]"' in finished.stderr


def test_a_notebook_gets_a_widget_and_is_told_not_to_serve():
    widget = abm.server.page("condorcet-jury")
    assert "application/vnd.jupyter.widget-view+json" in widget._repr_mimebundle_()
    widget.vue_act({"do": "step"})
    assert json.loads(widget.frame)["status"] == "2 decisions"
    widget.close()

    async def cell():
        abm.serve(port=0, browser=False)

    with pytest.raises(abm.InputError, match=r"abm\.server\.page"):
        asyncio.run(cell())
