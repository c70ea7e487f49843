import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

import abm
from abm.panels import comparison
from abm.panels.checking import Checking
from abm.panels.logistic import regress
from abm.panels.simulate import simulate_votes
from abm.panels.tables import read_votes
from abm.task import Costs, Loss

COSTLY = {"loss.false_negative": 5}


def with_truth(table, share):
    return table.assign(truth=table["truth"].where(table["case"] <= share * table["case"].max()))


@pytest.mark.parametrize("share", [1, 0.1, 0])
def test_recovers_the_simulated_members(simulate, rates, share):
    result = abm.fit(with_truth(simulate(5000), share))
    members = result.members
    for (name, true), cases in zip(rates.items(), (1500, 3500), strict=True):
        # Inferred truth is worth at least half of the real thing here.
        error = np.sqrt(np.multiply(true, np.subtract(1, true)) / (cases / 2))
        assert (abs(members[name] - true) < 3 * error).all()
    assert result.to_dict()["prevalence"] == pytest.approx(0.3, abs=3 * np.sqrt(0.21 / 500))
    assert list(members["flag"]) == [""] * 5 + ["below chance"]


@pytest.mark.parametrize("share", [1, 0])
def test_intervals_cover_and_shrinkage_beats_raw_shares(simulate, share):
    rng = np.random.default_rng(0)
    true = {"sensitivity": rng.beta(12, 4, 300), "specificity": rng.beta(12, 4, 300)}
    table = simulate(400, cohort=true).sample(frac=0.06, random_state=0)
    members = abm.fit(with_truth(table, share)).members
    inside = [members[f"{x}_low"].le(y) & members[f"{x}_high"].ge(y) for x, y in true.items()]
    assert np.mean(inside) == pytest.approx(0.95, abs=4 * np.sqrt(0.05 * 0.95 / 600))
    raw = table[table["truth"] == 1].groupby("member")["vote"].mean().reindex(members["member"])
    errors = [
        np.nanmean((x.to_numpy() - true["sensitivity"]) ** 2) for x in (members["sensitivity"], raw)
    ]
    assert errors[0] < errors[1] / 2


def test_flags_members_who_always_say_the_same(simulate):
    table = simulate(60)
    table["vote"] = (
        table["vote"].mask(table["member"] == "m.1", 1).mask(table["member"] == "m.2", 0)
    )
    assert list(abm.fit(table).members["flag"][:3]) == ["always yes", "always no", ""]


@pytest.mark.parametrize("prior", [None, 0.05])
def test_held_out_losses_match_the_models_exact_ones(simulate, rates, prior):
    changes = COSTLY | {"loss.true_positive": -1} | ({"world.prior": prior} if prior else {})
    result = abm.fit(simulate(6000), changes=changes)
    scenario = abm.load({"world": {"prior": 0.3}, "members": {"m": rates}}, changes)
    exact = abm.run(scenario, exact=True).rules
    for rule in result.rules.keys() & exact.keys():
        found = result.rules[rule]
        assert abs(found["loss"] - exact[rule]["loss"]) < 3.5 * found["loss_se"], rule
    best = result.to_dict()["recommendation"]
    assert abs(best["loss"] - exact["bayes"]["loss"]) < 3.5 * best["loss_se"]


def test_majority_and_its_paired_rival_match_a_count_by_hand(simulate):
    table = simulate(200)
    cases = table.groupby("case")[["vote", "truth"]].mean()
    verdict = (np.sign(cases["vote"] - 0.5) + 1) / 2
    losses = np.where(cases["truth"], 5 * (1 - verdict), verdict)
    gaps = (1 - cases["truth"]) - losses
    rules = abm.fit(table, changes=COSTLY).rules
    assert rules["majority"]["loss"] == pytest.approx(losses.mean())
    assert rules["always-yes"]["difference"] == pytest.approx(gaps.mean())
    assert rules["always-yes"]["difference_se"] == pytest.approx(gaps.sem())


def test_a_held_out_case_has_no_say_in_its_own_verdict(graded):
    votes = read_votes(with_truth(graded, 0.6))
    folds, costs = comparison.deal(votes, 0), Costs(Loss(false_negative=3))
    panel, held_out = abm.fit(graded).panel_fit, folds[votes.known] == 0
    before = comparison.compare(votes, panel, costs, Checking.of(votes), 0)
    votes.truth[folds == 0] *= -1
    after = comparison.compare(votes, panel, costs, Checking.of(votes), 0)
    for rule, verdicts in before.verdicts.items():
        assert (verdicts == after.verdicts[rule])[held_out].all(), rule
    assert (before.followed == after.followed)[held_out].all()
    assert (before.followed != after.followed)[~held_out].any()


def test_the_recommendation_is_not_flattered_where_nobody_knows_anything(simulate):
    useless = {"count": 15, "accuracy": 0.5}
    results = [abm.fit(simulate(60, seed, useless, prior=0.5)).to_dict() for seed in range(25)]
    reported = pd.Series([each["recommendation"]["loss"] for each in results])
    luckiest = pd.Series([min(x["loss"] for x in each["rules"].values()) for each in results])
    assert abs(reported.mean() - 0.5) < 3 * reported.sem()
    assert luckiest.mean() < 0.5 - 3 * luckiest.sem()
    assert sum("Nothing beats the simple" in each["conclusion"] for each in results) >= 23


def test_says_what_the_table_can_and_cannot_tell(simulate):
    def said(table, **options):
        return abm.fit(table, **options).to_dict()["conclusion"]

    equals = simulate(1000, cohort={"count": 5, "accuracy": 0.8}, prior=0.5)
    assert said(equals).startswith("Nothing beats the simple choice, so use majority")
    assert said(simulate(2000), changes=COSTLY).startswith("Use recalibrated")
    assert "too little truth" in said(simulate(12))
    assert "too little truth" in said(with_truth(equals, 0.004))
    assert "model's own estimate" in said(with_truth(equals, 0))


def test_with_no_truth_the_models_estimate_is_right_for_independent_members(simulate):
    table = simulate(5000, cohort={"count": 5, "accuracy": 0.75})
    majority = abm.fit(table.drop(columns="truth")).rules["majority"]
    assert abs(majority["loss"] - binom.cdf(2, 5, 0.75)) < 3 * majority["loss_se"]
    assert majority["loss_interval"][1] == 1


def test_balanced_test_questions_do_not_set_the_prevalence(simulate):
    table = simulate(4000, prior=0.1)
    truth = table.groupby("case")["truth"].first()
    gold = truth.groupby(truth).head(100)
    found = abm.fit(table.drop(columns="truth"), truth=gold).to_dict()["prevalence"]
    assert found == pytest.approx(truth.mean(), abs=0.02)


@pytest.mark.parametrize("rho", [0, 0.4, 0.8])
def test_recovers_the_correlation(simulate, rho):
    found = abm.fit(simulate(3000, correlation=rho)).shared_errors
    low, high = found["correlation_interval"]
    assert abs(found["correlation"] - rho) < high - low < 0.12


def test_group_sizes_match_enumeration_and_condorcet(simulate):
    table = simulate(3000, cohort={"count": 5, "accuracy": 0.7}, correlation=0.4)
    result = abm.fit(table)
    right = (table["vote"] == table["truth"]).to_numpy().reshape(-1, 5)
    trios = np.mean([right[:, trio].sum(axis=1) > 1 for trio in combinations(range(5), 3)])
    row = result.shared_errors["group_sizes"][1]
    assert row["members"] == 3
    assert row["observed_accuracy"] == pytest.approx(trios, abs=1e-4)
    assert row["independent_accuracy"] == pytest.approx(binom.sf(1, 3, right.mean()), abs=0.003)
    assert row["correlated_accuracy"] == pytest.approx(trios, abs=0.005)


def test_inflated_confidence_is_calibrated_and_pays(simulate):
    cohort = {"count": 5, "sensor": "gaussian", "d_prime": 1, "overconfidence": 2}
    table = simulate(3000, cohort=cohort, prior=0.5)
    stars = table.assign(confidence=pd.qcut(table["confidence"], 5, labels=False) + 1)
    for each, scale in ((table, "probability"), (stars, "ordinal")):
        data = abm.fit(each).to_dict()
        assert data["confidence"]["scale"] == scale
        assert all(abs(x["calibrated"] - x["observed"]) < 0.035 for x in data["confidence"]["bins"])
        assert data["rules"]["confidence"]["difference_interval"][1] < 0


def test_row_order_and_members_names_change_nothing(graded):
    table = with_truth(graded, 0.5)
    forwards, backwards = (abm.fit(each, changes=COSTLY) for each in (table, table[::-1]))
    first = forwards.to_dict()
    assert backwards.to_dict() == first
    assert backwards.fitted.to_dict() == forwards.fitted.to_dict()
    names = dict(zip(sorted(set(table["member"])), "edcba", strict=True))
    renamed = abm.fit(table.replace({"member": names}), changes=COSTLY).to_dict()
    best = {"best_members": [names[each] for each in first["best_members"]]}
    assert renamed | {"panel": None} == first | {"panel": None} | best


def test_the_saved_scenarios_reproduce_the_panel(simulate, tmp_path):
    result = abm.fit(simulate(3000, correlation=0.4), changes=COSTLY)
    folder, seen = result.save(tmp_path / "out"), result.rules["majority"]
    solved = abm.run(abm.load(folder / "scenario.toml", {"rules": ["majority"]}), exact=True)
    assert abs(solved.rules["majority"]["loss"] - seen["loss"]) < 2 * seen["loss_se"]
    larger = abm.load(folder / "recruits.toml", {"members.panel.count": 19})
    assert larger.sizes == {"panel": 19}
    assert json.loads((folder / "result.json").read_text())["recommended"] == result.recommended
    with pytest.raises(abm.InputError, match="not empty"):
        result.save(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"loss.false_negatve": 5}, "did you mean 'loss.false_negative'"),
        ({"world.prior": 12}, "write 0.12"),
        ({"loss.false_positive": -1}, "costs less than being right"),
    ],
)
def test_bad_costs_are_refused(simulate, changes, message):
    with pytest.raises(abm.InputError, match=message):
        abm.fit(simulate(5), changes=changes)


def test_two_members_and_no_truth_are_refused(simulate):
    with pytest.raises(abm.InputError, match="3 or more members"):
        abm.fit(with_truth(simulate(50, cohort={"accuracy": [0.9, 0.6]}), 0))


def test_the_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3, 200)) * [[1], [10], [100]]
    positive = 1.0 * (features.sum(axis=0) + rng.logistic(size=200) > 0)
    theirs = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    ours = regress(features, positive, 0.0, np.zeros(3), np.ones(3))
    np.testing.assert_allclose(ours, theirs.fit(features.T, positive).coef_[0], atol=1e-5)


def test_a_simulated_member_keeps_its_drawn_traits():
    drawn = {"count": 40, "accuracy": {"distribution": "uniform", "low": 0.5, "high": 1}}
    table = simulate_votes({"seed": 1, "members": {"m": drawn}}, 500)
    shares = (table["vote"] == table["truth"]).groupby(table["member"]).mean()
    assert shares.std() == pytest.approx(0.5 / np.sqrt(12), rel=0.25)
