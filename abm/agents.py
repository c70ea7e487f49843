"""A member of the group: it senses the world, weighs its opinion and votes.

Equation numbers are those of Marshall, Brown & Radford (2017), supplement.
"""

from typing import TYPE_CHECKING, Any

import mesa
import numpy as np

from abm.cohort import Cohort
from abm.config.kinds import MemberKind
from abm.config.traits import Distribution, TraitLike
from abm.numerics.arrays import Floats
from abm.opinion import Opinion, Skill, checked_opinion
from abm.rules import Ballots, Rule, checked_ballot

if TYPE_CHECKING:
    from abm.model import GroupModel


class Member(mesa.Agent, MemberKind):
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

    model: "GroupModel"
    seat: int
    """Its place in `model.members`."""
    opinion: Opinion
    """What it last concluded, with its true llr."""

    def __init__(self, model: "GroupModel", cohort: str, index: int, description: Cohort) -> None:
        super().__init__(model)
        self.cohort = cohort
        self.index = index
        self.description = description
        self.ballots = Ballots()
        """What it last cast under each rule, if the model is observed, as in a run it is not."""
        self.memory: dict[str, Any] = {}
        """Whatever is to be kept about it for one life."""
        self._traits: Cohort | None = None
        self._skill: Skill | None = None

    def step(self) -> None:
        """Sense once, then vote under every rule, so that the rules meet the same opinions."""
        self.opinion = checked_opinion(self.sense(), self.model.replicates)
        for rule in self.model.rules.values():
            self.vote(rule, self.weigh(rule))

    def sense(self) -> Opinion:
        """Its vote h (eq. 2), and its confidence as a log-likelihood ratio (eq. 9)."""
        opinion = self.traits.sensor.sense(self.model.world, self.stream("sense"))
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

    @property
    def traits(self) -> Cohort:
        """Its private traits in this life, drawn when first needed. Change them with `become`."""
        if self._traits is None:
            self._traits = self._drawn(self.description)
        return self._traits

    @property
    def skill(self) -> Skill:
        """Its true sensitivity and specificity (eq. 2)."""
        if self._skill is None:
            self._skill = self.traits.skill(self.model.task, self.model.setup.world)
        return self._skill

    @property
    def accuracy(self) -> float:
        """Its chance of being right (eq. 7), averaged over the replicate groups."""
        return float(np.mean(self.skill.accuracy(self.model.task.prior)))

    @property
    def name(self) -> str:
        """Such as `experts.1`."""
        return f"{self.cohort}.{self.index + 1}"

    def become(self, **traits: TraitLike) -> None:
        """Change any traits: each to a number, an array or a distribution's table.

        It is for good, unless it happens within a step of a longer life and so ends with that.
        """
        checked = self.description.checked(traits, self.model.setup.world, self.model.replicates)
        self.live_with(self._drawn(self.traits.changed(checked)))
        if not (self.model.stepping and self.model.setup.steps > 1):
            self.description = self.description.changed(checked)

    def live_with(self, traits: Cohort) -> None:
        """Take on other traits for the rest of this life."""
        self._traits, self._skill = traits, None

    def forget(self) -> None:
        """End a life: drop its opinion, its memory, and any traits that it drew or took on."""
        self.__dict__.pop("opinion", None)
        self.memory.clear()
        if self._traits is not self.description:
            self._traits = self._skill = None

    def stream(self, purpose: str) -> np.random.Generator:
        """The random generator that its cohort keeps for one purpose."""
        return self.model.streams(purpose, self.cohort)

    def _drawn(self, traits: Cohort) -> Cohort:
        if not traits.has(Distribution):
            return traits
        return traits.drawn(self.stream("traits"), self.model.replicates)
