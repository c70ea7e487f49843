"""Truth that is no random sample, and truth that is missing."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import abm

FIVE = {"count": 5, "accuracy": 0.8}
CHOICES = {
    "disputed": lambda yes, rng: (yes == 2) | (yes == 3),
    "disputed and audited": lambda yes, rng: (yes == 2) | (yes == 3) | (rng.random(yes.size) < 0.1),
    "called positive": lambda yes, rng: yes >= 3,
    "not unanimous": lambda yes, rng: (yes > 0) & (yes < 5),
}


def checked(table, choose, seed=0):
    yeses = table.groupby("case")["vote"].sum()
    chosen = yeses.index[choose(yeses.to_numpy(), np.random.default_rng(seed))]
    return table.assign(truth=table["truth"].where(table["case"].isin(chosen)))


def decided(result, table):
    truth = table.groupby("case")["truth"].first().to_numpy()
    return abm.decide(result, table).assign(truth=truth)


@pytest.mark.parametrize("seed", range(4))
def test_two_readers_with_truth_only_where_they_differ(simulate, seed):
    table = simulate(1000, seed, {"count": 2, "accuracy": 0.9})
    result = abm.fit(checked(table, lambda yes, rng: yes == 1))
    rates = result.members[["sensitivity", "specificity"]].to_numpy()
    assert np.abs(rates - 0.9).max() < 4 * np.sqrt(0.09 / 150)
    assert not result.members["flag"].any()
    share = table.groupby("case")["vote"].mean().to_numpy()
    assert (decided(result, table)["decision"] == share)[share != 0.5].all()
    # Both are wrong on 1%, and where they differ the commoner class, no, is wrong on 30%.
    stats = result.to_dict()["recommendation"]
    assert abs(stats["loss"] - (0.01 + 0.18 * 0.3)) < 3 * stats["loss_se"]


@pytest.mark.parametrize("choice", CHOICES)
def test_losses_and_prevalence_are_right_however_the_votes_chose_the_truth(simulate, choice):
    tables = (checked(simulate(1000, x, FIVE), CHOICES[choice], x) for x in range(12))
    found = [abm.fit(table).to_dict() for table in tables]
    assert {each["basis"] for each in found} == {"reweighted"}
    majority = pd.DataFrame([each["rules"]["majority"] for each in found])
    exact, prevalence = binom.cdf(2, 5, 0.8), pd.Series([each["prevalence"] for each in found])
    assert abs(majority["loss"].mean() - exact) < 3 * majority["loss"].sem()
    assert sum(low <= exact <= high for low, high in majority["loss_interval"]) >= 11
    assert abs(prevalence.mean() - 0.3) < 3 * prevalence.sem()


def test_a_random_audit_finds_the_errors_that_disputes_hide(simulate):
    table = simulate(6000, 1, FIVE, correlation=0.5)
    real = (
        (table.groupby("case")["vote"].mean() > 0.5) != table.groupby("case")["truth"].first()
    ).mean()
    alone, audited = (abm.fit(checked(table, CHOICES[x])).to_dict() for x in list(CHOICES)[:2])
    assert "at least" in alone["conclusion"]
    assert (
        alone["rules"]["majority"]["loss"] < real < alone["rules"]["majority"]["loss_interval"][1]
    )
    assert (
        abs(audited["rules"]["majority"]["loss"] - real)
        < 3 * audited["rules"]["majority"]["loss_se"]
    )
    widths = [np.ptp(each["recommendation"]["loss_interval"]) for each in (alone, audited)]
    assert widths[1] < widths[0] / 2


@pytest.mark.parametrize("cases", [3, 10, 50, 150])
def test_truth_on_the_least_sure_cases_never_spoils_the_decisions(simulate, cases):
    new, gaps = simulate(4000, 99, FIVE), []
    for seed in range(6):
        table = simulate(500, seed, FIVE)
        blind = abm.fit(table.drop(columns="truth"))
        unsure = (decided(blind, table)["probability"] - 0.5).abs().rank(method="first") <= cases
        told = abm.fit(checked(table, lambda yes, rng, unsure=unsure: unsure.to_numpy()))
        errors = [decided(x, new).eval("decision != truth").mean() for x in (told, blind)]
        gaps.append(errors[0] - errors[1])
    assert max(gaps) < 3 * np.sqrt(0.06 * 0.94 / 500)
    assert np.mean(gaps) < 0.005


def test_random_and_balanced_truth_are_known_for_what_they_are(simulate):
    bases = []
    for seed in range(15):
        table = simulate(600, seed, FIVE, prior=0.15)
        truth = table.groupby("case")["truth"].first()
        for gold in (truth[:80], truth.groupby(truth).head(40)):
            bases.append(abm.fit(table.drop(columns="truth"), truth=gold).to_dict()["basis"])
    assert bases.count("cross-validation") >= 29


@pytest.mark.parametrize("prior", [0.5, 0.05])
def test_without_truth_the_loss_is_a_floor_and_certainty_is_not_claimed(simulate, prior):
    table = simulate(3000, 1, {"count": 9, "accuracy": 0.8}, correlation=0.4, prior=prior)
    result = abm.fit(table.drop(columns="truth"))
    found, stats = decided(result, table), result.to_dict()["recommendation"]
    wrong = found["decision"] != found["truth"]
    assert stats["loss"] < wrong.mean() < stats["loss_interval"][1]
    assert "at least" in result.to_dict()["conclusion"]
    sure = (found["probability"] - 0.5).abs() >= 0.49
    assert wrong[sure].sum() <= 0.03 * sure.sum()


def test_doubt_fades_as_sure_cases_prove_right(simulate):
    table = simulate(3000, 1, {"count": 7, "accuracy": 0.85})
    doubts = [
        abm.fit(checked(table, lambda yes, rng, x=x: np.arange(3000) < x)).to_dict()["doubt"]
        for x in (0, 30, 3000)
    ]
    assert doubts[0] == 0.1 > doubts[1] > 0.002 > doubts[2]


def test_no_interval_passes_the_most_that_can_be_lost(simulate):
    table = simulate(300, 1, FIVE)
    truth = table.groupby("case")["truth"].first()
    gold = pd.concat([truth[truth == 1][:1], truth[truth == 0][:9]])
    for each in abm.fit(table.drop(columns="truth"), truth=gold).rules.values():
        assert 0 <= each["loss_interval"][0] <= each["loss_interval"][1] <= 1 + 1e-12
        assert (
            -1 - 1e-12
            <= each["difference_interval"][0]
            <= each["difference_interval"][1]
            <= 1 + 1e-12
        )


@pytest.mark.parametrize("prior", [0.03, 0.97])
@pytest.mark.parametrize("rho", [0, 0.15])
def test_disputes_over_a_rare_class_do_not_turn_the_readers_round(simulate, prior, rho):
    for seed in range(4):
        table = simulate(2000, seed, {"accuracy": [0.9, 0.88]}, prior=prior, correlation=rho)
        result = abm.fit(checked(table, lambda yes, rng: yes == 1))
        assert not result.members["flag"].any()
        assert result.to_dict()["prevalence"] == pytest.approx(prior, abs=0.03)
        assert decided(result, table).eval("decision != truth").mean() < 0.04


def test_a_little_truth_can_still_show_that_every_label_is_reversed(simulate):
    table = simulate(500, 1, {"count": 5, "accuracy": 0.1}, prior=0.5)
    result = abm.fit(checked(table, lambda yes, rng: np.arange(500) < 9))
    assert decided(result, table).eval("decision == truth").mean() > 0.95


def test_exactly_balanced_test_questions_do_not_set_a_middling_prevalence(simulate):
    found = []
    for seed in range(10):
        table = simulate(1000, seed, FIVE)
        truth = table.groupby("case")["truth"].first()
        gold = truth.groupby(truth).head(30)
        found.append(abm.fit(table.drop(columns="truth"), truth=gold).to_dict()["prevalence"])
    assert np.median(found) == pytest.approx(0.3, abs=0.04)
    assert np.sum(np.array(found) > 0.42) <= 1


def test_one_odd_case_with_no_truth_leaves_the_loss_as_it_was(simulate):
    table = simulate(60, 1, FIVE)
    silent = pd.DataFrame({"case": [0], "member": table["member"].iloc[:1]})
    found = abm.fit(pd.concat([table, silent], ignore_index=True)).to_dict()
    cases = table.groupby("case")[["vote", "truth"]].mean()
    wrong = (cases["vote"].round() != cases["truth"]).mean()
    assert (found["cases"], found["cases_with_truth"]) == (61, 60)
    assert abs(found["rules"]["majority"]["loss"] - wrong) < 2 / 61
