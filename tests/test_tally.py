import numpy as np
import pytest
from scipy import stats
from support import group

import abm
from abm.numerics.tally import Moments


@pytest.mark.parametrize("errors", [0, 1, 7, 500, 1000])
def test_zero_one_losses_get_the_clopper_pearson_interval(errors):
    interval = Moments.of(np.arange(1000) < errors).interval(0, 1)
    assert interval == pytest.approx(tuple(stats.binomtest(errors, 1000).proportion_ci()))


def test_many_values_get_the_usual_interval():
    values = np.random.default_rng(1).choice([0, 0.5, 2, 12], 10**6)
    moments = Moments.of(values)
    assert moments.standard_error == pytest.approx(stats.sem(values))
    low, high = moments.interval(0, 12)
    assert (high - low) / 2 == pytest.approx(1.96 * stats.sem(values), rel=0.01)


def test_clusters_count_once():
    values = np.random.default_rng(1).random(50)
    assert Moments.of(np.repeat(values, 8), 8).standard_error == pytest.approx(stats.sem(values))


@pytest.mark.parametrize(
    ("scenario", "trials"),
    [
        (abm.load("unequal-costs"), 300),
        (group(["majority", "log-odds"], accuracy=[0.99, 0.98, 0.9, 0.95, 0.97]), 3000),
        (
            group(
                ["majority", "bayes"],
                prior=0.004,
                loss={"false_negative": 500},
                count=4,
                accuracy=0.8,
            ),
            2000,
        ),
    ],
    ids=["gains and losses", "rare errors", "rare and costly errors"],
)
def test_intervals_cover_the_exact_value(scenario, trials):
    exact, covered = abm.run(scenario, exact=True).rules, []
    for seed in range(400):
        rules = abm.run(scenario, trials=trials, seed=seed).rules
        covered.append(
            [
                each[f"{key}_interval"][0] <= exact[rule][key] <= each[f"{key}_interval"][1]
                for rule, each in rules.items()
                for key in ("loss", "difference")
            ]
        )
    # Three standard errors below 95%, as there are many intervals to check.
    assert np.mean(covered, axis=0).min() >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 400)
    assert np.mean(covered) >= 0.93
