import numpy as np
import pytest
from scipy import stats
from support import agrees, group, sampled, stepped

import abm


def heard_and_true(**distortion):
    scenario = group(["confidence"], sensor="gaussian", d_prime=1.5, **distortion)
    (member,) = stepped(scenario, 20_000).agents
    return member.ballots["confidence"], member.opinion.llr, member


def test_true_believed_and_reported_are_kept_apart():
    heard, true, member = heard_and_true(overconfidence=2, inflation=3)
    assert member.believe(true) == pytest.approx(2 * true)
    assert heard == pytest.approx(6 * true)


def test_noise_scatters_confidence_and_keeps_its_side():
    heard, true, _ = heard_and_true(confidence_noise=0.7)
    assert stats.kstest(np.log(heard / true), stats.norm(0, 0.7).cdf).pvalue > 1e-5


def test_two_levels_are_heard_as_five_eighths_and_seven_eighths():
    heard, true, _ = heard_and_true(signal_levels=2)
    sure = np.abs(true) > np.log(0.75 / 0.25)
    assert heard == pytest.approx(np.sign(true) * np.log(np.where(sure, 7 / 1, 5 / 3)))


def test_one_level_is_majority():
    scenario = group(
        ["majority", "confidence"], sensor="gaussian", d_prime=[1, 2, 3, 1], signal_levels=1
    )
    assert sampled(scenario)["rules"]["confidence"]["difference"] == 0


def test_overconfidence_puts_confidence_behind_majority():
    for factor, behind in ((1, False), (12, True)):
        scenario = abm.load("overconfidence", {"members.novices.overconfidence": factor})
        confidence = sampled(scenario)["rules"]["confidence"]
        mean, variance = (4 * 1.5**2 + 3 * factor * 0.25) / 2, 4 * 1.5**2 + 3 * factor**2 * 0.25
        assert agrees(confidence, stats.norm.cdf(-mean / np.sqrt(variance)))
        assert (confidence["difference"] > 0) == behind
