import os
import shutil
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from abm.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs `abm` with these arguments in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["abm", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def program():
    """The path of a browser or its driver. Without it a test is skipped, but not in CI."""

    def found(name):
        if not (path := shutil.which(name)):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {name} on PATH")
        return path

    return found


# Playwright holds an event loop open, which must not outlast the tests that use it.
@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
