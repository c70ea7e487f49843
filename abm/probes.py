"""Trying a user's sensor or rule, to see whether it does what it says. `validity` asks these."""

from collections.abc import Callable
from functools import wraps

import numpy as np

from abm.cohort import Cohort
from abm.numerics.arrays import Signs
from abm.numerics.tally import BEYOND_NOISE, Moments
from abm.opinion import BareVote, Skill
from abm.rules import Rule
from abm.sensors import Sensor
from abm.task import Task
from abm.world import World

_OPINIONS = 8192
_MEMBERS = 4

Probe = Callable[[Sensor, Task], bool]


def a_few(cohort: Cohort) -> list[Sensor]:
    """The sensors of members from all through a cohort."""
    if not any(isinstance(value, tuple) for value in cohort.sensor.traits().values()):
        return [cohort.sensor]
    sensors = cohort.sensor.split(cohort.size)
    return sensors[:: -(-len(sensors) // _MEMBERS)]


def _remembered(probe: Probe) -> Probe:
    """A sweep asks the same again and again. A sensor may hold lists, so it cannot be a key."""
    known: dict[tuple[type, str, Task], bool] = {}

    @wraps(probe)
    def ask(sensor: Sensor, task: Task) -> bool:
        key = type(sensor), repr(sensor), task
        if (answer := known.get(key)) is None:
            if len(known) > 1000:
                known.clear()
            answer = known[key] = probe(sensor, task)
        return answer

    return ask


def _votes(sensor: Sensor, task: Task, cue: int) -> Signs:
    """In positive worlds and then in negative ones, as (2, opinions)."""
    state = np.repeat(np.array([1, -1], np.int8), _OPINIONS)
    world = World(task, state, cue_is_right=np.full_like(state, cue) if cue else None)
    return sensor.sense(world, np.random.default_rng(0)).vote.reshape(2, -1)


@_remembered
def heeds_the_cue(sensor: Sensor, task: Task) -> bool:
    """Whether the same draws give other votes when the shared cue is wrong, or absent."""
    right = _votes(sensor, task, 1)
    return any(np.any(right != _votes(sensor, task, cue)) for cue in (-1, 0))


@_remembered
def votes_match_skill(sensor: Sensor, task: Task) -> bool:
    """Whether it says yes in each state about as often as its `skill` claims."""
    skill, yeses = sensor.skill(task), np.sum(_votes(sensor, task, 0) > 0, axis=1)
    for claimed, count in zip((1 - skill.miss_rate, skill.false_alarm_rate), yeses, strict=True):
        low, high = Moments(_OPINIONS, _OPINIONS, count, count).interval(0, 1, BEYOND_NOISE)
        if not low - 1e-9 <= claimed <= high + 1e-9:
            return False
    return True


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
