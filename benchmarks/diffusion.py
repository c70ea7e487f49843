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
from benchmarks.harness import race, seconds
from benchmarks.paths import per_opinion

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


def measure(options):
    logging.getLogger("pyddm").setLevel(logging.ERROR)
    changes = {"rules": ["confidence"], "members.observers.count": 11}
    ours, timed = (
        per_opinion(abm.load("diffusion-confidence", changes | deadline), 2**22)
        for deadline in ({}, {"members.observers.deadline": 0.8})
    )
    yield race("a diffusion decision with a deadline", "ours without one", timed, ours, "0.5×")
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
        theirs = seconds(lambda rival=rival, blocks=blocks: [rival(BLOCK) for _ in range(blocks)])
        yield race("a diffusion decision", name, ours, theirs / (blocks * BLOCK), target)
