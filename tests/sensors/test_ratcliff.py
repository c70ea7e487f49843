"""A diffusion's start, collapsing bounds, varying drift, non-decision time and late confidence."""

import numpy as np
import pytest
from scipy.special import expit
from support import SIGMAS, group, mean_is, stepped

import abm
from abm.sensors import Diffusion

ALL = {"drift": 0.6, "noise": 0.8, "bound": 1.2, "start": -0.3, "collapse": 0.4, "drift_sd": 0.5}
EVERYTHING = ALL | {"deadline": 1.4, "non_decision_time": 0.2, "confidence_delay": 0.5}


def alone(**traits):
    return group(["majority"], sensor="diffusion", **traits)


@pytest.mark.parametrize(
    ("traits", "power", "alarms", "time"),
    [
        ({"drift": 0.5, "bound": 1, "start": 0.3}, 0.841330, 0.417792, 0.847076),
        ({"drift": 1, "bound": 1, "drift_sd": 1}, 0.775200, 0.224800, 0.724778),
        ({"drift": 0.5, "bound": 1.5, "collapse": 0.5}, 0.72438, 0.27562, 0.90821),
    ],
)
def test_reference_values(traits, power, alarms, time):
    found = abm.run(alone(**traits), exact=True).rules["majority"]
    figures = found["power"], found["false_alarm_rate"], found["mean_time"]
    assert figures == pytest.approx((power, alarms, time), abs=6e-6)


def opinions(traits, tabled):
    """From tables, or else path by path. The two share no code."""
    sensor = Diffusion(**traits)
    sensor._alike = int(tabled)
    world = abm.World(abm.load("condorcet-jury").task, np.resize(np.int8([1, -1]), 120_000))
    return sensor, world.state, sensor.sense(world, np.random.default_rng(3))


@pytest.mark.parametrize("tabled", [True, False])
@pytest.mark.parametrize(
    "traits",
    [
        EVERYTHING | {"qualities": [0.4, 2.5]},
        {"drift": 6, "bound": 1, "start": -0.9},
        {"drift": 2, "bound": 3, "collapse": 8, "start": 0.5},
        {"drift": 0.5, "deadline": 2, "start": 1, "drift_sd": 1, "confidence_delay": 1},
    ],
)
def test_draws_match_the_listed_outcomes_and_confidence_is_calibrated(traits, tabled):
    sensor, states, seen = opinions(traits, tabled)
    task = abm.load("condorcet-jury").task
    skill = sensor.skill(task)
    for state, yes in ((1, skill.sensitivity), (-1, skill.false_alarm_rate)):
        listed, own = sensor.outcomes(abm.Situation(task, state)), states == state
        assert sum(x.chance.sum() for x in listed) == pytest.approx(1, abs=1e-5)
        assert abs(np.mean(seen.vote[own] > 0) - yes) <= SIGMAS * np.sqrt(
            yes * (1 - yes) / own.sum()
        )
        for figure in (lambda x: x.time, lambda x: x.time * x.vote, lambda x: np.tanh(x.llr / 4)):
            assert mean_is(
                figure(seen)[own], sum(np.sum(x.chance * figure(x)) for x in listed), 1e-9
            )
    surprise = (states > 0) - expit(seen.llr)
    for weight in (np.tanh(seen.llr), seen.vote * seen.time):
        assert abs(np.mean(surprise * weight)) <= SIGMAS * np.sqrt(
            np.mean(expit(seen.llr) * expit(-seen.llr) * weight**2) / states.size
        )


def test_all_the_traits_together_agree_with_a_walk_in_small_steps():
    """Broadie, Glasserman & Kou: bounds moved in by 0.5826 σ √dt undo the steps' bias."""
    rng, size, step = np.random.default_rng(4), 40_000, 0.002
    drift, x, time = rng.normal(0.6, 0.5, size), np.full(size, -0.3), np.full(size, 1.4)
    going = np.arange(size)
    for now in np.arange(1, 701) * step:
        x[going] += drift[going] * step + 0.8 * np.sqrt(step) * rng.standard_normal(going.size)
        ended = np.abs(x[going]) >= 1.2 * np.exp(-0.4 * now) - 0.5826 * 0.8 * np.sqrt(step)
        time[going[ended]], going = now, going[~ended]
    later = x + 0.5 * drift + 0.8 * np.sqrt(0.5) * rng.standard_normal(size)
    llr = 2 * 0.6 * (later + 0.3) / (0.8**2 + 0.5**2 * (time + 0.5))
    listed = Diffusion(**EVERYTHING).outcomes(abm.Situation(abm.load("condorcet-jury").task, 1))
    for name, values in (("vote", np.sign(x)), ("time", time + 0.2), ("llr", llr)):
        assert mean_is(values, sum(np.sum(each.chance * getattr(each, name)) for each in listed))


@pytest.mark.parametrize("drift", [1, 40, 1000])
def test_the_chances_under_collapsing_bounds_add_up_however_soon_it_stops(drift):
    given = abm.Situation(abm.load("condorcet-jury").task, 1)
    listed = Diffusion(drift=drift, bound=1, collapse=0.5).outcomes(given)
    assert sum(each.chance.sum() for each in listed) == pytest.approx(1, abs=5e-5)


def test_a_drawn_member_knows_its_own_skill():
    drawn = {"distribution": "uniform", "low": 0.6, "high": 2}
    model = stepped(alone(**ALL | {"bound": drawn}), 5000)
    member = model.members[0]
    for i in range(3):
        own = Diffusion(**ALL | {"bound": member.traits.sensor.bound[i]}).skill(model.task)
        assert member.skill.sensitivity[i] == pytest.approx(own.sensitivity, abs=1e-5)
        assert member.skill.specificity[i] == pytest.approx(own.specificity, abs=1e-5)


@pytest.mark.parametrize(
    ("traits", "message"),
    [
        ({"bound": 1, "start": -1}, "start: must always lie between"),
        ({"bound": [2, 1], "start": [0, 1.5]}, "start: must always lie between"),
        ({"bound": 1, "start": {"distribution": "normal", "mean": 0, "sd": 0.1}}, "low and a high"),
        ({"deadline": 1, "collapse": 1}, "collapse: needs a bound"),
        ({"bound": 100, "collapse": 1}, "collapse: is too fast"),
        ({"bound": 1, "start": 0.5, "noise": 1e-3}, "drift: is too fast"),
    ],
)
def test_a_slip_is_named(traits, message):
    with pytest.raises(abm.InputError, match=message):
        alone(drift=1, **traits)
