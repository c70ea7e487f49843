import itertools

import numpy as np
import pytest
from scipy import stats
from support import SIGMAS, group, mean_is, sampled

import abm

ACCURACY = np.array([0.9, 0.6, 0.55])


def learners(rules=None, accuracy=ACCURACY, **learning):
    return group(rules, accuracy=accuracy, tables={"learning": learning})


def loss_after(seen):
    """By listing every record and every pattern of votes."""
    loss = 0
    for right in itertools.product(range(seen + 1), repeat=3):
        weights = np.log((2 + np.array(right)) / (1 + seen - np.array(right)))
        chance = stats.binom.pmf(right, seen, ACCURACY).prod()
        for votes in map(np.array, itertools.product([1, -1], repeat=3)):
            wrong = (1 - np.sign(round(votes @ weights, 9))) / 2
            loss += chance * np.where(votes > 0, ACCURACY, 1 - ACCURACY).prod() * wrong
    return loss


@pytest.mark.parametrize("steps", [1, 3, 7])
def test_the_curve_matches_enumeration(steps):
    curve = sampled(learners(steps=steps), 100_000)["learning"]["rules"]["log-odds"]
    assert abs(curve["loss"][-1] - loss_after(steps - 1)) <= SIGMAS * curve["loss_se"][-1]


def test_it_is_set_against_majority_and_known_weights():
    result = sampled(learners(["log-odds"], steps=60), 8000)
    curves = result["learning"]["rules"]
    assert list(curves) == ["log-odds", "majority", "known-weights"]
    assert [curves[rule]["pays_from_step"] for rule in ("majority", "known-weights")] == [None, 1]
    ahead = next(seen for seen in range(1, 9) if loss_after(seen) < loss_after(0))
    assert curves["log-odds"]["pays_from_step"] == ahead + 1
    assert result["rules"]["known-weights"]["exact_loss"] == pytest.approx(0.1)
    assert result["rules"]["log-odds"]["exact_loss"] is None
    alike = sampled(learners(accuracy=[0.7] * 5, steps=30), 4000)["learning"]["rules"]
    assert alike["log-odds"]["pays_from_step"] is None


def test_records_follow_forgetting_and_rare_feedback():
    model = abm.GroupModel(
        learners(steps=10, forgetting=0.2, feedback_rate=0.4), replicates=50_000, seed=1
    )
    for _ in range(5):
        model.step()
    record = model.agents[0].this_life["records"][None]
    seen = 0.4 * sum(0.8**age for age in range(5))
    assert mean_is(record.seen, seen)
    assert mean_is(record.right, 0.9 * seen)


def test_each_rule_learns_from_its_own_verdicts():
    def run(rules):
        return sampled(learners(rules, steps=20, feedback="verdict", drift=0.1), 2000)["rules"]

    together = run(["majority", "best-member", "log-odds"])
    assert together["log-odds"] == run(["majority", "log-odds"])["log-odds"]
    model = abm.GroupModel(
        learners(["log-odds"], steps=5, feedback="verdict"), replicates=100, seed=1
    )
    model.step()
    member = model.agents[2]
    agreed = (member.opinion.vote > 0) == (model.verdicts["log-odds"] == 1)
    assert np.array_equal(member.this_life["records"]["log-odds"].right, agreed)


def test_accuracy_drifts_as_a_random_walk_in_log_odds():
    model = abm.GroupModel(learners(steps=10, drift=0.3), replicates=5000, seed=1)
    for _ in range(4):
        model.step()
    accuracy = model.agents[0].skill.sensitivity
    walk = stats.norm(np.log(9), 0.3 * np.sqrt(4))
    assert stats.kstest(np.log(accuracy / (1 - accuracy)), walk.cdf).pvalue > 1e-5


def test_standard_errors_allow_for_a_shared_history():
    spread = {"distribution": "uniform", "low": 0.3, "high": 1}
    scenario = group(accuracy=spread, count=3, tables={"learning": {"steps": 25}})
    runs = [abm.run(scenario, trials=50, seed=seed).rules["majority"] for seed in range(80)]
    claimed = np.mean([run["loss_se"] for run in runs])
    scatter = np.std([run["loss"] for run in runs], ddof=1)
    assert scatter / claimed == pytest.approx(1, abs=3.5 / np.sqrt(2 * 80))


def test_a_saving_far_beyond_noise_has_a_step_from_which_it_pays():
    scenario = group(
        ["majority", "log-odds"], tables={"learning": {"steps": 30}}, accuracy=[0.6, 0.7, 0.9]
    )
    assert 1 < sampled(scenario, 500)["learning"]["rules"]["log-odds"]["pays_from_step"] < 12
