"""Continuous draws at about a nanosecond each. Import this late: Numba is slow to load.

Normal noise comes from series that run on many values per instruction. Any other distribution
comes from a table of its inverse.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numba import types, uint64
from numba.extending import intrinsic

from abm.numerics.arrays import Floats, Signs, Values
from abm.numerics.compiling import compiled
from abm.numerics.kernels import at, uniform

PIECE = 512
ERROR = 1e-9
"""The most that a table is off, as a share of the value or else of the distribution's scale."""
_OCTAVES, _PARTS = 20, 64
"""A table halves the chance of each tail so often, and cuts each half into so many cubics."""
_SIDE = _OCTAVES * _PARTS + 1
_SHIFT = 52 - 6
FUSED = {"contract"}
"""Lets the compiler multiply and add in one step."""

_intrinsic: Any = intrinsic


@_intrinsic
def _bits_of(context: Any, number: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(types.int64))

    return types.int64(types.float64), code


@_intrinsic
def _float_of(context: Any, bits: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(types.float64))

    return types.float64(types.int64), code


@compiled(inline="always", fastmath=FUSED)
def quick_log(number: float) -> float:
    """Of a positive number, to 1e-13. libm's takes one value at a time."""
    bits = _bits_of(number)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # which leaves from √½ to √2
    rest = _float_of(bits - (exponent << 52))
    odd, series = (rest - 1) / (rest + 1), 1 / 15
    for power in (13, 11, 9, 7, 5, 3, 1):
        series = series * (odd * odd) + 1 / power
    return exponent * np.log(2.0) + 2 * odd * series


@compiled(inline="always", fastmath=FUSED)
def quick_exp(number: float) -> float:
    """Of a number from -700 to 700, to 1e-13, and likewise for many values at once."""
    halvings = np.floor(number * (1 / np.log(2.0)) + 0.5)
    rest, series = number - halvings * np.log(2.0), 1.0
    for power in (11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1):
        series = 1 + series * (rest * (1 / power))
    return _float_of(_bits_of(series) + (np.int64(np.int32(halvings)) << 52))


@compiled(inline="always", fastmath=FUSED)
def normal_pair(key: Any, index: int) -> tuple[float, float]:
    """Two standard normal draws from uniform ones `index` and `index + 1` (Box & Muller 1958)."""
    radius = np.sqrt(abs(2 * quick_log(1 - uniform(key, index))))
    half = np.pi * (uniform(key, index + 1) - 0.5)
    square, sine, cosine = half * half, 1.0, 1.0
    for power in (17, 15, 13, 11, 9, 7, 5, 3):
        sine = 1 - sine * square * (1 / (power * (power - 1)))
        cosine = 1 - cosine * square * (1 / ((power - 1) * (power - 2)))
    sine *= half
    return radius * 2 * sine * cosine, radius * (cosine * cosine - sine * sine)


@compiled(fastmath=FUSED)
def fill_normal(key: Any, drawn: int, out: Floats) -> None:
    """An even number of standard normal draws, using as many uniform ones from number `drawn`."""
    first, second = out[: out.size // 2], out[out.size // 2 :]
    for i in range(first.size):
        first[i], second[i] = normal_pair(key, drawn + 2 * i)


@compiled(fastmath=FUSED)
def noise(key: Any, state: Signs, mean: Any, own: float, common: float, shared: Any) -> Floats:
    """state × mean + own × a fresh normal draw + common × shared."""
    values, fresh = np.empty(state.size), np.empty(PIECE)
    for first in range(0, state.size, PIECE):
        fill_normal(key, first, fresh)
        for i in range(min(PIECE, state.size - first)):
            place = uint64(first + i)
            values[place] = (
                state[place] * at(mean, place) + own * fresh[i] + common * at(shared, place)
            )
    return values


@compiled(fastmath=FUSED)
def noisy_votes(
    key: Any,
    state: Signs,
    if_positive: Any,
    if_negative: Any,
    own: float,
    common: float,
    shared: Any,
) -> Signs:
    """Yes where such noise is above 0, with one mean in each state."""
    votes, fresh = np.empty(state.size, np.int8), np.empty(PIECE)
    for first in range(0, state.size, PIECE):
        fill_normal(key, first, fresh)
        for i in range(min(PIECE, state.size - first)):
            place = uint64(first + i)
            means = at(if_positive, place), at(if_negative, place)
            value = own * fresh[i] + common * at(shared, place)
            votes[place] = 1 if value > -(means[0] if state[place] > 0 else means[1]) else -1
    return votes


@compiled(inline="always")
def locate(share: float) -> tuple[int, float]:
    """A share's cubic, and how far along it that is. The float's own bits are its logarithm."""
    bits = _bits_of(min(share, 1 - share))
    cubic = min(max((0x3FE0000000000000 - 1 - bits) >> _SHIFT, 0), _SIDE - 1)
    along = (bits - 0x3FE0000000000000 + ((cubic + 1) << _SHIFT)) * 2.0**-_SHIFT
    return 4 * (cubic + _SIDE * (share > 0.5)), along


@compiled(inline="always", fastmath=FUSED)
def cubic_at(table: Floats, first: Any, along: float) -> float:
    """The value of the cubic whose terms begin at `first`."""
    high = table[first + uint64(2)] + along * table[first + uint64(3)]
    return table[first] + along * (table[first + uint64(1)] + along * high)


@compiled(fastmath=FUSED)
def _look_up(table: Floats, shares: Floats) -> tuple[Floats, int]:
    """Two loops over each piece, so that the first can run on many values at once."""
    values, missing = np.empty(shares.size), 0
    firsts, alongs = np.empty(PIECE, np.uint32), np.empty(PIECE)
    for start in range(0, shares.size, PIECE):
        share, value = shares[start : start + PIECE], values[start : start + PIECE]
        for i in range(share.size):
            firsts[i], alongs[i] = locate(share[i])
        for i in range(share.size):
            value[i] = cubic_at(table, uint64(firsts[i]), alongs[i])
        for i in range(share.size):
            missing += value[i] != value[i]
    return values, missing


Exactly = Callable[[Floats, bool], Floats]
"""A function of a share: from the share itself, or with True from 1 less the share."""


@cache
def _places() -> tuple[Floats, Floats]:
    """Where each cubic is fitted and where it is checked, as tails; and the fit's matrix."""
    cubics = np.arange(_SIDE - 1)
    octave, part = np.divmod(cubics, _PARTS)
    width = (2.0 ** -(octave + 2) / _PARTS)[:, None]
    along = np.array([0, 0.25, 0.75, 1, 0.5])
    tails = (2 * _PARTS - 1 - part)[:, None] * width + along * width
    return tails, np.linalg.inv(np.vander(along[:4], increasing=True)).T


def table_of(values: Floats) -> Floats:
    """Cubics through a function's values at `table_places`, with NaN where one would be off."""
    values = values.reshape(2, _SIDE - 1, 5)
    with np.errstate(invalid="ignore", over="ignore"):
        terms = values[..., :4] @ _places()[1]
        scale = np.abs(values[:, _PARTS - 1, 0] - values[:, 0, 3]).max()
        off = np.abs(terms @ 0.5 ** np.arange(4) - values[..., 4])
        terms[~(off <= ERROR / 2 * np.maximum(np.abs(values[..., 4]), min(scale, 1)))] = np.nan
    return np.concatenate([terms, np.full((2, 1, 4), np.nan)], axis=1).ravel()


def table_places() -> Floats:
    """The tails at which a table needs a function, on each side."""
    return _places()[0].ravel()


def exactly(function: Exactly, shares: Floats) -> Floats:
    """Its values, each from the nearer end."""
    values, upper = np.empty(shares.size), shares > 0.5
    values[~upper] = function(shares[~upper], False)
    values[upper] = function(1 - shares[upper], True)
    return values


@dataclass(frozen=True)
class Tabled:
    """A function on [0, 1], such as a quantile, made quick.

    The far tails, and any place where a cubic would not do, are worked out exactly.
    """

    function: Exactly
    table: Floats

    @classmethod
    def of(cls, function: Exactly) -> Self:
        """This takes as long as some 13,000 exact values."""
        return cls(
            function, table_of(np.array([function(table_places(), x) for x in (False, True)]))
        )

    def __call__(self, shares: Values) -> Floats:
        """Its values."""
        flat = np.ravel(np.asarray(shares, float))
        values, missing = _look_up(self.table, flat)
        if missing:
            gaps = np.isnan(values)
            values[gaps] = exactly(self.function, flat[gaps])
        return values.reshape(np.shape(shares))


@cache
def normal_quantile() -> Tabled:
    """Φ⁻¹."""
    from scipy.special import ndtri

    return Tabled.of(lambda tails, upper: -ndtri(tails) if upper else ndtri(tails))
