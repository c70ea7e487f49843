"""Expected loss without sampling, from the same rules that the members use."""

from dataclasses import dataclass

import numpy as np

from abm.group import Group
from abm.pools import Pool, Sum
from abm.rules import Rule, ballots_for_votes
from abm.scenario import Scenario
from abm.traits import Distribution

MOST_CORRELATED = 5000
_PRECISION = 1e-10


@dataclass(frozen=True)
class Exact:
    """A rule's chances of error in each state, and their price."""

    miss_rate: float
    false_alarm_rate: float
    loss: float
    error: float
    """An estimate of the error in `loss` if it is approximate, and 0 if not."""


def obstacle(scenario: Scenario, rule: Rule) -> str | None:
    """Why this rule has no exact loss here, if it has none."""
    world, learning = scenario.world, scenario.learning
    cohorts = [cohort for cohort in scenario.members.values() if cohort.size]
    graded = any(cohort.sensor.graded for cohort in cohorts)
    if rule.spoken:
        return "it depends on the course of the deliberation"
    own_pool = type(rule).pool is not Rule.pool
    if own_pool and type(rule.pool(0, 1, scenario.task)).sides is Pool.sides:
        return "its pool has no exact form"
    if learning and (learning.drift or (rule.uses_skill and not rule.known)):
        return "weights are learned or accuracies drift"
    if any(cohort.has(Distribution) for cohort in cohorts):
        return "traits are drawn from a distribution"
    if not all(cohort.sensor.exact_skill for cohort in cohorts):
        return "a sensor's accuracy is known only by simulation"
    if world.shared_quality or (world.correlation and graded):
        return "shared errors are worked out only for a shared cue and for accuracy members"
    if world.correlation and sum(cohort.size for cohort in cohorts) > MOST_CORRELATED:
        return f"correlation is worked out only for up to {MOST_CORRELATED:,} members"
    if rule.hears_confidence and any(cohort.misreports for cohort in cohorts):
        return "members misreport their confidence"
    if graded and not rule.votes_only:
        normal = rule.sums_llr and not np.isnan(np.sum(scenario.group.skill.d_prime))
        if not normal:
            return "it depends on each member's confidence, not only on the votes"
    return None


def solve(scenario: Scenario) -> dict[str, Exact]:
    """The exact figures of each rule that has them. The scenario must be `prepared`."""
    group, found, solved = scenario.group, {}, {}
    graded = any(cohort.sensor.graded for cohort in group.cohorts.values())
    for rule in scenario.all_rules:
        if obstacle(scenario, rule):
            continue
        pool = rule.pool(0, group.size, group.task)
        if graded and not rule.votes_only:
            found[rule.label] = _over_normal_evidence(group, pool)
            continue
        ballots = ballots_for_votes(rule, group.skill, group.task, group.size)
        # Rules often come to the same ballots, such as bayes and confidence over bare votes.
        same = (type(pool), pool.threshold, pool.tie, ballots.tobytes())
        if same not in solved or type(pool) is not Sum:
            solved[same] = _over_votes(group, pool, ballots)
        found[rule.label] = solved[same]
    return found


def _over_votes(group: Group, pool: Pool, ballots: np.ndarray) -> Exact:
    roughness = 0.0

    def errors(chances: np.ndarray) -> np.ndarray:
        nonlocal roughness
        sides = pool.sides(ballots[0], ballots[1], chances)
        wrong = sides.above + pool.tie * sides.at
        wrong[::2] = (sides.below + (1 - pool.tie) * sides.at)[::2]
        roughness = max(roughness, np.max(sides.error / np.maximum(wrong, 1e-300)))
        return wrong[:, None]

    if group.environment.correlation:
        # Learn whether the integrand is approximate, and so not worth integrating finely.
        errors(np.full((42, group.size), 0.5))
    rates, doubts = (
        each[:, 0] for each in group.average(errors, 1e-4 if roughness else _PRECISION)
    )
    doubts = roughness * rates + doubts * (doubts > 10 * _PRECISION * rates + 1e-30)
    misses, alarms = np.minimum(rates, 1).tolist()
    loss = group.task.expected_loss(misses, alarms)
    return Exact(misses, alarms, loss, float(group.task.regret(*doubts)))


def _over_normal_evidence(group: Group, pool: Pool) -> Exact:
    """Turing's model: Σ llr is normal with variance Σ d'² and a mean of ± half that."""
    from scipy.special import ndtr

    spread = float(np.sqrt(np.sum(np.square(group.skill.d_prime))))
    if spread:
        misses = float(ndtr(pool.threshold / spread - spread / 2))
        alarms = float(ndtr(-pool.threshold / spread - spread / 2))
    else:
        alarms = pool.tie if abs(pool.threshold) <= pool.tolerance else float(pool.threshold < 0)
        misses = 1 - alarms
    return Exact(misses, alarms, float(group.task.expected_loss(misses, alarms)), 0.0)
