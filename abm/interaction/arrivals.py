"""The order in which opinions arrive, and the pools that stop before the last."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.numerics import kernels
from abm.numerics.arrays import Array, Floats, Signs, Values
from abm.numerics.kernels import at, compiled
from abm.pools import Held, Strongest
from abm.rules import Rule

if TYPE_CHECKING:
    from abm.model import GroupModel


class Arrivals:
    """An opinion comes at its own time. Members with none are asked, the most informative first."""

    def __init__(self, model: "GroupModel", rule: Rule) -> None:
        self._model, self._rule = model, rule
        self._times: dict[int, Values] = {}
        self._information: dict[int, Values] = {}

    def note(self, seat: int) -> None:
        """Call this as the member votes, since its opinion may then be freed."""
        member = self._model.members[seat]
        opinion = getattr(member, "opinion", None)
        if opinion is None or opinion.time is None:
            self._information[seat] = member.known_skill(self._rule).information
        else:
            self._times[seat] = opinion.time + (0.0 if self._rule.votes_only else opinion.delay)

    def times(self) -> Floats:
        """As (replicates, members), or with one row for all replicates."""
        model, turns = self._model, self._turns()
        times = np.zeros((model.replicates if self._times else len(turns), len(model.members)))
        times[:, list(self._information)] = turns
        for seat, time in self._times.items():
            times[:, seat] = time
        return times

    def _turns(self) -> Floats:
        """Each untimed member's place in the queue, from 1. Equals draw lots."""
        model, known = self._model, list(self._information.values())
        if not any(map(np.ndim, known)) and self._equals_are_alike():
            keys = np.array([known], dtype=float)
        else:
            keys = np.empty((model.replicates, len(known)))
            for column, information in enumerate(known):
                keys[:, column] = np.minimum(information, 1e9)
            key = kernels.fresh_key(model.streams("queue", self._rule.label))
            keys += (keys + 1e-100) * 1e-9 * kernels.uniforms(key, keys.size).reshape(keys.shape)
        turns = np.empty(keys.shape)
        np.put_along_axis(turns, np.argsort(-keys, axis=1), np.arange(1.0, len(known) + 1), 1)
        return turns

    def _equals_are_alike(self) -> bool:
        """Then it cannot matter which of them is asked first."""
        model = self._model
        if not model.is_built_in:
            return False
        firsts: dict[str, Any] = {}
        for seat, information in self._information.items():
            own = model.members[seat].description
            first = firsts.setdefault(f"{information:.9g}", own)
            if first is not own and first != own:
                return False
        return True


class Early(Held):
    """Adds ballots in order of arrival until there are `enough`. Those of one instant add together.

    Enough is how far their sum is from the threshold or, `by_side`, what either side has in all.
    """

    arrivals: Arrivals | None = None
    """Without them, ballots arrive in the order of the seats."""
    times: Floats
    """When each arrived, as `Arrivals.times` gives them."""

    def __init__(
        self, size: int, members: int, threshold: float, enough: float, by_side: bool = False
    ) -> None:
        super().__init__(size, members, threshold)
        self.enough, self.by_side = enough, by_side

    def heard_from(self, seat: int) -> None:
        super().heard_from(seat)
        if self.arrivals:
            self.arrivals.note(seat)

    def heard(self, replicate: int) -> Any:
        """Which members it waited for in one replicate group."""
        assert isinstance(self.reached_at, np.ndarray)
        return self.times[min(replicate, len(self.times) - 1)] <= self.reached_at[replicate]

    def verdict(self) -> Floats:
        seats = np.arange(1.0, len(self.ballots) + 1)[None]
        self.times = self.arrivals.times() if self.arrivals else seats
        order, enough = np.argsort(self.times, axis=1), self.enough - self.tolerance
        total, self.reached_at = _add_until(
            self.ballots, self.times, order, float(self.threshold), enough, self.by_side
        )
        return kernels.settle(total, self.threshold, self.tolerance, self.tie)


@compiled
def _add_until(
    ballots: Floats, times: Floats, order: Any, threshold: float, enough: float, by_side: bool
) -> tuple[Floats, Floats]:
    totals, stops = np.empty(ballots.shape[1]), np.empty(ballots.shape[1])
    for replicate in range(totals.size):
        row = replicate if len(times) > 1 else 0
        yes, no, now = 0.0, 0.0, -1.0
        for turn in range(len(ballots)):
            seat = order[row, turn]
            heard = max(yes, no) if by_side else abs(yes - no - threshold)
            if heard >= enough and times[row, seat] > now:
                break
            ballot, now = ballots[seat, replicate], times[row, seat]
            yes, no = yes + max(ballot, 0.0), no + max(-ballot, 0.0)
        totals[replicate], stops[replicate] = yes - no, max(now, 0.0)
    return totals, stops


class Followed(Strongest):
    """Waits only for the strongest member. Equals draw lots, so its time is their mean."""

    def __init__(self, model: "GroupModel") -> None:
        super().__init__(model.replicates, len(model.members))
        self._members, self._voters = model.members, 0
        self._waits: Floats | None = None
        """Among timed members: the greatest strength, how many have it, and their total time."""

    def add_from(self, seat: int, ballots: Array) -> None:
        self.add(ballots)
        self._time(seat, np.asarray(ballots, dtype=float))

    def add_votes(self, vote: Signs, if_yes: Values, if_no: Values) -> None:
        super().add_votes(vote, if_yes, if_no)
        self._time(self._voters, if_yes)

    def _time(self, seat: int, ballot: Values) -> None:
        self._voters += 1
        opinion = getattr(self._members[seat], "opinion", None)
        if opinion is not None and opinion.time is not None:
            if self._waits is None:
                self._waits = np.zeros((3, self.size))
            _keep_time(*self._waits, ballot, opinion.time, self.tolerance)

    def verdict(self) -> Floats:
        self.reached_at = 1.0
        if self._waits is not None:
            strength, count, time = self._waits
            among_best = strength >= self.strength - self.tolerance
            self.reached_at = (self._tied - among_best * count + among_best * time) / self._tied
        return super().verdict()


@compiled
def _keep_time(
    strength: Floats, count: Floats, total: Floats, ballot: Any, time: Any, tolerance: float
) -> None:
    for i in range(strength.size):
        size = abs(at(ballot, i))
        kept, matches = size <= strength[i] + tolerance, size >= strength[i] - tolerance
        count[i] = count[i] * kept + matches
        total[i] = total[i] * kept + at(time, i) * matches
        strength[i] = max(strength[i], size)
