"""Logistic regression that falls back on given coefficients where there is little data."""

import numpy as np
from scipy.special import expit


def regress(
    features: np.ndarray,
    positive: np.ndarray,
    offset: np.ndarray | float,
    expected: np.ndarray,
    doubt: np.ndarray,
) -> np.ndarray:
    """The posterior mode under normal priors of mean `expected` and standard deviation `doubt`.

    `features` is (coefficients, observations). scikit-learn has no offset, prior mean or
    fractional outcome, so this is Newton's method, halving any step that does not help.
    """

    def cost(at: np.ndarray) -> float:
        score = offset + at @ features
        misfit = np.logaddexp(0, score).sum() - positive @ score
        return float(misfit + np.sum(((at - expected) / doubt) ** 2) / 2)

    found = np.array(expected, dtype=float)
    least = cost(found)
    for _ in range(100):
        chance = expit(offset + found @ features)
        slope = features @ (positive - chance) - (found - expected) / doubt**2
        curvature = (features * (chance * (1 - chance))) @ features.T + np.diag(doubt**-2.0)
        step = np.linalg.solve(curvature, slope)
        if np.abs(step).max() < 1e-4:
            return found + step
        while (reached := cost(found + step)) > least + 1e-9 * abs(least):
            step /= 2
        found, least = found + step, reached
    return found
