"""Where an answer may be calculated, or a ballot reused, without stepping the members.

This package alone decides. It allows only what it names, so a new key, sensor or subclass
is simply simulated until it is added here.
"""

from dataclasses import dataclass

import numpy as np

from abm import probes
from abm.cohort import REPORTING_KEYS, Cohort
from abm.config.kinds import MemberKind, has_last_word, is_built_in, is_plain, overridden, owner
from abm.config.settings import Settings, fields_of
from abm.config.traits import Distribution
from abm.interaction import Cases, Component, Learning
from abm.interaction.deliberation import Consensus
from abm.interaction.stopping import Stopping
from abm.pools import Pool, Strongest, Sum
from abm.rules import Confidence, Evidence, Rule
from abm.scenario.definition import Scenario
from abm.sensors import Accuracy, Diffusion, Gaussian, Sensor
from abm.validity import timing
from abm.validity.timing import time_obstacle

MOST_CORRELATED = 5000
MOST_LISTED = 3_000_000
_WORLD_KEYS = ("prior", "correlation", "shared_cue", "shared_quality")
_COHORT_KEYS = ("count", "sensor", "agent", "by_case", "follows_shared_cue", *REPORTING_KEYS)


def _cohorts(scenario: Scenario) -> list[Cohort]:
    return [cohort for cohort in scenario.cohorts.values() if cohort.size]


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
    reason = _beyond_the_method(scenario, rule) or _against_own_code(scenario, rule)
    return reason or (time_obstacle(scenario, rule) if scenario.loss.time else None)


def own_obstacle(scenario: Scenario, rule: Rule) -> str | None:
    """The reason, if only a user's own code stands in the way."""
    return None if _beyond_the_method(scenario, rule) else _against_own_code(scenario, rule)


def _beyond_the_method(scenario: Scenario, rule: Rule) -> str | None:
    """It covers members who are independent, given the state and what they share."""
    if reason := _against_independence(scenario, rule):
        return reason
    if isinstance(rule, Consensus):
        return timing.herding_obstacle(scenario)
    if isinstance(rule, Stopping):
        return timing.stopping_obstacle(scenario, rule) or _against_listing(scenario, rule, 3)
    if all_have_two_ballots(scenario, rule):
        if scenario.world.correlation and scenario.size > MOST_CORRELATED:
            return f"correlation is worked out only for up to {MOST_CORRELATED:,} members"
        return None
    if sums_normal_evidence(scenario, rule):
        return None
    return _against_listing(scenario, rule, 1)


def listing_obstacle(scenario: Scenario, rule: Rule, effort: float) -> str | None:
    """Why its ballots cannot be listed, for work that is so many times that of a loss."""
    return exact_obstacle(scenario, rule) or _against_listing(scenario, rule, effort)


def _against_listing(scenario: Scenario, rule: Rule, effort: float) -> str | None:
    if scenario.world.correlation > (0.99 if scenario.draws_traits else 0.9999):
        return "members all but move as one"
    adjusts = owner(type(rule), "for_skills") is not Rule
    if adjusts and scenario.draws_traits and scenario.world.correlation:
        return "each member's weight depends on what the others drew"
    for cohort in _cohorts(scenario):
        own = type(cohort.sensor)
        if is_built_in(own) and not (rule.votes_only or _lists_outcomes(cohort.sensor)):
            return f"the {own.kind} sensor does not list its outcomes"
    if effort * sum(_listed(scenario, rule, each) for each in _cohorts(scenario)) > MOST_LISTED:
        return "its members' traits and confidences combine in too many ways"
    return None


def all_have_two_ballots(scenario: Scenario, rule: Rule) -> bool:
    """Whether each member casts one fixed ballot for a yes and one for a no."""
    return all(
        (rule.votes_only or (hearing(rule, cohort).bare and not cohort.misreports))
        and not (rule.uses_skill and cohort.candid().has(Distribution))
        for cohort in _cohorts(scenario)
    )


@dataclass(frozen=True)
class Hearing:
    """How little of a cohort's opinions a rule depends on, which shortens the list of them."""

    only_vote: bool
    bare: bool
    """Nothing but the vote, and the llr that the member's record gives it."""
    pools_noise: bool
    """Nothing but a noisy llr, so that it does not matter which traits and outcome gave that."""


def hearing(rule: Rule, cohort: Cohort) -> Hearing:
    """What this rule hears of these members."""
    ours = is_built_in(owner(type(rule), "ballot"))
    bare = rule.votes_only or only_votes(cohort.sensor) or (ours and cohort.is_equally_sure)
    noises = [each.confidence_noise for each in cohort.in_every_case()]
    wide = all(not isinstance(x, Distribution) and bool(np.min(x) >= 0.02) for x in noises)
    return Hearing(rule.votes_only, bare, ours and wide and not rule.votes_only)


def _lists_outcomes(sensor: Sensor) -> bool:
    return only_votes(sensor) or owner(type(sensor), "outcomes") is not Sensor


def _listed(scenario: Scenario, rule: Rule, cohort: Cohort) -> float:
    """Roughly how many ballots a calculation has to weigh."""
    heard = hearing(rule, cohort)
    cohort = cohort.candid() if heard.only_vote else cohort
    noisy = any(each.confidence_noise != 0 for each in cohort.in_every_case())
    own = 25.0 ** len(cohort.drawn_traits)
    own *= 10 if heard.bare else 200 * (1 + len(cohort.sensor.quality_steps()))
    if not heard.bare and any(
        x.sensor.traits().get("confidence_delay") for x in cohort.in_every_case()
    ):
        own *= 32
    if heard.pools_noise:
        own += 2000
    else:
        own *= (4 if cohort.signal_levels else 1) * (60 if noisy else 1)
    # Each kind of member takes a Fourier transform besides.
    kinds = cohort.variants * len(cohort.cases())
    return kinds * (own + 200) * (20 if scenario.world.correlation else 1)


def _against_independence(scenario: Scenario, rule: Rule) -> str | None:
    for each in scenario.interactions:
        if is_built_in(type(each)) and (reason := each.obstacle(rule)):
            return reason
    cohorts = _cohorts(scenario)
    if not all(cohort.sensor.exact_skill for cohort in cohorts):
        return "a sensor's accuracy is known only by simulation"
    if reason := next(filter(None, map(timing.skill_obstacle, cohorts)), None):
        return reason
    others = [f"world.{key}" for key in _set_besides(scenario.world, _WORLD_KEYS)]
    others += [key for cohort in cohorts for key in _set_besides(cohort, _COHORT_KEYS)]
    return f"it is not worked out for {others[0]}" if others else None


def _set_besides(table: Settings, keys: tuple[str, ...]) -> list[str]:
    fields, given = fields_of(type(table)), sorted(table.model_fields_set.difference(keys))
    return [key for key in given if getattr(table, key) != fields[key].default]


def _is_normal(cohort: Cohort) -> bool:
    plain = is_plain(cohort.sensor, Gaussian) and not cohort.follows_cue
    return plain and not (cohort.misreports or cohort.has(Distribution) or len(cohort.cases()) > 1)


def sums_normal_evidence(scenario: Scenario, rule: Rule) -> bool:
    """Whether the rule adds up llr that are all normal."""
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
        if not is_built_in(type(cohort.sensor)) and (
            reason := _against_sensor(scenario, cohort, rule)
        ):
            return reason
    return None if is_built_in(type(rule)) else _against_rule(scenario, rule)


def _against_sensor(scenario: Scenario, cohort: Cohort, rule: Rule) -> str | None:
    own, task = type(cohort.sensor), scenario.task
    graded = not (rule.votes_only or only_votes(cohort.sensor))
    if changed := overridden(own, since=owner(own, "skill")) - {"drifted", "outcomes"}:
        return f"{own.__name__} overrides `{min(changed)}` but inherits `skill`"
    if graded and not _lists_outcomes(cohort.sensor):
        return f"{own.__name__} has no `outcomes`, so its confidence cannot be listed"
    if graded and (changed := overridden(own, owner(own, "outcomes")) - {"drifted", "skill"}):
        return f"{own.__name__} overrides `{min(changed)}` but inherits `outcomes`"
    if not overridden(own):
        return None
    if scenario.world.shared_quality:
        return f"{own.__name__} may make any use of the shared quality"
    for sensor in probes.a_few(cohort):
        if scenario.world.shared_cue is not None and probes.heeds_the_cue(sensor, task):
            return f"{own.__name__} reads the shared cue, so its members are not independent"
        if not probes.votes_match_skill(sensor, task, scenario.world.correlation):
            return f"the votes of {own.__name__} do not match its `skill`"
        if graded and not probes.opinions_match_outcomes(sensor, task, scenario.world.correlation):
            return f"the opinions of {own.__name__} do not match its `outcomes`, or those miss some"
    if not all_have_two_ballots(scenario, rule) and not probes.takes_a_grid(cohort, task, graded):
        return f"{own.__name__} does not take traits that are arrays with several axes"
    return None


def _against_rule(scenario: Scenario, rule: Rule) -> str | None:
    own, two = type(rule), all_have_two_ballots(scenario, rule)
    if not is_built_in(owner(own, "pool")):
        pool = type(rule.prepare(scenario.group).pool(0, scenario.size, scenario.task))
        if pool.sides is Pool.sides or not has_last_word(pool, "sides"):
            return f"its pool, {pool.__name__}, has no exact form"
        if not two and pool not in (Sum, Strongest):
            return f"the exact form of its pool, {pool.__name__}, is for two ballots a member"
    if not is_built_in(owner(own, "for_skills")):
        return f"{own.__name__} changes with the members' skills"
    if (two or rule.votes_only) and not _follows_the_vote(scenario, rule):
        return f"the ballot of {own.__name__} depends on more than the vote"
    if not two and not is_built_in(owner(own, "ballot")):
        timed = all(
            isinstance(x.sensor, Diffusion) and not x.follows_cue for x in _cohorts(scenario)
        )
        normal = all(
            isinstance(x.sensor, Gaussian) and not x.follows_cue for x in _cohorts(scenario)
        )
        if not probes.weighs_each_alone(rule.prepare(scenario.group), scenario.task, timed, normal):
            return f"the ballot of {own.__name__} does not follow from each opinion alone"
    return None


def _follows_the_vote(scenario: Scenario, rule: Rule) -> bool:
    if is_built_in(owner(type(rule), "ballot")):
        return True
    return probes.ballot_follows_the_vote(rule.prepare(scenario.group), scenario.task)


def closed_form_obstacle(scenario: Scenario) -> str | None:
    """Why the group's ln B is not a normal part plus a sum over independent votes, if it is not."""
    rule, cohorts = Confidence(), _cohorts(scenario)
    if reason := _against_independence(scenario, rule):
        return reason
    if any(cohort.misreports or cohort.has(Distribution) for cohort in cohorts):
        return "traits are drawn, or confidence is misreported"
    if any(cohort.follows_cue for cohort in cohorts):
        return "members share a cue"
    if Cases.of(scenario):
        return "members share a kind of case"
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
    follows = any(cohort.follows_cue for cohort in cohorts)
    if scenario.size > 1 and (follows or _set_besides(scenario.world, ("prior", "shared_cue"))):
        found.append("members share errors")
    if any(cohort.misreports for cohort in cohorts):
        found.append("members misreport their confidence")
    if any(case.misleading and case.share for case in cohorts[0].cases()):
        found.append("some cases mislead")
    elif scenario.size > 1 and any(only_votes(x.sensor) and _varies(x) for x in cohorts):
        found.append("members cannot tell the kinds of case apart")
    if Learning.of(scenario):
        found.append("weights are learned")
    if not all(is_plain(cohort.sensor, Accuracy, Gaussian, Diffusion) for cohort in cohorts):
        found.append("the observers' models may not be the world's")
    if own_agents(scenario):
        found.append("your own classes may change what members report")
    return found


def _varies(cohort: Cohort) -> bool:
    return any(case.changes and case.share for case in cohort.cases())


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
