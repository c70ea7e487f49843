import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from support import agrees, group, mean_is, sampled, stepped

import abm


def test_correlated_votes_match_the_bivariate_normal():
    model = stepped(group(["majority"], world={"correlation": 0.4}, accuracy=[0.6, 0.8]))
    first, second = (member.opinion.vote == model.world.state for member in model.agents)
    latent = stats.multivariate_normal(cov=[[1, 0.4], [0.4, 1]])
    assert mean_is(first & second, latent.cdf(stats.norm.ppf([0.6, 0.8])))


def test_a_shared_quality_is_a_mixture_of_juries():
    accuracy = expit(2 * np.array([0.1, 0.3, 3]))
    majority = sampled(abm.load("shared-quality"), 50_000)["rules"]["majority"]
    assert agrees(majority, stats.binom.cdf(7, 15, accuracy).mean())


def test_decorrelated_weights_are_the_inverse_covariance_times_d_prime():
    spread = {"distribution": "uniform", "low": 0.2, "high": 2}
    members = {
        "drawn": {"sensor": "gaussian", "count": 2, "d_prime": spread},
        "fixed": {"sensor": "gaussian", "d_prime": 1.2},
    }
    scenario = abm.load({"members": members, "world": {"correlation": 0.6}, "seed": 1})
    model = stepped(scenario, 50)
    d_prime = np.array([np.broadcast_to(x.skill.d_prime, 50) for x in model.agents])
    cues = np.array([member.opinion.llr for member in model.agents]) / d_prime
    ideal = np.linalg.solve(0.6 + 0.4 * np.eye(3), d_prime)
    assert model.pools["decorrelated"].total == pytest.approx((ideal * cues).sum(axis=0))


def test_decorrelated_votes_beat_bayes_where_it_is_overconfident():
    setting = {"prior": 0.2, "count": 15, "accuracy": 0.75}
    rules = abm.run(group(world={"correlation": 0.5}, **setting), exact=True).rules
    assert rules["quorum"]["loss"] <= rules["decorrelated"]["loss"] < rules["bayes"]["loss"]
    alone = abm.run(group(["bayes", "decorrelated"], **setting), exact=True).rules
    assert alone["decorrelated"]["difference"] == 0


def test_the_default_quorum_allows_for_shared_errors():
    setting = {"prior": 0.2, "world": {"correlation": 0.5}, "count": 9, "accuracy": 0.75}
    each = [{"rule": "quorum", "votes": k, "name": str(k)} for k in range(10)]
    losses = [
        x["loss"] for x in abm.run(group(["quorum", *each], **setting), exact=True).rules.values()
    ]
    assert losses[0] == min(losses[1:])
