"""The page's scripts are found wherever the package is installed."""

import re
import subprocess
import sys
import sysconfig
from urllib.request import ProxyHandler, build_opener

import pytest


def test_scripts_load_from_an_environment_below_the_user_base(start_server, monkeypatch, tmp_path):
    # That is where pipx and `uv tool` put it, and Solara then looks in the user base itself.
    (tmp_path / "tool").symlink_to(sysconfig.get_path("purelib"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "tool"))
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path))
    address = start_server()[1]
    fetch = build_opener(ProxyHandler({})).open
    with fetch(address) as page:
        scripts = set(re.findall(r'(?:src|href)="(/_solara/cdn/[^"]+)"', page.read().decode()))
    assert len(scripts) >= 4
    for script in scripts:
        with fetch(address + script) as reply:
            assert reply.status == 200


@pytest.mark.parametrize(
    ("package", "loss"),
    [
        ("solara-assets", "hosting.files = lambda package: []"),
        ("solara-assets", "hosting._APP = 'deleted.js'"),
        ("ipyvue", "server.nbextensions_directories.clear()"),
    ],
)
def test_missing_scripts_get_the_cure(package, loss):
    code = f"""
from solara.server import server
from abm.cli import main
from abm.server import hosting
{loss}
main()
"""
    command = [sys.executable, "-c", code, "serve", "--no-browser", "--port=0"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 2 and "Traceback" not in finished.stderr
    assert f"scripts of {package} are missing; install" in finished.stderr
