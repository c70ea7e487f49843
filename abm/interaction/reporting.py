"""From true confidence to believed, and from believed to reported. No step changes a vote."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from abm.cohort import Cohort
from abm.interaction.base import Component
from abm.numerics.arrays import Floats, Values, is_always
from abm.rules import Rule
from abm.world import normals

if TYPE_CHECKING:
    from abm.agents import Member


@dataclass(frozen=True)
class Misreporting(Component):
    """Set by each cohort's keys. It is always present, since a member may `become` a liar."""

    def obstacle(self, rule: Rule) -> None:
        """Each member misreports by itself, which only lengthens the list of its ballots."""

    def on_believe(self, member: "Member", llr: Floats) -> Floats:
        traits, step = _traits_now(member), member.model.steps
        if is_always(traits.confidence_noise, 0):
            return llr if is_always(traits.overconfidence, 1) else traits.overconfidence * llr
        # One draw for each decision, so that every rule hears the same.
        if member.this_life.get("misjudged_at") != step:
            factor = misjudgement(traits, member.stream("misjudgement"), member.model.replicates)
            member.this_life |= {"misjudged_at": step, "misjudgement": factor}
        return member.this_life["misjudgement"] * llr

    def on_report(self, member: "Member", llr: Floats) -> Floats:
        traits = _traits_now(member)
        if is_always(traits.inflation, 1) and not traits.signal_levels:
            return llr
        from abm.interaction.signals import signal

        return signal(llr, traits.inflation, traits.signal_levels or 0)


def _traits_now(member: "Member") -> Cohort:
    world = getattr(member.model, "world", None)  # a ballot may be worked out before there is one
    return member.traits.met_in(world) if world else member.traits


def misjudgement(traits: Cohort, rng: np.random.Generator, size: int) -> Values:
    """Believed log-odds over true log-odds, in one decision."""
    if is_always(traits.confidence_noise, 0):
        return traits.overconfidence
    return traits.overconfidence * np.exp(traits.confidence_noise * normals(rng, size))
