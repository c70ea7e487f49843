"""The few loops that NumPy runs several times slower. Import this late: Numba is slow to load.

Each is branch-free, so that the compiler works on many replicate groups per instruction.
"""

from typing import Any

import numpy as np
from numba import types, uint64
from numba.extending import overload

from abm.numerics.compiling import compiled

_PIECE = 512


def at(values: Any, index: Any) -> Any:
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
def _bits(key: Any, index: int) -> Any:
    """Draw number `index` of SplitMix64 (Steele, Lea & Flood 2014).

    NumPy's generators make one number after another. These do not depend on each other, which
    makes a loop over them ten times faster.
    """
    bits = key + uint64(index) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@compiled
def uniform(key: Any, index: int) -> float:
    """The same draw as a number in [0, 1)."""
    return np.int64(_bits(key, index) >> uint64(11)) * 2.0**-53


@compiled
def uniforms(key: Any, size: int) -> np.ndarray:
    """The first `size` such numbers."""
    draws = np.empty(size)
    for i in range(size):
        draws[i] = uniform(key, i)
    return draws


@compiled
def flip(key: Any, state: np.ndarray, if_positive: Any, if_negative: Any) -> np.ndarray:
    """Votes that are yes with one chance where the state is positive, and another where not.

    The first 16 bits of a uniform number nearly always settle a vote, so the rest are drawn only
    when those equal the first 16 bits of the chance.
    """
    votes, words = np.empty(state.size, np.int8), np.empty(_PIECE // 4, np.uint64)
    draws = words.view(np.uint16)
    for first in range(0, state.size, _PIECE):
        states, vote = state[first : first + _PIECE], votes[first : first + _PIECE]
        for i in range((vote.size + 3) // 4):
            words[i] = _bits(key, first + i)
        nearest = np.uint16(1)
        for i in range(vote.size):
            place = uint64(first + i)
            positive, negative = _leading(at(if_positive, place)), _leading(at(if_negative, place))
            limit = positive if states[i] > 0 else negative
            vote[i] = 1 if draws[i] < limit else -1
            nearest = min(nearest, np.uint16(draws[i] ^ limit))
        for i in range(vote.size if nearest == 0 else 0):
            chance = at(if_positive, first + i) if states[i] > 0 else at(if_negative, first + i)
            if draws[i] == _leading(chance):
                vote[i] = 1 if uniform(key, -1 - first - i) < chance * 2**16 - draws[i] else -1
    return votes


@compiled
def _leading(chance: float) -> Any:
    return np.uint16(np.int32(min(chance * 2**16, 2.0**16 - 1)))


@compiled
def add(total: np.ndarray, ballots: np.ndarray) -> None:
    """Add one member's ballot to each total."""
    for i in range(total.size):
        total[i] += ballots[i]


@compiled
def add_votes(total: np.ndarray, vote: np.ndarray, if_yes: Any, if_no: Any) -> None:
    """The same for a member who has two to choose from."""
    for i in range(total.size):
        first, second = at(if_yes, i), at(if_no, i)
        total[i] += first if vote[i] > 0 else second


@compiled
def add_count(total: Any, balance: np.ndarray, members: int, if_yes: float, if_no: float) -> None:
    """Add the ballots of like members whose votes sum to `balance`."""
    for i in range(total.size):
        yes, no = (members + balance[i]) / 2, (members - balance[i]) / 2
        total[i] += (yes * if_yes if yes else 0.0) + (no * if_no if no else 0.0)


@compiled
def keep_score(right: np.ndarray, vote: np.ndarray, answer: Any, shown: Any, kept: float) -> None:
    """Fade a record, then add a mark for each vote that agrees with an answer that was shown."""
    for i in range(right.size):
        right[i] = kept * right[i] + (1 + vote[i] * answer[i]) / 2 * at(shown, i)


@compiled
def look_up(ballots: np.ndarray, vote: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each ballot from a table of (yes or no, number of right votes so far)."""
    found = np.empty(vote.size)
    for i in range(vote.size):
        found[i] = ballots[uint64(vote[i] < 0), uint64(np.int64(right[i]))]
    return found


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


@compiled(fastmath={"reassoc"})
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
def price_each(state: np.ndarray, verdict: np.ndarray, bases: Any, stakes: Any) -> np.ndarray:
    """Each decision's base + stake × error, with a base and a stake for each state."""
    losses = np.empty(state.size)
    for i in range(state.size):
        if_positive = (bases[0] + stakes[0]) - stakes[0] * verdict[i]
        losses[i] = if_positive if state[i] > 0 else bases[1] + stakes[1] * verdict[i]
    return losses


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


@compiled
def choose(where: np.ndarray, if_so: np.ndarray, if_not: np.ndarray) -> np.ndarray:
    """`np.where`, which is ten times slower when its choices are random."""
    chosen = np.empty_like(if_not)
    for i in range(chosen.size):
        first, second = if_so[i], if_not[i]
        chosen[i] = first if where[i] else second
    return chosen


@compiled
def score_by_kind(
    case: Any, kinds: int, state: Any, verdict: Any, miss: float, alarm: float, delay: Any
) -> np.ndarray:
    """By kind and then by positive and negative state: the count, and Σ error, cost and cost²."""
    sums = np.zeros((kinds, 2, 4))
    for i in range(state.size):
        negative = state[i] < 0
        error = abs(verdict[i] - (not negative))
        cost = error * (alarm if negative else miss) + at(delay, i)
        for figure, value in enumerate((1.0, error, cost, cost * cost)):
            sums[uint64(case[i]), uint64(negative), figure] += value
    return sums


@compiled
def tidy_views(views: np.ndarray, before: np.ndarray) -> tuple[np.ndarray, bool]:
    """Within ±1e300, and 0 where all but nothing is left of those before; and if none is NaN."""
    tidy, valid = np.empty(views.size), True
    for i in range(views.size):
        valid &= views[i] == views[i]
        kept = abs(views[i]) > 1e-13 * abs(before[i])
        tidy[i] = min(max(views[i], -1e300), 1e300) if kept else 0.0
    return tidy, valid
