"""A rare state with a costly mistake is measured well, and never yields a false winner."""

import numpy as np
import pytest
from scipy import stats
from support import SIGMAS, agrees, group, sampled

import abm
from abm.numerics.standings import Standings

# The mean is 0.8, so a majority does as members of accuracy 0.8 do, but with no exact loss.
NEAR = {"distribution": "uniform", "low": 0.79, "high": 0.81}
MAJORITY_ERRS = stats.binom.cdf(2, 5, 0.8)


def rare(accuracy=NEAR, prior=1e-5, rules=("majority", "bayes"), **more):
    loss = {"false_negative": 10 / prior} if prior < 0.5 else {"false_positive": 10 / (1 - prior)}
    return group(list(rules), prior=prior, loss=loss, count=5, accuracy=accuracy, **more)


@pytest.mark.parametrize("accuracy", [0.8, NEAR])
@pytest.mark.parametrize("prior", [1e-5, 1 - 1e-5])
def test_a_rare_state_is_measured_about_as_well_as_an_even_one(accuracy, prior):
    found = sampled(rare(accuracy, prior), 100_000)["rules"]["majority"]
    even = sampled(group(["majority"], count=5, accuracy=accuracy), 100_000)["rules"]["majority"]
    assert agrees(found, 11 * MAJORITY_ERRS, slack=1e-5)
    assert found["loss_se"] / found["loss"] < 1.4 * even["loss_se"] / even["loss"]
    hits, alarms = prior * (1 - MAJORITY_ERRS), (1 - prior) * MAJORITY_ERRS
    assert found["ppp"] == pytest.approx(hits / (hits + alarms), rel=0.08)


@pytest.mark.parametrize(
    ("trials", "tables"),
    [
        (60, {}),
        (1500, {}),
        (1500, {"deliberation": {"network": {"graph": "random", "degree": 2}, "rounds": 1}}),
    ],
    ids=["weighted", "stratified", "clustered"],
)
def test_errors_match_the_scatter_between_seeds(trials, tables):
    scenario = rare(prior=0.01, tables=tables).with_changes({"loss.true_positive": -50})
    runs = [abm.run(scenario, trials=trials, seed=seed).rules for seed in range(120)]
    truth = (10.5 + 0.99) * MAJORITY_ERRS - 0.5
    losses = [run["majority"]["loss"] for run in runs]
    assert abs(np.mean(losses) - truth) < SIGMAS * stats.sem(losses)
    ends = np.array([run["majority"]["loss_interval"] for run in runs])
    assert np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])) > 0.88
    for figure in ("loss", "difference"):
        values, errors = np.transpose([(x[figure], x[f"{figure}_se"]) for x in (
            run["consensus" if tables else "bayes"] for run in runs
        )])  # fmt: skip
        assert values.std() / np.sqrt(np.mean(errors**2)) == pytest.approx(1, abs=0.25)


def test_measures_and_times_are_weighted_by_the_prior():
    class Timed(abm.Member):
        def sense(self):
            opinion, positive = super().sense(), self.model.world.state > 0
            self.model.record("positive", positive)
            return abm.Opinion(opinion.vote, opinion.llr, time=1.0 + 1000 * positive)

    data = sampled(rare(0.8, 1e-3, agent=Timed))
    assert data["measures"]["positive"]["mean"] == pytest.approx(1e-3)
    assert data["decision_times"]["all"]["mean"] == pytest.approx(2)


def test_what_shows_single_decisions_keeps_the_prior():
    assert abm.simulate_votes(rare(0.8, 0.01), 20_000)["truth"].mean() == pytest.approx(0.01, 0.3)


@pytest.mark.parametrize("accuracy", [0.8, NEAR])
def test_a_sweep_names_the_true_winner_under_every_seed(accuracy):
    axes = {"loss.false_negative": [1e6, 1e7], "seed": range(10)}
    assert "bayes lost least, or tied, at 20 of 20 points." in repr(
        abm.sweep(rare(accuracy), axes, trials=5000)
    )


def test_a_learning_group_that_never_met_the_rare_state_claims_nothing():
    scenario = rare(tables={"learning": {"steps": 3}}, rules=("bayes", "majority"))
    data = sampled(scenario, 2000)
    assert "within noise" in data["conclusion"] and "too seldom" in data["notes"][0]
    assert {each["pays_from_step"] for each in data["learning"]["rules"].values()} == {None}
    swept = repr(abm.sweep(scenario, {"seed": [1, 2]}, trials=2000))
    assert "may be noise" in swept and "too seldom" in swept


def test_precision_and_design_reach_a_rare_state():
    for accuracy in (0.8, NEAR):
        table = abm.sweep(rare(accuracy), {"members.all.count": [5]}, precision=0.01).to_frame()
        assert table["loss_se"].max() <= 0.01 and table["trials"].max() < 10**6
    found = abm.design(rare(rules=["majority"]), "members.all.count", [1, 3, 5, 7], power=0.93)
    assert found.rules["majority"]["value_interval"] == [5, 5]


@pytest.mark.parametrize("accuracy", [[0.9, 0.6, 0.6], {**NEAR, "low": 0.3}])
@pytest.mark.parametrize("prior", [0.5, 0.1])
def test_a_large_constant_in_the_losses_changes_no_comparison(accuracy, prior):
    plain = group(["majority", "bayes"], prior=prior, count=3, accuracy=accuracy)
    matrix = {key: value for key, value in plain.loss.to_dict(True).items() if key != "time"}
    raised = {f"loss.{key}": value + 1e12 for key, value in matrix.items()}
    results = [abm.run(each) for each in (plain, plain.with_changes(raised))]
    assert results[1].rules["bayes"]["difference"] == results[0].rules["bayes"]["difference"]
    said = [each.conclusion.partition("per decision, ")[2].split()[0] for each in results]
    assert said[0] == said[1] and results[1].conclusion.startswith("bayes")
    swept = abm.sweep(plain.with_changes(raised), {"seed": [1, 2]})
    assert "bayes lost least, or tied, at 2 of 2 points." in repr(swept)


def test_a_large_constant_changes_no_design():
    raised = {"true_positive": 1e12, "true_negative": 1e12}
    raised |= {"false_positive": 1e12 + 1, "false_negative": 1e12 + 1}
    scenario = abm.load("condorcet-jury", {"loss": raised, "rules": ["majority"]})
    found = abm.design(scenario, "members.jurors.count", loss=1e12 + 0.01)
    assert found.rules["majority"]["value"] == 19
    assert "1000000000000.01" in repr(found)
    assert "1000000000000.03" in repr(abm.run(scenario, exact=True))


def standings(*rules):
    """Each rule as (sampled loss, its margin, the margin of its difference, exact loss)."""
    loss, own, paired, exact = np.array(rules, float).T[..., None]
    gap = loss - loss[0]
    columns = {"loss": loss, "loss_low": loss - own, "loss_high": loss + own, "difference": gap}
    columns |= {"difference_low": gap - paired, "difference_high": gap + paired}
    columns |= {"exact_loss": exact, "exact_regret": exact, "exact_error": 0 * exact}
    found = Standings(columns.get)
    return list(np.flatnonzero(found.best)), bool(found.clear[0])


def test_exact_and_sampled_rules_are_compared_by_the_surer_route():
    # Where neither settles it, a sample without the rare state is not set against an exact loss.
    assert standings((0.1, 9, 0, 0.207), (0.169, 9, 18, None)) == ([0], False)
    # The sample missed the baseline's costly mistakes, but its exact loss did not.
    assert standings((0.05, 9, 0, 5.0), (0.3, 0.1, 9, None)) == ([1], True)
    # Both erred less than usual here, so only the paired difference is telling.
    assert standings((0.10, 0.02, 0, 0.11), (0.102, 0.02, 0.001, None)) == ([0], True)
    assert standings((0.10, 0.02, 0, None), (0.09, 0.02, 0.03, None)) == ([1], False)
    assert standings((0.1, 0.01, 0, 0.1), (0, 0.01, 0.01, 1e-30), (0, 0.01, 0.01, 1e-40)) == (
        [2],
        True,
    )
