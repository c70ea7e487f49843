import json

import pandas as pd
import pytest
from support import SIGMAS, Unsolved, group, sampled

import abm

PLUGIN = """
import abm

class Broken(abm.Rule):
    kind = "broken"

    def ballot(self, opinion, skill, task):
        return opinion.llr * float("nan")
"""


def test_the_figures_of_a_lone_member_are_its_own_rates():
    scenario = group(["majority"], prior=0.2, sensitivity=0.9, specificity=0.7)
    truth = {"accuracy": 0.74, "power": 0.9, "false_alarm_rate": 0.3, "ppp": 0.18 / 0.42}
    exact = abm.run(scenario, exact=True).rules["majority"]
    sample = sampled(scenario, 10**6)["rules"]["majority"]
    for key, value in truth.items():
        assert exact[key] == pytest.approx(value)
        assert sample[key] == pytest.approx(value, abs=SIGMAS * 0.5 / 200_000**0.5)
    assert sample["loss_se"] == pytest.approx((0.26 * 0.74 / 10**6) ** 0.5, rel=0.01)


def test_differences_are_paired():
    # These two disagree only when exactly two say yes, and then one of them loses 1.
    rules = ["majority", {"rule": "quorum", "votes": 3}]
    figures = sampled(group(rules, count=3, accuracy=0.8), 10**6)["rules"]["quorum"]
    right, wrong = 3 * 0.8**2 * 0.2 / 2, 3 * 0.2**2 * 0.8 / 2
    spread = (right + wrong - (right - wrong) ** 2) ** 0.5
    assert figures["difference_se"] == pytest.approx(spread / 1000, rel=0.01)
    assert figures["difference"] == pytest.approx(right - wrong, abs=SIGMAS * spread / 1000)


def test_the_conclusion_says_only_what_the_sample_shows():
    drawn = {"distribution": "uniform", "low": 0.59, "high": 0.61}
    scenario = abm.load("experts-and-novices", {"members.novices.accuracy": drawn}).using(Unsolved)
    clear = sampled(scenario)["conclusion"]
    assert clear.startswith("log-odds lost least")
    assert "less than majority, a difference beyond noise" in clear
    assert "within noise" in sampled(scenario, 30)["conclusion"]
    known = sampled(abm.load("experts-and-novices"), 30)["conclusion"]
    assert known.startswith("log-odds would lose least: 0.07336 per decision, 0.0497 (40%) less")
    assert known.endswith("both losses are exact.")
    misreporting = abm.load("overconfidence", {"members.novices.overconfidence": 2})
    assert sampled(misreporting, 30)["conclusion"].endswith("are calculated.")
    drawn |= {"low": 0.94, "high": 0.96}
    faultless = sampled(
        group(["majority", "log-odds"], count=51, accuracy=drawn).using(Unsolved), 1000
    )
    assert "cannot tell them apart" in faultless["conclusion"]
    assert faultless["rules"]["majority"]["loss_interval"] == pytest.approx([0, 0.00368], abs=1e-5)


def test_json_has_the_promised_keys(cli):
    done = cli(
        "run",
        "experts-and-novices",
        "--json",
        "--trials",
        "1e3",
        "--seed",
        7,
        "--set",
        "members.novices.count=5",
    )
    data = json.loads(done.out)
    assert [data[key] for key in ("seed", "trials", "members", "baseline")] == [
        7,
        1000,
        7,
        "majority",
    ]
    assert data["rules"]["log-odds"].keys() >= {
        *("loss", "loss_se", "loss_interval", "exact_loss", "accuracy", "power"),
        *("false_alarm_rate", "ppp", "difference", "difference_se"),
    }


def test_saved_results_repeat_and_are_never_overwritten_unasked(cli, tmp_path):
    nasty = "<script>alert(1)</script> $\\nope{$ [/bold]"
    rules = "rules=['majority', {rule='quorum', name='=1+1'}, 'log-odds']"
    changes = ("--set", f"title='{nasty}'", "--set", rules, "--set", "seed=")
    first = cli("run", "spread-accuracies", *changes, "--trials", 500, "--out", "out")
    assert nasty in first.out
    out = tmp_path / "out"
    saved = json.loads((out / "result.json").read_text())
    assert saved["format"] == 1
    assert "mesa" in saved.pop("versions")
    assert json.loads(cli("run", out / "scenario.toml", "--json").out) == saved
    table = pd.read_csv(out / "results.csv")
    assert list(table["rule"]) == ["majority", "'=1+1", "log-odds"]
    assert list(table["loss"]) == pytest.approx([each["loss"] for each in saved["rules"].values()])
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in report
    assert report.count("data:image/png") == 2

    before = {path: path.read_bytes() for path in out.iterdir()}
    refused = cli("run", "quorum", "--exact", "--out", "out")
    assert (refused.status, "--overwrite" in refused.err) == (2, True)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    assert cli("run", "quorum", "--exact", "--out", "out", "--overwrite").status == 0


@pytest.mark.parametrize(
    ("name", "plot"), [("learning-weights", "learning"), ("cascades", "cascades")]
)
def test_interaction_gets_its_own_plot(tmp_path, name, plot):
    folder = abm.run(name, trials=50).save(tmp_path / "out")
    assert (folder / f"{plot}.png").read_bytes().startswith(b"\x89PNG")


def test_faults_in_plugins_are_reported(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    done = cli("run", "experts-and-novices", "--plugin", "mine.py", "--set", "rules=broken")
    assert (done.status, "'broken': a ballot is NaN" in done.err) == (2, True)
    (tmp_path / "mine.py").write_text("import abm\nabm.Nothing\n")
    done = cli("run", "experts-and-novices", "--plugin", "mine.py")
    assert (done.status, "mine.py: line 2: AttributeError" in done.err) == (2, True)


def test_a_chosen_quorum_is_chosen_afresh_when_the_scenario_changes():
    first = abm.run("quorum", exact=True)
    changed = abm.run(first.scenario.with_changes({"members.crowd.count": 11}), exact=True)
    fresh = abm.run(abm.load("quorum", {"members.crowd.count": 11}), exact=True)
    assert changed.to_dict() == fresh.to_dict()
    assert "votes" not in first.scenario.to_toml(resolved=True)
