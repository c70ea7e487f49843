import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import agrees, exact_losses, group, sampled

import abm

chances = st.sampled_from([0.0, 0.1, 0.25, 0.5, 0.6, 0.75, 0.9, 1.0]) | st.floats(0.01, 0.99).map(
    lambda x: round(x, 3)
)
panels = st.lists(st.tuples(chances, chances), min_size=1, max_size=6)
costs = st.sampled_from([0.5, 1.0, 3.0, 20.0])


def scenario_of(panel, prior, miss, alarm):
    sensitivity, specificity = zip(*panel, strict=True)
    loss = {"false_negative": miss, "false_positive": alarm}
    return group(prior=prior, loss=loss, sensitivity=sensitivity, specificity=specificity)


def ln(above, below):
    if above == below:
        return 0.0
    return math.inf if below == 0 else -math.inf if above == 0 else math.log(above / below)


def side(margin):
    return 1.0 if margin > 1e-9 else 0.0 if margin < -1e-9 else 0.5


def by_enumeration(panel, p, miss, alarm):
    """Each rule as its paper states it, over every pattern of votes."""
    bias, losses = ln(p * miss, (1 - p) * alarm), {}
    accuracy = [min(p * a + (1 - p) * b, 1) for a, b in panel]
    regret = [p * miss * (1 - a) + (1 - p) * alarm * (1 - b) for a, b in panel]
    for votes in itertools.product([1, -1], repeat=len(panel)):
        pairs = list(zip(votes, panel, strict=True))
        if_positive = p * math.prod(a if h > 0 else 1 - a for h, (a, _) in pairs)
        if_negative = (1 - p) * math.prod(1 - b if h > 0 else b for h, (_, b) in pairs)
        llr = [ln(a, 1 - b) if h > 0 else ln(1 - a, b) for h, (a, b) in pairs]
        lean = [bias if math.isinf(bias) else each + bias for each in llr]
        surest = [side(x) for x in lean if abs(x) >= max(map(abs, lean)) - 1e-9]
        best = [h > 0 for h, r in zip(votes, regret, strict=True) if r <= min(regret) * (1 + 1e-9)]
        a8 = [
            ln(p * miss * a + (1 - p) * alarm * b, r)
            for (a, b), r in zip(panel, regret, strict=True)
        ]
        weighted = lambda weights: side(sum(map(math.prod, zip(votes, weights, strict=True))))  # noqa: B023, E731
        says_yes = {
            "majority": side(sum(votes)),
            "log-odds": weighted([ln(a, 1 - a) for a in accuracy]),
            "cost-weighted": weighted([each / 2 for each in a8]),
            "linear": weighted([a - 0.5 for a in accuracy]),
            "bayes": float(if_positive * miss > if_negative * alarm),
            "evidence": float(sum(llr) >= -1e-9),
            "most-confident": np.mean(surest),
            "best-member": np.mean(best),
        } | {k: float(votes.count(1) >= k) for k in range(len(panel) + 2)}
        for rule, yes in says_yes.items():
            loss = if_positive * miss * (1 - yes) + if_negative * alarm * yes
            losses[rule] = losses.get(rule, 0) + loss
    quorum = min(losses.pop(k) for k in range(len(panel) + 2))
    return losses | {"quorum": quorum, "confidence": losses["bayes"]}


@given(panels, chances, costs, costs)
def test_every_rule_matches_enumeration(panel, prior, miss, alarm):
    found = exact_losses(scenario_of(panel, prior, miss, alarm))
    assert found == pytest.approx(by_enumeration(panel, prior, miss, alarm), abs=1e-10)


@given(panels, chances, costs, costs)
def test_bayes_never_loses_to_another_rule_on_votes(panel, prior, miss, alarm):
    found = exact_losses(scenario_of(panel, prior, miss, alarm))
    assert found["bayes"] <= min(found.values()) + 1e-12


@given(panels, chances, costs)
def test_equation_a8_reduces_to_equation_8_at_equal_costs(panel, prior, cost):
    found = exact_losses(scenario_of(panel, prior, cost, cost))
    assert found["cost-weighted"] == pytest.approx(found["log-odds"], abs=1e-12)


@given(panels, chances, costs, costs)
def test_sampled_agrees_with_exact(panel, prior, miss, alarm):
    for figures in sampled(scenario_of(panel, prior, miss, alarm), 20_000)["rules"].values():
        # The slack is for errors so rare that the sample shows few or none.
        assert agrees(figures, figures["exact_loss"], slack=8 * max(miss, alarm) / 20_000)


def all_sums(weights, accuracy):
    sums, odds = np.zeros(1), np.ones(1)
    for weight, a in zip(weights, accuracy, strict=True):
        sums, odds = np.r_[sums + weight, sums - weight], np.r_[odds * a, odds * (1 - a)]
    return sums, odds


def log_odds_loss(accuracy):
    """From the two halves' sums, as a check on groups too large to list whole."""
    halves = np.array_split(np.asarray(accuracy), 2)
    (left, left_odds), (right, odds) = (all_sums(np.log(a / (1 - a)), a) for a in halves)
    order = np.argsort(right)
    below = np.r_[0, odds[order].cumsum()]
    sides = [below[np.searchsorted(right[order], slack - left)] for slack in (-1e-9, 1e-9)]
    return left_odds @ (sides[0] + sides[1]) / 2


def test_twenty_five_unlike_members_are_exact():
    accuracy = np.random.default_rng(1).uniform(0.4, 0.9, 25)
    figures = abm.run(group(["log-odds"], accuracy=accuracy), exact=True).rules["log-odds"]
    assert figures["loss"] == pytest.approx(log_odds_loss(accuracy), abs=1e-12)
    assert not figures["exact_approximate"]


@pytest.mark.parametrize(
    "accuracy",
    [
        np.random.default_rng(2).uniform(0.45, 0.95, 36),
        np.r_[0.999999, 0.9999, np.linspace(0.501, 0.6, 34)],
        0.6 + np.linspace(0, 1e-6, 36),
        np.repeat(np.linspace(0.55, 0.8, 19), 2),
    ],
    ids=["spread", "dominated", "nearly alike", "in pairs"],
)
def test_an_approximation_is_within_one_percent_and_near_its_own_estimate(accuracy):
    figures = abm.run(group(["log-odds"], accuracy=accuracy), exact=True).rules["log-odds"]
    truth = log_odds_loss(accuracy)
    assert figures["loss"] == pytest.approx(truth, rel=0.01, abs=0)
    assert abs(figures["loss"] - truth) <= 2 * figures["exact_error"] + 1e-12 * truth


def test_several_cohorts_of_like_members_are_exact():
    sizes, accuracy = [30, 41, 52, 23], np.array([0.55, 0.62, 0.51, 0.7])
    rights = np.ix_(*(np.arange(size + 1) for size in sizes))
    odds = math.prod(map(stats.binom.pmf, rights, sizes, accuracy))
    weights = np.log(accuracy / (1 - accuracy))
    total = sum(w * (2 * k - n) for w, k, n in zip(weights, rights, sizes, strict=True))
    found = exact_losses(group(["log-odds"], accuracy=np.repeat(accuracy, sizes)))
    assert found["log-odds"] == pytest.approx(odds[total < 0].sum(), rel=1e-10)


def test_a_hundred_thousand_members():
    found = exact_losses(
        group(["majority", "quorum", "best-member"], count=100_001, accuracy=0.505)
    )
    assert found["majority"] == pytest.approx(stats.binom.cdf(50_000, 100_001, 0.505), rel=1e-9)
    assert found["quorum"] == pytest.approx(found["majority"], rel=1e-9)
    assert found["best-member"] == pytest.approx(0.495, abs=1e-9)


@pytest.mark.parametrize(("count", "rho"), [(3, 0.3), (19, 0.05), (101, 0.9), (1001, 0.2)])
def test_correlated_members_match_direct_integration(count, rho):
    def wrong(z):
        right = stats.norm.cdf((stats.norm.ppf(0.7) + np.sqrt(rho) * z) / np.sqrt(1 - rho))
        return stats.norm.pdf(z) * stats.binom.cdf(count // 2, count, right)

    middle = -stats.norm.ppf(0.7) / np.sqrt(rho)
    truth = integrate.quad(wrong, -10, 10, points=[middle], epsabs=1e-12)[0]
    scenario = group(["majority"], world={"correlation": rho}, count=count, accuracy=0.7)
    majority = sampled(scenario, 20_000)["rules"]["majority"]
    assert majority["exact_loss"] == pytest.approx(truth, abs=1e-9)
    assert agrees(majority, truth)


@pytest.mark.parametrize("rho", [0.4, 1.0])
def test_all_rules_under_both_kinds_of_shared_error(rho):
    scenario = group(
        prior=0.3,
        world={"correlation": rho, "shared_cue": 0.7},
        sensitivity=[0.9, 0.6, 0.3, 1.0, 0.7],
        specificity=[0.6, 0.8, 0.4, 0.5, 0.7],
        follows_shared_cue=[0, 0.5, 0.2, 0.1, 1],
    )
    rules = sampled(scenario)["rules"]
    assert len(rules) == 11
    assert all(agrees(figures, figures["exact_loss"]) for figures in rules.values())


def test_a_huge_correlated_group_gets_the_limiting_quorum():
    scenario = group(["quorum"], prior=0.2, world={"correlation": 0.3}, count=50_000, accuracy=0.7)
    # The share of yes votes reveals ±q + √ρ z, which is Gaussian evidence with d' = 2q/√ρ.
    limit = stats.norm.cdf(0.3 * np.log(4) / (2 * stats.norm.ppf(0.7)) / np.sqrt(0.7))
    assert scenario.group.best_quorum() / 50_000 == pytest.approx(limit, abs=0.002)


def test_evidence_over_gaussian_members():
    scenario = group(
        [{"rule": "evidence", "threshold": 10}], sensor="gaussian", d_prime=2.6444309639
    )
    figures = abm.run(scenario, exact=True).rules["evidence"]
    assert figures["power"] == pytest.approx(0.6741801950, abs=1e-9)
    assert figures["false_alarm_rate"] == pytest.approx(0.0141556575, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "rule", "reason"),
    [
        ("learning-weights", "log-odds", "learned"),
        ("network-consensus", "consensus", "deliberation"),
    ],
)
def test_there_is_no_figure_where_there_is_no_exact_form(name, rule, reason):
    assert sampled(abm.load(name), 100)["rules"][rule]["exact_loss"] is None
    with pytest.raises(abm.InputError, match=f"'{rule}' has no exact loss.*{reason}"):
        abm.run(name, exact=True)
