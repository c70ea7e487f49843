"""How much a scenario holds in memory and how long it takes, which size its blocks and jobs."""

from abm import validity
from abm.cohort import Cohort
from abm.config.traits import Distribution
from abm.interaction import Deliberation, Learning
from abm.interaction.stopping import Stopping
from abm.scenario.definition import Scenario

_BLOCK = 2**16
"""Large enough to hide Python's cost for each member, small enough to stay in cache."""
_SHORT_BLOCK = 2**13
"""Below this, Python's cost for each member is most of the time, and worth more memory."""
_HELD_OPINIONS = 2**22
_MOST_BYTES = 1_500_000_000


def block_size(scenario: Scenario) -> int:
    """How many replicate groups are stepped together.

    The rules play no part in it, unless one that stops early must hold a large group's ballots.
    """
    size = _whatever_the_rules(scenario)
    if any(isinstance(rule, Stopping) for rule in scenario.rules or ()):
        return max(1, min(size, 2 * _HELD_OPINIONS // scenario.size))
    return size


def _whatever_the_rules(scenario: Scenario) -> int:
    cohorts, drawn = scenario.members.values(), scenario.draws_traits
    if scenario.tables:  # here every member's state is held at once
        held = max(scenario.size, *(each.held(scenario) for each in scenario.tables.values()))
        return max(1, min(_BLOCK // 2, _HELD_OPINIONS // held), _for_learners(scenario))
    if drawn and scenario.world.correlation and not validity.own_agents(scenario):
        return _BLOCK // 2  # the many arrays of `decorrelated` then stay in cache
    bare = not drawn and all(validity.only_votes(cohort.sensor) for cohort in cohorts)
    size = 2 * _BLOCK if bare else _BLOCK  # a bare vote takes only a byte
    if validity.own_agents(scenario):  # they may read any member's opinion, so none is freed
        roomy = min(_SHORT_BLOCK, (4 if drawn else 8) * _HELD_OPINIONS // scenario.size)
        return max(1, roomy, min(size, _HELD_OPINIONS // scenario.size))
    return size


def _for_learners(scenario: Scenario) -> int:
    """A large group of them is stepped so often that its blocks are worth much more memory."""
    learning = Learning.of(scenario)
    if not learning or len(scenario.tables) > 1 or validity.own_agents(scenario):
        return 1
    if learning.feedback != "truth" or learning.drift:
        return 1  # a record for each rule, or traits for each group
    plain = all(validity.only_votes(each.sensor) for each in scenario.members.values())
    each = (14 if learning.counts_whole_marks else 34) + 100 * (scenario.draws_traits or not plain)
    return min(_SHORT_BLOCK, _MOST_BYTES // (each * scenario.size))


def holds_all_traits(scenario: Scenario, replicates: int) -> bool:
    """Whether every member's drawn traits may be in memory at once."""
    return bool(scenario.tables) or scenario.size * replicates <= _HELD_OPINIONS


def only_counts(scenario: Scenario, cohort: Cohort) -> bool:
    """Whether a cohort's members only vote, with weights that never change."""
    varies = Learning.of(scenario) or scenario.world.correlation or cohort.has(Distribution)
    plain = validity.only_votes(cohort.sensor) and not validity.own_agents(scenario)
    return plain and not (varies or cohort.misreports)


def sensing_cost(scenario: Scenario) -> float:
    """The time of one group's opinions, in opinions of `accuracy` members."""
    cohorts = scenario.cohorts.values()
    return sum(each.size * each.sensor.cost * len(each.cases()) for each in cohorts)


def usual_cost(scenario: Scenario) -> float:
    """Roughly that of a whole decision, whichever rules are listed. It sizes the jobs."""
    return (sensing_cost(scenario) + 10) * (30 if scenario.draws_traits or scenario.tables else 1)


def decision_cost(scenario: Scenario) -> float:
    """Roughly the most that it can be. The page must not wait for longer than it expects."""
    cohorts = scenario.cohorts.values()
    ballots = sum(each.size * (1 if only_counts(scenario, each) else 10) for each in cohorts)
    added = sum(each.cost(scenario) for each in scenario.tables.values())
    return sensing_cost(scenario) + len(scenario.all_rules) * ballots + added


def links(scenario: Scenario) -> float:
    """About how many pairs of members hear each other."""
    talk = Deliberation.of(scenario)
    return talk.links(scenario) if talk else 0
