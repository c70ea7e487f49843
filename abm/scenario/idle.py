"""Settings that a scenario gives but that can change no figure.

They are remarked on and never refused, since a sweep may well pass through such a point.
"""

from collections.abc import Iterator

from abm import validity
from abm.cohort import REPORTING_KEYS, Cohort
from abm.config.kinds import is_built_in
from abm.config.settings import Settings, fields_of
from abm.interaction import Deliberation, Learning
from abm.interaction.updates import Herding, LocalMajority
from abm.scenario.definition import Scenario
from abm.sensors import Diffusion, Gaussian

Idle = Iterator[tuple[str, Settings, str, str]]
"""A table's dotted place, the table, one of its keys, and why that would have no effect."""


def remarks(scenario: Scenario) -> list[str]:
    """A sentence for each key that is set to other than its default, to no effect."""
    if validity.own_agents(scenario):  # which may read any of them
        return []
    found = {}
    for place, table, key, reason in (*_world(scenario), *_members(scenario), *_others(scenario)):
        if getattr(table, key) != fields_of(type(table))[key].get_default(
            call_default_factory=True
        ):
            found[place, key] = f"{place}.{key} has no effect, as {reason}."
    empty = [name for name, size in scenario.sizes.items() if not size]
    return [*found.values(), *(f"members.{x} has no effect, as its count is 0." for x in empty)]


def _world(scenario: Scenario) -> Idle:
    world, cohorts = scenario.world, scenario.group.cohorts.values()
    if all(not x.follows_cue and is_built_in(type(x.sensor)) for x in cohorts):
        yield "world", world, "shared_cue", "no cohort has a follows_shared_cue above 0"
    if scenario.size == 1:
        yield "world", world, "correlation", "there is only one member"
    if world.shared_quality and sum(x.size for x in cohorts if _has_mixed_qualities(x)) < 2:
        yield "world", world, "shared_quality", "fewer than two members have several qualities"


def _has_mixed_qualities(cohort: Cohort) -> bool:
    return isinstance(cohort.sensor, Diffusion) and len(set(cohort.sensor.mixture()[0])) > 1


def _members(scenario: Scenario) -> Idle:
    rules = scenario.all_rules
    talk = Deliberation.of(scenario)
    silent = talk and talk.has_rounds and not talk.rounds
    only_signs = silent or (talk and type(talk.update) is LocalMajority)
    heard = any(rule.hears_confidence and not (rule.needs and only_signs) for rule in rules)
    herds = talk and type(talk.update) is Herding
    counted = any(rule.votes_only or not is_built_in(type(rule)) for rule in rules)
    for name, cohort in scenario.group.cohorts.items():
        place, sensor = f"members.{name}", cohort.sensor
        if not heard:
            for key in REPORTING_KEYS:
                yield place, cohort, key, "none of these rules weighs confidence"
        elif herds and not any(rule.hears_confidence and not rule.needs for rule in rules):
            for key in ("inflation", "signal_levels"):
                yield place, cohort, key, "herding members hear only votes"
        if type(sensor) is Gaussian and not counted:
            yield place, sensor, "criterion", "these rules weigh confidence, and not votes"
        if type(sensor) is Diffusion and not herds and all(rule.votes_only for rule in rules):
            yield place, sensor, "confidence_delay", "none of these rules weighs confidence"
        if isinstance(sensor, Diffusion) and len(set(sensor.qualities)) == 1:
            yield place, sensor, "quality_weights", "there is only one quality"


def _others(scenario: Scenario) -> Idle:
    learning = Learning.of(scenario)
    for rule in scenario.rules or ():
        if rule.known and not learning:
            yield f"rules.{rule.label}", rule, "known", "there is no [learning] table"
        elif rule.known and learning and not learning.would_teach(rule, scenario):
            yield f"rules.{rule.label}", rule, "known", "this rule uses no track record here"
    for place, table in scenario.tables.items():
        for key, reason in table.idle_keys(scenario).items():
            yield place, table, key, reason
