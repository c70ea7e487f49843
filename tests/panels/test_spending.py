"""What to refer, what to check next, how common positives are, and how well members agree."""

import json

import numpy as np
import pandas as pd
import pytest
import simpledorff
from scipy.stats import binom, binomtest

import abm

FIVE = [0.8] * 5


@pytest.fixture(scope="module")
def fitted(wide):
    table, truth = wide(FIVE, cases=3000)
    return abm.fit(table, truth=truth)


@pytest.mark.parametrize(("prior", "known"), [(0.35, 4000), (0.1, 4000), (0.35, 0)])
def test_referral_against_the_sum_over_every_count_of_yeses(wide, prior, known):
    table, truth = wide(FIVE, cases=4000)
    yeses = table.sum(axis=1)
    if not known:  # the disputes, and some at random
        truth = truth.where(yeses.between(2, 3) | (truth.index < 800))
    costs = {"world.prior": prior, "loss.false_negative": 3, "loss.true_positive": -1}
    result = abm.fit(table, truth=truth, changes=costs, referral_cost=0.25)
    counts = np.arange(6)
    positive, negative = prior * binom.pmf(counts, 5, 0.8), (1 - prior) * binom.pmf(counts, 5, 0.2)
    deciding, referring = np.minimum(4 * positive, negative), 0.25 * (positive + negative)
    sent, found = referring < deciding, result.to_dict()["referral"]
    assert abs(found["loss"] - np.minimum(deciding, referring).sum() + prior) < 3 * found["loss_se"]
    assert found["share"] == pytest.approx((positive + negative)[sent].sum(), abs=0.03)
    decided = abm.decide(result, table, tell=lambda _: None)
    assert (decided["refer"] == sent[yeses]).mean() > 0.97
    first, *_, last = found["curve"]
    assert first == {"share": 0, "loss": pytest.approx(result.to_dict()["recommendation"]["loss"])}
    assert last == pytest.approx({"share": 1, "loss": 0.25 - prior})


def test_decide_refers_only_when_asked_and_never_to_a_dear_expert(fitted, wide):
    table = wide(FIVE, cases=200, seed=1)[0]
    assert "refer" not in abm.decide(fitted, table)
    decided = abm.decide(fitted, table, referral_cost=0.1)
    assert (decided["refer"] == decided["probability"].between(0.1, 0.9)).all()
    assert not abm.decide(fitted, table, referral_cost=1, rule="always-yes")["refer"].any()


def test_a_refit_with_the_picked_cases_is_honest(wide):
    quoted = []
    for seed in range(6):
        table, truth = wide(FIVE, cases=800, seed=seed)
        picks = abm.fit(table, truth=truth.where(truth.index < 20), check=120, seed=seed).check
        rows = np.array(picks, dtype=int)
        assert len(set(picks)) == 120 and rows.min() >= 20
        assert table.loc[rows].sum(axis=1).between(2, 3).mean() > 0.4  # at random, 0.26
        again = abm.fit(table, truth=truth.where(truth.index.isin(rows) | (truth.index < 20)))
        assert again.comparison.basis == "reweighted" and not again.of_all.checking.unseen.any()
        quoted.append(again.rules["majority"])
    quoted, exact = pd.DataFrame(quoted), binom.cdf(2, 5, 0.8)
    assert abs(quoted["loss"].mean() - exact) < 3 * quoted["loss_se"].mean() / np.sqrt(6)
    assert sum(low < exact < high for low, high in quoted["loss_interval"]) >= 5


def test_picks_too_few_to_be_noticed_are_a_fair_sample(wide):
    table, truth = wide(FIVE, cases=800)
    rows = np.array(abm.fit(table, check=8).check, dtype=int)
    assert abs(table.loc[rows].sum(axis=1).between(2, 3).sum() - 8 * 0.256) < 2
    assert abm.fit(table, truth=truth.where(truth.index > 2), check=9).check == ["0", "1", "2"]


def test_with_all_the_truth_the_interval_is_clopper_and_pearsons(fitted):
    expected = binomtest(int(np.sum(fitted.votes.truth > 0)), 3000).proportion_ci()
    assert fitted.to_dict()["prevalence_interval"] == pytest.approx(list(expected))


@pytest.mark.parametrize("known", ["random", "balanced", "none"])
def test_the_votes_narrow_the_tables_prevalence(wide, known):
    table, truth = wide(FIVE, cases=2000, prior=0.15)
    gold = {"random": truth[:200], "balanced": truth.groupby(truth).head(100), "none": None}[known]
    data = abm.fit(table, truth=gold).to_dict()
    low, high = data["prevalence_interval"]
    assert low < 0.15 < high and data["prevalence"] == pytest.approx(0.15, abs=0.04)
    assert gold is None or high - low < 2 * 1.96 * np.sqrt(0.15 * 0.85 / 200)


def test_each_batch_gets_its_own_prevalence(wide):
    rows = []
    for seed in range(10):
        table, truth = wide(FIVE, cases=600, seed=seed)
        result = abm.fit(table, truth=truth)
        for prior, voters in ((0.35, 5), (0.06, 5), (0.06, 2)):
            new = wide(FIVE[:voters], cases=2000, seed=100 + seed, prior=prior)[0]
            told = abm.decide(result, new, tell=lambda _: None).attrs
            rows.append(told | {"prior": prior, "voters": voters})
    for (prior, voters), found in pd.DataFrame(rows).groupby(["prior", "voters"]):
        assert sum(low <= prior <= high for low, high in found["prevalence_interval"]) >= 8
        assert abs(found["prevalence"].mean() - prior) < 3 * found["prevalence"].sem()
        assert set(found["prevalence_differs"]) == {prior != 0.35}
        assert set(found["prevalence_basis"]) == {"truth" if voters == 5 else "model"}


def test_a_batch_that_differs_is_named_with_its_cure(fitted, wide, cli, tmp_path):
    table = wide(FIVE, cases=1000, seed=1, prior=0.06)[0]
    with pytest.warns(UserWarning, match="plainly differs"):
        abm.decide(fitted, table)
    table.to_csv("new.csv", index_label="case")
    (tmp_path / "panel.json").write_text(json.dumps(fitted.fitted.to_dict()))
    cure = cli("decide", "panel.json", "new.csv").err.rstrip(".\n").split()[-2:]
    again = json.loads(cli("decide", "panel.json", "new.csv", *cure, "--json").out)
    mean = np.mean([each["probability"] for each in again["decisions"]])
    assert not again["prevalence_differs"] and mean == pytest.approx(again["prevalence"], abs=0.01)


def test_alpha_is_as_a_library_has_it(simulate):
    table = simulate(120, correlation=0.3).sample(frac=0.4, random_state=0)
    expected = simpledorff.calculate_krippendorffs_alpha_for_df(table, "case", "member", "vote")
    assert abm.fit(table).to_dict()["krippendorff_alpha"] == pytest.approx(expected)
    assert abm.fit(table.drop_duplicates("case")).to_dict()["krippendorff_alpha"] is None


def test_the_prevalence_is_unbiased_when_truth_was_picked_by_class():
    rng, errors = np.random.default_rng(1), []
    for _ in range(8):
        truth, hard = rng.random(10_000) < 0.03, rng.random((10_000, 1)) < 0.1
        table = pd.DataFrame(truth[:, None] ^ (rng.random((10_000, 5)) < np.where(hard, 0.4, 0.17)))
        known = pd.Series(1 * truth).where(pd.Series(truth).groupby(truth).cumcount() < 200)
        errors.append(abm.fit(1 * table, truth=known).fitted.panel.prevalence - truth.mean())
    assert abs(np.mean(errors)) < 3 * np.std(errors, ddof=1) / np.sqrt(8)


def test_referring_every_case_costs_its_price_even_with_no_truth(wide):
    found = abm.fit(wide(FIVE, cases=1000)[0], referral_cost=0.01).to_dict()["referral"]
    assert (found["share"], found["loss"]) == pytest.approx((1, 0.01))
    assert 0.0099 < found["loss_interval"][0] <= found["loss_interval"][1] < 0.014


def test_the_cases_to_check_come_back_whatever_their_ids(wide, tmp_path):
    table, truth = wide(FIVE, cases=120)
    table.to_csv(votes := tmp_path / "votes.csv", index=False)
    with pytest.raises(abm.InputError, match="no ids by which to match the truth that --check"):
        abm.fit(votes, check=30)
    ids = [f"{'-@=x'[i % 4]}case{i}" for i in range(120)]
    table.assign(case=ids).to_csv(votes, index=False)
    asked = tmp_path / "check.csv"
    asked.write_text(abm.fit(votes, check=30)._data()["check.csv"])
    with pytest.raises(abm.InputError, match="truth: is empty; fill it in"):
        abm.fit(votes, truth=asked)
    filled = pd.read_csv(asked)
    filled["truth"] = [int(truth[ids.index(case.lstrip("'"))]) for case in filled["case"]]
    filled.to_csv(asked, index=False)
    assert abm.fit(votes, truth=asked).to_dict()["cases_with_truth"] == 30


def test_one_case_says_little_about_the_prevalence(fitted, wide):
    table = wide(FIVE, cases=1)[0] * 0 + 1
    assert abm.decide(fitted, table, tell=print).attrs["prevalence_interval"][0] < 0.06
