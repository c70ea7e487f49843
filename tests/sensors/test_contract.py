"""What every sensor must do."""

import numpy as np
import pytest
from scipy.special import expit
from support import SIGMAS, group, mean_is, stepped

from abm.world import World

SPREAD = {"distribution": "uniform", "low": 0.3, "high": 0.95}
MIXED = {"sensor": "diffusion", "qualities": [0.1, 0.5, 3], "quality_weights": [3, 1, 2]}
SENSORS = {
    "accuracy": {"sensitivity": 0.9, "specificity": 0.6},
    "drawn accuracy": {"accuracy": SPREAD},
    "correlated accuracy": {"sensitivity": 0.9, "specificity": 0.6, "world": {"correlation": 0.5}},
    "gaussian": {"sensor": "gaussian", "d_prime": 1.3},
    "gaussian with a criterion": {"sensor": "gaussian", "d_prime": SPREAD, "criterion": -0.4},
    "gaussian with a cue": {
        "sensor": "gaussian",
        "d_prime": 1,
        "follows_shared_cue": 0.3,
        "world": {"shared_cue": 0.8},
    },
    "bound": MIXED | {"drift": 0.8, "bound": 1.5, "noise": 1.3},
    "deadline": MIXED | {"drift": 0.8, "deadline": 0.7, "noise": 0.8},
    "both": MIXED | {"drift": 0.8, "bound": 1.2, "deadline": 0.9, "noise": 1.1},
    "early deadline": MIXED | {"drift": 3, "bound": 1, "deadline": 0.07},
    "drawn diffusion": MIXED | {"drift": SPREAD, "bound": SPREAD, "deadline": SPREAD},
}


@pytest.fixture(params=SENSORS, scope="module")
def model(request):
    return stepped(group(["majority"], prior=0.35, **SENSORS[request.param]))


def test_it_is_as_often_right_as_it_says(model):
    (member,), positive = model.agents, model.world.state > 0
    yes = member.opinion.vote > 0
    assert mean_is((yes - member.skill.sensitivity)[positive], 0)
    assert mean_is((~yes - member.skill.specificity)[~positive], 0)


def test_its_llr_is_calibrated(model):
    (member,) = model.agents
    claimed = expit(member.opinion.llr + np.log(0.35 / 0.65))
    for band in np.array_split(np.argsort(claimed, kind="stable"), 10):
        error = np.sqrt(np.sum(claimed[band] * (1 - claimed[band])))
        assert abs(np.sum(model.world.state[band] > 0) - claimed[band].sum()) <= SIGMAS * error


@pytest.mark.parametrize("chance", [0, 2.0**-18, 0.3, 1 - 2.0**-18, 1])
def test_a_coin_is_fair_beyond_the_sixteen_bits_that_usually_settle_it(chance):
    world, rng = World(None, np.ones(2**22 + 3, np.int8)), np.random.default_rng(1)
    yes = sum(np.count_nonzero(world.flip(rng, float(chance), 0.5) > 0) for _ in range(40))
    flips = 40 * world.size
    assert abs(yes - flips * chance) <= SIGMAS * np.sqrt(flips * chance * (1 - chance))
