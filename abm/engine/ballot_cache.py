"""The built-in model made quick: ballots worked out ahead, and arrays freed once they are used.

Each ballot is one that `Member.weigh` gave. Only the engine builds this model, and only when no
code of a user's can see or change the members between one step and the next.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import cycle, groupby
from typing import Any

import numpy as np

from abm import validity
from abm.agents import Member
from abm.config.kinds import is_built_in
from abm.config.traits import Distribution
from abm.engine import workload
from abm.interaction import Learning
from abm.interaction.records import Record
from abm.model import GroupModel
from abm.numerics.arrays import Floats, Values
from abm.numerics.kernels import look_up
from abm.opinion import BareVote, Skill, checked_opinion
from abm.rules import Rule, checked_ballot

Ballots = dict[str, Sequence[Values]]
"""By rule, one member's ballots for a yes and for a no."""


class CachedModel(GroupModel):
    """Gives the same verdicts as `GroupModel`, some three times faster on bare votes."""

    vote_type = np.int8

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.kept: set[Member] = set()
        """The members whose opinions an observer needs after the step."""
        self._learning = Learning.of(self.setup)
        self._fixed_skills = validity.skills_are_fixed(self.setup)
        self._cohorts = self.setup.group.cohorts
        self._two_ballots = {
            name: {
                label: rule
                for label, rule in self.rules.items()
                if validity.has_two_ballots(self.setup, rule, cohort)
            }
            for name, cohort in self._cohorts.items()
        }
        self._stand_ins: dict[str, Member] = {}
        self._always: list[Ballots] = []
        for name, members in groupby(self.members, key=lambda member: member.cohort):
            self._always += self._ballots_for_good(name, list(members))
        self._ready = self._always

    def rule_for(self, rule: Rule) -> Rule:
        if self._fixed_skills and self._two_for_all(rule):
            return rule  # it was prepared for these very skills
        if self.observed or workload.holds_all_traits(self.setup, self.replicates):
            return super().rule_for(rule)
        return rule.for_skills(self._skills_drawn_twice(rule))

    def _skills_drawn_twice(self, rule: Rule) -> Iterator[Skill]:
        """Each member's in turn. They are then forgotten, and come again from the same draws."""
        streams = self.streams
        self.streams = streams.for_block(streams.block)
        try:
            for member in self.members:
                yield member.known_skill(rule)
                member.forget()
        finally:
            self.streams = streams

    def take_votes(self) -> None:
        if self.age == 0 and self._learning:
            self._ready = [*map(self._ballots_for_life, self.members, self._always)]
        learned = self._learned_ballots()
        pools = [
            (x, self.rules[x], pool, validity.takes_bare_votes(pool))
            for x, pool in self.pools.items()
        ]
        passing = not (self.observed or self._learning)
        for member, ready in zip(self.members, self._ready, strict=True):
            opinion = member.opinion = member.sense()
            vote = opinion.vote
            for label, rule, pool, takes_votes in pools:
                if ballots := ready.get(label):
                    if not takes_votes:
                        member.vote(rule, np.where(vote > 0, ballots[0], ballots[1]))
                        continue
                    pool.add_votes(vote, *ballots)
                    if self.observed:
                        member.ballots[label] = np.where(vote > 0, ballots[0], ballots[1])
                elif label in learned:
                    right = member.this_life["records"][None].right
                    if self.observed:
                        member.vote(rule, look_up(learned[label], vote, right))
                    else:
                        pool.add_from(member.seat, look_up(learned[label], vote, right))
                else:
                    if not is_built_in(type(rule)):
                        checked_opinion(opinion, self.replicates)
                    member.vote(rule, member.weigh(rule))
            if opinion.time is not None:
                self.scorecard.add_time(member)
            if passing and member not in self.kept:
                member.forget()  # so that memory does not grow with the members

    def _two_for_all(self, rule: Rule) -> bool:
        return all(rule.label in each for each in self._two_ballots.values())

    def _is_learned(self, rule: Rule) -> bool:
        return bool(self._learning and self._learning.applies_to(rule))

    def _ballots_for_good(self, name: str, members: list[Member]) -> list[Ballots]:
        """One stand-in weighs for the whole cohort, with its listed traits as arrays."""
        cohort, stand_in = self._cohorts[name], copy(members[0])
        self._stand_ins[name] = stand_in
        drawn = cohort.has(Distribution)
        if not drawn:
            for member in members:
                member.live_with(member.description)  # saves each from looking for a draw
        steady = not (drawn or (self._learning and self._learning.drift))
        stand_in.live_with(cohort.stacked().replacing(Distribution, lambda x: x.quantile(0.5)))
        found: list[Ballots] = [{} for _ in range(cohort.variants)]
        for rule in self._two_ballots[name].values():
            if not rule.uses_skill or (steady and not self._is_learned(rule)):
                pairs = _weighed(stand_in, rule, len(found)).T.tolist()
                for ballots, pair in zip(found, pairs, strict=True):
                    ballots[rule.label] = pair
        return [ballots for ballots, _ in zip(cycle(found), members, strict=False)]

    def _ballots_for_life(self, member: Member, always: Ballots) -> Ballots:
        """A learning group keeps its drawn traits, and so its known weights, for many steps."""
        if self._learning and self._learning.drift:
            return always
        return always | {
            rule.label: list(_weighed(member, rule, self.replicates))
            for rule in self._two_ballots[member.cohort].values()
            if not (rule.label in always or self._is_learned(rule))
        }

    def _learned_ballots(self) -> dict[str, Floats]:
        """While few records are possible, weighing each once beats weighing every member's."""
        learning, scores = self._learning, self.age + 1
        if not (learning and learning.counts_whole_marks and scores < self.replicates):
            return {}
        stand_in = self._stand_ins[self.members[0].cohort]
        stand_in.this_life = {
            "records": {None: Record(learning, np.arange(float(scores)), self.age)}
        }
        return {
            rule.label: _weighed(stand_in, rule, scores)
            for rule in self.rules.values()
            if self._is_learned(rule) and rule.uses_one_rate and self._two_for_all(rule)
        }


def _weighed(member: Member, rule: Rule, size: int) -> Floats:
    """What `weigh` gives for a yes and for a no, as (2, size)."""
    ballots = np.empty((2, size))
    for row, vote in zip(ballots, (1, -1), strict=True):
        member.opinion = BareVote(np.full(size, vote, np.int32), member.skill)
        row[:] = checked_ballot(rule, member.weigh(rule), size)
    return ballots
