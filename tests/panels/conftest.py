"""Every table in these tests is simulated by the model, or typed out in the test."""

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
