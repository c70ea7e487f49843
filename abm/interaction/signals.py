"""Confidence as others hear it. Cascades compile this too, so import it late."""

import numpy as np
from numba.extending import register_jitable

from abm.numerics.arrays import Alike, Floats


@register_jitable
def signal(believed: Alike, inflation: Alike | float, levels: int) -> Alike:
    """What the others hear, as log-odds; `levels` is 0 for a member who can signal any value.

    The levels cut the probabilities from ½ to 1 into equal bands, each heard as its middle. One on
    an edge belongs to the band above, even if rounding has left it just below.
    """
    claimed = inflation * believed
    if levels == 0:
        return claimed
    # tanh(x/2) is 2p - 1 for log-odds x.
    band = np.minimum(np.floor(np.tanh(np.abs(claimed) / 2) * levels + 1e-9), levels - 1)
    return np.sign(claimed) * 2 * np.arctanh((band + 0.5) / levels)


def split_at_bands(claimed: Floats, widths: Floats, levels: int) -> list[tuple[Floats, Floats]]:
    """Ranges of confidence cut at the nearest band's edge: each part's share, and a value in it."""
    nearest = np.clip(np.rint(np.tanh(claimed / 2) * levels), 1 - levels, levels - 1)
    edge, wide = 2 * np.arctanh(nearest / levels), np.where(widths > 0, widths, 1)
    below = np.where(widths > 0, np.clip((edge - claimed) / wide + 0.5, 0, 1), 1)
    ends = np.minimum(claimed, edge - 1e-6), np.maximum(claimed, edge + 1e-6)
    return [(below, np.where(widths > 0, ends[0], claimed)), (1 - below, ends[1])]
