"""The exact loss beyond two ballots a member, against answers that were found in other ways."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import logit
from support import SIGMAS, group, sampled

import abm

UNIFORM = {"accuracy": {"distribution": "uniform", "low": 0.4, "high": 0.9}}
NORMAL = {"accuracy": {"distribution": "normal", "mean": 0.6, "sd": 0.1, "low": 0.5, "high": 0.95}}
GAUSSIAN = {"sensor": "gaussian", "d_prime": {"distribution": "uniform", "low": 0.2, "high": 1.2}}
DIFFUSION = {"sensor": "diffusion", "drift": 0.9, "bound": 1.2, "qualities": [0.2, 1, 2.5]}
REFERENCE = [
    (UNIFORM, "majority", {11: 0.148684, 51: 0.0137623, 1001: 1.25521e-22}),
    (UNIFORM, "log-odds", {11: 0.066192, 51: 6.0054e-4, 1001: 5.6326e-47}),
    (UNIFORM, "linear", {11: 0.066859, 51: 6.2615e-4, 1001: 1.2202e-46}),
    (NORMAL, "majority", {11: 0.187228, 51: 0.0301568, 1001: 5.98408e-17}),
    (NORMAL, "log-odds", {11: 0.147724, 51: 0.012200, 1001: 1.0377e-23}),
    (GAUSSIAN, "confidence", {11: 0.108146, 101: 8.2461e-5}),
    (DIFFUSION, "confidence", {11: 0.0037212, 31: 3.8447e-6, 101: 3.74e-16}),
]


def solved(rule, **cohort):
    (found,) = abm.run(group([rule], **cohort), exact=True).rules.values()
    return found


def assert_holds(found, right):
    assert abs(found["loss"] - right) <= found["exact_error"] + 1e-12 * right
    assert found["exact_error"] <= 1.5e-3 * right


@pytest.mark.parametrize(("cohort", "rule", "losses"), REFERENCE)
def test_reference_values(cohort, rule, losses):
    for count, loss in losses.items():
        found = solved(rule, count=count, **cohort)
        assert found["loss"] == pytest.approx(loss, rel=1e-3, abs=0)
        assert found["exact_approximate"] and found["exact_error"] <= 1e-3 * loss


@pytest.mark.parametrize("rho", [0, 0.002, 0.5])
@pytest.mark.parametrize(("count", "d_prime"), [(1, 1), (1, 25), (2, 3), (7, 1), (1000, 0.8)])
def test_overconfident_normal_evidence(count, d_prime, rho):
    world, strength = {"correlation": rho}, count * d_prime**2
    found = solved(
        "confidence",
        prior=0.3,
        world=world,
        sensor="gaussian",
        count=count,
        d_prime=d_prime,
        overconfidence=3,
    )
    spread, level = np.sqrt(strength * (1 + rho * (count - 1))), -logit(0.3) / 3
    misses, alarms = stats.norm.cdf((np.array([level, -level]) - strength / 2) / spread)
    assert_holds(found, 0.3 * misses + 0.7 * alarms)


@pytest.mark.parametrize(("count", "d_prime"), [(1, 1), (2, 1), (15, 0.5), (1000, 1), (20, 7)])
def test_the_most_confident_of_gaussian_members(count, d_prime):
    cue = stats.norm(d_prime / 2)

    def wrong_and_largest(size):
        return count * cue.pdf(-size) * (cue.cdf(size) - cue.cdf(-size)) ** (count - 1)

    right = integrate.quad(wrong_and_largest, 0, 20, epsabs=0, points=range(10))[0]
    assert_holds(solved("most-confident", sensor="gaussian", count=count, d_prime=d_prime), right)


@pytest.mark.parametrize("count", [1, 2, 30, 1000])
def test_the_best_of_drawn_members(count):
    spread = {"distribution": "uniform", "low": 0.6, "high": 0.9}
    assert_holds(
        solved("best-member", count=count, accuracy=spread), 0.4 - 0.3 * count / (count + 1)
    )


@pytest.mark.parametrize("count", [2, 10, 400])
def test_confidence_in_one_band_ties_as_votes_do(count):
    cohort, wrong = {"sensor": "gaussian", "count": count, "d_prime": 0.6}, stats.norm.cdf(-0.3)
    votes = stats.binom(count, wrong)
    tied, lost = votes.pmf(count // 2), votes.sf(count // 2)
    assert_holds(solved("confidence", signal_levels=1, **cohort), lost + tied / 2)
    found = solved("evidence", signal_levels=1, **cohort)
    assert found["false_alarm_rate"] == pytest.approx(lost + tied, rel=1e-3, abs=0)


def test_noisy_confidence_of_one_member():
    found = solved("confidence", prior=0.2, accuracy=0.9, confidence_noise=1)
    bold = stats.norm.sf(np.log(-logit(0.2) / logit(0.9)))
    assert_holds(found, 0.2 * (1 - 0.9 * bold) + 0.8 * 0.1 * bold)


def test_a_comb_of_nearly_equal_weights_is_not_blurred():
    close = {"distribution": "uniform", "low": 0.599, "high": 0.601}
    assert_holds(solved("linear", count=101, accuracy=close), stats.binom.cdf(50, 101, 0.6))


@pytest.mark.parametrize(
    "stop",
    [
        {"bound": 1.3},
        {"bound": 1.3, "deadline": 0.4},
        {"bound": 0.5, "deadline": 1},
        {"deadline": 2},
    ],
)
def test_a_diffusions_outcomes_add_up_to_its_skill_and_are_calibrated(stop):
    scenario = group(sensor="diffusion", drift=0.8, noise=0.9, qualities=[0, 1, 6], **stop)
    sensor = scenario.members["all"].sensor
    positive, negative = (sensor.outcomes(abm.Situation(scenario.task, x)) for x in (1, -1))
    assert sum(x.chance.sum() for x in positive) == pytest.approx(1, abs=1e-9)
    right = sum(x.chance.sum() for x in positive if x.vote > 0)
    assert right == pytest.approx(sensor.skill(scenario.task).sensitivity, abs=1e-9)
    assert sum(x.chance @ np.exp(np.minimum(x.llr, 2)) for x in negative) == pytest.approx(
        sum(x.chance @ np.exp(np.minimum(x.llr, 2) - x.llr) for x in positive), rel=1e-3
    )


def generated(seed):
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    def trait(low, high, count):
        spreads = ({"distribution": "uniform"}, {"distribution": "beta", "a": 2, "b": 0.7})
        listed = rng.uniform(low, high, count).tolist()
        return one_of(listed[0], listed, one_of(*spreads) | {"low": low, "high": high})

    shared = one_of({}, {"correlation": 0.4}, {"shared_cue": 0.7}, {"shared_quality": True})
    members = {}
    for name in "ab"[: rng.integers(1, 3)]:
        count = one_of(1, 2, 5, 8)
        sensors = [
            {"accuracy": trait(0.45, 0.95, count)},
            {"sensor": "gaussian", "d_prime": trait(0.4, 2, count)},
            {"sensor": "diffusion", "drift": trait(0.2, 1, count), "bound": 1}
            | one_of({}, {"qualities": [0.3, 2]}, {"deadline": 0.8}),
        ]
        sensors = (
            sensors[:2] if "correlation" in shared else sensors[2 * ("shared_quality" in shared) :]
        )
        reporting = one_of(
            {}, {}, {"overconfidence": 2}, {"confidence_noise": 0.7}, {"signal_levels": 2}
        )
        follows = {"follows_shared_cue": 0.3} if "shared_cue" in shared else {}
        members[name] = {"count": count} | one_of(*sensors) | reporting | follows
    world, loss = shared | {"prior": one_of(0.5, 0.3)}, {"false_negative": one_of(1, 4)}
    return abm.load({"seed": seed, "world": world, "loss": loss, "members": members})


@pytest.mark.parametrize("seed", range(24))
def test_generated_scenarios_agree_with_sampling(seed):
    result = abm.run(generated(seed), trials=300_000, workers=1)
    assert result.calculated.keys() >= result.rules.keys() - {"decorrelated"}
    for rule, exact in result.calculated.items():
        found = result.rules[rule]
        assert abs(found["loss"] - exact.loss) <= SIGMAS * found["loss_se"] + exact.error, rule


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("key", ["overconfidence", "inflation", "confidence_noise"])
def test_a_listed_trait_that_a_rule_cannot_hear_leaves_its_loss_alone(key, count):
    candid = {"count": count, "accuracy": {"distribution": "uniform", "low": 0.55, "high": 0.9}}
    plain, listed = (
        abm.run({"rules": ["log-odds"], "members": {"all": each}}, exact=True).rules["log-odds"]
        for each in (candid, candid | {key: [0.5, 1.5, 2.0][:count]})
    )
    assert listed["loss"] == pytest.approx(plain["loss"], rel=1e-3)


@pytest.mark.parametrize("rho", [0.8, 0.99, 0.998])
def test_errors_in_a_narrow_window_of_the_shared_noise_are_counted(rho):
    members = {
        "graded": {"count": 24, "sensor": "gaussian", "d_prime": 0.192},
        "bare": {"count": 11, "sensitivity": 0.695, "specificity": 0.667, "overconfidence": 0.625},
    }
    table = {"rules": ["decorrelated"], "world": {"correlation": rho}, "members": members}
    result = abm.run(table, trials=300_000, seed=1, workers=1)
    found, exact = result.rules["decorrelated"], result.calculated["decorrelated"]
    assert abs(found["loss"] - exact.loss) <= SIGMAS * found["loss_se"] + exact.error


def test_the_error_of_banded_confidence_holds_in_a_large_group():
    d_prime, count = 0.703, 101
    cuts = np.array([-np.inf, -np.log(3), 0, np.log(3), np.inf])
    chances = np.diff(stats.norm.cdf(cuts, d_prime**2 / 2, d_prime))
    ballots = np.log([1 / 7, 3 / 5, 5 / 3, 7])
    counts = np.indices([count + 1] * 3).reshape(3, -1).T
    counts = counts[counts.sum(axis=1) <= count]
    counts = np.column_stack([counts, count - counts.sum(axis=1)])
    right = stats.multinomial.pmf(counts[counts @ ballots < 0], count, chances).sum()
    cohort = {"count": count, "sensor": "gaussian", "d_prime": d_prime, "signal_levels": 2}
    table = {"rules": ["confidence"], "members": {"all": cohort}}
    found = abm.run(table, exact=True).rules["confidence"]
    assert abs(found["exact_loss"] - right) <= found["exact_error"] <= 1e-3 * right


def test_the_error_of_a_maximum_holds_in_a_large_group():
    low, high, count = 0.415, 0.717, 101
    d_prime = low + (high - low) * (np.arange(400)[:, None] + 0.5) / 400
    llr, size = stats.norm(d_prime**2 / 2, d_prime), (np.arange(2000) + 0.5) / 250
    weaker = (llr.cdf(size) - llr.cdf(-size)).mean(axis=0)
    right = count * llr.pdf(-size).mean(axis=0) @ weaker ** (count - 1) / 250
    drawn = {"distribution": "uniform", "low": low, "high": high}
    cohort = {"count": count, "sensor": "gaussian", "d_prime": drawn, "overconfidence": 1.576}
    table = {"rules": ["most-confident"], "members": {"all": cohort}}
    found = abm.run(table, exact=True).rules["most-confident"]
    assert abs(found["exact_loss"] - right) <= found["exact_error"] <= 1e-3 * right


def test_a_large_groups_quorum_allows_for_shared_noise_and_quality_together():
    """No built-in sensor takes both, but a user's may, so the group is built directly."""

    def share(count):
        cohort = {"count": count, "sensor": "diffusion", "drift": 0.3, "bound": 1}
        scenario = abm.load({"members": {"all": cohort | {"qualities": [0.5, 2]}}})
        world = scenario.world.model_copy(update={"correlation": 0.3, "shared_quality": True})
        return type(scenario.group)(scenario.members, world, scenario.task).best_quorum() / count

    assert share(2501) == pytest.approx(0.5, abs=0.002)  # by symmetry


class Rustles(abm.Sensor):
    kind = "rustles"
    rate: abm.Positive

    def sense(self, world, rng):
        count = rng.poisson(np.where(world.state > 0, 3, 1) * self.rate)
        return abm.Opinion(count > 0, count * np.log(3) - 2 * self.rate)

    def skill(self, task):
        return abm.Skill(1 - np.exp(-3 * self.rate), np.exp(-self.rate))

    def outcomes(self, given):
        count = np.arange(40)
        chance = stats.poisson.pmf(count, (3 if given.state > 0 else 1) * self.rate)
        return [abm.Outcome(chance, count > 0, count * np.log(3) - 2 * self.rate)]


@pytest.mark.parametrize("count", [1, 3, 60])
def test_a_users_sensor_joins_by_listing_its_outcomes(count):
    found, total = solved("confidence", sensor="rustles", count=count, rate=0.5), 0.5 * count
    level = 2 * total / np.log(3)
    right = (stats.poisson.cdf(level, 3 * total) + stats.poisson.sf(level, total)) / 2
    assert found["loss"] == pytest.approx(right, rel=1e-9) and not found["exact_approximate"]
    drawn = {"distribution": "uniform", "low": 0.1, "high": 0.3}
    result = abm.run(
        group(["confidence", "most-confident"], sensor="rustles", count=count, rate=drawn)
    )
    assert result.exact.keys() == result.rules.keys()


def test_outcomes_that_are_wrong_or_inherited_are_not_believed():
    class Boastful(Rustles):
        kind = "boastful"

        def outcomes(self, given):
            return [abm.Outcome(x.chance, x.vote, 2 * x.llr) for x in super().outcomes(given)]

    class Changed(Rustles):
        kind = "changed"

        def sense(self, world, rng):
            return super().sense(world, rng)

        def skill(self, task):
            return super().skill(task)

    for kind, reason in (
        ("boastful", "do not match its `outcomes`"),
        ("changed", "inherits `outcomes`"),
    ):
        found = sampled(group(["majority", "confidence"], sensor=kind, rate=0.5), 1000)
        assert found["rules"]["confidence"]["exact_loss"] is None
        assert found["rules"]["majority"]["exact_loss"] and reason in found["notes"][0]


def test_a_users_rule_may_read_the_time_but_not_the_other_groups():
    class Quick(abm.Rule):
        kind = "quick"

        def ballot(self, opinion, skill, task):
            return opinion.vote / opinion.time

    class Relative(abm.Rule):
        kind = "relative"

        def ballot(self, opinion, skill, task):
            return opinion.llr - opinion.llr.mean()

    result = abm.run(group(["quick", "relative"], count=5, **DIFFUSION), trials=400_000, workers=1)
    assert list(result.calculated) == ["quick"]
    found = result.rules["quick"]
    assert abs(found["loss"] - found["exact_loss"]) < SIGMAS * found["loss_se"]


@pytest.mark.parametrize("rho", [0.95, 0.995, 0.9999])
def test_members_who_nearly_move_as_one(rho):
    pair = {"sensor": "gaussian", "d_prime": [1, 2], "world": {"correlation": rho}}
    # Of two ballots, the larger in size has the sign of their sum.
    right = stats.norm.cdf(-2.5 / np.sqrt(5 + 4 * rho))
    assert_holds(solved("most-confident", **pair), right)
    assert_holds(solved("confidence", overconfidence=2, **pair), right)


@pytest.mark.parametrize("sigma", [1.25, 2])
def test_a_few_members_who_know_far_more(sigma):
    scores = np.linspace(-9, 9, 400)
    squares, chances = np.exp(2 * sigma * scores), stats.norm.pdf(scores) * (scores[1] - scores[0])
    # Craig's formula for the normal tail makes the mean over ten d' a tenth power.
    right = integrate.quad(
        lambda x: (chances @ np.exp(-squares / 8 / np.sin(x) ** 2)) ** 10, 0, np.pi / 2
    )[0]
    spread = {"distribution": "lognormal", "sigma": sigma}
    found = solved("confidence", sensor="gaussian", count=10, d_prime=spread)
    assert abs(found["loss"] - right / np.pi) <= found["exact_error"]


def test_a_figure_that_does_not_settle_is_withheld():
    scenario = group(
        ["majority", "confidence"], sensor="gaussian", count=25, d_prime=1, confidence_noise=6
    )
    assert list(abm.run(scenario, trials=1000).exact) == ["majority"]
    assert not abm.evidence(scenario, trials=1000).bayes_factors.exact
    with pytest.raises(abm.InputError, match="does not settle"):
        abm.run(scenario, exact=True)


@pytest.mark.parametrize("count", [1, 5])
def test_the_error_allows_for_a_users_rule_that_jumps(count):
    class Sure(abm.Rule):
        kind = "sure"

        def ballot(self, opinion, skill, task):
            return opinion.vote * (np.abs(opinion.llr) > 1)

    wrong, right = stats.norm.cdf([-1.5, -0.5])
    sums = (np.polynomial.Polynomial([wrong, 1 - wrong - right, right]) ** count).coef
    found = solved("sure", sensor="gaussian", count=count, d_prime=1)
    assert abs(found["loss"] - sums[:count].sum() - sums[count] / 2) <= found["exact_error"]
