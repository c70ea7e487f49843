"""A repeated sweep reuses a point only when it is sure to be the same."""

import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

import abm
from abm.experiments.sweep.saved import SweepResult

RULE = """
import functools, os
from pathlib import Path
import numpy as np
from scipy import stats
import abm
import helper

AT_IMPORT = np.loadtxt("early.txt")
TABLE, KEY, PRIOR = {"side": 1}, "SIDE", stats.norm(1, 1)

@functools.cache
def cached():
    return float(Path("cached.txt").read_text())

class Sided(abm.Rule):
    kind = "sided"
    votes_only = True
    side: int = 1

    def ballot(self, opinion, skill, task):
        read = AT_IMPORT * np.loadtxt("late.txt") * cached() * float(os.getenv(KEY, "1"))
        read *= -1 if list(Path("flags").glob("*")) else 1
        return opinion.vote * self.side * TABLE["side"] * read * helper.side() * PRIOR.mean()
"""
SCRIPT = f"""{RULE}
scenario = {{"seed": 1, "rules": ["sided"], "members": {{"a": {{"accuracy": 0.8}}}}}}
result = abm.sweep(scenario, {{"world.prior": [0.3, 0.5]}}, exact=True, out="out")
"""
EDITS = {
    "a default": ("code", "side: int = 1", "side: int = -1"),
    "a global": ("code", '{"side": 1}', '{"side": -1}'),
    "an imported module": ("helper.py", "return 1", "return -1.0"),
    "a file read on import": ("early.txt", "1", "-1"),
    "a file read in use": ("late.txt", "1", "-1"),
    "a file read once": ("cached.txt", "1", "-1"),
}


@pytest.fixture(autouse=True)
def folder(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(SweepResult, "plots", lambda self: {})
    monkeypatch.syspath_prepend(tmp_path)
    Path("helper.py").write_text("def side():\n    return 1\n")
    Path("flags").mkdir()
    for name in ("early", "late", "cached"):
        Path(f"{name}.txt").write_text("1")
    yield
    sys.modules.pop("helper", None)


def losses():
    return list(pd.read_csv("out/results.csv")["loss"].round(6))


@pytest.mark.parametrize("edit", [*EDITS, "the environment", "a new file"])
@pytest.mark.parametrize("source", ["plug-in", "script"])
def test_a_change_to_what_a_class_depends_on_is_noticed(source, edit, cli, monkeypatch):
    Path("code").write_text(RULE if source == "plug-in" else SCRIPT)

    def sweep():
        sys.modules.pop("helper", None)
        if source == "script":
            names = {"__name__": "script"}
            exec(compile(Path("code").read_text(), "code", "exec"), names)
            return repr(names["result"])
        rule = (
            "--set",
            "rules=sided",
            "--set",
            "members.jurors={accuracy=0.8}",
            "--plugin",
            "code",
        )
        done = cli(
            "sweep", "condorcet-jury", *rule, "--vary=world.prior=.3,.5", "--exact", "--out=out"
        )
        if done.status:
            raise abm.InputError(done.err)
        return done.out

    assert "Reused" not in sweep() and losses() == [0.2, 0.2]
    assert "Reused 2 of 2 points" in sweep()
    if edit in EDITS:
        name, old, new = EDITS[edit]
        Path(name).write_text(Path(name).read_text().replace(old, new))
    elif edit == "a new file":
        Path("flags/new").touch()
    else:
        monkeypatch.setenv("SIDE", "-1")
    with pytest.raises(abm.InputError, match="a different sweep"):
        sweep()


def test_an_unchanged_script_resumes_in_another_process():
    Path("code").write_text(f"{SCRIPT}\nprint(result.about['reused'])")
    run = [sys.executable, "code"]
    assert [subprocess.check_output(run, text=True) for _ in range(2)] == ["0\n", "2\n"]


def test_overwrite_recomputes_a_finished_sweep():
    def reused(**how):
        return abm.sweep("quorum", {"world.prior": [0.3]}, exact=True, out="out", **how).about[
            "reused"
        ]

    assert [reused(), reused(), reused(overwrite=True)] == [0, 1, 0]


def test_what_cannot_be_compared_is_never_reused():
    lock = threading.Lock()

    class Locked(abm.Member):
        def sense(self):
            with lock:
                return super().sense()

    scenario = {"seed": 1, "trials": 100, "members": {"a": {"accuracy": 0.8, "agent": Locked}}}
    abm.sweep(scenario, {"world.prior": [0.3]}, out="out")
    with pytest.warns(UserWarning, match="No point is reused"):
        assert abm.sweep(scenario, {"world.prior": [0.3]}, out="out").about["reused"] == 0


def test_the_order_of_cohorts_matters_where_edges_number_them():
    members = {"boss": {"accuracy": 0.95}, "staff": {"count": 2, "accuracy": 0.6}}
    talk = {"network": {"graph": "edges", "edges": [[1, 2], [1, 3]]}}
    scenario, axes = {"seed": 1, "trials": 100, "deliberation": talk}, {"world.prior": [0.5]}
    abm.sweep(scenario | {"members": members}, axes, out="out")
    with pytest.raises(abm.InputError, match="order of cohorts"):
        abm.sweep(scenario | {"members": dict(reversed(members.items()))}, axes, out="out")
