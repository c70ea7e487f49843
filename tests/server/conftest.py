import os
import re
import subprocess
import sys
import time
from base64 import b64encode
from contextlib import ExitStack, closing

import pytest

import abm
from abm.server.session import Session


class Tab:
    """A session, driven as the browser drives it."""

    def __init__(self, session):
        self.session = session
        self.do("wait")

    def do(self, verb, **details):
        self.reply = self.session.act({"do": verb, "with": details})
        while self.session.frame()["busy"]:
            self.session.act({"do": "wait"})
        self.view, self.form = self.session.frame()["view"], self.session.form()
        self.message, self.scenario = self.form["message"], self.session.scenario
        self.live = self.session.live
        return self

    def set(self, key, value):
        return self.do("set", key=key, value=value)

    def turn(self, key, value):
        return self.do("turn", key=key, value=str(value))

    def upload(self, data, name="mine.toml"):
        return self.do("upload", name=name, content=b64encode(data).decode())

    @property
    def controls(self):
        return {x["key"]: x for each in self.form["regions"]["set"] for x in each["controls"]}


@pytest.fixture
def tab():
    with ExitStack() as stack:

        def opened(scenario="experts-and-novices", changes=None):
            return Tab(stack.enter_context(closing(Session(abm.load(scenario, changes)))))

        yield opened


@pytest.fixture(scope="session")
def start_server(tmp_path_factory):
    """Starts `abm serve` on a free port of 127.0.0.1; gives the process, its address and log."""
    started = []

    def start():
        log = tmp_path_factory.mktemp("server") / "log"
        command = [sys.executable, "-m", "abm", "serve", "--port=0", "--no-browser"]
        with log.open("w") as errors:
            # Solara's own command would obey HOST.
            environment = os.environ | {"HOST": "0.0.0.0"}
            started.append(process := subprocess.Popen(command, stderr=errors, env=environment))
        while not (address := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        return process, address[0], log

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def server(start_server):
    return start_server()
