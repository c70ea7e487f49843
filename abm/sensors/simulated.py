"""The skill of a sensor whose ln B has no closed form, from a fixed sample of it."""

from functools import lru_cache

import numpy as np

from abm.numerics.arrays import Values

_TRUSTED = 10
"""So many values at each end of a sample are too noisy to stand for its tail."""


@lru_cache(8)
def normal_scores(count: int) -> np.ndarray:
    """Evenly spaced quantiles of the standard normal."""
    from scipy.special import ndtri

    return ndtri((np.arange(count) + 0.5) / count)


def probit_above(ordered: np.ndarray, threshold: float) -> Values:
    """Φ⁻¹ of the chance of passing `threshold`, from a sample in ascending order.

    Beyond the sample the tail is continued as a normal one, so that a member who made no mistake
    in it is not taken to be infallible.
    """
    values, scores = (each[_TRUSTED:-_TRUSTED] for each in (ordered, normal_scores(ordered.size)))
    beyond = threshold - np.clip(threshold, values[0], values[-1])
    return -np.interp(threshold, values, scores) - beyond / (ordered.std() + 1e-12)
