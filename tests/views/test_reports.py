"""A report can be understood with nothing else, on a screen, on paper and on a phone."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from support import group

import abm
from abm.config.kinds import is_built_in
from abm.views import terms
from abm.views.paper import sheets


def report_in(folder):
    return BeautifulSoup(Path(folder, "report.html").read_text("utf-8"), "html.parser")


def defined(report):
    return {each.text for each in report.find_all("dt")}


def crowd():
    """One member is right on 16 of 36, one always says yes, and one is the best by far."""
    rng = np.random.default_rng(0)
    truth = np.arange(120) % 2
    table = {f"worker{x}": truth ^ (rng.random(120) < 0.25) for x in range(30)}
    table["star"] = truth ^ (np.arange(120) < 2)
    table["yea-sayer"] = np.ones(120)
    table["newcomer"] = np.where(np.arange(120) < 36, truth ^ (np.arange(120) >= 16), np.nan)
    return pd.DataFrame({"case": range(120), **table, "truth": truth})


def test_a_run_says_who_what_and_how(cli):
    changes = ("--set=world.prior=0.3", "--set=loss.false_negative=4", "--trials=500")
    cli("run", "experts-and-novices", *changes, "--out=o")
    report = report_in("o")
    for said in (
        "experts-and-novices, with these changes: world.prior = 0.3; loss.false_negative = 4",
        "yes is the right answer, is 0.3",
        "a miss (no, when yes is right) is 4, and of a false alarm (yes, when no is right) 1",
    ):
        assert said in report.text
    who = [[cell.text for cell in row("td")] for row in report.tbody("tr")]
    assert [row[:2] for row in who] == [["experts", "2"], ["novices", "3"]]
    assert "accuracy = 0.9" in who[0][2]
    assert {"majority", "log-odds", "best-member", "loss", "PPP", "s.e.", "baseline"} <= defined(
        report
    )
    assert "Brier score" not in defined(report)
    places = {x.img["alt"]: x.find_previous("h2").text for x in report("figure")}
    assert places == {
        "loss plot": "What each rule loses",
        "weights plot": "How the votes are weighed",
    }


def test_every_rule_and_sensor_of_ours_is_explained():
    for family, meanings in ((abm.Rule, terms.RULES), (abm.Sensor, terms.SENSORS)):
        ours = {kind for kind, each in family.kinds().items() if is_built_in(each)}
        assert ours - {"model-pair", "simulated"} <= meanings.keys()


def test_a_sweep_claims_no_value_for_what_it_varies_and_is_redrawn_the_same(cli):
    cli(
        "sweep",
        "condorcet-jury",
        "--set=seed=3",
        "--vary=world.prior=0.2,0.4",
        "--exact",
        "--out=o",
    )
    text = report_in("o").text
    assert "the right answer, is varied" in text and "seed = 3" in text
    cli("redraw", "o")
    assert report_in("o").text == text


def test_the_evidence_headline_states_its_prior_odds():
    result = abm.evidence(group(sensor="gaussian", d_prime=2), prior_odds=0.1)
    assert result.page().conclusion.startswith("At prior odds 0.1, ")


def test_a_fit_leads_with_what_to_do_and_whom_to_look_at(tmp_path):
    result = abm.fit(crowd())
    report = report_in(result.save(tmp_path))
    first, second, *_ = report("h2")
    assert (first.text, second.text) == ("What to do", "Whom to look at")
    best, flagged = second.find_next_siblings("p", limit=2)
    assert "is star (right on 118 of 120)" in best.text and "yea-sayer" in flagged.text
    assert "95% interval" in report.table.text, "the ranking comes before the members"
    assert report.find("td", string="newcomer").find_next_siblings()[1].text == "16 of 36"
    assert "shrunk" in report.text and "16 of 36" in report.text
    row = result.members.set_index("member").loc["newcomer"]
    assert list(row[["right_on_positives", "positives", "right_on_negatives"]]) == [8, 18, 8]


def test_the_best_member_goes_by_the_costs():
    truth = np.arange(200) % 2
    wrong = np.arange(200) < 60
    table = {"keen": truth | wrong, "wary": truth & ~wrong, "truth": truth}
    for cost, best in ((5, ["keen"]), (0.2, ["wary"]), (1, ["keen", "wary"])):
        result = abm.fit(pd.DataFrame(table), changes={"loss.false_negative": cost})
        assert result.to_dict()["best_members"] == best


@pytest.mark.parametrize(
    "command",
    [
        "fit 'my votes.csv' --set loss.false_negative=3 --ignore worker1 --keep 2 --seed 4 "
        "--columns case=1 --referral-cost 0.3",
        "evidence --samples b.csv --scale ln --prior-odds 1/4 --loss-gain 2 --threshold 5",
    ],
)
def test_a_report_on_a_table_gives_a_command_that_repeats_it(cli, command):
    crowd().iloc[:, [0, 1, 2, 3, 4, -1]].to_csv("my votes.csv", index=False)
    Path("b.csv").write_text("state,value\n1,2\n1,-1\n0,-2\n0,1.7\n")
    first = cli(*shlex.split(command), "--out=o", "--json")
    again = cli(*shlex.split(report_in("o").code.text)[1:], "--json")
    assert json.loads(again.out) == json.loads(first.out)


@pytest.mark.parametrize(
    "command",
    [
        "run condorcet-jury --exact",
        "sweep condorcet-jury --exact --vary world.prior=0.2,0.4",
        "design condorcet-jury --vary members.jurors.count=1,3 --loss 0.2",
        "evidence condorcet-jury",
        "fit votes.csv",
    ],
)
def test_every_command_writes_pdf_and_svg(cli, command):
    crowd().iloc[:, -4:].to_csv("votes.csv", index=False)
    assert "pdf or svg" in cli(*command.split(), "--out=o", "--also=eps").err
    assert cli(*command.split(), "--out=o", "--also=pdf", "--also=SVG").status == 0
    pictures = list(Path("o").glob("*.png"))
    assert len(pictures) == len(report_in("o")("figcaption")) > 0
    for each in pictures:
        pdf = each.with_suffix(".pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
        assert "</text>" in each.with_suffix(".svg").read_text("utf-8")


@pytest.fixture(scope="module")
def wide_reports(tmp_path_factory):
    long = "standing_committee_on_radiological_protection_" * 2
    rules = [{"rule": "quorum", "votes": x, "name": f"{long}{x}"[-60:]} for x in range(14)]
    members = {
        long: {"count": 20, "accuracy": 0.55},
        **{f"c{x}": {"accuracy": 0.7} for x in range(20)},
    }
    scenario = {"title": long, "trials": 300, "rules": rules, "members": members}
    axes = {f"members.{long}.accuracy": [0.5, 0.6], "loss.false_negative": [1e-5, 123456.789]}
    results = [
        abm.run(scenario | {"loss": {"false_negative": 1e9, "time": 0.1}}),
        abm.sweep(scenario, axes, exact=True),
        abm.fit(crowd().rename(columns={"star": long}).iloc[:, -6:], keep=2),
    ]
    return [each.save(tmp_path_factory.mktemp("report")) / "report.html" for each in results]


CUT = """() => [...document.body.querySelectorAll("*")].filter((each) =>
    each.getBoundingClientRect().right > innerWidth + 1 ||
    (getComputedStyle(each).overflow != "visible" && each.scrollHeight > each.clientHeight + 1) ||
    (each.clientWidth && each.scrollWidth > each.clientWidth + 1)
).map((each) => each.outerHTML.slice(0, 100))"""
BROKEN_FIGURES = """() => [...document.querySelectorAll("td")].filter((cell) => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return /^[-+\\d.e]+$/.test(cell.textContent) && range.getClientRects().length > 1;
}).length"""


def test_printing_on_a4_cuts_nothing(browser, wide_reports):
    page = browser.new_page(viewport={"width": round((210 - 2 * 15) / 25.4 * 96), "height": 1000})
    page.emulate_media(media="print")
    for report in wide_reports:
        page.goto(report.as_uri())
        assert page.evaluate(CUT) == [] and page.evaluate(BROKEN_FIGURES) == 0


def test_a_split_table_keeps_every_column_beside_its_names(wide_reports):
    heads = [
        [x.text for x in each("th")] for each in report_in(wide_reports[1].parent)("thead")[2:]
    ]
    assert len(heads) > 1 and len({tuple(each[:2]) for each in heads}) == 1
    assert len({name for each in heads for name in each[2:]}) == 14


def test_on_a_phone_the_names_stay_in_view(browser, wide_reports):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    for report in wide_reports:
        page.goto(report.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.evaluate("document.querySelectorAll('.table').forEach((x) => (x.scrollLeft = 999))")
        edges = page.eval_on_selector_all(
            "td:first-child", "(cells) => cells.map((x) => x.getBoundingClientRect().toJSON())"
        )
        assert min(x["left"] for x in edges) >= 0 and max(x["right"] for x in edges) < 260


OWN = """
import abm
from pydantic import Field

class Dozer(abm.Member):
    "Nods off at times."
    kind = "dozer"

class Stubborn(abm.Update):
    "Keeps its own view."
    kind = "stubborn"
    threshold: float = Field(default=3, description="The lead that it ignores.")
    def view(self, own, heard):
        return own
"""


def test_a_sweep_explains_own_classes_and_swept_values_even_when_redrawn_without_them(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    changes = "--set=members.jurors.agent=dozer --set=rules=[{rule='evidence',threshold=2}]"
    axes = "--vary=deliberation.update=stubborn,belief --set=deliberation.update=stubborn"
    for command in (
        f"sweep condorcet-jury --plugin=own.py {changes} {axes} --trials=9 --out=o",
        "redraw o",
    ):
        subprocess.run([sys.executable, "-m", "abm", *command.split()], cwd=tmp_path, check=True)
    report = report_in(tmp_path / "o")
    meanings = {each.text: each.find_next("dd").text for each in report("dt")}
    assert meanings["stubborn (update)"] == "Keeps its own view."
    assert meanings["threshold (stubborn)"] == "The lead that it ignores."
    assert {"threshold (evidence)", "belief (update)"} <= meanings.keys()
    assert "Nods off at times." in report.tbody.text


def test_rows_whose_names_are_too_wide_to_repeat_are_numbered():
    table = abm.Table([f"a_long_heading_{x}" for x in range(9)], [list("123456789")] * 2, names=5)
    parts = sheets(table)
    assert [[row[0] for row in each.rows] for each in parts] == [["1", "2"]] * len(parts)
    assert [name for each in parts for name in each.columns[1:]] == table.columns


def test_a_report_says_which_part_of_its_input_it_is_about(tmp_path):
    fitted = abm.fit(crowd().iloc[:, -4:].assign(site=[*"aab"] * 40), where={"site": "a"})
    text = report_in(fitted.save(tmp_path / "fit")).text
    assert "a table given in Python. Only rows whose site is a were read." in text
    report = report_in(
        abm.evidence("experts-and-novices", member="novices.2").save(tmp_path / "one")
    )
    assert report.h1.text.endswith("novices.2 alone") and "product of its" not in report.text


def test_the_headline_tells_long_names_apart():
    names = {
        f"worker{x}": f"a model with a very long name, {'and more, ' * 5}prompt {x}" for x in (0, 1)
    }
    table = crowd()[["worker0", "worker1", "truth"]].rename(columns=names)
    conclusion = abm.fit(table, keep=2).to_dict()["conclusion"]
    assert "prompt 0'" in conclusion and "prompt 1'" in conclusion
