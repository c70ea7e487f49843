"""A member of the group: it senses the world, weighs its opinion and votes.

Equation numbers are those of Marshall, Brown & Radford (2017), supplement.
"""

import numpy as np

from abm.numerics.arrays import Floats
from abm.opinion import Opinion, Skill, checked_opinion
from abm.rules import Rule, checked_ballot
from abm.scaffold.seat import SeatedAgent


class Member(SeatedAgent):
    """One seat in the group. Its state is arrays, with an entry for each replicate group.

    A subclass may override any method, and must treat each replicate group by itself. Give it a
    `kind`, and a cohort asks for it with `agent = "KIND"`.

    Parameters
    ----------
    model
        The model, which creates its own members.
    cohort, index
        Its cohort's name, and its place there from 0.
    description
        Its traits as the scenario gives them, where some may be distributions.

    Examples
    --------
    >>> class Contrarian(abm.Member):
    ...     kind = "contrarian"
    ...     def weigh(self, rule):
    ...         return -super().weigh(rule)
    >>> scenario = {"members": {"rebel": {"accuracy": 1, "agent": "contrarian"}}}
    >>> abm.run(scenario).rules["majority"]["loss"]
    1.0
    """

    opinion: Opinion
    """What it last concluded, with its true llr."""
    _sensed: Opinion | None = None
    """What its sensor last gave. Its opinion takes that long, unless it has a time of its own."""

    def step(self) -> None:
        """Sense once, then vote under every rule, so that the rules meet the same opinions."""
        self.opinion = checked_opinion(self.sense(), self.model.replicates).timed_as(self._sensed)
        for rule in self.model.rules.values():
            self.vote(rule, self.weigh(rule))

    def sense(self) -> Opinion:
        """Its vote h (eq. 2), and its confidence as a log-likelihood ratio (eq. 9)."""
        opinion = self._sensed = self.traits.sense(self.model.world, self.stream("sense"))
        for each in self.model.interactions:
            opinion = each.on_sense(self, opinion)
        return opinion

    def weigh(self, rule: Rule) -> Floats:
        """Its ballot α h (eq. 8, A.8), from the skill that it knows and the llr that it reports."""
        skill = self.known_skill(rule)
        opinion = self.opinion if skill is self.skill else self.opinion.judged_by(skill)
        if not rule.votes_only:
            opinion = opinion.with_llr(self.report(np.array(opinion.llr, float)))
        ballot = np.asarray(rule.ballot(opinion, skill, self.model.task), float)
        for each in self.model.interactions:
            ballot = each.on_weigh(self, rule, ballot)
        return ballot

    def vote(self, rule: Rule, ballot: Floats) -> None:
        """Cast a ballot into the rule's pool (eq. 6)."""
        ballot = checked_ballot(rule, ballot, self.model.replicates)
        self.model.pools[rule.label].add_from(self.seat, ballot)
        if self.model.observed:
            self.ballots[rule.label] = ballot

    def known_skill(self, rule: Rule) -> Skill:
        """Its skill, as far as it can tell when it weighs its vote under this rule."""
        skill = self.skill
        for each in self.model.interactions:
            skill = each.on_known_skill(self, rule, skill)
        return skill

    def believe(self, llr: Floats) -> Floats:
        """The confidence that it feels, given the confidence that it should feel."""
        for each in self.model.interactions:
            llr = each.on_believe(self, llr)
        return llr

    def report(self, llr: Floats) -> Floats:
        """The confidence that the others hear, given the confidence that it should feel."""
        llr = self.believe(llr)
        for each in self.model.interactions:
            llr = each.on_report(self, llr)
        return llr
