"""Diffusion decisions with their confidence, as time per decision on one core.

Ours is a whole `abm.run` of 11 `diffusion-confidence` members under the `confidence` rule. Each
rival only draws the quality, the choice and the time, and works out no confidence.
PyDDM's time to solve for its densities is left out. ssm-simulators steps at its default 0.001.
"""

import logging

import numpy as np
import pyddm
from polyagamma import random_polyagamma
from ssms.basic_simulators.simulator import simulator

import abm
from benchmarks.harness import in_turns, race
from benchmarks.paths import opinions

DRIFTS = np.array([0.1, 0.3, 3])
BLOCK = 2**16
rng = np.random.Generator(np.random.SFC64(1))


def by_polyagamma(size):
    drift = DRIFTS[rng.integers(3, size=size)]
    vote = 2.0 * (rng.random(size) * (1 + np.exp(-2 * drift)) < 1) - 1
    time = 4 * random_polyagamma(1, 2 * drift, random_state=rng)
    return time, vote


def by_pyddm(solutions, size):
    counts = rng.multinomial(size, [1 / 3] * 3)
    samples = [each.sample(int(count)) for each, count in zip(solutions, counts, strict=True)]
    right, wrong = (
        np.concatenate([getattr(each, side) for each in samples])
        for side in ("choice_upper", "choice_lower")
    )
    return np.concatenate([right, wrong]), right.size


def by_ssm_simulators(size):
    theta = [[drift, 1, 0.5, 0] for drift in DRIFTS]
    found = simulator(np.array(theta), model="ddm", n_samples=size // 3, random_state=1)
    return found["rts"].ravel(), found["choices"].ravel()


TRAITS = {
    "start": 0.3,
    "collapse": 0.5,
    "drift_sd": 0.7,
    "non_decision_time": 0.2,
    "confidence_delay": 0.5,
}


def closing_at(rate):
    return lambda t: np.exp(-rate * t)


def check_against_pyddm():
    """Its Fokker-Planck solution must give our chance of a right vote, and our mean time."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)
    for keys in (["start"], ["collapse"], ["drift_sd"], list(TRAITS)):
        own = dict.fromkeys(TRAITS, 0) | {key: TRAITS[key] for key in keys}
        theirs = np.zeros(2)
        for node, weight in zip(nodes, weights, strict=True) if own["drift_sd"] else [(0, 1)]:
            solved = pyddm.gddm(
                drift=0.8 + own["drift_sd"] * node,
                bound=closing_at(own["collapse"]),
                starting_position=own["start"],
                nondecision=own["non_decision_time"],
                **{"mixture_coef": 0, "T_dur": 8, "dt": 0.001, "dx": 0.002},
            ).solve()
            times = solved.t_domain @ (solved.choice_upper + solved.choice_lower)
            theirs += weight * np.array([solved.prob("correct"), times])
        theirs /= weights.sum() if own["drift_sd"] else 1
        one = {"sensor": "diffusion", "drift": 0.8, "bound": 1, **own}
        setup = {"rules": ["majority"], "world": {"prior": 1}, "members": {"one": one}}
        ours = abm.run(setup, exact=True).rules["majority"]
        np.testing.assert_allclose([ours["power"], ours["mean_time"]], theirs, atol=2e-3)


def traits_against_plain():
    for mixture, qualities in {"one quality": [1], "three qualities": DRIFTS.tolist()}.items():
        plain = {"rules": ["confidence"], "members.observers.count": 11}
        plain["members.observers.qualities"] = qualities
        for name, keys in {**{f"`{key}`": [key] for key in TRAITS}, "all five": TRAITS}.items():
            changes = {f"members.observers.{key}": TRAITS[key] for key in keys}
            both = (abm.load("diffusion-confidence", plain | x) for x in (changes, {}))
            times = in_turns(*(opinions(each, 2**22) for each in both))
            yield race(f"{name}, {mixture}", "our plain diffusion", *times, "0.5×")


def measure(options):
    logging.getLogger("pyddm").setLevel(logging.ERROR)
    check_against_pyddm()
    yield from traits_against_plain()
    changes = {"rules": ["confidence"], "members.observers.count": 11}
    ours, timed = (
        opinions(abm.load("diffusion-confidence", changes | deadline), 2**22)
        for deadline in ({}, {"members.observers.deadline": 0.8})
    )
    yield race(
        "a diffusion decision with a deadline", "ours without one", *in_turns(timed, ours), "0.5×"
    )
    models = [
        pyddm.gddm(drift=drift, bound=1, mixture_coef=0, T_dur=15, dt=0.005) for drift in DRIFTS
    ]
    solutions = [model.solve() for model in models]
    rivals = (
        ("polyagamma", by_polyagamma, 30, "6×"),
        ("PyDDM `Solution.sample`", lambda size: by_pyddm(solutions, size), 10, "6×"),
        ("ssm-simulators", by_ssm_simulators, 1, "300×"),
    )
    for name, rival, blocks, target in rivals:
        np.testing.assert_allclose(rival(BLOCK)[0].mean(), 0.766, atol=0.06)
        theirs = lambda rival=rival, n=blocks: [rival(BLOCK) for _ in range(n)], blocks * BLOCK
        yield race("a diffusion decision", name, *in_turns(ours, theirs), target)
