"""Kinds of case: hard ones, and those that mislead."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import binom
from support import SIGMAS, agrees, group, sampled, stepped

import abm


def hard(share=0.4, **traits):
    return {"cases": {"hard": {"share": share, "members": {"all": traits}}}}


MISLEADING = {"cases": {"Trick-question": {"share": 0.3, "misleading": True}}}


@pytest.mark.parametrize(("count", "accuracy"), [(1, 0.64), (7, 0.695910), (101, 0.608359)])
def test_a_small_crowd_beats_a_large_one(count, accuracy):
    seen = sampled(group(["majority"], tables=hard(accuracy=0.4), count=count, accuracy=0.8))
    whole = seen["rules"]["majority"]
    assert whole["exact_loss"] == pytest.approx(1 - accuracy, abs=1e-6) and agrees(
        whole, 1 - accuracy
    )
    for name, share, own in (("ordinary", 0.6, 0.8), ("hard", 0.4, 0.4)):
        figures, loss = seen["cases"][name]["rules"]["majority"], binom.cdf(count // 2, count, own)
        assert seen["cases"][name]["share"] == share and figures["exact_loss"] == pytest.approx(
            loss
        )
        assert agrees(figures, loss, 1e-9) and figures["accuracy"] == pytest.approx(
            1 - figures["loss"]
        )


def test_two_heads_are_worse_than_one_where_a_case_misleads():
    scenario = group(["most-confident"], tables=MISLEADING, count=2, sensor="gaussian", d_prime=1)
    exact, seen = abm.run(scenario, exact=True).to_dict(), sampled(scenario)
    assert exact["rules"]["most-confident"]["accuracy"] == pytest.approx(0.6041, rel=1e-3)
    for name, accuracy in (("ordinary", 0.76025), ("Trick-question", 0.23975)):
        own = [each["cases"][name]["rules"]["most-confident"] for each in (exact, seen)]
        assert own[0]["accuracy"] == pytest.approx(accuracy, rel=1e-3) and agrees(
            own[1], 1 - accuracy
        )


def test_weights_come_from_the_record_over_all_kinds_and_confidence_from_the_case():
    model = stepped(group(["log-odds", "confidence"], tables=hard(accuracy=0.4), accuracy=0.8), 50)
    for ballots in model.members[0].ballots.values():
        assert np.abs(ballots) == pytest.approx(np.log(0.64 / 0.36))
    model = stepped(group(["confidence"], tables=hard(d_prime=0.5), sensor="gaussian", d_prime=2))
    llr = model.members[0].ballots["confidence"]
    for case, d_prime in enumerate((2, 0.5)):
        own = (llr * model.world.state)[model.world.case == case]
        assert own.std() == pytest.approx(d_prime, rel=SIGMAS / np.sqrt(2 * own.size))
    assert model.members[0].accuracy == pytest.approx(0.6 * ndtr(1) + 0.4 * ndtr(0.25))


DRAWN = {"distribution": "uniform", "low": 0.3, "high": 0.7}
BOTH = {"share": 0.2, "misleading": True}


@pytest.mark.parametrize(
    ("ordinary", "changes"),
    [
        ({"accuracy": [0.9, 0.7, 0.6]}, {"sensitivity": [0.3, 0.8, 0.9]}),
        ({"count": 3, "accuracy": 0.8, "world": {"correlation": 0.4}}, {"accuracy": DRAWN}),
        ({"count": 3, "accuracy": 0.8, "world": {"shared_cue": 0.7}}, {"follows_shared_cue": 0.5}),
        ({"count": 3, "sensor": "gaussian", "d_prime": 1}, {"overconfidence": 3, "d_prime": 0.3}),
        ({"count": 2, "sensor": "diffusion", "drift": 1, "bound": 1}, {"deadline": 0.4}),
    ],
)
def test_calculated_losses_agree_with_sampling_in_each_kind(ordinary, changes):
    cases = {
        "cases": hard(0.3, **changes)["cases"] | {"both": BOTH | {"members": {"all": changes}}}
    }
    rules = ["log-odds", "quorum", "confidence"]
    costs = {"false_negative": 4, "true_negative": -1, "time": 0.01}
    seen = sampled(group(rules, prior=0.15, loss=costs, tables=cases, **ordinary), 100_000)
    for rule in rules:
        whole, kinds = seen["rules"][rule], [each["rules"][rule] for each in seen["cases"].values()]
        assert all(
            agrees(x, x["exact_loss"], 3 * whole["exact_error"] + 1e-5) for x in (whole, *kinds)
        )
        assert np.dot([0.5, 0.3, 0.2], [x["exact_loss"] for x in kinds]) == pytest.approx(
            whole["exact_loss"]
        )


def test_the_default_quorum_allows_for_the_kinds():
    scenario = group(["quorum"], prior=0.3, tables=hard(specificity=0.2), count=9, accuracy=0.8)
    needs = np.arange(11) - 1
    alarms = 0.6 * binom.sf(needs, 9, 0.2) + 0.4 * binom.sf(needs, 9, 0.8)
    losses = 0.3 * binom.cdf(needs, 9, 0.8) + 0.7 * alarms
    found = abm.run(scenario, exact=True).rules["quorum"]
    assert (found["votes"], found["loss"]) == (losses.argmin(), pytest.approx(losses.min()))


def test_evidence_is_a_mixture_over_the_kinds():
    scenario = group(tables=MISLEADING, count=4, sensor="gaussian", d_prime=1)
    found = abm.evidence(scenario, thresholds=[np.e]).to_dict()
    assert found["thresholds"][0]["power"] == pytest.approx(
        0.7 * ndtr(0.5) + 0.3 * ndtr(-1.5), 1e-3
    )
    assert "some cases mislead" in found["caveats"]


def test_a_sweep_moves_a_kind_s_keys_and_has_its_columns():
    axes = {
        "cases.Trick-question.share": [0, 1],
        "cases.Trick-question.members.all.accuracy": [0.9],
    }
    table = abm.sweep(
        group(["majority"], tables=MISLEADING, accuracy=0.8), axes, exact=True
    ).to_frame()
    assert table["loss"].tolist() == pytest.approx([0.2, 0.9])
    assert table["accuracy.Trick-question"].tolist() == pytest.approx([np.nan, 0.1], nan_ok=True)


def test_a_scenario_with_kinds_survives_saving(tmp_path):
    scenario = group(["majority"], tables=hard(accuracy=DRAWN), count=3, accuracy=0.8)
    (path := tmp_path / "saved.toml").write_text(scenario.to_toml(resolved=True))
    assert sampled(abm.load(path), 500)["cases"] == sampled(scenario, 500)["cases"]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ({"share": 0.3}, r"cases.share: must sit in a named kind"),
        ({"a": {"share": 0.6}, "b": {"share": 0.5}}, r"cases.b.share: brings the shares to 1.1"),
        ({"a": {"share": 40}}, r"cases.a.share: must be from 0 to 1"),
        ({"Ordinary": {"share": 0.1}}, r"cases.Ordinary: is what the other shares leave"),
        ({"a": {"share": 0.1, "members": {"al": {}}}}, r"cases.a.members.al: .*mean 'all'"),
        ({"a": {"share": 0.1, "members": {"accuracy": 1}}}, r"members.COHORT.accuracy"),
        (hard(count=2)["cases"], r"cases.hard.members.all.count: is no trait"),
        (hard(accuracy=40)["cases"], r"cases.hard.members.all.accuracy: must be from 0 to 1"),
        (hard(accuracy=[0.5])["cases"], r"cases.hard.members.all.accuracy: has 1 values for 3"),
        (hard(follows_shared_cue=0.5)["cases"], r"needs a cue to follow"),
    ],
)
def test_a_slip_is_named(cases, message):
    with pytest.raises(abm.InputError, match=message):
        group(tables={"cases": cases}, count=3, accuracy=0.8)


def test_one_member_s_evidence_takes_its_own_value_from_a_kind_s_list():
    scenario = group(tables=hard(0.5, d_prime=[0.2, 1]), count=2, sensor="gaussian", d_prime=2)
    found = abm.evidence(scenario, thresholds=[1], member="all.2").to_dict()
    assert found["thresholds"][0]["power"] == pytest.approx((ndtr(1) + ndtr(0.5)) / 2, 1e-3)
