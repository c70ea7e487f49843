"""A Mesa agent with a place in a cohort, and traits that are drawn, changed and forgotten."""

from typing import TYPE_CHECKING, Any

import mesa
import numpy as np

from abm.cohort import Cohort
from abm.config.kinds import MemberKind
from abm.config.traits import Distribution, TraitLike
from abm.opinion import Skill
from abm.rules import Ballots

if TYPE_CHECKING:
    from abm.model import GroupModel


class SeatedAgent(mesa.Agent, MemberKind):
    """All of `Member` but how it senses, weighs and votes."""

    model: "GroupModel"
    seat: int
    """Its place in `model.members`."""

    def __init__(self, model: "GroupModel", cohort: str, index: int, description: Cohort) -> None:
        super().__init__(model)
        self.cohort = cohort
        self.index = index
        self.description = description
        self.ballots = Ballots()
        """What it last cast under each rule, if the model is observed, as in a run it is not."""
        self.this_life: dict[str, Any] = {}
        """Whatever is to be kept about it for one life."""
        self._traits: Cohort | None = None
        self._skill: Skill | None = None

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
        """End a life: drop its opinion, its notes, and any traits that it drew or took on."""
        self.__dict__.pop("opinion", None)
        self.__dict__.pop("_sensed", None)
        self.this_life.clear()
        if self._traits is not self.description:
            self._traits = self._skill = None

    def stream(self, purpose: str) -> np.random.Generator:
        """The random generator that its cohort keeps for one purpose."""
        return self.model.streams(purpose, self.cohort)

    def _drawn(self, traits: Cohort) -> Cohort:
        if not traits.has(Distribution):
            return traits
        return traits.drawn(self.stream("traits"), self.model.replicates)
