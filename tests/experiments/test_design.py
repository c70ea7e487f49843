import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom, norm
from support import Unsolved

import abm

COUNT = "members.a.count"


def group(rules, **cohort):
    return {"seed": 1, "trials": 20_000, "rules": rules, "members": {"a": cohort}}


def majority_loss(size, accuracy):
    return binom.cdf(size // 2, size, accuracy) - binom.pmf(size / 2, size, accuracy) / 2


def values(result):
    return {rule: answer["value"] for rule, answer in result.rules.items()}


def test_the_sizes_of_bfpwr():
    """Table 3 of the paper for the R package bfpwr."""
    rules = [{"rule": "evidence", "threshold": x, "name": f"B{x}"} for x in (3, 10)]
    result = abm.design(group(rules, sensor="gaussian", d_prime=0.5**0.5), COUNT, power=0.8)
    assert values(result) == {"B3": 13, "B10": 20}
    assert result.rules["B3"]["method"] == "exact"


def test_a_target_met_to_the_last_digit_counts():
    assert values(abm.design(group(["majority"], accuracy=0.7), COUNT, loss=0.216)) == {
        "majority": 3
    }


def test_a_dip_is_found_and_a_target_below_it_is_out_of_reach():
    def loss(size):
        return 0.6 * majority_loss(size, 0.85) + 0.4 * majority_loss(size, 0.45)

    key, sizes = "members.flock.count", np.arange(1, 61)
    dip = abm.design("shared-cue", key, loss=0.252, values=range(1, 102))
    assert values(dip) == {"majority": sizes[loss(sizes) <= 0.252][0], "best-member": None}
    missed = abm.design("shared-cue", key, {"from": 1, "to": 60}, loss=0.2)
    assert missed.rules["majority"]["nearest"]["loss"] == pytest.approx(loss(sizes).min())
    assert "majority: out of reach from 1 to 60" in repr(missed)


def test_a_fixed_quorum_does_not_hide_small_groups_from_other_rules():
    rules = ["majority", {"rule": "quorum", "votes": 4}]
    quorum = next(size for size in range(4, 20) if binom.sf(3, size, 0.7) >= 0.7)
    found = abm.design(group(rules, count=5, accuracy=0.7), COUNT, power=0.7)
    assert values(found) == {"majority": 1, "quorum": quorum}


def test_a_continuous_key_is_solved():
    found = abm.design(group(["log-odds"], count=11, accuracy=0.7), "members.a.accuracy", loss=0.01)
    expected = brentq(lambda accuracy: majority_loss(11, accuracy) - 0.01, 0.5, 1)
    assert values(found)["log-odds"] == pytest.approx(expected, rel=1e-6)


def test_a_narrow_window_between_two_targets_is_found():
    scenario = group(["evidence"], sensor="gaussian", d_prime=3)
    cut = norm.isf(0.02)
    aims = {"false_alarm_rate": 0.02, "power": norm.sf(cut + 1e-4 - 3)}
    found = abm.design(scenario, "rules.evidence.threshold", **aims)
    assert values(found)["evidence"] == pytest.approx(np.exp(3 * cut - 4.5), rel=1e-6)


@pytest.mark.parametrize("target", [None, 0.01])
def test_the_cheapest_size(target):
    sizes = np.arange(1, 500)
    losses = majority_loss(sizes, 0.7)
    totals = np.where(losses <= (target or 1), losses + 0.004 * sizes, np.inf)
    found = abm.design(group(["majority"], accuracy=0.7), COUNT, member_cost=0.004, loss=target)
    assert found.rules["majority"]["value_interval"] == [sizes[totals.argmin()]] * 2
    assert found.rules["majority"]["total_cost"] == pytest.approx(totals.min())


def test_a_range_too_short_to_settle_the_cheapest_size_says_so():
    found = abm.design(group(["majority"], accuracy=0.6), COUNT, [1, 3, 5], member_cost=1e-4)
    assert found.rules["majority"]["value_interval"] == [5, None]
    assert "try a wider range" in repr(found)
    found = abm.design(group(["majority"], accuracy=0.6), COUNT, [7, 9], loss=0.4)
    assert "no value below 7 was tried" in repr(found)


@pytest.mark.parametrize("question", [{"loss": 0.1}, {"power": 0.9}, {"member_cost": 0.004}])
def test_sampled_answers_bracket_the_truth(question):
    # Majority cannot tell members drawn about 0.7 from members at 0.7, who are solved exactly.
    truth = values(abm.design(group(["majority"], accuracy=0.7), COUNT, **question))["majority"]
    drawn = group(["majority"], accuracy={"distribution": "uniform", "low": 0.5, "high": 0.9})
    for seed in range(3):
        answer = abm.design(drawn, COUNT, seed=seed, model=Unsolved, **question).rules["majority"]
        low, high = answer["value_interval"]
        assert answer["method"] == "sampled" and low <= answer["value"] <= high
        assert truth - 8 <= low <= truth <= high <= truth + 10


def test_seeing_no_mistakes_in_too_few_trials_proves_nothing():
    scenario = group(["confidence", "most-confident"], sensor="gaussian", d_prime=8)
    assert values(abm.design(scenario, COUNT, loss=1e-7)) == {"confidence": 2, "most-confident": 2}
    found = abm.design(scenario, COUNT, loss=1e-7, model=Unsolved)
    assert values(found) == {"confidence": None, "most-confident": None}
    assert found.rules["most-confident"]["trials_needed"] > 3e7


def test_members_who_learn_and_talk():
    talk = {"learning": {"steps": 3}, "deliberation": {"rounds": 5}, "trials": 2000}
    found = abm.design(group(["majority"], count=3, accuracy=0.8) | talk, COUNT, power=0.87)
    assert values(found)["majority"] == 3 and 3 <= values(found)["consensus"] <= 5


def test_the_command(cli):
    arguments = ("design", "condorcet-jury", "--vary", "members.jurors.count=1:99", "--loss", 0.01)
    done = cli(*arguments, "--set", "members.jurors.accuracy=0.75", "--json", "--out", "out")
    assert json.loads(done.out)["rules"]["majority"]["value"] == 19
    assert majority_loss(19, 0.75) <= 0.01 < majority_loss(18, 0.75)
    assert "design plot" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("condorcet-jury --vary members.jurors.count", "give a target"),
        ("condorcet-jury --vary members.jurors.count --power 80", "for 80% write 0.8"),
        ("condorcet-jury --vary members.jurors.count --loss nan", "must be a number"),
        ("condorcet-jury --vary members.jurors.cont --loss 0.1", "did you mean 'count'"),
        ("condorcet-jury --vary world.prior --member-cost 1", "vary a count"),
        ("condorcet-jury --vary members.jurors.count --member-cost 0", "above 0"),
        ("condorcet-jury --vary members.jurors.count=a,b --loss 0.1", "only numbers"),
        ("unequal-costs --vary members.panel.count --loss 0.1", "listed one by one"),
        ("predator-detection --vary members.adults.criterion --loss 0.1", "give a range"),
        ("learning-weights --vary learning.steps --loss 0.1 --exact", "no exact loss"),
    ],
)
def test_bad_questions(cli, arguments, message):
    refused = cli("design", *arguments.split())
    assert refused.status == 2 and message in refused.err
