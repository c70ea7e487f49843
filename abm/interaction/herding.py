"""Rational herding (Bikhchandani, Hirshleifer & Welch 1992).

A member says yes if its own llr is above -(public llr + bias). All know that, so its vote adds to
the public llr the log-ratio of that side's chances in the two states.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.cohort import Cohort
from abm.interaction.revealed import NUDGE, revealed
from abm.interaction.turns import InTurn, of_seats, to_seats
from abm.numerics.arrays import Array, Floats, Signs, Values, rows_of
from abm.numerics.kernels import at, compiled
from abm.rules import Rule
from abm.sensors import Accuracy

if TYPE_CHECKING:
    from abm.model import GroupModel

_TWO_VALUES, _NORMAL = -1, -2
"""Forms of a member's llr. Any other form is the number of a table."""
_BOTH = np.array([[1], [-1]])
_LOWEST, _PER_UNIT = -40, 512


class Herd(InTurn):
    """Its ballots are the members' own evidence, which it takes from them as they vote."""

    graded = True

    def __init__(self, model: "GroupModel", rule: Rule) -> None:
        super().__init__(model)
        self._model, self._rule = model, rule
        self._forms = np.full(len(model.members), _TWO_VALUES)
        self._known: list[tuple[Values, ...]] = [(0.0, 0.0, 1.0)] * len(model.members)
        """By seat: its two llr, or else its d'; and its overconfidence."""
        self._tabled: dict[int, tuple[int, Cohort]] = {}

    def add_from(self, seat: int, ballots: Array) -> None:
        self.heard_from(seat)

    def add_votes(self, vote: Signs, if_yes: Values, if_no: Values) -> None:
        self.heard_from(len(self.voters))

    def heard_from(self, seat: int) -> None:
        super().heard_from(seat)
        model = self._model
        member = model.members[seat]
        traits, skill = member.traits, member.known_skill(self._rule)
        opinion = member.opinion.judged_by(skill)
        _note(self.ballots[seat], member.believe(np.array(opinion.llr, float)), opinion.vote, NUDGE)
        known: Any = 0.0, 0.0
        if type(traits.sensor).sense is Accuracy.sense:
            known = skill.llr(_BOTH).squeeze()
        elif traits.is_equally_sure:
            known = member.skill.llr(_BOTH).squeeze()
        elif member.skill.d_prime is not None:
            self._forms[seat], known = _NORMAL, (member.skill.d_prime, 0.0)
        else:
            fresh = len(self._tabled), member.description
            self._forms[seat] = self._tabled.setdefault(id(member.description), fresh)[0]
        self._known[seat] = *known, traits.met_in(model.world).overconfidence

    def deliberate(self) -> None:
        model, members = self._model, self.graphs.members
        tables = [
            revealed(each, model.task, model.setup.world, len(self._tabled))
            for _, each in self._tabled.values()
        ]
        known = [_by_seat(values, self.size) for values in zip(*self._known, strict=True)]
        forms, views = np.unique(self._forms), rows_of(members, self.size, np.int8)
        public, self.public = np.zeros(self.size), np.empty(members)
        """The public llr after each turn, in the first replicate group."""
        for turn, seats in enumerate(self.order):
            one, other, overconfidence = (
                x[seats] if x.ndim == 1 else of_seats(x, seats) for x in known
            )
            own = of_seats(self.ballots, seats)
            votes, levels = _vote(own, public, model.task.bias, overconfidence, self.tolerance)
            to_seats(views, seats, votes)
            for form in forms if np.ndim(seats) else self._forms[[seats]]:
                theirs = self._forms[seats] == form if forms.size > 1 else True
                if form == _TWO_VALUES:
                    _add_two_values(public, theirs, votes, levels, one, other)
                elif form == _NORMAL:
                    _add_normal(public, theirs, votes, levels, one, _log_cdf())
                else:
                    _add_tabled(public, theirs, votes, levels, tables[form])
            self.public[turn] = public[0]
        self.views = views.T


def _by_seat(values: Sequence[Values], size: int) -> Floats:
    """With an axis for the replicate groups only if they differ."""
    if any(map(np.ndim, values)):
        return np.array([np.broadcast_to(each, size) for each in values])
    return np.array(values, dtype=float)


@cache
def _log_cdf() -> Floats:
    """ln Φ, finely enough for straight lines between its values to be within 1e-6."""
    from scipy.special import log_ndtr

    return log_ndtr(np.arange(_LOWEST * _PER_UNIT, 10 * _PER_UNIT) / _PER_UNIT)


@compiled
def _note(own: Floats, llr: Floats, vote: Signs, nudge: float) -> None:
    for i in range(own.size):
        own[i] = llr[i] + nudge * vote[i]


@compiled(inline="always")
def _log_normal_tail(table: Floats, score: float) -> float:
    if score < _LOWEST:
        return -(score**2) / 2 - np.log(-score * np.sqrt(2 * np.pi))
    place = min((score - _LOWEST) * _PER_UNIT, table.size - 2.0)
    below = np.uint32(place)
    return table[below] + (place - below) * (table[below + np.uint32(1)] - table[below])


@compiled
def _vote(
    own: Floats, public: Floats, bias: float, overconfidence: Any, tolerance: float
) -> tuple[Signs, Floats]:
    """The votes, and the level that each voter's true llr had to pass."""
    votes, levels = np.empty(own.size, np.int8), np.empty(own.size)
    for i in range(own.size):
        level = -(public[i] + bias)
        # On a tie it follows its own opinion, so the level gives way a little.
        level = level - np.copysign(tolerance, level) if abs(level) > tolerance else 0.0
        votes[i], levels[i] = 1 if own[i] > level else -1, level * (1 / at(overconfidence, i))
    return votes, levels


@compiled(inline="always")
def _added(public: float, shown: float) -> float:
    total = public + shown
    return total if total == total else 0.0  # opposed certainties cancel


@compiled
def _add_two_values(
    public: Floats, theirs: Any, votes: Signs, levels: Floats, one: Any, other: Any
) -> None:
    """A vote reveals all if the level lies between the two, and otherwise nothing."""
    for i in range(public.size):
        low, high = min(at(one, i), at(other, i)), max(at(one, i), at(other, i))
        tells, shown = at(theirs, i) & (low <= levels[i]) & (levels[i] < high), low
        if votes[i] > 0:
            shown = high
        public[i] = _added(public[i], shown if tells else 0.0)


@compiled
def _add_normal(
    public: Floats, theirs: Any, votes: Signs, levels: Floats, d_prime: Any, log_cdf: Floats
) -> None:
    for i in range(public.size):
        if at(theirs, i) and at(d_prime, i) > 0 and abs(levels[i]) < 1e8:
            score = -votes[i] * levels[i] * (1 / at(d_prime, i))
            half = votes[i] * at(d_prime, i) / 2
            shown = _log_normal_tail(log_cdf, score + half) - _log_normal_tail(
                log_cdf, score - half
            )
            public[i] = _added(public[i], shown)


@compiled
def _add_tabled(public: Floats, theirs: Any, votes: Signs, levels: Floats, table: Floats) -> None:
    for i in range(public.size):
        if at(theirs, i):
            place = np.searchsorted(table[0, :-1], levels[i], side="right")
            public[i] = _added(public[i], table[1 + (votes[i] > 0), place])
