"""What a diffusion's path says of the state (Marshall eq. 9), and how it goes on after the vote.

`traits` are the start, the drift, σ² and drift_sd²: all numbers, or all arrays like the paths'.
"""

from typing import Any

import numpy as np
from numba import uint64
from numba.extending import register_jitable

from abm.numerics.arrays import Floats, Values
from abm.numerics.compiling import compiled
from abm.numerics.draws import FUSED, PIECE, fill_normal, quick_exp, quick_log
from abm.numerics.kernels import at


@compiled(inline="always")
def terms(position: float, time: float, traits: Any, i: Any) -> tuple[float, float]:
    """The evidence x μ/σ² and the budget t μ²/σ² at quality 1. A drift that varies widens σ²."""
    start, drift, noise, spread = traits
    gain = at(drift, i) / (at(noise, i) + at(spread, i) * time)
    return gain * (position - at(start, i)), gain * at(drift, i) * time


@compiled(inline="always")
def log_likelihood(quality: float, evidence: float, budget: float) -> float:
    """One exponent of eq. 9."""
    return quality * evidence - quality * quality / 2 * budget


@compiled(fastmath=FUSED)
def llr(position: Floats, time: Floats, traits: Any, qualities: Floats, chances: Floats) -> Floats:
    """In several loops over each piece, which then run on many values at once."""
    found, evidence, budget = np.empty(position.size), np.empty(PIECE), np.empty(PIECE)
    tops, sums = np.empty((2, PIECE)), np.empty((2, PIECE))
    for first in range(0, found.size, PIECE):
        piece = found[first : first + PIECE]
        for i in range(piece.size):
            place = uint64(first + i)
            evidence[i], budget[i] = terms(position[place], time[place], traits, place)
        if qualities.size == 1:
            for i in range(piece.size):
                piece[i] = 2 * qualities[0] * evidence[i]
            continue
        for side in range(2):
            top, total, towards = tops[side], sums[side], 1.0 - 2 * side
            top[:], total[:] = -np.inf, 0.0
            for quality in qualities:
                for i in range(piece.size):
                    top[i] = max(top[i], log_likelihood(quality, towards * evidence[i], budget[i]))
            for k in range(qualities.size):
                quality, chance = qualities[k], chances[k]
                for i in range(piece.size):
                    term = log_likelihood(quality, towards * evidence[i], budget[i]) - top[i]
                    total[i] += chance * quick_exp(max(term, -600.0))
        for i in range(piece.size):
            piece[i] = tops[0, i] - tops[1, i] + quick_log(sums[0, i] / sums[1, i])
    return found


@register_jitable
def afterwards(
    gained: Values, time: Values, delay: Values, drift: Values, noise: Values, spread: Values
) -> tuple[Values, Values]:
    """The mean and sd of further evidence. What the path showed of its own drift carries over."""
    share = spread / (noise + spread * time)
    mean = delay * (drift + share * (gained - drift * time))
    return mean, np.sqrt(noise * delay * (1 + share * delay))


@compiled(fastmath=FUSED)
def carried_on(
    key: Any, multiple: Floats, position: Floats, time: Floats, delay: Any, traits: Any
) -> Floats:
    """Where each path is after the delay, if its mean drift is this multiple of the trait."""
    start, drift, noise, spread = traits
    later, scores = np.empty(position.size), np.empty(PIECE)
    for first in range(0, later.size, PIECE):
        fill_normal(key, first, scores)
        for step in range(min(PIECE, later.size - first)):
            i = uint64(first + step)
            own = multiple[i] * at(drift, i), at(noise, i), at(spread, i)
            mean, sd = afterwards(position[i] - at(start, i), time[i], at(delay, i), *own)
            later[i] = position[i] + mean + sd * scores[step]
    return later
