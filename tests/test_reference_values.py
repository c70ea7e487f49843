"""Answers worked out apart from this project, by enumeration, binomial sums or quadrature."""

import numpy as np
import pytest
from support import agrees, exact_losses, group, sampled

import abm
from abm.opinion import Skill
from abm.rules import CostWeighted, ballots_for_votes

UNEQUAL = abm.load("unequal-costs")
EVENLY_SPACED = group(["majority", "log-odds"], accuracy=np.linspace(0.5, 0.7, 1001))
CASES = [
    (group(accuracy=[0.9, 0.9, 0.6, 0.6, 0.6]), {"majority": 0.12304, "log-odds": 0.07336}),
    (group(count=11, accuracy=0.75), {"majority": 0.03432750701904297}),
    (group(count=4, accuracy=0.7), {"majority": 0.216, "log-odds": 0.216, "bayes": 0.216}),
    (group(accuracy=[0.9, 0.3, 0.3, 0.6]), {"majority": 0.4645, "log-odds": 0.1}),
    (
        group(count=9, sensitivity=0.95, specificity=0.55),
        dict.fromkeys(["majority", "cost-weighted"], 0.1893061384)
        | dict.fromkeys(["quorum", "bayes"], 0.0290669054),
    ),
    (
        UNEQUAL,
        {
            "majority": 0.18431775,
            "log-odds": 0.2744865,
            "cost-weighted": 0.08916575,
            "quorum": 0.176422,
            "bayes": 0.0817165,
        },
    ),
    (group(sensor="gaussian", d_prime=[1, 1.5, 2.2]), {"confidence": 0.0774918971}),
    (abm.load("quorum"), {"majority": 0.2992076322, "quorum": 0.0002019002}),
    (
        abm.load("diffusion-confidence", {"rules": ["majority"]}),
        {"majority": 0.0267864600},
    ),
]


@pytest.mark.parametrize(("scenario", "answers"), CASES)
def test_exact_and_sampled_losses(scenario, answers):
    exact, rules = exact_losses(scenario), sampled(scenario)["rules"]
    for rule, answer in answers.items():
        assert exact[rule] == pytest.approx(answer, abs=1e-10)
        assert agrees(rules[rule], answer)


def test_weights_of_equation_a8():
    ballots = ballots_for_votes(CostWeighted(), UNEQUAL.group.skill, UNEQUAL.task, 6)
    expected = [0.575035, 0.787768, 0.555676, 0.601471, 0.524223, 0.314761]
    assert ballots[0] == pytest.approx(expected, abs=1e-6)


def test_large_cohorts_keep_their_digits():
    like = exact_losses(group(["majority"], count=1001, accuracy=0.6))
    assert like["majority"] == pytest.approx(8.079798361843e-11, rel=1e-10, abs=0)
    two = exact_losses(group(["majority", "log-odds"], accuracy=[0.8] * 101 + [0.55] * 900))
    assert two["majority"] == pytest.approx(6.230245704188e-07, rel=1e-10, abs=0)
    assert two["log-odds"] == pytest.approx(9.125968515487e-14, rel=1e-10, abs=0)


def test_a_thousand_unlike_members():
    majority, log_odds = abm.run(EVENLY_SPACED, exact=True).rules.values()
    assert majority["loss"] == pytest.approx(5.975849979234e-11, rel=1e-10, abs=0)
    assert not majority["exact_approximate"]
    assert log_odds["loss"] == pytest.approx(3.24e-14, rel=0.01, abs=0)
    assert log_odds["exact_approximate"]
    assert 0 < log_odds["exact_error"] < 0.01 * log_odds["loss"]


def test_gaussian_members_lean_to_the_likelier_state():
    scenario = abm.load("quorum")
    skill: Skill = scenario.group.skill
    assert skill.sensitivity[0] == pytest.approx(0.9110578395, abs=1e-10)
    assert skill.specificity[0] == pytest.approx(0.3641837790, abs=1e-10)
    assert abm.run(scenario, exact=True).to_dict()["rules"]["quorum"]["votes"] == 80


def test_diffusion_confidence():
    rules = sampled(abm.load("diffusion-confidence"), 400_000)["rules"]
    assert agrees(rules["confidence"], 0.01454, slack=1e-5)
    assert agrees(rules["most-confident"], 0.11726, slack=1e-5)


def test_ideal_weights_for_correlated_gaussian_members():
    assert agrees(
        sampled(abm.load("correlated-noise"), 10**6)["rules"]["decorrelated"], 0.1175244912
    )


@pytest.mark.parametrize(
    ("count", "answer"),
    [(1, 0.31), (5, 0.253217875), (9, 0.2519455760), (21, 0.2716434112), (101, 0.3375021599)],
)
def test_a_shared_cue_favours_a_middling_group(count, answer):
    majority = sampled(abm.load("shared-cue", {"members.flock.count": count}))["rules"]["majority"]
    assert majority["exact_loss"] == pytest.approx(answer, abs=1e-10)
    assert agrees(majority, answer)


@pytest.mark.parametrize(
    ("sd", "update", "right", "rounds"),
    [
        (0.05, "weighted-bayes", 0.600, 23.6),
        (0.05, "belief", 0.536, 37.9),
        (0.25, "weighted-bayes", 0.966, 7.5),
        (0.25, "belief", 0.996, 9.9),
    ],
)
def test_reina_figure_2(sd, update, right, rounds):
    changes = {"members.swarm.accuracy.sd": sd, "deliberation.update": update}
    found = sampled(abm.load("network-consensus", changes), 8000)["deliberation"]
    assert found["unanimous_right"] == pytest.approx(right, abs=0.04)
    # Their means come from 1,000 runs, in which the sd of the rounds is about the mean.
    assert found["mean_rounds"] == pytest.approx(rounds, abs=4.5 * rounds / 1000**0.5)
