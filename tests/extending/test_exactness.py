"""A calculation or a cache stands in for a user's code only where it gives the same answer."""

import numpy as np
import pytest
from scipy import stats
from support import agrees, group, sampled

import abm
from abm.pools import Strongest, Sum
from abm.rules import Confidence, Majority
from abm.sensors import Accuracy, Diffusion, Gaussian


def copying_loss(members=21, right=0.7):
    """The lead walks until it reaches ±2, or the members run out."""
    step = np.zeros((5, 5))
    step[0, 0] = step[4, 4] = 1
    for lead in (1, 2, 3):
        step[lead, lead + 1], step[lead, lead - 1] = right, 1 - right
    return np.linalg.matrix_power(step, members)[2] @ [1, 1, 0.5, 0, 0]


class CopiesInAdd(Sum):
    def add(self, ballots):
        settled = abs(self.total) >= 2
        ballots[settled] = np.sign(self.total[settled])  # in place, as users do
        super().add(ballots)


class CopiesInBoth(CopiesInAdd):
    add_votes = abm.Pool.add_votes


class CopiesInAddVotes(Sum):
    def add_votes(self, vote, if_yes, if_no):
        lead = self.total
        vote = np.where(abs(lead) >= 2, np.sign(lead), vote).astype(np.int8)
        super().add_votes(vote, if_yes, if_no)


class Mixin:
    def add(self, ballots):
        Sum.add(self, np.where(abs(self.total) >= 2, np.sign(self.total), ballots))


class CopiesByMixin(Mixin, Sum):
    pass


def pooled_by(pool_class):
    class Pooled(Majority):
        kind = "own-pool"

        def pool(self, size, members, task):
            return pool_class(size, members)

    return Pooled()


class Bystander(abm.Member):
    kind = "bystander"


@pytest.mark.parametrize("pool", [CopiesInAdd, CopiesInBoth, CopiesInAddVotes, CopiesByMixin])
def test_a_pool_that_copies_is_sampled_as_written(pool):
    scenario = group([pooled_by(pool), "majority"], count=21, accuracy=0.7)
    result = sampled(scenario)
    assert agrees(result["rules"]["own-pool"], copying_loss())
    assert result["rules"]["own-pool"]["exact_loss"] is None
    assert agrees(result["rules"]["majority"], stats.binom.cdf(10, 21, 0.7))
    assert pool.__name__ in result["notes"][0]
    design = abm.design(scenario, "members.all.count", [21], loss=0.05).rules
    assert (design["own-pool"]["value"], design["majority"]["value"]) == (None, 21)


def test_a_pool_may_change_ballots_in_place_without_harm_to_other_rules():
    scenario = group([pooled_by(CopiesInAdd), "majority"], count=21, accuracy=0.7, agent=Bystander)
    rules = sampled(scenario)["rules"]
    assert agrees(rules["own-pool"], copying_loss())
    assert agrees(rules["majority"], stats.binom.cdf(10, 21, 0.7))
    with pytest.raises(abm.InputError, match="define `add` too"):
        sampled(group([pooled_by(CopiesInAddVotes)], accuracy=0.7, agent=Bystander))


def test_a_subclass_of_strongest_and_a_wrong_verdict():
    class Reversed(Strongest):
        def add(self, ballots):
            super().add(-ballots)

    class Signed(Sum):
        def verdict(self):
            return np.sign(self.total)

    assert agrees(sampled(group([pooled_by(Reversed)], accuracy=0.7))["rules"]["own-pool"], 0.7)
    with pytest.raises(abm.InputError, match="1 for yes, 0 for no"):
        sampled(group([pooled_by(Signed)], accuracy=0.7))


class Counter(abm.Sensor):
    kind = "test-counter"
    rate: abm.Positive

    def sense(self, world, rng):
        count = rng.poisson(np.where(world.state > 0, 3, 1) * self.rate)
        return abm.Opinion(vote=count > 0, llr=count * np.log(3) - 2 * self.rate)

    def skill(self, task):
        return abm.Skill(1 - np.exp(-3 * self.rate), np.exp(-self.rate))


class Elite(abm.Rule):
    kind = "test-elite"
    votes_only = True

    def ballot(self, opinion, skill, task):
        return opinion.vote * (skill.accuracy(task.prior) >= 0.66)


@pytest.mark.parametrize("world", [{}, {"shared_cue": 0.6}])
def test_an_honest_sensor_and_rule_keep_their_exact_loss(world):
    scenario = group([Elite()], world=world, sensor="test-counter", rate=[0.1, 0.6])
    exact = abm.run(scenario, exact=True).rules["test-elite"]["loss"]
    assert exact == pytest.approx((np.exp(-1.8) + 1 - np.exp(-0.6)) / 2)


class Lapsing(Gaussian):
    kind = "lapsing"

    def sense(self, world, rng):
        opinion = super().sense(world, rng)
        side = np.where(rng.random(world.size) < 0.2, -1, 1)
        return abm.Opinion(side * opinion.vote, side * opinion.llr)


class KnowsItLapses(Lapsing):
    kind = "knows-it-lapses"

    def skill(self, task):
        right = 0.8 * stats.norm.cdf(self.d_prime / 2) + 0.2 * stats.norm.sf(self.d_prime / 2)
        return abm.Skill(right, right, self.d_prime)


def test_lapses_get_an_exact_loss_only_once_the_skill_allows_for_them():
    wrong = 0.8 * stats.norm.sf(1) + 0.2 * stats.norm.cdf(1)
    rules = sampled(group(["majority", "confidence"], sensor="lapsing", d_prime=2))["rules"]
    assert all(agrees(each, wrong) and each["exact_loss"] is None for each in rules.values())
    scenario = group(["majority", "confidence"], sensor="knows-it-lapses", d_prime=2)
    rules = sampled(scenario)["rules"]
    assert [each["exact_loss"] for each in rules.values()] == [pytest.approx(wrong), None]
    found = abm.evidence(scenario, thresholds=[1]).to_dict()
    assert not found["exact"] and found["thresholds"][0]["power"] == pytest.approx(1 - wrong, 0.02)


def test_a_sensor_that_reads_the_cue_has_no_exact_loss():
    class Follower(abm.Sensor):
        kind = "follower"

        def skill(self, task):
            return abm.Skill(0.7, 0.7)

        def sense(self, world, rng):
            return abm.Opinion(world.cue, world.cue * np.log(0.7 / 0.3))

    scenario = group(["majority"], world={"shared_cue": 0.7}, sensor="follower", count=11)
    assert agrees(sampled(scenario)["rules"]["majority"], 0.3)
    with pytest.raises(abm.InputError, match="reads the shared cue"):
        abm.run(scenario, exact=True)


def test_a_graded_subclass_of_accuracy_is_heard():
    class Knowing(Accuracy):
        kind = "knowing"

        def sense(self, world, rng):
            vote = super().sense(world, rng).vote
            return abm.Opinion(vote, vote * np.where(vote == world.state, 100.0, 1.0))

    confidence = sampled(group(["confidence"], sensor="knowing", count=3, accuracy=0.6))["rules"]
    assert agrees(confidence["confidence"], 0.4**3)


@pytest.mark.parametrize(("claimed", "words"), [(0.9, "do not match"), (0.71, "beyond noise")])
def test_a_false_skill_loses_its_exact_loss_with_the_reason(claimed, words):
    class Boaster(abm.Sensor):
        kind = "boaster"

        def skill(self, task):
            return abm.Skill(claimed, claimed)

        def sense(self, world, rng):
            vote = world.flip(rng, 0.7, 0.3)
            return abm.Opinion(vote, vote * 1.0)

    result = abm.run(group(["majority"], sensor="boaster", count=9), trials=400_000)
    assert result.rules["majority"]["exact_loss"] is None
    assert words in repr(result) and words in result.to_dict()["notes"][0]


@pytest.mark.parametrize("promises", [True, False])
def test_a_rule_that_reads_confidence_is_given_it_whatever_it_inherits_or_says(promises):
    class Inherits(Majority):
        kind = "reads-llr"

        def ballot(self, opinion, skill, task):
            return opinion.llr

    class Says(Inherits):
        kind = "says"
        votes_only = True

    rule = Says() if promises else Inherits()
    (found,) = sampled(group([rule], sensor="gaussian", count=4, d_prime=1))["rules"].values()
    assert agrees(found, stats.norm.cdf(-1))
    assert found["exact_loss"] == (None if promises else pytest.approx(stats.norm.cdf(-1), 1e-3))


def test_a_changed_confidence_rule_has_no_normal_form():
    class Capped(Confidence):
        kind = "capped"

        def ballot(self, opinion, skill, task):
            return np.sign(opinion.llr)

    capped = sampled(group([Capped()], sensor="gaussian", count=3, d_prime=1))["rules"]["capped"]
    assert agrees(capped, stats.binom.cdf(1, 3, stats.norm.cdf(0.5)))
    assert capped["exact_loss"] == pytest.approx(stats.binom.cdf(1, 3, stats.norm.cdf(0.5)), 1e-6)


def test_a_cascade_refuses_what_it_would_ignore():
    class Hasty(Diffusion):
        kind = "hasty"

        def sense(self, world, rng):
            return super().sense(world, rng)

    class Shy(abm.Member):
        def report(self, llr):
            return llr / 2

    with pytest.raises(abm.InputError, match="would ignore `sense`"):
        abm.load("cascades", {"members.shoal.sensor": "hasty"})
    with pytest.raises(abm.InputError, match=r"would ignore Shy\.report"):
        abm.run(abm.load("cascades", {"members.shoal.agent": Shy}), trials=10)


def test_votes_of_one_and_zero_are_yes_and_no_but_a_third_value_is_refused():
    assert list(abm.Opinion(np.int8([1, 0]), np.zeros(2)).vote) == [1, -1]
    with pytest.raises(abm.InputError, match="abstain"):
        abm.Opinion(np.int8([1, 0, -1]), np.zeros(3))
    with pytest.raises(abm.InputError, match="abstain"):
        abm.Opinion(np.zeros(100), np.zeros(100))


def test_a_pool_may_care_whose_ballot_it_takes():
    class Chaired(Sum):
        def add_from(self, seat, ballots):
            super().add_from(seat, ballots * (9 if seat == 0 else 1))

    rules = sampled(group([pooled_by(Chaired)], accuracy=[0.6, 0.9, 0.9]))["rules"]
    assert agrees(rules["own-pool"], 0.4)


def test_a_restated_skill_is_not_applied_twice_and_large_weights_do_not_overflow():
    class Slipping(Accuracy):
        kind = "slipping"

        def sense(self, world, rng):
            vote = super().sense(world, rng).vote * np.where(rng.random(world.size) < 0.2, -1, 1)
            return abm.Opinion(vote, self.skill(world.task).llr(vote))

        def skill(self, task):
            return abm.Skill(*[0.8 * self.accuracy + 0.2 * (1 - self.accuracy)] * 2)

    class Heavy(abm.Rule):
        kind = "heavy"

        def ballot(self, opinion, skill, task):
            return opinion.vote * 50 * 3

    rules = sampled(group(["majority", Heavy()], sensor="slipping", accuracy=0.9))["rules"]
    assert agrees(rules["heavy"], 0.26) and rules["majority"]["exact_loss"] == pytest.approx(0.26)
    assert abm.run(group([Heavy()], accuracy=0.7), exact=True).rules["heavy"][
        "loss"
    ] == pytest.approx(0.3)
