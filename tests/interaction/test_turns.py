"""Voting in turn, herding, updates of one's own, cliques and directed links."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy.special import ndtr
from support import SIGMAS, agrees, group, sampled, stepped

import abm
from abm.interaction.updates import Belief, LocalMajority, WeightedBayes


def talking(update, network="complete", order=None, rounds=100, **keys):
    talk = {"update": update, "network": network, "order": order, "rounds": rounds}
    return group(["majority"], tables={"deliberation": talk, **keys.pop("tables", {})}, **keys)


def ends_with(seen, loss, members, slack=0.0):
    talk = seen["deliberation"]
    near = abs(talk["member_accuracy"] - members) <= SIGMAS * talk["member_accuracy_se"] + slack
    return near and agrees(seen["rules"]["consensus"], loss, slack)


def test_herding_reference_values():
    seen = sampled(talking("herding", count=21, accuracy=0.7))
    assert seen["rules"]["consensus"]["exact_loss"] == pytest.approx(0.155197, abs=1e-6)
    assert ends_with(seen, 0.155197, 0.821049)
    seen = sampled(talking("herding", count=21, sensor="gaussian", d_prime=1))
    assert ends_with(seen, 0.1114, 0.8544, 4e-4)


def test_nine_cliques():
    cliques = {"graph": "cliques", "groups": 9}
    seen = sampled(talking("majority", cliques, rounds=1, count=81, accuracy=0.6), 50_000)
    assert ends_with(seen, 0.062991, 0.733432)


def test_subgroups_help_those_who_follow_a_weak_cue():
    """By nested binomials, one vote of all loses 0.35650 and nine subgroups 0.33889."""
    seen = sampled(abm.load("subgroups", {"members.flock.follows_shared_cue": 0.35}), 50_000)
    assert seen["rules"]["majority"]["exact_loss"] == pytest.approx(0.35650, abs=1e-5)
    assert agrees(seen["rules"]["consensus"], 0.33889)


def herd_by_listing(rates, prior):
    """Each member is (sensitivity, specificity). Chances of a history are carried in each state."""
    loss = right = 0.0
    orders, bias = list(permutations(rates)), np.log(prior / (1 - prior))
    for order, signals in product(orders, product((0, 1), repeat=len(rates))):
        public, votes, chance = 0.0, [], np.array([prior, 1 - prior]) / len(orders)
        for (hit, rejects), signal in zip(order, signals, strict=True):
            chances = np.array([[1 - hit, rejects], [hit, 1 - rejects]])
            says = np.sign(public + bias + np.log(chances[:, 0] / chances[:, 1]))
            alike = chances[says == says[signal]].sum(axis=0)
            public, chance = public + np.log(alike[0] / alike[1]), chance * chances[signal]
            votes.append(says[signal])
        loss += chance @ (1 - np.sign(sum(votes)) * np.array([1, -1])) / 2
        right += chance @ (1 + np.mean(votes) * np.array([1, -1])) / 2
    return loss, right


def test_a_herd_of_unlike_members_with_a_prior():
    rates = [(0.6, 0.7), (0.95, 0.8), (0.2, 0.35), (0.7, 0.76)]
    sensitivity, specificity = map(list, zip(*rates, strict=True))
    seen = sampled(talking("herding", prior=0.3, sensitivity=sensitivity, specificity=specificity))
    assert ends_with(seen, *herd_by_listing(rates, 0.3))


@pytest.mark.parametrize("rates", [(0.9, 0.6), (0.25, 0.4)])
def test_the_calculated_herd(rates):
    scenario = talking("herding", prior=0.4, count=4, sensitivity=rates[0], specificity=rates[1])
    loss = abm.run(scenario, exact=True).rules["consensus"]["loss"]
    assert loss == pytest.approx(herd_by_listing([rates] * 4, 0.4)[0])


def test_any_sensor_that_lists_its_outcomes_can_herd():
    """A diffusion that always runs to its deadline is a gaussian member, of d' = 2μ√t / σ."""
    seen = sampled(talking("herding", count=21, sensor="diffusion", drift=0.5, deadline=1))
    assert ends_with(seen, 0.1114, 0.8544, 4e-4)


def test_an_overconfident_herd_is_known_to_be_so():
    seen = sampled(talking("herding", count=5, sensor="gaussian", d_prime=1, overconfidence=3))
    rng, public, votes = np.random.default_rng(1), 0.0, []
    for _ in range(5):
        side = np.sign(3 * rng.normal(0.5, 1, 10**6) + public)
        public = public + np.log(ndtr(side * (public / 3 + 0.5)) / ndtr(side * (public / 3 - 0.5)))
        votes.append(side)
    assert ends_with(seen, np.mean(np.sum(votes, 0) < 0), np.mean(np.greater(votes, 0)), 0.001)


@pytest.mark.parametrize("built_in", [WeightedBayes, Belief, LocalMajority])
def test_the_compiled_talk_is_what_the_update_s_own_method_gives(built_in):
    class Spelt(built_in):
        kind = "spelt"

        def view(self, own, heard):
            return super().view(own, heard)

    network, drawn = {"graph": "random", "degree": 3}, {"distribution": "beta", "a": 3, "b": 2}
    quick, slow = (
        stepped(talking(update, network, rounds=6, count=9, accuracy=drawn), 300).pools["consensus"]
        for update in (built_in.kind, "spelt")
    )
    assert np.array_equal(quick.views, slow.views)
    assert np.array_equal(quick.stats["mean_rounds"], slow.stats["mean_rounds"], equal_nan=True)


def test_an_update_of_ones_own_in_either_order():
    class Copy(abm.Update):
        kind = "copy"
        chance: float = 1.0

        def view(self, own, heard):
            copies = (heard.count > 0) & (heard.luck < self.chance)
            return np.where(copies, heard.yes - heard.no, own)

    update, pair = {"update": "copy", "chance": 0.5}, {"accuracy": [1, 0.6]}
    # In turn, the second of the two copies half of the time. Together, either may, in one round.
    assert ends_with(sampled(talking(update, order="in-turn", **pair)), 0.2, 0.8)
    one_way = {"graph": "edges", "edges": [[1, 2]], "directed": True}
    assert ends_with(sampled(talking(update, one_way, "In Turn", **pair)), 0.15, 0.85)
    assert ends_with(sampled(talking(update, one_way, rounds=1, **pair)), 0.1, 0.9)


def test_the_second_member_of_a_directed_edge_hears_the_first():
    star = {"graph": "edges", "edges": [[1, 2], [1, 3]], "directed": True}
    assert ends_with(sampled(talking("belief", star, accuracy=[0.6, 0.9, 0.9])), 0.4, 0.6)
    members = {"sensor": "diffusion", "drift": [20, 1e-3, 1e-3], "bound": 1}
    assert ends_with(sampled(talking("cascade", star, **members), 2000), 0, 1, 0.02)


def test_a_cascade_starts_from_the_prior():
    """Alone, a member then starts at bias / 2μ, which has a closed form."""
    seen = sampled(talking("cascade", prior=0.75, sensor="diffusion", drift=1, bound=1))
    start = np.log(3) / 2
    power, alarms = (np.expm1(-2 * x * (1 + start)) / np.expm1(-4 * x) for x in (1, -1))
    assert agrees(seen["rules"]["consensus"], 0.75 * (1 - power) + 0.25 * alarms)
    sure = sampled(abm.load("cascades", {"world.prior": 0.9}), 2000)["rules"]["consensus"]
    assert (sure["loss"], sure["mean_time"]) == (pytest.approx(0.1), 0)


def test_a_lone_member_of_a_cascade_is_the_same_as_without_one():
    traits = {"drift": 0.6, "bound": 1.5, "collapse": 0.7, "start": 0.4, "drift_sd": 0.8}
    cases = {
        "cases": {"hard": {"share": 0.3, "misleading": True, "members": {"all": {"noise": 2}}}}
    }
    seen = sampled(
        talking("cascade", sensor="diffusion", loss={"time": 0.3}, tables=cases, **traits)
    )
    assert agrees(seen["rules"]["consensus"], seen["rules"]["majority"]["exact_loss"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"update": "herding", "order": "together"}, "order: .* only in-turn"),
        ({"update": "herding", "network": "ring"}, "everyone must hear everyone"),
        ({"update": "herding", "confidence_noise": 0.5}, "given its confidence_noise"),
        ({"update": "cascade", "order": "in-turn"}, "order: .* only together"),
        ({"update": "cascade", "non_decision_time": 0.2}, "heard the instant"),
        ({"update": "belief", "network": {"graph": "cliques", "groups": 4}}, "only 3 members"),
    ],
)
def test_what_has_no_meaning_is_refused(keys, message):
    with pytest.raises(abm.InputError, match=message):
        talking(count=3, sensor="diffusion", drift=1, bound=1, **keys)


def test_herding_refuses_a_member_whose_weighing_it_would_ignore():
    class Shy(abm.Member):
        def weigh(self, rule):
            return 0 * super().weigh(rule)

    with pytest.raises(abm.InputError, match=r"would ignore Shy\.weigh"):
        sampled(talking("herding", count=3, accuracy=0.7, agent=Shy), 10)
