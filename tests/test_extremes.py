"""Values at the edge of what a scenario allows, where rounding or a shortcut once went wrong."""

import numpy as np
import pytest
from scipy import special, stats
from support import SIGMAS, exact_losses, group, sampled, stepped

import abm


def best_quorum(a, b, members, rho, prior):
    """By plain sums over the shared noise and over the spread of accuracy."""
    noise = np.linspace(-7, 7, 701)[:, None]
    accuracy = stats.beta.ppf((np.arange(4000) + 0.5) / 4000, a, b)
    right = stats.norm.cdf((stats.norm.ppf(accuracy) + rho**0.5 * noise) / (1 - rho) ** 0.5)
    right, quorum = right.mean(axis=1, keepdims=True), np.arange(members + 2)
    misses = stats.binom.cdf(quorum - 1, members, right)
    alarms = stats.binom.sf(quorum - 1, members, 1 - right)
    loss = 0.02 * stats.norm.pdf(noise[:, 0]) @ (prior * misses + (1 - prior) * alarms)
    return loss.argmin(), loss.min()


@pytest.mark.parametrize(
    "case", [(4, 1, 25, 0.3, 0.05), (2, 1, 15, 0.6, 0.7), (9, 2, 40, 0.2, 0.1)]
)
def test_the_default_quorum_allows_for_drawn_traits_under_correlation(case):
    a, b, members, rho, prior = case
    spread = {"distribution": "beta", "a": a, "b": b}
    scenario = group(
        ["quorum"], prior=prior, world={"correlation": rho}, count=members, accuracy=spread
    )
    found, (votes, loss) = sampled(scenario)["rules"]["quorum"], best_quorum(*case)
    assert found["votes"] == votes and abs(found["loss"] - loss) < SIGMAS * found["loss_se"]


def test_the_reference_quorum():
    assert best_quorum(4, 1, 25, 0.3, 0.05) == (18, pytest.approx(0.01629, abs=1e-5))


@pytest.mark.parametrize("levels", [2, 4, 5, 10, 20])
def test_a_confidence_on_an_edge_belongs_to_the_band_above(levels):
    edges = 0.5 + np.arange(1, levels) / levels / 2
    model = stepped(group(["confidence"], accuracy=edges.round(6), signal_levels=levels), 50)
    heard = special.expit(np.abs([member.ballots["confidence"] for member in model.members]))
    assert heard == pytest.approx(np.tile(edges[:, None] + 0.25 / levels, 50))


@pytest.mark.parametrize("rho", [1, 1 - 1e-9, 1 - 1e-6])
@pytest.mark.parametrize("accuracy", [0.501, 0.50001, 0.7, 0.9987])
def test_members_who_move_as_one_err_as_one_does(rho, accuracy):
    scenario = group(["majority"], world={"correlation": rho}, count=3, accuracy=accuracy)
    assert exact_losses(scenario)["majority"] == pytest.approx(1 - accuracy, rel=3e-6)


def test_a_narrow_window_of_shared_noise_is_not_missed():
    class Doubting(abm.Rule):
        kind = "doubting"
        votes_only = True

        def ballot(self, opinion, skill, task):
            return opinion.vote * np.where(skill.sensitivity > 0.70005, -1, 1)

    # They cancel, except where only the better one is right: then the group is wrong.
    scenario = group([Doubting()], world={"correlation": 1}, accuracy=[0.7, 0.7001])
    assert exact_losses(scenario)["doubting"] == pytest.approx(0.5 + 0.0001 / 2, abs=1e-9)


VOTING = ["majority", "log-odds", "cost-weighted", "quorum", "bayes", "best-member"]


@pytest.mark.parametrize(
    ("sensor", "error"),
    [
        ({"sensor": "gaussian", "d_prime": 17}, stats.norm.sf(8.5)),
        ({"sensor": "gaussian", "d_prime": 15}, stats.norm.sf(7.5)),
        ({"sensor": "diffusion", "drift": 5, "bound": 4}, special.expit(-40)),
        ({"sensor": "diffusion", "drift": 3, "deadline": 9}, stats.norm.sf(9)),
    ],
)
def test_a_tiny_chance_of_error_keeps_its_digits(sensor, error):
    alone = exact_losses(group(VOTING, **sensor))
    assert list(alone.values()) == pytest.approx([error] * 6, rel=1e-9, abs=0)
    three = exact_losses(group(VOTING[:5], count=3, **sensor))
    assert list(three.values()) == pytest.approx([3 * error**2] * 5, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("accuracy", "key"),
    [
        ({"distribution": "normal", "mean": 0.7, "sd": 0.02}, "accuracy.mean"),
        ([0.55, 0.55, 0.55], "accuracy.2"),
        ([0.55, 0.0, 0.55], "accuracy.2"),
    ],
)
def test_design_does_not_answer_with_a_member_who_is_reliably_wrong(accuracy, key):
    scenario = group(["log-odds"], count=3, accuracy=accuracy)
    found = abm.design(scenario, f"members.all.{key}", loss=0.104, trials=20_000).rules["log-odds"]
    assert found["value"] == pytest.approx(0.8 if "mean" in key else 0.896, abs=0.01)


def test_design_keeps_the_least_of_a_spread_above_chance():
    scenario = group(["log-odds"], accuracy={"distribution": "uniform", "low": 0.7, "high": 1})
    found = abm.design(scenario, "members.all.accuracy.low", loss=0.3, trials=5000)
    assert found.rules["log-odds"]["value"] == 0.5


def test_design_resolves_an_accuracy_near_one():
    found = abm.design(group(["majority"], accuracy=0.7), "members.all.accuracy", loss=1e-8)
    assert 1 - found.rules["majority"]["value"] == pytest.approx(1e-8, rel=0.01)
    assert "0.99999999" in repr(found)


def test_a_correlated_loss_too_small_to_integrate_is_marked():
    scenario = group(["majority"], world={"correlation": 0.005}, count=2001, accuracy=0.9)
    found = abm.run(scenario, exact=True).rules["majority"]
    assert (
        found["exact_approximate"] and abs(found["loss"] - 4.8e-64) <= found["exact_error"] < 1e-29
    )


def test_confidence_is_felt_and_not_learned():
    tables = {"learning": {"steps": 3}}
    scenario = group(["confidence"], tables=tables, sensor="gaussian", d_prime=[0.5, 1, 2])
    found = sampled(scenario, 50_000)["rules"]["confidence"]
    assert abs(found["loss"] - stats.norm.sf(5.25**0.5 / 2)) < SIGMAS * found["loss_se"]


def test_rules_that_use_two_rates_learn_two():
    rules = ["bayes", {"rule": "bayes", "known": True, "name": "knows"}]
    tables = {"learning": {"steps": 400}}
    scenario = group(rules, tables=tables, count=9, sensitivity=0.95, specificity=0.55)
    data = sampled(scenario, 500)
    known = min(
        (stats.binom.cdf(k - 1, 9, 0.95) + stats.binom.sf(k - 1, 9, 0.45)) / 2 for k in range(10)
    )
    assert data["rules"]["knows"]["exact_loss"] == pytest.approx(known)
    assert np.mean(data["learning"]["rules"]["bayes"]["loss"][200:]) == pytest.approx(
        known, abs=0.004
    )
    assert "known-weights" in data["rules"]


def test_each_rate_is_learned_from_its_own_states_cases():
    tables = {"learning": {"steps": 9, "forgetting": 0.1}}
    scenario = group(["bayes"], tables=tables, sensitivity=0.9, specificity=0.6)
    model, counts = abm.GroupModel(scenario, replicates=30, seed=1), np.zeros((2, 2, 30))
    for _ in range(5):
        model.step()
        seen = np.array([model.world.state > 0, model.world.state < 0])
        counts = 0.9 * counts + [seen & (model.members[0].opinion.vote == model.world.state), seen]
    skill = model.members[0].known_skill(model.rules["bayes"])
    assert np.array([skill.sensitivity, skill.specificity]) == pytest.approx(
        (2 + counts[0]) / (3 + counts[1])
    )
    assert skill.accuracy(0.5) == pytest.approx((2 + counts[0].sum(0)) / (3 + counts[1].sum(0)))
