"""Rounds in which every member updates at once from its neighbours."""

from typing import Any

import numpy as np

from abm.config.errors import InputError
from abm.config.kinds import is_plain
from abm.interaction.networks import Graphs
from abm.interaction.updates import Belief, Heard, LocalMajority, Update, WeightedBayes
from abm.numerics.arrays import Floats, Signs, Values
from abm.numerics.kernels import compiled, fresh_key
from abm.pools import Held

_CERTAIN = 1e9
"""Stands for infinite log-odds: it outweighs any other member's, yet two of them can cancel."""


class DeliberationPool(Held):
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

    def opening(self) -> Floats:
        """Each member's first view, by seat. A seat keeps its place, whenever it speaks."""
        if len(self.voters) != self.graphs.members:
            raise InputError("consensus: every member must vote; one with no view casts zeros")
        return np.clip(self.ballots, -_CERTAIN, _CERTAIN, out=self.ballots)

    def deliberate(self) -> None:
        """Set `views` and `stats`."""
        raise NotImplementedError

    def pieces(self, work: float) -> list[tuple[int, int]]:
        """Runs of replicates with this much work each, so that Ctrl-C is heard between them."""
        stride = max(1, int(2e8 / work))
        return [(first, min(first + stride, self.size)) for first in range(0, self.size, stride)]

    def verdict(self) -> Floats:
        self.deliberate()
        self._balance = self.views.sum(axis=1, dtype=np.int32)
        return (1 + np.sign(self._balance)) / 2

    def outcomes(self, state: Signs) -> dict[str, np.ndarray]:
        """How each replicate group's deliberation ended."""
        agreement = self._balance * state / self.graphs.members
        ends = {"unanimous_right": agreement == 1, "unanimous_wrong": agreement == -1}
        ends |= {"unresolved": np.abs(agreement) < 1, "member_accuracy": (1 + agreement) / 2}
        return ends | self.stats


class Talk(DeliberationPool):
    """Everyone takes a new view from its neighbours' last ones, until all signs agree."""

    def __init__(
        self, size: int, graphs: Graphs, update: Update, rounds: int, rng: np.random.Generator
    ) -> None:
        super().__init__(size, graphs)
        self.update = update
        self.rounds = rounds
        self._seed = fresh_key(rng)  # the page plays the same talk again, up to each round

    def after(self, rounds: int) -> tuple[np.ndarray, np.ndarray]:
        """The views after at most this many rounds, and the rounds that each group took."""
        if not is_plain(self.update, WeightedBayes, Belief, LocalMajority):
            return self._by_its_own_method(rounds)
        counts, averages = isinstance(self.update, LocalMajority), isinstance(self.update, Belief)
        graphs, opening = self.graphs, np.sign(self.opening()) if counts else self.opening()
        links = graphs.starts, graphs.neighbours, graphs.components, graphs.reuse
        views, taken = np.empty((self.size, graphs.members), np.int8), np.empty(self.size)
        for piece in self.pieces((1 + rounds) * (graphs.members + graphs.starts[graphs.members])):
            _talk(opening, *links, rounds, counts, averages, *piece, views, taken)
        return views, taken

    def _by_its_own_method(self, rounds: int) -> tuple[np.ndarray, np.ndarray]:
        graphs, views, rng = self.graphs, self.opening().T.copy(), np.random.default_rng(self._seed)
        talking, taken = np.arange(self.size), np.zeros(self.size)
        for _ in range(rounds):
            talking = talking[np.abs(np.sign(views[talking]).sum(axis=1)) < graphs.members]
            if not talking.size:
                break
            sums = _hear(views, talking, graphs.starts, graphs.neighbours, graphs.reuse)
            new = self.update.checked_view(views[talking].ravel(), Heard(rng, *sums))
            views[talking] = new.reshape(talking.size, -1)
            taken[talking] += 1
        return np.sign(views).astype(np.int8), taken

    def deliberate(self) -> None:
        self.views, rounds = self.after(self.rounds)
        agreed = np.abs(self.views.sum(axis=1)) == self.graphs.members
        self.stats = {"mean_rounds": np.where(agreed, rounds, np.nan)}


@compiled
def _hear(views: Floats, groups: Any, starts: Any, neighbours: Any, reuse: int) -> Floats:
    """The fields of `Heard`, for each member of these replicate groups."""
    members = views.shape[1]
    sums = np.empty((4, groups.size * members))
    for place, replicate in enumerate(groups):
        for i in range(members):
            node, yes, no, total = replicate // reuse * members + i, 0, 0, 0.0
            for j in neighbours[starts[node] : starts[node + 1]]:
                view = views[replicate, j]
                yes, no, total = yes + (view > 0), no + (view < 0), total + view
            entry = place * members + i
            sums[0, entry], sums[1, entry], sums[2, entry] = yes, no, total
            sums[3, entry] = starts[node + 1] - starts[node]
    return sums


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
    """Our own updates, made quick. Each is y_i + Σ y_j: as it is, over 1 + degree, or its sign.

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
        # On a directed graph one who hears nobody does not grow, and must not shrink to nothing.
        if large[pieces[i]] and y[i].imag > 1e-200:
            y[i] *= 2.0**-200
