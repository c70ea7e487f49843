"""How much a scenario holds in memory and how long it takes, which size its blocks and jobs."""

from abm import validity
from abm.cohort import Cohort
from abm.config.traits import Distribution
from abm.interaction import Deliberation, Learning
from abm.scenario.definition import Scenario

_BLOCK = 2**16
"""Large enough to hide Python's cost for each member, small enough to stay in cache."""
_SHORT_BLOCK = 2**13
"""Below this, Python's cost for each member is most of the time, and worth more memory."""
_HELD_OPINIONS = 2**22


def block_size(scenario: Scenario) -> int:
    """How many replicate groups are stepped together. The rules listed play no part in it."""
    cohorts, drawn = scenario.members.values(), scenario.draws_traits
    if scenario.tables or (drawn and scenario.world.correlation):
        # Here every member's state is held at once.
        held = max((each.held(scenario) for each in scenario.tables.values()), default=0)
        return max(1, min(_BLOCK // 2, _HELD_OPINIONS // max(held, scenario.size)))
    bare = not drawn and all(validity.only_votes(cohort.sensor) for cohort in cohorts)
    size = 2 * _BLOCK if bare else _BLOCK  # a bare vote takes only a byte
    if validity.own_agents(scenario):  # they may read any member's opinion, so none is freed
        roomy = min(_SHORT_BLOCK, (4 if drawn else 8) * _HELD_OPINIONS // scenario.size)
        return max(1, roomy, min(size, _HELD_OPINIONS // scenario.size))
    return size


def only_counts(scenario: Scenario, cohort: Cohort) -> bool:
    """Whether a cohort's members only vote, with weights that never change."""
    varies = Learning.of(scenario) or scenario.world.correlation or cohort.has(Distribution)
    plain = validity.only_votes(cohort.sensor) and not validity.own_agents(scenario)
    return plain and not (varies or cohort.misreports)


def sensing_cost(scenario: Scenario) -> float:
    """The time of one group's opinions, in opinions of `accuracy` members."""
    return sum(cohort.size * cohort.sensor.cost for cohort in scenario.members.values())


def usual_cost(scenario: Scenario) -> float:
    """Roughly that of a whole decision, whichever rules are listed. It sizes the jobs."""
    return (sensing_cost(scenario) + 10) * (30 if scenario.draws_traits or scenario.tables else 1)


def decision_cost(scenario: Scenario) -> float:
    """Roughly the most that it can be. The page must not wait for longer than it expects."""
    cohorts = scenario.members.values()
    ballots = sum(each.size * (1 if only_counts(scenario, each) else 10) for each in cohorts)
    added = sum(each.cost(scenario) for each in scenario.tables.values())
    return sensing_cost(scenario) + len(scenario.all_rules) * ballots + added


def links(scenario: Scenario) -> float:
    """About how many pairs of members hear each other."""
    talk = Deliberation.of(scenario)
    return talk.links(scenario) if talk else 0
