"""Trying a user's sensor or rule, to see whether it does what it says. `validity` asks these."""

from collections.abc import Callable
from functools import wraps
from operator import itemgetter

import numpy as np

from abm.cohort import Cohort
from abm.config.traits import Distribution
from abm.numerics.arrays import Array, Floats, Values
from abm.numerics.tally import BEYOND_NOISE, Moments
from abm.opinion import BareVote, Opinion, Skill
from abm.outcomes import Outcome, Situation
from abm.rules import Rule
from abm.sensors import Sensor
from abm.task import Task
from abm.world import World, given_noise

_OPINIONS = 8192
_MEMBERS = 4
_PUSH = 0.7317

Probe = Callable[..., bool]


def a_few(cohort: Cohort) -> list[Sensor]:
    """The sensors of members from all through a cohort, with low and high draws of its traits."""
    sensors = [cohort.sensor]
    if any(isinstance(value, tuple) for value in cohort.sensor.traits().values()):
        sensors = cohort.sensor.split(cohort.size)[:: -(-cohort.size // _MEMBERS)]
    if not cohort.has(Distribution):
        return sensors
    return [
        each.replacing(Distribution, lambda spread, share=share: float(spread.quantile(share)))  # type: ignore[misc]
        for each in sensors
        for share in (0.1, 0.9)
    ]


def _remembered(probe: Probe) -> Probe:
    """A sweep asks the same again and again. A sensor may hold lists, so it cannot be a key."""
    known: dict[tuple[object, ...], bool] = {}

    @wraps(probe)
    def ask(sensor: Sensor, *rest: object) -> bool:
        key = type(sensor), repr(sensor), *rest
        if (answer := known.get(key)) is None:
            if len(known) > 1000:
                known.clear()
            answer = known[key] = probe(sensor, *rest)
        return answer

    return ask


def _opinions(sensor: Sensor, task: Task, cue: int = 0, correlation: float = 0.0) -> Opinion:
    """In positive worlds and then in negative ones. Any shared noise is a push towards yes."""
    state = np.repeat(np.array([1, -1], np.int8), _OPINIONS)
    world = World(task, state, correlation, np.full(state.size, _PUSH) if correlation else None)
    world.cue_is_right = np.full_like(state, cue) if cue else None
    return sensor.sense(world, np.random.default_rng(0))


def _is_mean(claimed: Values, seen: Array) -> bool:
    """Of values from 0 to 1."""
    low, high = Moments.of(1.0 * seen).interval(0, 1, BEYOND_NOISE)
    return bool(low - 1e-9 <= claimed <= high + 1e-9)


@_remembered
def heeds_the_cue(sensor: Sensor, task: Task) -> bool:
    """Whether the same draws give other opinions when the shared cue is wrong, or absent."""
    right, others = _opinions(sensor, task, 1), (_opinions(sensor, task, x) for x in (-1, 0))
    return any(np.any(right.vote != x.vote) or np.any(right.llr != x.llr) for x in others)


@_remembered
def takes_time(sensor: Sensor, task: Task) -> bool:
    """Whether its opinions have a time."""
    return _opinions(sensor, task).time is not None


@_remembered
def votes_match_skill(sensor: Sensor, task: Task, correlation: float) -> bool:
    """Whether it says yes in each state about as often as its `skill` claims."""
    skill = sensor.skill(task)
    yeses = _opinions(sensor, task, 0, correlation).vote.reshape(2, -1) > 0
    claims = (
        given_noise(x, correlation, _PUSH) for x in (1 - skill.miss_rate, skill.false_alarm_rate)
    )
    return all(map(_is_mean, claims, yeses))


@_remembered
def opinions_match_outcomes(sensor: Sensor, task: Task, correlation: float) -> bool:
    """Whether the chances that it lists add up to 1, and its votes and confidence are as listed."""
    seen = _opinions(sensor, task, 0, correlation)
    votes, llrs = seen.vote.reshape(2, -1), np.reshape(seen.llr, (2, -1))
    for state, vote, llr in zip((1, -1), votes, llrs, strict=True):
        listed = sensor.outcomes(
            Situation(task, state, correlation=correlation, shared_noise=_PUSH)
        )
        claims = sum(_marks(x.vote, x.llr, x.chance).reshape(4, -1).sum(axis=1) for x in listed)
        total, *means = np.asarray(claims)
        if abs(total - 1) > 1e-6 or not all(map(_is_mean, means, _marks(vote, llr, 1.0)[1:])):
            return False
    return True


def _marks(vote: int | Array, llr: Values, chance: Values) -> Floats:
    """Some figures from 0 to 1 of each opinion, times its chance."""
    side, size = np.tanh(np.divide(llr, 2)), np.tanh(np.abs(llr) / 4)
    return np.array(
        np.broadcast_arrays(*(chance * x for x in (1, np.greater(vote, 0), (1 + side) / 2, size)))
    )


def takes_a_grid(cohort: Cohort, task: Task, graded: bool) -> bool:
    """Whether its `skill`, and its `outcomes` if they are needed, broadcast over its traits."""
    traits, weights = cohort.on_a_grid(2.0, 3.0, spare_axes=2)
    try:
        skill = traits.sensor.skill(task)
        fits = np.broadcast_shapes(
            np.shape(skill.sensitivity), np.shape(skill.specificity), weights.shape
        )
        listed = traits.sensor.outcomes(Situation(task, 1)) if graded else [Outcome(1.0, 1, 0.0)]
        totals = sum(np.sum(x.chance + 0 * weights, axis=-1) for x in listed)
    except Exception:  # it is written for flat arrays, which is all that sampling needs
        return False
    return fits == weights.shape and bool(np.allclose(totals, 1))


def ballot_follows_the_vote(rule: Rule, task: Task) -> bool:
    """Whether like votes get like ballots, and the confidence is left unread if so promised."""
    skill, votes = Skill(0.8, 0.7, 1.4), np.where(np.arange(64) % 3 == 0, 1, -1)
    try:
        ballots = rule.ballot(opinion := BareVote(votes, skill), skill, task)
        alone = [rule.ballot(BareVote(votes[[i]], skill), skill, task)[0] for i in (0, 1)]
    except Exception:  # it needs something that a bare vote lacks; a real decision will tell
        return False
    if rule.votes_only and "llr" in vars(opinion):
        return False
    return np.array_equal(ballots, np.where(votes > 0, *alone))


def weighs_each_alone(rule: Rule, task: Task, timed: bool, normal: bool) -> bool:
    """Whether an opinion gets the same ballot among others, in arrays of any shape, as alone."""
    llr, time, *rates = (
        np.random.default_rng(0).uniform([-4, 0, 0.4, 0.4, 0], [4, 3, 1, 1, 3], (12, 5)).T
    )

    def weighed(pick: Callable[[Floats], Floats]) -> Array:
        skill = Skill(pick(rates[0]), pick(rates[1]), pick(rates[2]) if normal else None)
        opinion = Opinion(pick(llr) > 0, pick(llr), pick(time) if timed else None)
        opinion.vote = opinion.vote.astype(np.int32)
        return np.ravel(rule.ballot(opinion, skill, task))

    try:
        together = weighed(lambda x: x.reshape(2, 3, 2))
        alone = [weighed(itemgetter([i]))[0] for i in range(llr.size)]
    except Exception:  # it needs something that an outcome lacks
        return False
    return together.shape == llr.shape and bool(np.allclose(together, alone, 1e-12, 0))
