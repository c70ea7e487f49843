"""Every table in these tests is simulated, or typed out in the test."""

import numpy as np
import pandas as pd
import pytest

from abm.panels.simulate import simulate_votes

SENSITIVITY = [0.9, 0.8, 0.7, 0.6, 0.85, 0.25]
SPECIFICITY = [0.7, 0.85, 0.75, 0.65, 0.9, 0.3]


@pytest.fixture(scope="session")
def rates():
    return {"sensitivity": SENSITIVITY, "specificity": SPECIFICITY}


@pytest.fixture(scope="session")
def simulate(rates):
    def table(cases, seed=1, cohort=rates, **world):
        scenario = {"seed": seed, "world": {"prior": 0.3} | world, "members": {"m": cohort}}
        return simulate_votes(scenario, cases)

    return table


@pytest.fixture(scope="session")
def graded(simulate):
    """Overconfident members who share errors, with a fifth of the votes missing."""
    cohort = {"sensor": "gaussian", "d_prime": [2, 1.5, 1, 1, 0.5], "overconfidence": 3}
    return simulate(300, cohort=cohort, correlation=0.3).sample(frac=0.8, random_state=0)


@pytest.fixture(scope="session")
def wide():
    def table(accuracies, copies=0, flips=0.0, cases=500, seed=0, prior=0.35):
        """A wide table and its truth. A copy is the first member with some votes flipped."""
        rng = np.random.default_rng(seed)
        truth = rng.random(cases) < prior
        votes = {f"m{x}": truth ^ (rng.random(cases) > each) for x, each in enumerate(accuracies)}
        votes |= {f"copy{x}": votes["m0"] ^ (rng.random(cases) < flips) for x in range(copies)}
        return pd.DataFrame(votes), pd.Series(truth)

    return table
