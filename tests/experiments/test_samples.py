"""Tables of Bayes factors that were computed elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest

import abm

STATES = [1, 1, 1, 1, 0, 0, 0, 0]
FACTORS = np.array([1000, 100, 5, 0.5, 10, 0.8, 0.1, 0.01])
POWER, ALARMS = [0.75, 0.75, 0.5, 0.5], [0.25, 0.25, 0.25, 0]


def rates(data):
    return [[row[key] for row in data["thresholds"]] for key in ("power", "false_alarm_rate")]


@pytest.mark.parametrize(
    ("header", "values", "options"),
    [
        ("B", FACTORS, {}),
        ("Bayes factor", FACTORS, {}),
        ("ln(B)", np.log(FACTORS), {}),
        ("log10_BF10", np.log10(FACTORS), {}),
        ("log B", np.log10(FACTORS), {"scale": "log10"}),
        ("mine", np.log(FACTORS), {"scale": "ln B", "column": "mine"}),
    ],
)
def test_every_scale_gives_the_same(header, values, options):
    table = pd.DataFrame({"run": range(8), "truth": STATES, header: values})
    data = abm.evidence(samples=table, **options).to_dict()
    assert rates(data) == [POWER, ALARMS]
    assert data["positive"]["mean"] == pytest.approx(np.log(FACTORS[:4]).mean())
    assert data["negative"]["variance"] == pytest.approx(np.log(FACTORS[4:]).var(ddof=1))


def test_a_spreadsheets_file_with_its_own_labels_and_stakes(cli, tmp_path):
    rows = [
        f"H{state};{factor}".replace(".", ",")
        for state, factor in zip(STATES, FACTORS, strict=True)
    ]
    (tmp_path / "b.csv").write_text("\n".join(["My runs", "", "True model;BF", *rows]), "utf-8-sig")
    stakes = ("--prior-odds", "1:3", "--set", "loss.false_positive=2")
    done = cli(
        "evidence", "--samples", "b.csv", "--positive", "h1", *stakes, "--json", "--out", "o"
    )
    data = json.loads(done.out)
    assert rates(data) == [POWER, ALARMS]
    assert [data["thresholds"][0][key] for key in ("ppp", "benefit")] == pytest.approx([0.5, -0.5])
    assert (tmp_path / "o/evidence.png").stat().st_size > 10_000


def test_certain_evidence_is_kept():
    data = abm.evidence(samples=pd.DataFrame({"state": [1, 1, 0], "B": [np.inf, 2, 0]})).to_dict()
    assert rates(data) == [[1, 0.5, 0.5, 0.5], [0, 0, 0, 0]]
    assert data["positive"]["mean"] is None


def test_the_best_threshold_is_not_flattered_by_the_cases_that_chose_it():
    """The values say nothing, so every threshold truly loses a half."""
    rng = np.random.default_rng(1)
    tables = [pd.DataFrame({"state": [0, 1] * 20, "ln B": rng.normal(size=40)}) for _ in range(40)]
    losses = [abm.evidence(samples=x).stats["best_threshold"]["loss"] for x in tables]
    assert np.mean(losses) == pytest.approx(0.5, abs=0.05)
    assert abm.evidence(samples=tables[0][::-1]).stats["best_threshold"]["loss"] == losses[0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("state,value\n1,2\n0,1", (), "does not say its scale"),
        ("state,log B\n1,2\n0,1", (), "does not say its scale"),
        ("state,2 ln B\n1,2\n0,1", (), "does not say its scale"),
        ("state,ln_B\n1,2\n0,1", ("--scale", "log10"), "headed as ln"),
        ("state,ln_B\n1,2\n0,1", ("--scale", "log"), "must be B, ln or log10"),
        ("state,BF01\n1,2\n0,1", ("--scale", "B"), "favours the negative"),
        ("state,B\n1,2\n0,-1", (), "row 3: B: '-1' is negative"),
        ("state,B\n1,2\n0,\n0,1", (), "row 3: B: is missing"),
        ("state,B\n1,2\n,3\n0,1", (), "row 3: state: is missing"),
        ("state,B\n1,2\n1,1", (), "no row is negative"),
        ("kind,B\n1,2\n0,1", (), "no column of true states"),
        ("state,a,c\n1,2,3\n0,1,3", (), "--column"),
        ("state,B\n1,2\n0,1", ("--seed", 1), "applies only to a scenario"),
        ("state,B\n1,2\n0,1", ("--set", "trials=5"), "not a cost or the prior"),
    ],
)
def test_what_is_unclear_is_refused(cli, tmp_path, text, options, message):
    (tmp_path / "b.csv").write_text(text)
    done = cli("evidence", "--samples", "b.csv", *options)
    assert done.status == 2
    assert message in done.err
