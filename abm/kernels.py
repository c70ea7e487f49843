"""The few loops that NumPy runs several times slower. Import this late: Numba is slow to load.

Each is branch-free, so that the compiler works on many replicate groups per instruction.
"""

from typing import Any

import numpy as np
from numba import njit, types, uint64
from numba.extending import overload

compiled: Any = njit(cache=True, nogil=True, error_model="numpy")


def at(values: Any, index: int) -> Any:
    """values[index], or the one number that stands for them all."""
    raise NotImplementedError("only for compiled code")


@overload(at, strict=False)
def _at(values: Any, index: Any) -> Any:
    if isinstance(values, types.Array):
        return lambda values, index: values[index]
    return lambda values, index: values


def fresh_key(rng: np.random.Generator) -> np.uint64:
    """Where in the SplitMix64 sequence a kernel starts to draw."""
    return np.uint64(rng.bit_generator.random_raw())


@compiled
def uniform(key: Any, index: int) -> float:
    """Draw number `index` of SplitMix64 (Steele, Lea & Flood 2014), in [0, 1).

    NumPy's generators make one number after another. These do not depend on each other, which
    makes a loop over them ten times faster.
    """
    bits = key + uint64(index) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> uint64(31))) >> uint64(11)) * 2.0**-53


@compiled
def flip(key: Any, state: np.ndarray, if_positive: Any, if_negative: Any) -> np.ndarray:
    """Votes that are yes with one chance where the state is positive, and another where not."""
    vote = np.empty(state.size, np.int8)
    for i in range(state.size):
        positive, negative = at(if_positive, i), at(if_negative, i)
        vote[i] = 1 if uniform(key, i) < (positive if state[i] > 0 else negative) else -1
    return vote


@compiled
def add_votes(total: np.ndarray, vote: np.ndarray, if_yes: float, if_no: float) -> None:
    """Add one member's ballot to each total."""
    for i in range(total.size):
        total[i] += if_yes if vote[i] > 0 else if_no


@compiled
def keep_strongest(
    strength: np.ndarray,
    yes: np.ndarray,
    tied: np.ndarray,
    vote: np.ndarray,
    if_yes: Any,
    if_no: Any,
    tolerance: float,
) -> None:
    """Count the members whose ballot is the largest in size so far, and how many say yes."""
    for i in range(strength.size):
        first, second = at(if_yes, i), at(if_no, i)
        ballot = first if vote[i] > 0 else second
        says = np.float32(0.5) * (1 + (ballot > tolerance) - (ballot < -tolerance))
        beats = abs(ballot) > strength[i] + tolerance
        matches = abs(ballot) >= strength[i] - tolerance
        yes[i] = yes[i] * (not beats) + says * matches
        tied[i] = tied[i] * (not beats) + matches
        strength[i] = max(strength[i], abs(ballot))


@compiled
def settle(total: np.ndarray, threshold: float, tolerance: float, tie: float) -> np.ndarray:
    """1 above the threshold, 0 below it, and `tie` at it or where certainties cancel."""
    verdict = np.empty(total.size)
    for i in range(total.size):
        margin = total[i] - threshold
        verdict[i] = 1.0 if margin > tolerance else (0.0 if margin < -tolerance else tie)
    return verdict


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def count_errors(state: np.ndarray, verdict: np.ndarray, baseline: np.ndarray) -> Any:
    """Sums of error, error² and (verdict - baseline)², in the positive and the negative worlds."""
    misses = misses2 = apart_positive = alarms = alarms2 = apart_negative = 0.0
    for i in range(state.size):
        positive = 1.0 if state[i] > 0 else 0.0
        miss, alarm = positive * (1 - verdict[i]), (1 - positive) * verdict[i]
        apart = (verdict[i] - baseline[i]) ** 2
        misses += miss
        misses2 += miss * miss
        apart_positive += positive * apart
        alarms += alarm
        alarms2 += alarm * alarm
        apart_negative += (1 - positive) * apart
    return (misses, misses2, apart_positive), (alarms, alarms2, apart_negative)


@compiled
def convolve_coins(steps: np.ndarray, chances: np.ndarray, floor: float) -> Any:
    """The distribution of Σ step × coin for whole steps, as (first value, probabilities).

    Ends that fall below `floor` are dropped, so the width follows the spread, not the range.
    """
    old, new = np.empty(256), np.empty(256)
    old[0] = 1.0
    first, start, width = 0, 0, 1
    for member in range(steps.size):
        step, chance = steps[member], chances[member]
        if width + step > new.size:
            new = np.empty(2 * (width + step))
        source, stay, move = old[start : start + width], new[:width], new[step : width + step]
        new[width : width + step] = 0.0
        for i in range(width):
            stay[i] = (1 - chance) * source[i]
        for i in range(width):
            move[i] += chance * source[i]
        start, end = 0, width + step
        while new[start] < floor:
            start += 1
        while new[end - 1] < floor:
            end -= 1
        first, width = first + start, end - start
        old, new = new, old
    return first, old[start : start + width].copy()
