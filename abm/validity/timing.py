"""Where a rule's time may be calculated, and the loss of one that stops early or herds."""

import numpy as np

from abm import probes
from abm.cohort import Cohort
from abm.config.kinds import is_built_in, is_plain
from abm.config.traits import Distribution
from abm.interaction.stopping import Race, Sequential, Stopping, follows_the_best
from abm.rules import Rule
from abm.scenario.definition import Scenario
from abm.sensors import Accuracy, Diffusion
from abm.sensors.diffusion import MOST_SHAPES, SHAPING

MOST_UNLIKE = 1000
MOST_CORRELATION = 0.9
_MOST_COUNTS = 300_000
"""For members × votes², the work in following a race."""


def is_timed(cohort: Cohort) -> bool:
    """For a sensor that `time_obstacle` allows."""
    return isinstance(cohort.sensor, Diffusion)


def skill_obstacle(cohort: Cohort) -> str | None:
    """Why a diffusion member's skill would be interpolated, or take too long, if it would."""
    for own in cohort.in_every_case():
        sensor, traits = own.sensor, own.sensor.traits()
        if not isinstance(sensor, Diffusion):
            return None
        drawn = {key for key, value in traits.items() if isinstance(value, Distribution)}
        listed = own.size if any(isinstance(traits[key], tuple) for key in SHAPING) else 1
        if sensor.collapse != 0 and (drawn.intersection(SHAPING) or listed > MOST_SHAPES):
            return "each member's collapsing bounds would have to be solved anew"
        off_centre = sensor.start != 0 and sensor.deadline is not None
        integrated = sensor.collapse != 0 or sensor.drift_sd != 0 or off_centre
        if integrated and sensor.bound is not None and (len(drawn) > 1 or own.variants > 150):
            return "its diffusion members' traits combine in too many ways"
    return None


def time_obstacle(scenario: Scenario, rule: Rule) -> str | None:
    """Why its mean time cannot be calculated, given that its errors can."""
    cohorts = scenario.group.cohorts.values()
    for cohort in cohorts:
        own = type(cohort.sensor)
        if is_built_in(own) or is_plain(cohort.sensor, Diffusion):
            continue
        if is_timed(cohort) or any(
            probes.takes_time(x, scenario.task) for x in probes.a_few(cohort)
        ):
            return f"the times of {own.__name__} are known only by simulation"
    if not is_built_in(type(rule)) and not is_built_in(
        type(rule.prepare(scenario.group).pool(0, 1, scenario.task))
    ):
        return "its own pool may stop at any time"
    timed = [each for each in cohorts if is_timed(each)]
    if sum(each.variants * 24 ** len(each.drawn_traits) for each in timed) > MOST_UNLIKE:
        return "its members' times come in too many kinds"
    if timed and follows_the_best(rule) and scenario.draws_traits:
        return "whom it waits for depends on what each member drew"
    return None


def stopping_obstacle(scenario: Scenario, rule: Stopping) -> str | None:
    """It follows members who are asked in a known order, or who all have times of their own."""
    if not is_plain(rule, Race, Sequential):
        return f"{type(rule).__name__} may stop in any way"
    if reason := time_obstacle(scenario, rule):
        return reason
    cohorts = [
        each for cohort in scenario.group.cohorts.values() for each in cohort.in_every_case()
    ]
    if not any(map(is_timed, cohorts)):
        return _against_a_queue(scenario)
    if not all(map(is_timed, cohorts)):
        return "some members take time, and others are asked in turn"
    if any(each.sensor.traits()["deadline"] is not None for each in cohorts):
        return "opinions arrive together at a deadline"
    if isinstance(rule, Race):
        counts = scenario.size * min(rule.needed(scenario.size), scenario.size + 1) ** 2
        return "the race can go in too many ways" if counts > _MOST_COUNTS else None
    if len(cohorts) > 1 or not _votes_alike(cohorts[0]) or cohorts[0].sensor.traits()["start"] != 0:
        return "what an opinion says depends on when it arrives"
    return None


def _votes_alike(cohort: Cohort) -> bool:
    """Whether all have the same two llr, which they feel and report as they are."""
    if cohort.has(tuple) or cohort.has(Distribution) or cohort.misreports:
        return False
    return cohort.is_equally_sure or is_plain(cohort.sensor, Accuracy)


def _against_a_queue(scenario: Scenario) -> str | None:
    group = scenario.group
    if scenario.draws_traits and scenario.size > 1:
        return "the order of asking depends on what each member drew"
    if scenario.world.correlation > MOST_CORRELATION:
        return "members all but move as one"
    kinds = sum(cohort.variants for cohort in group.cohorts.values())
    if kinds > MOST_UNLIKE or scenario.size > 10 * MOST_UNLIKE:
        return "there are too many members to follow one by one"
    if kinds == 1:
        return None
    firsts: dict[str, Cohort] = {}
    members = (member for cohort in group.cohorts.values() for member in cohort.members())
    for member, information in zip(members, np.asarray(group.skill.information), strict=True):
        own = member.model_copy(update={"count": 1})
        if repr(firsts.setdefault(f"{information:.9g}", own)) != repr(own):
            return "unlike members who are equally informative are asked in a random order"
    return None


def herding_obstacle(scenario: Scenario) -> str | None:
    """It follows members who are alike, so that their order cannot matter."""
    first, *others = scenario.group.cohorts.values()
    if others or not _votes_alike(first):
        return "herding is worked out only for one cohort of like members who are equally sure"
    return "there are too many members to follow one by one" if first.size > MOST_UNLIKE else None
