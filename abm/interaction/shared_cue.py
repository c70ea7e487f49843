"""One cue that all members can see, and sometimes follow (Kao & Couzin 2014)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from abm.interaction.base import Component
from abm.numerics.arrays import is_always
from abm.opinion import BareVote, Opinion, Skill
from abm.rules import Rule

if TYPE_CHECKING:
    from abm.agents import Member
    from abm.model import GroupModel


@dataclass(frozen=True)
class SharedCue(Component):
    """Set by `world.shared_cue` and by each cohort's `follows_shared_cue`."""

    accuracy: float

    def obstacle(self, rule: Rule) -> None:
        """Given what the cue says, members are independent again; `Group` averages over it."""

    def before_votes(self, model: "GroupModel") -> None:
        model.world.cue = model.world.flip(model.stream("cue"), self.accuracy, 1 - self.accuracy)

    def on_sense(self, member: "Member", opinion: Opinion) -> Opinion:
        world = member.model.world
        chance = member.traits.met_in(world).follows_shared_cue
        if is_always(chance, 0) or (cue := world.cue) is None:
            return opinion
        follows = world.flip(member.stream("follow"), chance, chance) > 0
        vote = opinion.vote + follows * (cue - opinion.vote)
        if isinstance(opinion, BareVote):
            return BareVote(vote, member.skill)
        llr = np.where(follows, Skill(self.accuracy, self.accuracy).llr(cue), opinion.llr)
        return Opinion(vote, llr).timed_as(opinion)
