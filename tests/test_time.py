"""When each rule reaches its verdict, what that costs, and the rules that stop early."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy.special import expit
from support import SIGMAS, Unsolved, agrees, group, sampled, stepped

import abm

RACE, WALD = {"rule": "race", "votes": 3}, {"rule": "sequential", "threshold": 10}
DIFFUSION = {"sensor": "diffusion", "drift": 0.5, "bound": 1}


def takes(figures, time):
    return abs(figures["mean_time"] - time) <= SIGMAS * figures["mean_time_se"] + 1e-9


@pytest.mark.parametrize(
    ("rule", "members", "errors", "time"),
    [
        (RACE, {"count": 21, "accuracy": 0.7}, 0.163080, 3.894600),
        (WALD, {"count": 21, "accuracy": 0.7}, 0.075209, 6.352166),
        ({"rule": "race", "votes": 1}, {"count": 11, **DIFFUSION}, 0.268941, 0.221510),
        ("majority", {"count": 11, **DIFFUSION}, 0.048094, 2.417784),
    ],
)
def test_reference_values(rule, members, errors, time):
    scenario = group([rule], **members)
    (exact,) = abm.run(scenario, exact=True).rules.values()
    assert (exact["loss"], exact["mean_time"]) == pytest.approx((errors, time), abs=1e-6)
    (seen,) = sampled(scenario)["rules"].values()
    assert agrees(seen, errors) and takes(seen, time)


def by_listing(rates, prior, stops):
    """Members are (sensitivity, specificity), in the order of asking."""
    loss = time = 0.0
    for state, votes in product((1, -1), product((1, -1), repeat=len(rates))):
        yes = np.array([hit if state > 0 else 1 - right for hit, right in rates])
        chance = np.prod(np.where(np.equal(votes, 1), yes, 1 - yes)) * (state > 0 and prior)
        chance += np.prod(np.where(np.equal(votes, 1), yes, 1 - yes)) * (state < 0) * (1 - prior)
        asked = next((n for n in range(len(rates)) if stops(votes[:n], rates)[0]), len(rates))
        loss += chance * (1 - state * np.sign(stops(votes[:asked], rates)[1])) / 2
        time += chance * asked
    return loss, time


def wald(prior, threshold):
    def stops(votes, rates):
        odds = np.log(prior / (1 - prior))
        for vote, (hit, right) in zip(votes, rates, strict=False):
            odds += np.log(hit / (1 - right) if vote > 0 else (1 - hit) / right)
        return abs(odds) >= np.log(threshold), odds

    return stops


def race(votes, rates):
    return max(votes.count(1), votes.count(-1)) >= 3, sum(votes)


@pytest.mark.parametrize("prior", [0.5, 0.1, 0.99])
def test_unlike_members_are_asked_the_most_informative_first(prior):
    rates = [(0.6, 0.7), (0.95, 0.8), (0.1, 0.25), (0.7, 0.75)]
    sensitivity, specificity = map(list, zip(*rates, strict=True))
    scenario = group(
        [RACE, {"rule": "sequential", "threshold": 12}],
        prior=prior,
        loss={"time": 0.02},
        sensitivity=sensitivity,
        specificity=specificity,
    )
    in_order, seen = [rates[i] for i in (1, 2, 3, 0)], sampled(scenario)["rules"]
    for rule, stops in (("race", race), ("sequential", wald(prior, 12))):
        errors, time = by_listing(in_order, prior, stops)
        assert seen[rule]["exact_loss"] == pytest.approx(errors + 0.02 * time, rel=1e-9)
        assert agrees(seen[rule], errors + 0.02 * time) and takes(seen[rule], time)


def test_unlike_members_who_are_equally_informative_draw_lots():
    rates = [(0.9, 0.6), (0.6, 0.9)]
    rules = [{"rule": "race", "votes": 1}]
    seen = sampled(group(rules, prior=0.25, sensitivity=[0.9, 0.6], specificity=[0.6, 0.9]))
    first_vote = [by_listing(x, 0.25, lambda v, _: (v, sum(v)))[0] for x in permutations(rates)]
    assert seen["rules"]["race"]["exact_loss"] is None
    assert agrees(seen["rules"]["race"], np.mean(first_vote))


def test_with_drawn_traits_the_best_of_each_group_is_asked_first():
    drawn = {"distribution": "uniform", "low": 0.5, "high": 1}
    seen = sampled(group([{"rule": "race", "votes": 1}], count=4, accuracy=drawn))
    assert agrees(seen["rules"]["race"], 0.5 / 5)  # the best of four is a fifth from the top


def test_opinions_of_one_instant_are_heard_together():
    rules = ["majority", "confidence", {"rule": "race", "votes": 1}, "sequential"]
    model = stepped(group(rules, count=5, sensor="diffusion", drift=0.5, deadline=0.7), 2000)
    assert np.array_equal(model.verdicts["race"], model.verdicts["majority"])
    assert np.array_equal(model.verdicts["sequential"], model.verdicts["confidence"])
    assert np.all(model.times["race"] == 0.7)


def test_timed_members_and_asked_ones_share_a_clock():
    members = {
        "asked": {"count": 2, "accuracy": 1},
        "timed": {"sensor": "diffusion", "drift": 9, "deadline": 1.5, "confidence_delay": 2},
    }
    rules = ["majority", "confidence", "best-member", {"rule": "race", "votes": 2}]
    expected = {"majority": 2, "confidence": 3.5, "best-member": 1, "race": 1.5}
    seen = sampled({"seed": 1, "rules": rules, "members": members}, 500)["rules"]
    assert {rule: each["mean_time"] for rule, each in seen.items()} == pytest.approx(expected)
    exact = abm.run({"rules": rules[:3], "members": members}, exact=True).rules
    assert [each["mean_time"] for each in exact.values()] == pytest.approx([2, 3.5, 1])


def test_the_best_member_keeps_nobody_waiting_for_the_others():
    scenario = group(["best-member"], loss={"time": 1}, **DIFFUSION | {"bound": [0.5, 2, 2]})
    seen, time = sampled(scenario)["rules"]["best-member"], 4 * np.tanh(1)
    assert takes(seen, time) and seen["exact_loss"] == pytest.approx(expit(-2) + time, rel=1e-6)


def test_the_best_member_s_time_is_its_own_beside_members_who_draw_their_traits():
    weak = DIFFUSION | {"count": 2, "drift": {"distribution": "uniform", "low": 0, "high": 0.1}}
    members = {"a": weak, "b": DIFFUSION | {"bound": 2}}
    seen = sampled({"seed": 1, "rules": ["best-member"], "members": members}, 5000)
    assert takes(seen["rules"]["best-member"], 4 * np.tanh(1))


@pytest.mark.parametrize(
    "members",
    [
        {"count": 9, "sensor": "gaussian", "d_prime": 0.8, "world": {"correlation": 0.3}},
        {"count": 9, "accuracy": 0.7, "follows_shared_cue": 0.3, "world": {"shared_cue": 0.6}},
        {"count": 6, **DIFFUSION, "qualities": [0.3, 3], "world": {"shared_quality": True}},
        {**DIFFUSION, "start": [0.5, 0, -0.2, 0.1], "non_decision_time": [0.1, 0.4, 0, 0.3]},
        {"count": 8, **DIFFUSION, "drift": {"distribution": "uniform", "low": 0, "high": 2}},
        {"count": 8, **DIFFUSION},
    ],
)
def test_calculated_losses_with_time_agree_with_sampling(members):
    scenario = group([RACE, WALD, "majority"], prior=0.15, loss={"time": 0.05}, **members)
    seen = sampled(scenario, 100_000)
    solved = [each for each in seen["rules"].values() if each["exact_loss"] is not None]
    assert len(solved) >= 2 and "notes" not in seen
    assert all(agrees(each, each["exact_loss"], each["exact_error"]) for each in solved)


def test_the_error_of_a_priced_loss_is_its_scatter_between_seeds():
    scenario = group(["majority", WALD], prior=0.1, loss={"time": 0.1}, count=9, accuracy=0.7)
    runs = [abm.run(scenario, trials=2000, seed=x, workers=1).rules for x in range(150)]
    for figure in ("loss", "mean_time", "difference"):
        values, errors = np.transpose(
            [[x["sequential"][figure], x["sequential"][f"{figure}_se"]] for x in runs]
        )
        assert values.std() / errors.mean() == pytest.approx(1, abs=SIGMAS / np.sqrt(2 * 150))
    ends = np.array([x["sequential"]["loss_interval"] for x in runs]).T
    truth = runs[0]["sequential"]["exact_loss"]
    assert np.mean((ends[0] < truth) & (truth < ends[1])) > 0.88


def test_a_pool_of_ones_own_may_say_when_it_stopped():
    class Hasty(abm.pools.Sum):
        reached_at = 0.25

    class Haste(abm.rules.Majority):
        kind = "haste"

        def pool(self, size, members, task):
            return Hasty(size, members)

    seen = sampled(group(["haste"], loss={"time": 2}, count=3, accuracy=1), 100)["rules"]["haste"]
    assert (seen["loss"], seen["mean_time"], seen["exact_loss"]) == (0.5, 0.25, None)


@pytest.mark.parametrize(
    ("drift", "price", "bound", "loss"),
    [(1, 0.1, 1.343695, 0.180967), (0.3, 0.01, 4.269051, 0.193569)],
)
def test_the_bound_that_loses_least_is_bogacz_s(drift, price, bound, loss):
    scenario = group(["majority"], loss={"time": price}, **DIFFUSION | {"drift": drift})
    best = abm.design(scenario, "members.all.bound", least_loss=True).rules["majority"]
    assert (best["value"], best["loss"]) == pytest.approx((bound, loss), rel=2e-5)
    assert best["value_interval"][0] <= bound <= best["value_interval"][1]


def test_the_least_loss_by_sampling_and_under_a_target():
    scenario = group(["majority"], loss={"time": 0.02}, accuracy=0.7, count=1)
    ask = {"vary": "members.all.count", "values": range(1, 16), "least_loss": True}
    # 1, 3, 5 and 7 err with 0.3, 0.216, 0.16308 and 0.126036.
    exact = abm.design(scenario, **ask).rules["majority"]
    assert (exact["value"], exact["loss"]) == (5, pytest.approx(0.26308))
    assert abm.design(scenario, **ask, power=0.85).rules["majority"]["value"] == 7
    seen = abm.design(scenario, **ask, model=Unsolved, trials=20_000).rules["majority"]
    assert (
        seen["method"] == "sampled" and seen["value_interval"][0] <= 5 <= seen["value_interval"][1]
    )
    assert seen["value_interval"][1] < 11


def test_a_search_says_when_a_key_changes_nothing_or_runs_to_its_end():
    scenario = group(["majority", RACE], count=9, accuracy=0.7)
    text = abm.design(scenario, "rules.race.votes", [1, 2, 3], least_loss=True).page().to_text()
    assert "majority: loses the same from 1 to 3" in text
    assert "race: loses least at the end of the search" in text


def test_a_search_over_the_start_does_not_overlook_negative_values():
    scenario = group(["majority"], prior=0.2, loss={"time": 0.1}, **DIFFUSION | {"drift": 0.8})
    with pytest.raises(abm.InputError, match="may be negative"):
        abm.design(scenario, "members.all.start", least_loss=True)
    found = abm.design(scenario, "members.all.start", {"from": -2, "to": 2}, least_loss=True)
    assert found.rules["majority"]["value"] == pytest.approx(-0.66018, abs=1e-4)


def test_an_opinion_that_is_made_anew_keeps_its_sensor_s_times():
    class Remade(abm.Member):
        def sense(self):
            opinion = super().sense()
            return abm.Opinion(opinion.vote, opinion.llr)

    members = {"sensor": "diffusion", "drift": 1, "deadline": 20, "confidence_delay": 3}
    seen = sampled(group(["majority", "confidence"], count=3, agent=Remade, **members), 50)
    assert [each["mean_time"] for each in seen["rules"].values()] == [20, 23]


def test_a_slip_in_the_only_rule_gets_one_message():
    with pytest.raises(abm.InputError) as refusal:
        group([{"rule": "race", "votes": 0}], accuracy=0.7)
    assert "votes" in str(refusal.value) and "\n" not in str(refusal.value)
