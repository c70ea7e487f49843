"""Where an answer may be calculated, or a ballot reused, without stepping the members.

This is the one place that decides. It allows only what it names, so a new key, sensor or subclass
is simply simulated until it is added here.
"""

import numpy as np

from abm import probes
from abm.cohort import REPORTING_KEYS, Cohort
from abm.config.kinds import MemberKind, has_last_word, is_built_in, overridden, owner
from abm.config.settings import Settings, fields_of
from abm.config.traits import Distribution
from abm.interaction import Component, Learning
from abm.pools import Pool
from abm.rules import Confidence, Evidence, Rule
from abm.scenario.definition import Scenario
from abm.sensors import Accuracy, Diffusion, Gaussian, Sensor

MOST_CORRELATED = 5000
_WORLD_KEYS = ("prior", "correlation", "shared_cue")
_COHORT_KEYS = ("count", "sensor", "agent", "follows_shared_cue", *REPORTING_KEYS)


def _cohorts(scenario: Scenario) -> list[Cohort]:
    return [cohort for cohort in scenario.members.values() if cohort.size]


def is_plain(thing: object, *built_in: type) -> bool:
    """Whether it is one of these classes, or a subclass that overrides no method."""
    return isinstance(thing, built_in) and not overridden(type(thing))


def only_votes(sensor: Sensor) -> bool:
    """Whether its opinion holds nothing but a vote."""
    return is_plain(sensor, Accuracy)


def own_agents(scenario: Scenario) -> list[type]:
    """The user's classes that take part in stepping, and so may read or change anything."""
    named = [
        scenario.model,
        *(cohort.agent for cohort in scenario.members.values() if cohort.agent and cohort.size),
    ]
    tables = [type(each) for each in scenario.tables.values()]
    return [each for each in (*named, *tables) if each and not is_built_in(each)]


def exact_obstacle(scenario: Scenario, rule: Rule) -> str | None:
    """Why this rule has no exact loss here, if it has none."""
    return _beyond_the_method(scenario, rule) or _against_own_code(scenario, rule)


def own_obstacle(scenario: Scenario, rule: Rule) -> str | None:
    """The reason, if only a user's own code stands in the way."""
    return None if _beyond_the_method(scenario, rule) else _against_own_code(scenario, rule)


def _beyond_the_method(scenario: Scenario, rule: Rule) -> str | None:
    """It covers sums of fixed members' votes, or of their normal evidence."""
    if reason := _against_fixed_members(scenario, rule):
        return reason
    sensors = [cohort.sensor for cohort in _cohorts(scenario)]
    if all(map(only_votes, sensors)):
        if scenario.world.correlation and scenario.size > MOST_CORRELATED:
            return f"correlation is worked out only for up to {MOST_CORRELATED:,} members"
    elif scenario.world.correlation:
        return "shared errors are worked out only for a shared cue and for accuracy members"
    elif not (rule.votes_only or _sums_normal_evidence(scenario, rule)):
        return "it depends on each member's confidence, not only on the votes"
    return None


def _against_fixed_members(scenario: Scenario, rule: Rule) -> str | None:
    for each in scenario.interactions:
        if is_built_in(type(each)) and (reason := each.obstacle(rule)):
            return reason
    cohorts = _cohorts(scenario)
    if any(cohort.has(Distribution) for cohort in cohorts):
        return "traits are drawn from a distribution"
    if not all(cohort.sensor.exact_skill for cohort in cohorts):
        return "a sensor's accuracy is known only by simulation"
    others = [f"world.{key}" for key in _set_besides(scenario.world, _WORLD_KEYS)]
    others += [key for cohort in cohorts for key in _set_besides(cohort, _COHORT_KEYS)]
    return f"it is not worked out for {others[0]}" if others else None


def _set_besides(table: Settings, keys: tuple[str, ...]) -> list[str]:
    fields, given = fields_of(type(table)), sorted(table.model_fields_set.difference(keys))
    return [key for key in given if getattr(table, key) != fields[key].default]


def _follows_cue(cohort: Cohort) -> bool:
    return bool(np.any(cohort.follows_shared_cue))


def _is_normal(cohort: Cohort) -> bool:
    return is_plain(cohort.sensor, Gaussian) and not _follows_cue(cohort)


def _sums_normal_evidence(scenario: Scenario, rule: Rule) -> bool:
    return (
        owner(type(rule), "ballot") in (Confidence, Evidence)
        and is_built_in(owner(type(rule), "pool"))
        and all(map(_is_normal, _cohorts(scenario)))
    )


def _against_own_code(scenario: Scenario, rule: Rule) -> str | None:
    for own in own_agents(scenario):
        if not issubclass(own, Component):
            return f"{own.__name__} may behave in any way"
    for each in scenario.tables.values():
        if not is_built_in(type(each)):
            # A promise that was inherited was made for other hooks.
            vouched = has_last_word(type(each), "obstacle")
            if reason := each.obstacle(rule) if vouched else Component().obstacle(rule):
                return f"{reason} through [{each.kind}]" if reason == "members interact" else reason
    for cohort in _cohorts(scenario):
        if not is_built_in(type(cohort.sensor)) and (reason := _against_sensor(scenario, cohort)):
            return reason
    return None if is_built_in(type(rule)) else _against_rule(scenario, rule)


def _against_sensor(scenario: Scenario, cohort: Cohort) -> str | None:
    own = type(cohort.sensor)
    if changed := overridden(own, since=owner(own, "skill")) - {"drifted"}:
        return f"{own.__name__} overrides `{min(changed)}` but inherits `skill`"
    if not overridden(own) or cohort.has(Distribution):
        return None
    for sensor in probes.a_few(cohort):
        if scenario.world.shared_cue is not None and probes.heeds_the_cue(sensor, scenario.task):
            return f"{own.__name__} reads the shared cue, so its members are not independent"
        if not probes.votes_match_skill(sensor, scenario.task):
            return f"the votes of {own.__name__} do not match its `skill`"
    return None


def _against_rule(scenario: Scenario, rule: Rule) -> str | None:
    own = type(rule)
    if not is_built_in(owner(own, "pool")):
        pool = type(rule.prepare(scenario.group).pool(0, scenario.size, scenario.task))
        if pool.sides is Pool.sides or not has_last_word(pool, "sides"):
            return f"its pool, {pool.__name__}, has no exact form"
    if not is_built_in(owner(own, "for_skills")):
        return f"{own.__name__} changes with the members' skills"
    if not _follows_the_vote(scenario, rule):
        return f"the ballot of {own.__name__} depends on more than the vote"
    return None


def _follows_the_vote(scenario: Scenario, rule: Rule) -> bool:
    if is_built_in(owner(type(rule), "ballot")):
        return True
    return probes.ballot_follows_the_vote(rule.prepare(scenario.group), scenario.task)


def closed_form_obstacle(scenario: Scenario) -> str | None:
    """Why the group's ln B is not a normal part plus a sum over independent votes, if it is not."""
    rule, cohorts = Confidence(), _cohorts(scenario)
    if reason := _against_fixed_members(scenario, rule):
        return reason
    if any(map(_follows_cue, cohorts)):
        return "members share a cue"
    if not all(only_votes(cohort.sensor) or _is_normal(cohort) for cohort in cohorts):
        return "a sensor's evidence is neither normal nor a bare vote"
    if scenario.world.correlation and not all(map(_is_normal, cohorts)):
        return "correlated noise is worked out only for gaussian members"
    if own := own_agents(scenario):
        return f"{own[0].__name__} may behave in any way"
    return None


def doubts(scenario: Scenario) -> list[str]:
    """Why the group's B may not be a true Bayes factor for this world."""
    cohorts, found = _cohorts(scenario), []
    follows = any(map(_follows_cue, cohorts))
    if scenario.size > 1 and (follows or _set_besides(scenario.world, ("prior", "shared_cue"))):
        found.append("members share errors")
    if any(cohort.misreports for cohort in cohorts):
        found.append("members misreport their confidence")
    if Learning.of(scenario):
        found.append("weights are learned")
    if not all(is_plain(cohort.sensor, Accuracy, Gaussian, Diffusion) for cohort in cohorts):
        found.append("the observers' models may not be the world's")
    if own_agents(scenario):
        found.append("your own classes may change what members report")
    return found


def skills_are_fixed(scenario: Scenario) -> bool:
    """Whether every member knows the same skill in every decision."""
    return not (scenario.draws_traits or Learning.of(scenario) or own_agents(scenario))


def has_two_ballots(scenario: Scenario, rule: Rule, cohort: Cohort) -> bool:
    """Whether a member's ballot follows from its vote and its known skill, and from no more."""
    adjuster = owner(type(rule), "for_skills")
    return (
        (rule.votes_only or only_votes(cohort.sensor))
        and not (rule.hears_confidence and cohort.misreports)
        and not _set_besides(cohort, _COHORT_KEYS)
        and (adjuster is Rule or (is_built_in(adjuster) and skills_are_fixed(scenario)))
        and _follows_the_vote(scenario, rule)
    )


def takes_bare_votes(pool: Pool) -> bool:
    """Whether its `add_votes` does what its `add_from` and `add` would."""
    own = type(pool)
    return is_built_in(own) or not {"add", "add_from"} & overridden(own, owner(own, "add_votes"))


def mix_is_free(scenario: Scenario) -> bool:
    """Whether what a group does in each state is the same however often each state comes."""
    # A member sees only its own group's world. An interaction or a model may replace the state.
    acting = [own for own in own_agents(scenario) if not issubclass(own, MemberKind)]
    return scenario.steps == 1 and not any(map(overridden, acting))
