import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import abm

HEAVY = {"mesa", "scipy", "pandas", "matplotlib", "numba", "networkx", "solara"}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("--help", 0),
        ("--version", 0),
        ("run condorcet-jury --set members.jurors.accuracy=70", 2),
        ("run cascades --set members.shoal.agent=nobody", 2),
        ("sweep learning-weights --out o --set learning.drift=2", 2),
    ],
)
def test_help_and_scenario_errors_import_no_heavy_library(arguments, status, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "abm", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    imported = {line.split("|")[-1].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == status and "abm" in imported
    assert not imported & HEAVY


def test_version(cli):
    assert cli("--version").out == f"consensus-abm {version('consensus-abm')}\n"


def test_a_bundled_scenario_prints_as_a_file_that_runs(cli):
    Path("mine.toml").write_text(cli("scenarios", "quorum").out, encoding="utf-8")
    assert abm.load("mine.toml").to_dict() == abm.load("quorum").to_dict()
    assert "did you mean 'quorum'" in cli("scenarios", "qorum").err


def test_the_core_names_no_optional_feature():
    for name in ("model.py", "agents.py"):
        text = (Path(abm.__file__).parent / name).read_text(encoding="utf-8").lower()
        named = [x for x in ("learn", "deliberat", "cue", "misreport", "cachedmodel") if x in text]
        assert named == []
