"""A plug-in works in every command, and what it saved can be repeated."""

import html
import json
import re
import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SIGMAS, agrees, group, sampled

import abm
from abm.scenario.plugins import load_plugin

PLUGIN = '''
import numpy as np
import abm

class Dozy(abm.Member):
    kind = "dozy"

    def sense(self):
        opinion = super().sense()
        awake = self.stream("sleep").random(self.model.replicates) >= self.model.setup.nights.doze
        self.model.record("awake", awake)
        self.model.record("loss", ~awake)
        return abm.Opinion(awake & (opinion.vote > 0), np.where(awake, opinion.llr, -1.0))

class Nights(abm.Interaction):
    """Members doze off."""

    kind = "nights"
    doze: float = 0.2

    def check(self, scenario):
        if self.doze > 1:
            raise abm.BadKey("doze", "is a chance")

    def summary(self, result):
        return {"hours_lost": np.float64(8 * self.doze), "unknown": np.nan}

class Doubled(abm.GroupModel):
    class member_class(abm.Member):
        def weigh(self, rule):
            return 2 * super().weigh(rule)
'''
SCENARIO = """
seed = 1
trials = 20_000
rules = ["majority", "confidence"]
members.guard = { accuracy = 0.9, agent = "dozy" }
nights = {}
"""
COMMON = ("s.toml", "--plugin", "mine.py")


def loss(doze):
    return (1 - 0.9 * (1 - doze) + 0.1 * (1 - doze)) / 2


@pytest.fixture(autouse=True)
def files(cli):
    Path("mine.py").write_text(PLUGIN)
    Path("s.toml").write_text(SCENARIO)


def test_run(cli):
    data = json.loads(cli("run", *COMMON, "--json").out)
    assert agrees(data["rules"]["majority"], loss(0.2))
    assert abs(data["measures"]["awake"]["mean"] - 0.8) < SIGMAS * data["measures"]["awake"]["se"]
    assert data["nights"] == {"hours_lost": 1.6, "unknown": None}
    assert re.search(r"hours lost +1.6", cli("run", *COMMON).out)
    assert "s.toml: nights.doze: is a chance" in cli("run", *COMMON, "--set", "nights.doze=2").err
    assert (
        "nights.doze: must be a valid number" in cli("run", *COMMON, "--set", "nights.doze=x").err
    )
    assert "nights" in json.loads(cli("schema", *COMMON[1:]).out)["properties"]


def test_sweep_design_and_evidence(cli):
    swept = cli("sweep", *COMMON, "--vary", "nights.doze=0,0.5", "--out", "o", "--plot", "awake")
    table = pd.read_csv("o/results.csv").query("rule == 'majority'")
    assert swept.status == 0 and Path("o/awake.png").exists()
    assert list(table["loss"]) == pytest.approx([loss(0), loss(0.5)], abs=0.015)
    assert list(table["awake"]) == pytest.approx(list(1 - table["measures.loss"]))
    assert list(table["nights.hours_lost"]) == [0, 4] and table["awake_se"].max() > 0
    asked = ("--vary", "members.guard.accuracy=0.9,1", "--loss", 0.15, "--json")
    assert json.loads(cli("design", *COMMON, *asked).out)["rules"]["majority"]["value"] == 1
    found = json.loads(cli("evidence", *COMMON, "--threshold", 1, "--json").out)
    assert found["thresholds"][0]["power"] == pytest.approx(0.72, abs=0.02)


def test_a_model_goes_to_every_function():
    class Contrary(abm.GroupModel):
        class member_class(abm.Member):
            def sense(self):
                honest = super().sense()
                return abm.Opinion(-honest.vote, -honest.llr)

    scenario, how = group(["majority"], accuracy=1), {"model": Contrary, "trials": 2000}
    assert list(abm.sweep(scenario, {"members.all.count": [1, 3]}, **how).table["loss"]) == [1, 1]
    assert abm.design(scenario, "members.all.count", [1], loss=0.5, **how).rules["majority"][
        "nearest"
    ]["loss"] == pytest.approx(1)
    assert abm.evidence(scenario, **how).to_dict()["thresholds"][0]["power"] == 0
    with closing(pytest.importorskip("abm.server").page(scenario, model=Contrary)) as page:
        assert page.session.live.stats["rules"]["majority"]["loss"] == 1
        page.session.act({"do": "pick", "with": {"name": "quorum"}})
        assert type(page.session.live.model) is Contrary


def test_the_page_gives_an_interaction_controls_and_shows_its_figures():
    pytest.importorskip("solara")
    from abm.server.session import Session

    load_plugin("mine.py")
    with closing(Session(abm.load("experts-and-novices"))) as session:
        moves = {"nights": True, "nights.doze": "0.5", "members.experts.agent": "dozy"}
        for key, value in moves.items():
            assert not session.act({"do": "set", "with": {"key": key, "value": value}}), key
        session.act({"do": "view", "with": {"name": "So far"}})
        session.act({"do": "jump"})
        while (frame := session.frame())["busy"]:
            session.act({"do": "wait"})
        assert "awake" in frame["view"] and "hours lost" in frame["view"]
        assert session.live.stats["measures"]["awake"]["mean"] == pytest.approx(0.5, abs=0.01)


def test_workers_in_other_processes_give_the_same_figures():
    from loky import ProcessPoolExecutor

    load_plugin("mine.py")
    scenario, axes = abm.load("s.toml", {"model": "Doubled"}), {"nights.doze": [0.1, 0.3]}
    with ProcessPoolExecutor(1) as far:
        assert abm.run(scenario, executor=far).to_dict() == abm.run(scenario).to_dict()
        swept = abm.sweep(scenario, axes, executor=far)
    assert swept.to_dict() == abm.sweep(scenario, axes).to_dict()


def repeat_of(folder):
    found = re.search(r"<code>(.*)</code>", Path(folder, "report.html").read_text("utf-8"))
    return html.unescape(found[1])


@pytest.mark.parametrize(
    "command",
    [
        ("run",),
        ("evidence", "--threshold=2"),
        ("sweep", "--vary=nights.doze=0,0.5"),
        ("design", "--vary=members.guard.count=1:3", "--loss=0.1"),
    ],
)
def test_the_repeat_command_works_in_a_new_process_with_the_plugin_gone(cli, command):
    first = cli(*command, *COMMON, "--set", "model=Doubled", "--out", "o", "--json")
    Path("mine.py").unlink()
    words = [sys.executable, "-m", *shlex.split(repeat_of("o")), "--json"]
    again = subprocess.run(words, cwd="o", capture_output=True, text=True)
    assert json.loads(again.stdout or "0") == json.loads(first.out), again.stderr


def test_a_model_from_a_script_is_named_and_drawn():
    class Tripled(abm.GroupModel):
        class member_class(abm.Member):
            def weigh(self, rule):
                return 3 * super().weigh(rule)

    result = abm.run(group(["log-odds"], accuracy=0.8), model=Tripled)
    assert result.plot_weights().axes[0].lines[1].get_ydata() == pytest.approx([3 * np.log(4)])
    result.save("o")
    assert repeat_of("o") == "abm.run('scenario.toml')"
    assert abm.run("o/scenario.toml").to_dict() == result.to_dict()
    elsewhere = subprocess.run(
        [sys.executable, "-m", "abm", "run", "o/scenario.toml"], capture_output=True, text=True
    )
    assert elsewhere.returncode == 2 and "'Tripled' is not a known model" in elsewhere.stderr


def test_an_interaction_has_a_life_and_an_exact_loss_only_by_its_own_promise():
    class Winter(abm.Interaction):
        kind = "winter"
        steps = 4

        def before_votes(self, model):
            if model.age == 3:
                model.world.state[:] = 1

    class Diary(abm.Interaction):
        kind = "diary"

        def obstacle(self, rule):
            return None

    class Forged(Diary):
        kind = "forged"

        def on_weigh(self, member, rule, ballot):
            return -ballot

    def majority(table):
        return sampled(group(tables={table: {}}, sensitivity=0.6, specificity=1))["rules"][
            "majority"
        ]

    assert agrees(majority("winter"), 0.25) and majority("winter")["exact_loss"] is None
    assert majority("diary")["exact_loss"] == pytest.approx(0.2)
    with pytest.raises(abm.InputError, match=r"members interact through \[forged\]"):
        abm.run(group(tables={"forged": {}}, accuracy=0.7), exact=True)
    with pytest.raises(abm.InputError, match="one life"):
        group(tables={"winter": {}, "learning": {"steps": 9}}, accuracy=0.7)


def test_every_result_shows_as_escaped_tables_and_saves(tmp_path):
    scenario = abm.load("condorcet-jury", {"title": "<i>Jury</i>"})
    results = [
        abm.run(scenario, exact=True),
        abm.sweep(scenario, {"world.prior": [0.2, 0.5]}, exact=True),
        abm.design(scenario, "members.jurors.count", [1, 9], loss=0.1),
        abm.evidence(scenario),
        abm.fit(abm.simulate_votes(scenario, 40)),
    ]
    for number, result in enumerate(results):
        assert "<table>" in result._repr_html_() and "<i>" not in result._repr_html_()
        assert {"report.html", "results.csv"} <= {
            x.name for x in result.save(str(number)).iterdir()
        }
    assert abm.redraw("1").to_frame().equals(results[1].to_frame())


def test_evidence_keeps_the_rules_and_members_that_a_users_code_relies_on():
    class Senior(abm.Member):
        def report(self, llr):
            return (1 + self.index) * llr

    class Minutes(abm.Interaction):
        kind = "minutes"

        def after_verdicts(self, model):
            model.record("yes", model.verdicts["majority"])

    scenario = group(["majority"], tables={"minutes": {}}, count=3, accuracy=0.8, agent=Senior)
    found = abm.evidence(scenario, member="all.2").to_dict()["positive"]
    assert abs(found["mean"] - 2 * 0.6 * np.log(4)) < SIGMAS * found["mean_se"]


def test_the_cue_follows_a_change_of_state_and_the_page_waits_for_a_summary():
    class Thaw(abm.Interaction):
        kind = "thaw"
        steps = 2

        def before_votes(self, model):
            model.world.state = -model.world.state
            model.record(f"step {model.age}", model.world.state)

        def summary(self, result):
            return {"last": result.measures["step 1"]["mean"]}

    cued = {"world": {"shared_cue": 0.9}, "follows_shared_cue": 1, "accuracy": 0.5}
    scenario = group(["majority"], tables={"thaw": {}}, **cued)
    assert agrees(sampled(scenario)["rules"]["majority"], 0.1)
    with closing(pytest.importorskip("abm.server").page(scenario)) as page:
        assert "thaw" not in page.session.live.stats
        page.session.live.step()
        assert "thaw" in page.session.live.stats
