"""The ballots of independent members, each as a list of values with their chances."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from abm.numerics.arrays import Floats


@dataclass(frozen=True)
class Mixtures:
    """One list for each kind of member, end to end."""

    values: Floats
    chances: Floats
    widths: Floats
    """A value stands for a range this wide, or for itself alone if that is 0."""
    sizes: np.ndarray
    """The length of each list."""
    members: np.ndarray
    """How many members there are of each kind."""

    @classmethod
    def of(cls, values: Floats, chances: Floats, widths: Floats) -> Self:
        """From arrays with a row for each member."""
        kept, chances = chances > 0, chances / chances.sum(axis=1, keepdims=True)
        counts = np.ones(len(values), int)
        return cls(values[kept], chances[kept], widths[kept], kept.sum(axis=1), counts)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """All their members as one group."""
        if len(parts) == 1:
            return parts[0]
        names = ("values", "chances", "widths", "sizes", "members")
        return cls(*(np.concatenate([getattr(each, name) for each in parts]) for name in names))

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each list begins."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def is_discrete(self) -> bool:
        """Whether no value stands for a range."""
        return not self.widths.any()

    def by_kind(self, terms: Floats) -> Floats:
        """Each list's sum of terms that have an entry for each value."""
        return np.add.reduceat(terms, self.starts)

    def spread(self, figures: Floats) -> Floats:
        """Each kind's figure for each of its values."""
        return figures if figures.size == 1 else np.repeat(figures, self.sizes)

    def moments(self) -> tuple[float, float]:
        """The mean and variance of the sum."""
        means = self.by_kind(self.chances * self.values)
        squares = self.by_kind(self.chances * (self.values - self.spread(means)) ** 2)
        return float(self.members @ means), float(self.members @ squares)

    def mirrored(self) -> Self:
        """With every sign changed."""
        return replace(self, values=-self.values)

    def only(self, kept: np.ndarray) -> Self:
        """Given that every member casts one of these values. Each kind must have some."""
        chances = self.chances / self.spread(self.by_kind(self.chances * kept))
        sizes = np.add.reduceat(kept, self.starts, dtype=np.intp)
        return type(self)(self.values[kept], chances[kept], self.widths[kept], sizes, self.members)


def widths_of(values: Floats, finest: int = -1) -> Floats:
    """The range that each value stands for, by how far it is from its neighbours.

    That is along the `finest` axis, unless all of that spans less than a step along another. The
    first axis is for kinds of member, and a jump between neighbours is no range.
    """
    widths = _steps(values, finest)
    span = widths.sum(axis=finest, keepdims=True)
    for axis in range(1, values.ndim):
        if axis != finest % values.ndim and values.shape[axis] > 2:
            other = _steps(values, axis)
            widths = np.where(other > np.maximum(span / 2, widths), other, widths)
    return widths


def _steps(values: Floats, axis: int) -> Floats:
    if values.shape[axis] < 3:
        return np.zeros(values.shape)
    with np.errstate(invalid="ignore"):
        gaps = np.abs(np.diff(values.swapaxes(axis, -1)))
    gaps[~(gaps > 1e-14) | np.isinf(gaps)] = 0
    before, after = gaps[..., :-1], gaps[..., 1:]
    inner = np.minimum((before + after) / 2, 2 * np.minimum(before, after))
    ends = np.concatenate([inner[..., :1] / 2, inner, inner[..., -1:] / 2], axis=-1)
    return ends.swapaxes(axis, -1)


def scattered(
    values: Floats, chances: Floats, sds: Floats, step: float, reach: float
) -> list[tuple[Floats, Floats]]:
    """Each row's values times a lognormal factor: positive ones, negative ones, then 0 and ±∞.

    That is a convolution of their logarithms. `step` and `reach` are in its standard deviations.
    """
    plain = np.isfinite(values) & (values != 0) & (chances > 0)
    logs = np.log(np.abs(values), where=plain, out=np.full(values.shape, -np.inf))
    top = np.nan_to_num(logs.max(axis=1, keepdims=True), neginf=0)
    # Values far smaller than the rest count only by their sign.
    depth = np.where(plain, np.minimum(top - logs, 20), 0)
    finer = int(np.ceil(40 * step))
    cell = step * np.minimum(sds[:, None], 1) / finer
    margin = finer * int(np.ceil(reach * max(sds.max(), 1) / step))
    places = depth / cell + margin
    nearest = np.rint(places).astype(int)
    past, cells = places - nearest, nearest.max() + margin + 2
    sizes = np.exp(top - cell * (np.arange(0, cells, finer) - margin))
    found = []
    for side in (1, -1):
        rows, own = np.empty(sizes.shape), chances * (plain & (side * values > 0))
        for kind, (x, share) in enumerate(zip(past, own, strict=True)):
            # Three points keep each value's mean and variance.
            terms = {-1: x * (x - 1) / 2, 0: 1 - x * x, 1: x * (x + 1) / 2}
            grid = sum(np.bincount(nearest[kind] + i, share * y, cells) for i, y in terms.items())
            kernel = np.exp(-((np.arange(-margin, margin + 1) * cell[kind] / sds[kind]) ** 2) / 2)
            smooth = _smoothed(np.asarray(grid), kernel)[::finer]
            rows[kind] = np.maximum(smooth, 0) * finer / kernel.sum()
        found.append((side * sizes, rows))
    ends = np.array([0, np.inf, -np.inf])
    return found + [
        (np.full(top.shape, x), np.sum(chances * (values == x), 1, keepdims=True)) for x in ends
    ]


def _smoothed(grid: Floats, kernel: Floats) -> Floats:
    """Term by term, which keeps the far tails, unless that would take long."""
    if grid.size * kernel.size < 10**7:
        return np.convolve(grid, kernel, "same")
    size = 2 ** int(np.ceil(np.log2(grid.size + kernel.size)))
    whole = np.fft.irfft(np.fft.rfft(grid, size) * np.fft.rfft(kernel, size))
    return np.where(whole > 1e-14 * whole.max(), whole, 0)[kernel.size // 2 :][: grid.size]


def nudged(values: Floats, chances: Floats, side: int) -> Floats:
    """The chances if each jump between neighbours lay half a step further towards one `side`."""
    moved = np.array(chances)
    for axis in (x for x in range(1, values.ndim) if values.shape[x] > 3):
        with np.errstate(invalid="ignore"):
            rises = side * np.nan_to_num(np.diff(values.swapaxes(axis, -1)))
        padded = np.pad(np.abs(rises), [(0, 0)] * (values.ndim - 1) + [(1, 1)], "reflect")
        jumps = np.abs(rises) > 5 * np.minimum(padded[..., :-2], padded[..., 2:]) + 1e-12
        own, shifted = chances.swapaxes(axis, -1), moved.swapaxes(axis, -1)
        flow = jumps * np.sign(rises) * np.minimum(own[..., :-1], own[..., 1:]) / 2
        shifted[..., :-1] -= flow
        shifted[..., 1:] += flow
    return np.maximum(moved, 0)
