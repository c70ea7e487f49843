"""Members who vote one after another in a random order, each hearing those who have voted."""

from typing import Any

import numpy as np

from abm.interaction.networks import Graphs
from abm.interaction.talk import DeliberationPool
from abm.interaction.updates import Heard, Update
from abm.numerics.arrays import Floats
from abm.numerics.kernels import compiled, fresh_key, uniform


class InTurn(DeliberationPool):
    """A deliberation in which each member speaks once."""

    def __init__(self, size: int, graphs: Graphs, rng: np.random.Generator) -> None:
        super().__init__(size, graphs)
        self.order = _shuffled(fresh_key(rng), graphs.members, size)
        """The seat that speaks at each turn, as (turns, replicates)."""
        self.stats = {}


class Turns(InTurn):
    """Each takes its view from its own opinion and those of its neighbours who have spoken."""

    def __init__(self, size: int, graphs: Graphs, update: Update, rng: np.random.Generator) -> None:
        super().__init__(size, graphs, rng)
        self.update, self._rng = update, rng

    def deliberate(self) -> None:
        opening, graphs = self.opening(), self.graphs
        links = graphs.starts, graphs.neighbours, graphs.reuse
        spoken = np.full(opening.shape, np.nan) if not graphs.is_complete else opening[:0]
        views, sums = np.empty(opening.shape, np.int8), np.zeros((4, self.size))
        for seats in self.order:
            if spoken.size:
                sums = _hear(spoken, seats, *links)
            heard = Heard(self._rng, *sums.copy())
            _say(
                self.update.checked_view(_of_seats(opening, seats), heard),
                seats,
                views,
                spoken,
                sums,
            )
        self.views = views.T


@compiled
def _shuffled(key: Any, members: int, size: int) -> np.ndarray:
    """By Fisher and Yates' shuffle, a piece at a time so that it stays in cache."""
    order = np.empty((members, size), np.int32)
    picks = np.empty(256, np.uint32)
    for first in range(0, size, picks.size):
        count = min(picks.size, size - first)
        for seat in range(members):
            for i in range(count):
                picks[i] = np.int32(uniform(key, seat * size + first + i) * (seat + 1))
            for i in range(count):
                place = np.uint64(first + i)
                order[seat, place] = order[picks[i], place]
                order[picks[i], place] = seat
    return order


@compiled
def _of_seats(values: Floats, seats: Any) -> Floats:
    found = np.empty(seats.size)
    for i in range(seats.size):
        found[i] = values[np.uint32(seats[i]), i]
    return found


@compiled
def _say(said: Floats, seats: Any, views: Any, spoken: Floats, sums: Floats) -> None:
    """Note one turn's views. Where everyone hears everyone, running sums are all that is needed."""
    for i in range(seats.size):
        views[np.uint32(seats[i]), i] = (said[i] > 0) - (said[i] < 0)
    if spoken.size:
        for i in range(seats.size):
            spoken[np.uint32(seats[i]), i] = said[i]
        return
    for i in range(seats.size):
        sums[0, i] += said[i] > 0
        sums[1, i] += said[i] < 0
        sums[2, i] += said[i]
        sums[3, i] += 1


@compiled
def _hear(spoken: Floats, seats: Any, starts: Any, neighbours: Any, reuse: int) -> Floats:
    """The fields of `Heard` for the member whose turn it is. NaN is for one who has not spoken."""
    sums = np.empty((4, seats.size))
    for i in range(seats.size):
        node, yes, no, total, count = i // reuse * len(spoken) + seats[i], 0, 0, 0.0, 0
        for link in range(starts[node], starts[node + 1]):
            view = spoken[np.uint32(neighbours[np.uint64(link)]), i]
            yes, no, count = yes + (view > 0), no + (view < 0), count + (view == view)
            total += view if view == view else 0.0
        sums[0, i], sums[1, i], sums[2, i], sums[3, i] = yes, no, total, count
    return sums
