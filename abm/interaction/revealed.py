"""What a vote reveals at each level that its llr had to pass, from a sensor's list of outcomes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from abm.cohort import Cohort
from abm.config.errors import InputError
from abm.numerics.arrays import Floats, Values
from abm.numerics.mixtures import widths_of
from abm.opinion import Skill
from abm.outcomes import Situation
from abm.task import Task, log_ratio
from abm.world import Environment

NUDGE = 1e-12
"""Added to an llr on the side of its vote, which so settles an llr of 0."""
_VALUES, _FEWEST_VALUES = 2**16, 2**11
_known: dict[object, Floats] = {}


def revealed(member: Cohort, task: Task, world: Environment, tables: int) -> Floats:
    """Rows of ascending llr, and of what a no and a yes reveal at a level just below each.

    Drawn traits and kinds of case are averaged over. It is one of so many `tables`.
    """
    if member.has(np.ndarray):
        raise InputError(
            f"herding: a {member.sensor.kind} member has become another in each replicate group, "
            "so nobody could tell what its vote reveals; give `become` numbers or distributions"
        )
    key = type(member.sensor), repr(member), task, world, tables
    if key not in _known:
        if len(_known) > 2 * tables + 16:
            _known.clear()
        _known[key] = _table(member, task, world, max(_VALUES // tables, _FEWEST_VALUES))
    return _known[key]


def _table(member: Cohort, task: Task, world: Environment, room: int) -> Floats:
    positive, negative = (
        np.concatenate([*_listed(member, task, world, state)], axis=1) for state in (1, -1)
    )
    values, chances, widths = np.concatenate([positive, negative], axis=1)
    states = np.arange(values.size) >= positive.shape[1]
    # A value that stands for a range is spread over it, so that any level cuts it fairly.
    parts = max(room // values.size, 1)
    values = (values[:, None] + widths[:, None] * ((np.arange(parts) + 0.5) / parts - 0.5)).ravel()
    levels, places = np.unique(values, return_inverse=True)
    masses = np.zeros((2, levels.size + 2))
    np.add.at(masses, (np.repeat(1 * states, parts), places + 1), np.repeat(chances, parts))
    below, above = masses.cumsum(axis=1)[:, :-1], masses[:, ::-1].cumsum(axis=1)[:, -2::-1]
    totals = below[:, -1:]
    shown = [log_ratio(*(each / totals)) for each in (below, above)]
    # Beyond what one state's list reaches, a vote would seem certain. It shows about its level.
    level = np.append(levels, np.inf)
    if np.isfinite(levels).all() and widths.any():
        shown = [np.where(np.isinf(each), np.minimum(level, levels[-1]), each) for each in shown]
    return np.array([level, *shown])


def _listed(member: Cohort, task: Task, world: Environment, state: int) -> Iterator[Floats]:
    """Rows of llr, chance and width, for each outcome."""
    drawn = len(member.drawn_traits)
    grid, weights = member.on_a_grid(0.25 * drawn or 1, 4, spare_axes=1)
    for number, case in enumerate(grid.cases()):
        own, met = grid.in_case(number), -state if case.misleading else state
        given, follows = Situation(task, met, 0.5 if drawn else 4.0), own.follows_shared_cue
        found: list[tuple[Values, Any, Values, bool]] = [
            (x.chance * (1 - follows), x.vote, x.llr, given.is_range(x))
            for x in own.sensor.outcomes(given)
        ]
        if (cue := world.shared_cue) is not None:
            for side, share in ((met, cue), (-met, 1 - cue)):
                found.append((follows * share, side, Skill(cue, cue).llr(np.array(side)), False))
        for chance, vote, llr, is_range in found:
            llr, chances = np.broadcast_arrays(
                llr + NUDGE * np.sign(vote), case.share * weights * chance
            )
            widths = widths_of(llr) if is_range else np.zeros(llr.shape)
            yield np.array([llr, chances, widths]).reshape(3, -1)[:, chances.ravel() > 0]
