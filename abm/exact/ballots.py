"""What each member may cast under a rule: its sensor's outcomes, taken through `Member`'s steps.

Arrays have an axis for the members of a cohort who are listed, one for each trait that is drawn,
one for the noise in confidence, and a last for a range of outcomes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np

from abm import validity
from abm.cohort import Cohort
from abm.config.kinds import is_built_in
from abm.group import Group, Shared
from abm.interaction.signals import signal, split_at_bands
from abm.numerics.arrays import Floats, is_always
from abm.numerics.mixtures import Mixtures, nudged, scattered, widths_of
from abm.numerics.quadrature import normal_nodes
from abm.opinion import BareVote, Opinion, Skill
from abm.outcomes import Outcome, Situation
from abm.rules import Rule, checked_ballot
from abm.task import Task
from abm.validity import Hearing
from abm.world import Environment, given_noise

_MOST_KEPT = 3 * 10**5
Kept = TypeVar("Kept")


class BallotLists:
    """Lists the ballots of one group, and keeps what its rules have in common."""

    def __init__(self, group: Group) -> None:
        self.group = group
        self._members: dict[tuple[str, Hearing, float, int], _Members] = {}
        self._heard: dict[tuple[str, str], Hearing] = {}

    def _cohorts(self, rule: Rule, fineness: float, case: int | None = None) -> list["_Members"]:
        group, found = self.group, []
        case = (group.case or 0) if case is None else case
        for name, cohort in group.cohorts.items():
            if (rule.label, name) not in self._heard:
                self._heard[rule.label, name] = validity.hearing(rule, cohort)
            key = name, self._heard[rule.label, name], fineness, case
            if key not in self._members:
                one = cohort if cohort.has(tuple) else cohort.model_copy(update={"count": 1})
                # A user's sensor may read anything, so its lists are never kept for another group.
                make = _remembered if is_built_in(type(cohort.sensor)) else _Members
                self._members[key] = make(one, group.environment, group.task, *key[1:])
            found.append(self._members[key])
        return found

    def of(
        self, rule: Rule, state: int, shared: Shared, fineness: float, nudge: int = 0
    ) -> Mixtures:
        """Every member's, in one state and given all that members share.

        A user's rule may jump between two outcomes. `nudge` moves such jumps towards yes or no.
        """
        parts = []
        for members, cohort in zip(
            self._cohorts(rule, fineness, shared.case), self.group.cohorts.values(), strict=True
        ):
            one = members.ballots(rule, state, shared, nudge)
            parts.append(replace(one, members=one.members * (cohort.size // members.kinds)))
        return Mixtures.joined(parts)

    def is_rough(self, rule: Rule, fineness: float) -> bool:
        """Whether the chances in the lists that it has made are themselves from quadrature."""
        return any(each.is_rough for each in self._cohorts(rule, fineness))

    def has_bands(self, rule: Rule, fineness: float) -> bool:
        """Whether the rule hears confidence that is cut into levels."""
        return any(each.traits.signal_levels for each in self._cohorts(rule, fineness))


class _Members:
    """One cohort with its drawn traits on a grid.

    One axis is cut finely, and smooths the others. The edge of a band of confidence falls inside
    one of its ranges, which must then be narrower still.
    """

    def __init__(
        self,
        cohort: Cohort,
        world: Environment,
        task: Task,
        heard: Hearing,
        fineness: float,
        case: int,
    ) -> None:
        self.world, self.task, self.heard, self.kinds = world, task, heard, cohort.size
        cohort = cohort.candid() if heard.only_vote else cohort
        drawn = len(cohort.drawn_traits)
        noisy = cohort.in_case(case).confidence_noise != 0
        self.misled = cohort.cases()[case].misleading
        self.is_rough = bool(drawn or noisy)
        self.fine, coarse = fineness * (4 if cohort.signal_levels else 1), np.sqrt(fineness)
        self.reach = min(9 + 3 * np.log2(fineness), 15)
        self.inner, self.finest, step = self.fine, -1, 0.5 / coarse
        if noisy:
            self.inner, self.finest = 0.5 * coarse, -1 if heard.pools_noise else -2
        elif 0 < drawn < 3 and (heard.bare or _has_no_ranges(cohort, task)):
            self.finest, step = -3, (0.05 / self.fine if drawn == 1 else 0.2 / coarse)
        self.in_all_cases, self.weights = cohort.on_a_grid(step, self.reach, spare_axes=2)
        self.traits = self.in_all_cases.in_case(case)
        # Listed members keep a row each, even if the rule hears nothing in which they differ.
        self.weights = self.weights * np.ones((self.kinds, *[1] * (self.weights.ndim - 1)))
        self.factor = self.traits.overconfidence * self.traits.inflation
        if noisy and not heard.pools_noise:
            scores, chances = normal_nodes(0.15 / self.fine, self.reach - 1)
            self.factor = self.factor * np.exp(self.traits.confidence_noise * scores[:, None])
            self.weights = self.weights * chances[:, None]
        self._store: dict[object, Any] = {}
        self._size = 0

    @cached_property
    def skill(self) -> Skill:
        return self.in_all_cases.skill(self.task, self.world)

    def ballots(self, rule: Rule, state: int, shared: Shared, nudge: int) -> Mixtures:
        """`Member.weigh`, for every opinion that may be reported."""
        if is_built_in(type(rule)) and not rule.__pydantic_private__:
            return self._kept((rule, state, shared), lambda: self._weighed(rule, state, shared, 0))
        return self._weighed(rule, state, shared, nudge)

    def _kept(self, key: object, make: Callable[[], Kept]) -> Kept:
        if (found := self._store.get(key)) is None:
            if len(self._store) * self._size > _MOST_KEPT:
                self._store = {}
            found = self._store[key] = make()
        return found

    def _weighed(self, rule: Rule, state: int, shared: Shared, nudge: int) -> Mixtures:
        parts = []
        for chances, opinion in self._kept(
            (state, shared), lambda: self._reported(self._sensed(state, shared))
        ):
            with np.errstate(invalid="ignore"):
                values = np.asarray(rule.ballot(opinion, self.skill, self.task), float)
            values = np.broadcast_to(values, chances.shape)
            chances = nudged(values, chances, nudge) if nudge else chances
            parts.append(
                [x.reshape(self.kinds, -1) for x in (values, chances, self._widths(values))]
            )
        values, chances, widths = (np.concatenate(x, axis=1) for x in zip(*parts, strict=True))
        found = Mixtures.of(values, chances, widths)
        self._size = values.size
        checked_ballot(rule, found.values, found.values.size)
        return found

    def _widths(self, values: Floats) -> Floats:
        return widths_of(values, self.finest) if self.is_rough else np.zeros(values.shape)

    def _sensed(self, state: int, shared: Shared) -> list[Outcome]:
        """`Member.sense`: the sensor's outcomes, and that of following the shared cue."""
        world, follows = self.world, self.traits.follows_shared_cue
        if self.misled:
            state, shared = -state, replace(shared, noise=-shared.noise)
        if self.heard.bare:
            return [self._bare(state, side, shared) for side in (1, -1)]
        common = world.correlation, state * shared.noise, shared.quality
        given = Situation(self.task, state, self.inner, self.reach, *common)
        listed = self.traits.sensor.outcomes(given)
        self.is_rough |= any(map(given.is_range, listed))
        listed = [y for x in listed for y in ([x] if given.is_range(x) else x.separated())]
        if world.shared_cue is None or is_always(follows, 0):
            return listed
        says = np.array(state * shared.cue)
        cue = Outcome(follows, says, Skill(world.shared_cue, world.shared_cue).llr(says))
        return [*(replace(each, chance=(1 - follows) * each.chance) for each in listed), cue]

    def _bare(self, state: int, side: int, shared: Shared) -> Outcome:
        """A vote that is right if `side` is +1, with the llr that the member's record gives it."""
        sensor, follows = self.traits.sensor, self.traits.follows_shared_cue
        own = (sensor if shared.quality is None else sensor.at_quality(shared.quality)).skill(
            self.task
        )
        rates = (
            (own.sensitivity, own.miss_rate)
            if state > 0
            else (own.specificity, own.false_alarm_rate)
        )
        chance = rates[side < 0]
        if rho := self.world.correlation:
            chance = given_noise(chance, rho, side * shared.noise)
        llr = 0.0 if self.heard.only_vote else self.skill.llr(np.array(side * state))
        return Outcome((1 - follows) * chance + follows * (shared.cue == side), side * state, llr)

    def _reported(self, outcomes: list[Outcome]) -> list[tuple[Floats, Opinion]]:
        """`Member.report`, with the chance of each opinion."""
        claims = []
        for each in outcomes:
            vote = np.where(np.greater(each.vote, 0), 1, -1)
            chance, vote, llr = np.broadcast_arrays(
                self.weights * each.chance, vote, self.factor * np.asarray(each.llr, float)
            )
            time = None if each.time is None else np.broadcast_to(each.time, chance.shape)
            claims.append(Outcome(chance, vote, llr, time))
        if self.heard.pools_noise:
            claims = self._scattered(claims)
        return [each for claim in claims for each in self._signalled(claim)]

    def _scattered(self, claims: list[Outcome]) -> list[Outcome]:
        """With the noise in confidence, for a rule that needs nothing else of an opinion."""
        llr, chances = (
            np.concatenate(
                [np.reshape(getattr(each, name), (self.kinds, -1)) for each in claims], 1
            )
            for name in ("llr", "chance")
        )
        sd = np.broadcast_to(np.ravel(self.traits.confidence_noise), self.kinds)
        shape = (self.kinds, *[1] * (self.weights.ndim - 2), -1)
        parts = scattered(llr, chances, sd, 0.15 / self.fine, self.reach - 1)
        return [
            Outcome(y.reshape(shape), np.where(x > 0, 1, -1).reshape(shape), x.reshape(shape))
            for x, y in parts
        ]

    def _signalled(self, claim: Outcome) -> list[tuple[Floats, Opinion]]:
        chances, vote, llr = map(np.asarray, (claim.chance, claim.vote, claim.llr))
        if self.heard.only_vote:
            return [(chances, BareVote(vote, self.skill))]
        opinion = Opinion(vote > 0, llr, None if claim.time is None else np.asarray(claim.time))
        opinion.vote = vote  # as wide as a user's rule gets it in a run
        if not (levels := self.traits.signal_levels):
            return [(chances, opinion)]
        parts = split_at_bands(llr, self._widths(llr), levels)
        return [(chances * share, opinion.with_llr(signal(x, 1.0, levels))) for share, x in parts]


def _has_no_ranges(cohort: Cohort, task: Task) -> bool:
    if is_built_in(type(cohort.sensor)):
        return False
    given = Situation(task, 1)
    return not any(map(given.is_range, cohort.on_a_grid(2, 3, 2)[0].sensor.outcomes(given)))


_remembered = lru_cache(8)(_Members)
"""A search or a sweep over the number of members meets the same lists again and again."""
