"""From true confidence to believed, and from believed to reported. No step changes a vote."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from abm.cohort import Cohort
from abm.task import Values


def misjudgement(traits: Cohort, rng: np.random.Generator, size: int) -> Values:
    """Believed log-odds over true log-odds, in one decision."""
    if not np.any(traits.confidence_noise):
        return traits.overconfidence
    return traits.overconfidence * np.exp(traits.confidence_noise * rng.standard_normal(size))


@register_jitable
def signal(believed: Any, inflation: Any, levels: int) -> Any:
    """What the others hear, as log-odds; `levels` is 0 for a member who can signal any value.

    The levels cut the probabilities from ½ to 1 into equal bands, each heard as its middle.
    """
    claimed = inflation * believed
    if levels == 0:
        return claimed
    # tanh(x/2) is 2p - 1 for log-odds x.
    band = np.minimum(np.floor(np.tanh(np.abs(claimed) / 2) * levels), levels - 1)
    return np.sign(claimed) * 2 * np.arctanh((band + 0.5) / levels)
