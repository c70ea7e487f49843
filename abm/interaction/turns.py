"""Members who vote one after another in a random order, each hearing those who have voted."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.interaction.talk import DeliberationPool
from abm.interaction.updates import Heard, Update
from abm.numerics.arrays import Floats, Signs, rows_of
from abm.numerics.kernels import compiled, fresh_key, uniform

if TYPE_CHECKING:
    from abm.model import GroupModel


class InTurn(DeliberationPool):
    """A deliberation in which each member speaks once."""

    def __init__(self, model: "GroupModel") -> None:
        super().__init__(model.replicates, model.this_life["graphs"])
        self.rng, self.stats, members = model.stream("talk"), {}, self.graphs.members
        self.order: Any = np.arange(members)
        """The seat that speaks at each turn: in all replicate groups, or in each."""
        if not (self.graphs.is_complete and model.setup.steps == 1 and _are_alike(model)):
            self.order = _shuffled(fresh_key(self.rng), members, self.size)


def _are_alike(model: "GroupModel") -> bool:
    """Then any one order is as good as a random one, and much quicker."""
    first = model.members[0].description
    return model.is_built_in and all(each.description is first for each in model.members)


class Turns(InTurn):
    """Each takes its view from its own opinion and those of its neighbours who have spoken."""

    def __init__(self, model: "GroupModel", update: Update) -> None:
        super().__init__(model)
        self.update = update

    def deliberate(self) -> None:
        opening, graphs = self.opening(), self.graphs
        links, everyone = (graphs.starts, graphs.neighbours, graphs.reuse), graphs.is_complete
        spoken = rows_of(0 if everyone else graphs.members, self.size, float)
        spoken[:] = np.nan
        views, sums = rows_of(graphs.members, self.size, np.int8), np.zeros((4, self.size))
        for seats in self.order:
            sums = sums if everyone else _hear(spoken, seats, *links)
            said = self.update.checked_view(of_seats(opening, seats), Heard(self.rng, *sums))
            to_seats(views, seats, _signs(said))
            if everyone:
                sums = _with_another(sums, said)
            else:
                to_seats(spoken, seats, said)
        self.views = views.T


def of_seats(values: np.ndarray, seats: Any) -> np.ndarray:
    """From values by seat and replicate group, those of the member whose turn it is."""
    return _gathered(values, seats) if np.ndim(seats) else values[seats]


def to_seats(values: np.ndarray, seats: Any, new: np.ndarray) -> None:
    """The reverse."""
    if np.ndim(seats):
        _scatter(values, seats, new)
    else:
        values[seats] = new


@compiled
def _shuffled(key: Any, members: int, size: int) -> np.ndarray:
    """By Fisher and Yates' shuffle, a piece at a time so that it stays in cache."""
    order = np.empty((members, size + 72), np.int32)  # see `rows_of`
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
    return order[:, :size].copy()


@compiled
def _gathered(values: Any, seats: Any) -> Any:
    found = np.empty(seats.size, values.dtype)
    for i in range(seats.size):
        found[i] = values[np.uint32(seats[i]), i]
    return found


@compiled
def _scatter(values: Any, seats: Any, new: Any) -> None:
    for i in range(seats.size):
        values[np.uint32(seats[i]), i] = new[i]


def _signs(views: Floats) -> Signs:
    return (views > 0).view(np.int8) - (views < 0).view(np.int8)


@compiled
def _with_another(sums: Floats, said: Floats) -> Floats:
    """Where everyone hears everyone, running sums are all that is needed."""
    yes, no, total, count = sums[0], sums[1], sums[2], sums[3]
    for i in range(said.size):
        yes[i], no[i] = yes[i] + (said[i] > 0), no[i] + (said[i] < 0)
        total[i], count[i] = total[i] + said[i], count[i] + 1
    return sums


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
