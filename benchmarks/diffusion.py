"""Diffusion decisions with their confidence, as time per decision on one core.

Ours is a whole `abm.run` of the bundled `diffusion-confidence` group under the `confidence` rule.
Each rival draws the quality, the choice and the time, and gets eq. 9 from the same tuned NumPy.
PyDDM's time to solve for its densities is left out. ssm-simulators steps at its default 0.001.
"""

import logging

import numpy as np
import pyddm
from polyagamma import random_polyagamma
from ssms.basic_simulators.simulator import simulator

import abm
from benchmarks.harness import race, seconds

DRIFTS = np.array([0.1, 0.3, 3])
BLOCK = 2**16
rng = np.random.Generator(np.random.SFC64(1))


def confidence(vote, time):
    """Eq. 9 at a bound of 1, where the two sums share their exponentials."""
    decay = np.exp(np.multiply.outer(-(DRIFTS**2) / 2, time))
    return vote * np.log((np.exp(DRIFTS) @ decay) / (np.exp(-DRIFTS) @ decay))


def by_polyagamma(size):
    drift = DRIFTS[rng.integers(3, size=size)]
    vote = 2.0 * (rng.random(size) * (1 + np.exp(-2 * drift)) < 1) - 1
    time = 4 * random_polyagamma(1, 2 * drift, random_state=rng)
    return time, confidence(vote, time)


def by_pyddm(solutions, size):
    counts = rng.multinomial(size, [1 / 3] * 3)
    samples = [each.sample(int(count)) for each, count in zip(solutions, counts, strict=True)]
    right, wrong = (
        np.concatenate([getattr(each, side) for each in samples])
        for side in ("choice_upper", "choice_lower")
    )
    time = np.concatenate([right, wrong])
    return time, confidence(np.repeat([1.0, -1.0], [right.size, wrong.size]), time)


def by_ssm_simulators(size):
    theta = [[drift, 1, 0.5, 0] for drift in DRIFTS]
    found = simulator(np.array(theta), model="ddm", n_samples=size // 3, random_state=1)
    time = found["rts"].ravel()
    return time, confidence(found["choices"].ravel(), time)


def measure(options):
    logging.getLogger("pyddm").setLevel(logging.ERROR)
    scenario = abm.load("diffusion-confidence", {"rules": ["confidence"], "trials": 2**20})
    ours = seconds(lambda: abm.run(scenario, workers=1).to_dict()) / (15 * 2**20)
    models = [
        pyddm.gddm(drift=drift, bound=1, mixture_coef=0, T_dur=15, dt=0.005) for drift in DRIFTS
    ]
    solutions = [model.solve() for model in models]
    rivals = (
        ("polyagamma", by_polyagamma, 30, "3×"),
        ("PyDDM `Solution.sample`", lambda size: by_pyddm(solutions, size), 10, "3×"),
        ("ssm-simulators", by_ssm_simulators, 1, "300×"),
    )
    for name, rival, blocks, target in rivals:
        np.testing.assert_allclose(rival(BLOCK)[0].mean(), 0.766, atol=0.06)
        theirs = seconds(lambda rival=rival, blocks=blocks: [rival(BLOCK) for _ in range(blocks)])
        yield race("a diffusion decision", name, ours, theirs / (blocks * BLOCK), target)
