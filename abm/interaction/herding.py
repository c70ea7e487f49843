"""Rational herding (Bikhchandani, Hirshleifer & Welch 1992).

A member says yes if its own llr is above -(public llr + bias). All know that, so its vote adds to
the public llr the log-ratio of that side's chances in the two states.
"""

from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.cohort import Cohort
from abm.config.kinds import is_plain
from abm.interaction.revealed import NUDGE, revealed
from abm.interaction.turns import InTurn
from abm.numerics.arrays import Array, Floats, Signs, Values
from abm.numerics.kernels import compiled
from abm.rules import Rule
from abm.sensors import Accuracy, Diffusion

if TYPE_CHECKING:
    from abm.model import GroupModel

_TWO_VALUES, _NORMAL = -1, -2
"""Forms of a member's llr. Any other form is the number of a table."""
_LOWEST, _PER_UNIT = -40, 512


class Herd(InTurn):
    """Its ballots are the members' own evidence, which it takes from them as they vote."""

    graded = True

    def __init__(self, model: "GroupModel", rule: Rule) -> None:
        super().__init__(model.replicates, model.this_life["graphs"], model.stream("talk"))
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
        _note(self.ballots[seat], member.believe(np.array(opinion.llr, float)), opinion.vote)
        known: tuple[Values, Values] = 0.0, 0.0
        if type(traits.sensor).sense is Accuracy.sense:
            known = skill.llr(np.array(1)), skill.llr(np.array(-1))
        elif _is_equally_sure(traits):
            known = member.skill.llr(np.array(1)), member.skill.llr(np.array(-1))
        elif member.skill.d_prime is not None:
            self._forms[seat], known = _NORMAL, (member.skill.d_prime, 0.0)
        else:
            fresh = len(self._tabled), member.description
            self._forms[seat] = self._tabled.setdefault(id(member.description), fresh)[0]
        self._known[seat] = *known, traits.met_in(model.world).overconfidence

    def deliberate(self) -> None:
        model, varies = self._model, any(np.ndim(x) for each in self._known for x in each)
        known = np.empty((len(self._known), self.size if varies else 1, 3))
        for seat, each in enumerate(self._known):
            for column, values in enumerate(each):
                known[seat, :, column] = values
        tables = [
            revealed(each, model.task, model.setup.world, len(self._tabled))
            for _, each in self._tabled.values()
        ]
        starts = np.cumsum([0, *(each.shape[1] for each in tables)])
        joined = np.concatenate([np.empty((3, 0)), *tables], axis=1)
        members = self.opening(), self._forms, known, joined, starts, _log_cdf()
        views, self.public = _herd(self.order, *members, model.task.bias, self.tolerance)
        """The public llr after each turn, in the first replicate group."""
        self.views = views.T


def _is_equally_sure(traits: Cohort) -> bool:
    sensor, alone = (
        traits.sensor,
        len(traits.cases()) == 1 and not np.any(traits.follows_shared_cue),
    )
    return (
        isinstance(sensor, Diffusion)
        and is_plain(sensor, Diffusion)
        and alone
        and sensor.is_equally_sure
    )


@cache
def _log_cdf() -> Floats:
    """ln Φ, finely enough for straight lines between its values to be within 1e-6."""
    from scipy.special import log_ndtr

    return log_ndtr(np.arange(_LOWEST * _PER_UNIT, 10 * _PER_UNIT) / _PER_UNIT)


@compiled
def _note(own: Floats, llr: Floats, vote: Signs) -> None:
    for i in range(own.size):
        own[i] = llr[i] + NUDGE * vote[i]


@compiled(inline="always")
def _log_normal_tail(table: Floats, score: float) -> float:
    if score < _LOWEST:
        return -(score**2) / 2 - np.log(-score * np.sqrt(2 * np.pi))
    place = min((score - _LOWEST) * _PER_UNIT, table.size - 2.0)
    below = np.uint32(place)
    return table[below] + (place - below) * (table[below + np.uint32(1)] - table[below])


@compiled
def _herd(
    order: Any,
    own: Floats,
    forms: Any,
    known: Floats,
    tables: Floats,
    starts: Any,
    log_cdf: Floats,
    bias: float,
    tolerance: float,
) -> tuple[Any, Floats]:
    views, course = np.empty(own.shape, np.int8), np.empty(len(own))
    publics, varies = np.empty(256), known.shape[1] > 1
    for first in range(0, own.shape[1], publics.size):
        publics[:] = 0.0
        for turn in range(len(own)):
            for i in range(min(publics.size, own.shape[1] - first)):
                place = np.uint64(first + i)
                seat, level = np.uint32(order[turn, place]), -(publics[i] + bias)
                # On a tie it follows its own opinion, so the level gives way a little.
                level = level - tolerance * np.sign(level) if abs(level) > tolerance else 0.0
                yes = own[seat, place] > level
                side, row = 2 * yes - 1, place if varies else np.uint64(0)
                one, other, overconfidence = (
                    known[seat, row, 0],
                    known[seat, row, 1],
                    known[seat, row, 2],
                )
                if overconfidence != 1:
                    level /= overconfidence
                shown, form = 0.0, forms[seat]
                if form == _TWO_VALUES:
                    low, high = min(one, other), max(one, other)
                    shown = (high if yes else low) if (low <= level) & (level < high) else 0.0
                elif form == _NORMAL and one > 0 and abs(level) < 1e8:
                    score = -side * level / one
                    shown = _log_normal_tail(log_cdf, score + side * one / 2)
                    shown -= _log_normal_tail(log_cdf, score - side * one / 2)
                elif form != _NORMAL:
                    table = tables[:, starts[form] : starts[form + 1]]
                    shown = table[1 + yes, np.searchsorted(table[0, :-1], level, side="right")]
                public = publics[i] + shown
                views[seat, place], publics[i] = side, public if public == public else 0.0
            if first == 0:
                course[turn] = publics[0]
    return views, course
