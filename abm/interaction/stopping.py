"""Rules that need not wait for every member, and the component that tells them who came when."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from abm.interaction.base import Component
from abm.numerics.arrays import Array
from abm.opinion import Opinion, Skill
from abm.pools import Pool
from abm.rules import BestMember, Rule
from abm.task import Task

if TYPE_CHECKING:
    from abm.model import GroupModel


class Stopping(Rule):
    """Hears opinions in the order of their arrival, and stops once it has heard enough."""


class Race(Stopping):
    """The first side to get `votes` votes wins; the majority if neither does."""

    kind = "race"
    votes_only = True

    votes: int | None = Field(
        default=None,
        ge=1,
        description="The votes that win. Left out: more than half of the members.",
    )

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return opinion.vote

    def needed(self, members: int) -> int:
        """The votes that win in a group of this size."""
        return self.votes or members // 2 + 1

    def pool(self, size: int, members: int, task: Task) -> Pool:
        from abm.interaction.arrivals import Early

        return Early(size, members, self.cutoff(task), self.needed(members), by_side=True)


class Sequential(Stopping):
    """Adds confidence to the prior and costs until the odds reach a threshold (Wald)."""

    kind = "sequential"

    threshold: float = Field(
        default=10.0, ge=1, description="The odds, for yes or for no, at which it stops."
    )

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return opinion.llr

    def cutoff(self, task: Task) -> float:
        return -task.bias

    def pool(self, size: int, members: int, task: Task) -> Pool:
        from abm.interaction.arrivals import Early

        return Early(size, members, self.cutoff(task), float(np.log(self.threshold)))


def follows_the_best(rule: Rule) -> bool:
    """Whether it knows beforehand whom it will follow, and so waits for nobody else."""
    return type(rule).ballot is BestMember.ballot and type(rule).pool is BestMember.pool


@dataclass(frozen=True)
class Clock(Component):
    """Always present, since any rule may be one that stops early."""

    def obstacle(self, rule: Rule) -> None:
        """It changes no opinion."""

    def pool_for(self, model: "GroupModel", rule: Rule) -> Pool | None:
        if not (isinstance(rule, Stopping) or follows_the_best(rule)):
            return None
        from abm.interaction.arrivals import Arrivals, Early, Followed

        if follows_the_best(rule):
            return Followed(model)
        pool = rule.pool(model.replicates, len(model.members), model.task)
        if isinstance(pool, Early):
            pool.arrivals = Arrivals(model, rule)
        return pool
