"""Rounds in which every member updates at once from its neighbours."""

import numpy as np

from abm.config.errors import InputError
from abm.interaction.networks import Graphs
from abm.numerics.arrays import Array, Floats, Signs, Values
from abm.numerics.kernels import compiled
from abm.pools import Pool

_CERTAIN = 1e9
"""Stands for infinite log-odds: it outweighs any other member's, yet two of them can cancel."""


class DeliberationPool(Pool):
    """A pool whose members change each other's minds; their final majority is the verdict."""

    views: np.ndarray
    """Each member's final view, -1, 0 or +1, as (replicates, members)."""
    stats: dict[str, np.ndarray]
    """What else was measured in each replicate group; NaN where it does not apply."""
    cascades: Values = 0
    """How many cascades there were of each size."""

    def __init__(self, size: int, graphs: Graphs) -> None:
        super().__init__(size, graphs.members)
        self.graphs = graphs

    def deliberate(self) -> None:
        """Set `views` and `figures`."""
        raise NotImplementedError

    def pieces(self, work: float) -> list[tuple[int, int]]:
        """Runs of replicates with this much work each, so that Ctrl-C is heard between them."""
        stride = max(1, int(2e8 / work))
        return [(first, min(first + stride, self.size)) for first in range(0, self.size, stride)]

    def verdict(self) -> Floats:
        self.deliberate()
        self._balance = self.views.sum(axis=1)
        return (1 + np.sign(self._balance)) / 2

    def outcomes(self, state: Signs) -> dict[str, np.ndarray]:
        """How each replicate group's deliberation ended."""
        agreement = self._balance * state / self.graphs.members
        ends = {"unanimous_right": agreement == 1, "unanimous_wrong": agreement == -1}
        return ends | {"unresolved": np.abs(agreement) < 1} | self.stats


class Talk(DeliberationPool):
    """`weighted-bayes`, `belief` or local `majority` updates, until all signs agree."""

    def __init__(self, size: int, graphs: Graphs, update: str, rounds: int) -> None:
        super().__init__(size, graphs)
        self.update = update
        self.rounds = rounds
        self._opening: dict[int, Array] = {}

    def add_from(self, seat: int, ballots: Array) -> None:
        self._opening[seat] = ballots  # a seat has its place on the graph, whenever it speaks

    def add(self, ballots: Array) -> None:
        self.add_from(len(self._opening), ballots)

    def add_votes(self, vote: Signs, if_yes: Values, if_no: Values) -> None:
        self.add(vote * if_yes)

    def after(self, rounds: int) -> tuple[np.ndarray, np.ndarray]:
        """The views after at most this many rounds, and the rounds that each group took."""
        if len(self._opening) != self.graphs.members:
            raise InputError("consensus: every member must vote; one with no view casts zeros")
        stated = [self._opening[seat] for seat in sorted(self._opening)]
        opening = np.clip(stated, -_CERTAIN, _CERTAIN)
        counts, averages = self.update == "majority", self.update == "belief"
        graphs = self.graphs
        links = graphs.starts, graphs.neighbours, graphs.components, graphs.reuse
        opening = np.sign(opening) if counts else opening
        views, taken = np.empty((self.size, graphs.members), np.int8), np.empty(self.size)
        for piece in self.pieces((1 + rounds) * (graphs.members + graphs.starts[graphs.members])):
            _talk(opening, *links, rounds, counts, averages, *piece, views, taken)
        return views, taken

    def deliberate(self) -> None:
        self.views, rounds = self.after(self.rounds)
        agreed = np.abs(self.views.sum(axis=1)) == self.graphs.members
        self.stats = {"mean_rounds": np.where(agreed, rounds, np.nan)}


@compiled
def _talk(
    opening: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    components: np.ndarray,
    reuse: int,
    rounds: int,
    counts: bool,
    averages: bool,
    begin: int,
    end: int,
    views: np.ndarray,
    taken: np.ndarray,
) -> None:
    """Each update is built on y_i + Σ y_j: as it is, over 1 + degree, or its sign.

    The real part of `y` is the opinion. The imaginary part undergoes the same sums from |y|, so
    it gives the size below which the real part is only rounding error, and counts as no view.
    """
    members = len(opening)
    y, heard = np.empty(members, np.complex128), np.empty(members, np.complex128)
    for replicate in range(begin, end):
        first, view = replicate // reuse * members, views[replicate]
        start = starts[first : first + members + 1]
        for i in range(members):
            y[i] = complex(opening[i, replicate], abs(opening[i, replicate]))
        taken[replicate] = rounds
        for done in range(rounds + 1):
            balance, large = 0, False
            for i in range(members):
                rounding = 1e-13 * y[i].imag
                view[i] = (y[i].real > rounding) - (y[i].real < -rounding)
                balance += view[i]
                large |= y[i].imag > 1e200
            if abs(balance) == members or done == rounds:
                taken[replicate] = done
                break
            if done % 32 == 31 and _each_piece_agrees(view, start, neighbours):
                break
            if large:
                _shrink(y, components[first : first + members])
            moved = False
            for i in range(members):
                total = y[i]
                for link in range(start[i], start[i + 1]):
                    total += y[np.uint32(neighbours[np.uint64(link)])]  # unsigned: no wrap-around
                if counts:
                    total = complex(np.sign(total.real), 1.0) if total.real else y[i]
                elif averages:
                    total *= 1 / (1 + start[i + 1] - start[i])
                moved |= total != y[i]
                heard[i] = total
            y, heard = heard, y
            if not moved:
                break


@compiled
def _each_piece_agrees(view: np.ndarray, start: np.ndarray, neighbours: np.ndarray) -> bool:
    """Then no view can change again."""
    for i in range(view.size):
        for j in neighbours[start[i] : start[i + 1]]:
            if view[i] != view[j]:
                return False
    return True


@compiled
def _shrink(y: np.ndarray, components: np.ndarray) -> None:
    """Scale down each piece of the graph that is near overflow, which changes no sign."""
    pieces = components - components.min()
    large = np.zeros(pieces.max() + 1, np.bool_)
    for i in range(y.size):
        large[pieces[i]] |= y[i].imag > 1e200
    for i in range(y.size):
        if large[pieces[i]]:
            y[i] *= 2.0**-200
