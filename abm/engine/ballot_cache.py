"""Ballots worked out ahead of the vote, wherever a member has only a few to choose from.

These only save time: each is what `Member.weigh` would have given.
"""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from abm.agents import Member
from abm.cohort import Cohort
from abm.config.traits import Distribution
from abm.interaction.learning import Record
from abm.opinion import Skill
from abm.rules import Rule, ballots_for_votes

if TYPE_CHECKING:
    from abm.model import GroupModel

_ANY_SKILL = Skill(0.5, 0.5)
"""For the rules that ignore it."""


def fix_weights(model: "GroupModel", cohort: Cohort, members: list[Member]) -> None:
    """Give a cohort's members the weights that will never change."""
    drawn, cue = cohort.has(Distribution), model.setup.world.shared_cue
    for member in () if drawn else members:
        member.traits = member.description
    skill = _ANY_SKILL if drawn else cohort.stacked().skill(model.task, cue)
    distinct = len(members) if cohort.has(tuple) else 1
    for label, rule in model.rules.items():
        if _has_two_ballots(model, cohort, rule) and not (drawn and rule.uses_skill):
            ballots = ballots_for_votes(rule, skill, model.task, distinct).T.tolist()
            for member, weights in zip(members, cycle(ballots)):
                member.weights[label] = weights


def fix_weights_for_life(model: "GroupModel", member: Member) -> None:
    """A learning group keeps its drawn traits, and so its known weights, for many steps."""
    for label, rule in model.rules.items() if member.description.has(Distribution) else ():
        if rule.uses_skill and _has_two_ballots(model, member.description, rule):
            ballots = ballots_for_votes(rule, member.skill, model.task, model.replicates)
            member.weights[label] = ballots


def learned_ballots(model: "GroupModel") -> dict[str, np.ndarray]:
    """While few records are possible, weighing each once beats weighing every member's."""
    learning, scores = model.setup.learning, model.age + 1
    few = learning and learning.counts_whole_marks and scores < model.replicates
    if not (learning and few and _weighs_as_usual(model)):
        return {}
    skill = Record(learning, np.arange(scores), model.age).skill()
    return {
        label: ballots_for_votes(rule, skill, model.task, scores)
        for label, rule in model.rules.items()
        if model.setup.learns(rule) and not (rule.hears_confidence or rule.needs_group_skills)
    }


def _has_two_ballots(model: "GroupModel", cohort: Cohort, rule: Rule) -> bool:
    """Whether a member's ballot follows from its vote alone, for as long as its traits last."""
    return (
        (rule.votes_only or not cohort.sensor.graded)
        and not (rule.hears_confidence and cohort.misreports)
        and not (model.setup.learns(rule) or (rule.needs_group_skills and model.skills_vary))
        and _weighs_as_usual(model)
    )


def _weighs_as_usual(model: "GroupModel") -> bool:
    parts = ("weigh", "known_skill", "skill", "traits")
    return all(getattr(model.member_class, part) is getattr(Member, part) for part in parts)
