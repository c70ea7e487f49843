import numpy as np
import pytest
from scipy import stats
from support import agrees, group, sampled, stepped


@pytest.mark.parametrize(
    ("spread", "oracle"),
    [
        (
            {"distribution": "normal", "mean": 0.6, "sd": 0.12, "low": 0.5, "high": 1},
            stats.truncnorm(-0.1 / 0.12, 0.4 / 0.12, 0.6, 0.12).cdf,
        ),
        (
            {"distribution": "normal", "mean": 0.9, "sd": 0.3},
            stats.truncnorm(-3, 1 / 3, 0.9, 0.3).cdf,
        ),
        ({"distribution": "uniform", "low": 0.2, "high": 0.7}, stats.uniform(0.2, 0.5).cdf),
        ({"distribution": "beta", "a": 6, "b": 2}, stats.beta(6, 2).cdf),
        (
            {"distribution": "lognormal", "mu": -0.5, "sigma": 0.4},
            lambda x: stats.norm.cdf(np.log(x), -0.5, 0.4) / stats.norm.cdf(0, -0.5, 0.4),
        ),
    ],
)
def test_each_member_of_each_replicate_draws_its_own(spread, oracle):
    first, second = stepped(group(["majority"], count=2, accuracy=spread), 20_000).agents
    drawn = first.traits.sensor.accuracy
    assert stats.kstest(drawn, oracle).pvalue > 1e-5
    assert stats.pearsonr(drawn, second.traits.sensor.accuracy).pvalue > 1e-5


def test_a_drawn_population_votes_like_its_average_member():
    drawn = {"distribution": "uniform", "low": 0.8, "high": 1}
    scenario = group(["majority", "quorum"], count=9, sensitivity=drawn, specificity=0.55)
    rules = sampled(scenario)["rules"]
    losses = [
        (stats.binom.cdf(k - 1, 9, 0.9) + stats.binom.sf(k - 1, 9, 0.45)) / 2 for k in range(10)
    ]
    assert agrees(rules["majority"], losses[5])
    assert rules["quorum"]["votes"] == np.argmin(losses)
