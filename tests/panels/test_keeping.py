"""Choosing members, against losses that are worked out from their true rates."""

import json
import tomllib
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abm
from abm.panels.tables import read_prices

NAMES = np.array(["Ann", "Bo", "Cy"], dtype=object)


def least_loss(accuracies, prior=0.35):
    """Of independent members, summed over every way that they can vote."""
    each = np.array(accuracies)
    votes = np.array(list(product([True, False], repeat=each.size)))
    positive, negative = (np.where(votes == x, each, 1 - each).prod(axis=1) for x in (True, False))
    return np.minimum(prior * positive, (1 - prior) * negative).sum()


@pytest.mark.parametrize("known", ["all", "disputed"])
def test_three_seats_go_to_one_copy_and_both_of_the_others(wide, known):
    table, truth = wide([0.85, 0.8, 0.8], copies=3, flips=0.02, cases=1500)
    if known == "disputed":
        truth = truth.where(table.sum(axis=1).between(2, 4))
    result = abm.fit(table, truth=truth, keep=3)
    data = result.to_dict()
    assert len(data["kept"]) == 3 and {"m1", "m2"} < set(data["kept"])
    assert data["independent_members"] == pytest.approx(3, abs=0.3)
    stats, exact = data["recommendation"], least_loss([0.85, 0.8, 0.8])
    assert stats["loss_interval"][0] < exact < stats["loss_interval"][1]
    assert data["keeping"]["curve"][2]["loss"] == stats["loss"]
    adds = result.members.set_index("member")["adds"]
    assert adds["m1"] == pytest.approx(0.15 - exact, abs=3 * np.sqrt(0.15 / 1500))
    assert adds.drop(data["kept"]).abs().max() < 0.01

    new, truth = wide([0.85, 0.8, 0.8], copies=3, flips=0.02, cases=3000, seed=1)
    decided = abm.decide(result, new)
    pd.testing.assert_frame_equal(abm.decide(result, new[data["kept"]]), decided)
    assert (decided["decision"] != truth).mean() < exact + 3 * np.sqrt(exact / 3000)
    scenario = tomllib.loads(result._data()["scenario.toml"])
    assert len(scenario["members"]["panel"]["sensitivity"]) == 3
    assert scenario["world"]["correlation"] < 0.15 < data["correlation"]


def test_luck_in_the_choosing_does_not_flatter_the_loss(wide):
    table, truth = wide([0.5] * 200, cases=150, prior=0.5)
    result = abm.fit(table, truth=truth, keep=7)
    error = np.sqrt(0.25 / 150)
    assert (abm.decide(result, table)["decision"] != truth).mean() < 0.5 - 3 * error
    assert result.to_dict()["recommendation"]["loss"] > 0.5 - 3 * error


@pytest.mark.parametrize(("expert", "other"), [(0.1, 0.004), (0.01, 0.04), (0.5, 0.5)])
def test_prices_find_the_least_loss_plus_price(wide, expert, other):
    """Many cheap members, or the expert alone, or nobody."""
    table, truth = wide([0.95] + [0.8] * 5, cases=5000)
    prices = dict.fromkeys(table, other) | {"m0": expert}
    data = abm.fit(table, truth=truth, prices=prices).to_dict()

    def total(experts, others):
        return least_loss([0.95] * experts + [0.8] * others) + expert * experts + other * others

    experts, stats = int("m0" in data["kept"]), data["recommendation"]
    found = total(experts, len(data["kept"]) - experts)
    assert found == min(total(*each) for each in product(range(2), range(6)))
    assert abs(stats["loss"] + data["keeping"]["price"] - found) < 3 * stats["loss_se"]


def test_the_order_of_rows_changes_nothing_and_the_saved_panel_decides_alike(graded, cli):
    graded.to_csv("votes.csv", index=False)
    options = {"keep": 2, "referral_cost": 0.1}
    data = json.loads(cli("fit", "votes.csv", "--keep", 2, "--referral-cost", 0.1, "--json").out)
    result = abm.fit(graded[::-1], **options)
    assert result.to_dict() == data
    Path("panel.json").write_text(json.dumps(result.fitted.to_dict()))
    explained = abm.decide("panel.json", graded, explain=True, tell=lambda _: None)
    assert set(explained["member"].dropna()) == set(data["kept"]) and "refer" in explained


@pytest.mark.parametrize(
    "text",
    [
        "member,price\nCy,0.3\nAnn,0.1\nBo,0\n",
        "Prices for May\n\nJudge;Cost;Note\nANN;0,1;new\n;;\nbo;0;\nCy ;0,3;\nDee;2;left\n",
        "Ann,0.1\nBo,0\nCy,0.3\n",
        "per call\twho\n0.1\tAnn\n0\tBo\n0.3\tCy\n",
        '{"Bo": 0, "Ann": 0.1, "Cy": 0.3}',
    ],
)
def test_prices_as_people_save_them(text, tmp_path):
    (path := tmp_path / "prices.csv").write_text(text)
    assert read_prices(path, NAMES)[0].tolist() == [0.1, 0, 0.3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("member,price\nAnn,1\nBo,1\nCyy,1", "no price for 'Cy'; correct 'Cyy'"),
        ("member,price\nAnn,1\nBo,-1\nCy,1", "row 3: price: '-1' is not a price"),
        ("member,price\nAnn,1\nBo,\nCy,1", "row 3: price: is empty"),
        ("member,price\nAnn,1\nBo,1\nCy,1\nann,2", "rows 2 and 5: member: 'Ann' is given more"),
        ("member,a,b\nAnn,1,2\nBo,1,2\nCy,1,2", "one headed price"),
    ],
)
def test_bad_prices_are_refused(text, message, tmp_path):
    (path := tmp_path / "prices.csv").write_text(text)
    with pytest.raises(abm.InputError, match=message):
        read_prices(path, NAMES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": 4}, "has only 3 members"),
        ({"keep": 101}, "at most 100"),
        ({"keep": 1.5}, "--keep: must be a whole number"),
        ({"check": 0}, "--check: must be a whole number"),
        ({"referral_cost": float("nan")}, "--referral-cost: must be a number"),
    ],
)
def test_bad_questions_are_refused(wide, options, message):
    with pytest.raises(abm.InputError, match=message):
        abm.fit(wide([0.8] * 3, cases=30)[0], **options)
