"""Cutting long work into pieces, between which the page answers its user."""

import math
from collections.abc import Generator

from abm.cohort import Cohort
from abm.config.errors import InputError
from abm.config.traits import Distribution
from abm.engine.sampling import block_size, steps_in_a_life
from abm.model import GroupModel
from abm.scenario.definition import Scenario

Work = Generator[float, None, None]
"""Does a little each time that it is advanced, and gives the share that is done."""

MOST_MEMBERS = 100_000
_PIECE = 2**28
"""The cost of a piece, in opinions of the `accuracy` sensor: some tenths of a second."""


def _links(scenario: Scenario) -> float:
    members, talk = sum(scenario.sizes.values()), scenario.deliberation
    return members * talk.network.mean_degree(members) / 2 if talk else 0


def _cost(scenario: Scenario) -> float:
    """Roughly the most that one decision by one group can cost."""
    rules, talk, cost = len(scenario.all_rules), scenario.deliberation, 0.0
    for cohort in scenario.members.values():
        cost += cohort.size * (cohort.sensor.cost + rules * (1 if _plain(scenario, cohort) else 10))
    if talk:
        cost += _links(scenario) * (1000 if talk.update == "cascade" else 2 * talk.rounds + 30)
    return cost


def _plain(scenario: Scenario, cohort: Cohort) -> bool:
    """Whether a cohort's members only vote, with weights that never change."""
    varies = scenario.learning or scenario.world.correlation or cohort.has(Distribution)
    return not (varies or cohort.sensor.graded or cohort.misreports)


def _rehearsal(scenario: Scenario) -> float:
    """Some sensors simulate hundreds of opinions to find their skill, for each level of a trait."""
    simulated = [each for each in scenario.members.values() if not each.sensor.exact_skill]
    return sum(
        500 * x.sensor.cost * (30 if x.has(tuple) or x.has(Distribution) else 1) for x in simulated
    )


def check_size(scenario: Scenario) -> None:
    """Refuse a scenario of which one decision, which cannot be cut up, would stall the page."""
    members, talk = sum(scenario.sizes.values()), scenario.deliberation
    busy = sum(x.size for x in scenario.members.values() if not _plain(scenario, x))
    sizes = {
        "members": (members, MOST_MEMBERS),
        "members who do more than vote with a fixed accuracy": (busy, 10_000),
        "cohorts": (len(scenario.members), 1000),
        "rules": (len(scenario.all_rules), 30),
        "members × rules": (members * len(scenario.all_rules), 3 * MOST_MEMBERS),
        "learning steps": (steps_in_a_life(scenario), 10_000),
        "links": (_links(scenario), 200_000),
        "links × rounds": (_links(scenario) * talk.rounds if talk else 0, 50_000_000),
        "units of work in a decision": (_cost(scenario), 4 * _PIECE),
        "units of work in finding accuracies": (_rehearsal(scenario), 20 * _PIECE),
    }
    for what, (size, most) in sizes.items():
        if size > most:
            raise InputError(
                f"{scenario.source}: has {size:,.0f} {what}, and the page takes at most {most:,}; "
                "make it smaller, or use `abm run`"
            )


def solves_quickly(scenario: Scenario) -> bool:
    """Under correlation, the exact losses of a larger group take seconds."""
    return not scenario.world.correlation or sum(scenario.sizes.values()) <= 20


def groups_in_a_piece(scenario: Scenario) -> int:
    """How many replicate groups to step together."""
    # Visiting a large group's members takes long anyway, so give each as much again to do.
    piece = max(_PIECE, 30_000 * sum(scenario.sizes.values()))
    return max(1, min(block_size(scenario), int(piece / _cost(scenario))))


def groups_observed(scenario: Scenario) -> int:
    """How many can be stepped while every ballot is kept, and each has a graph drawn for it."""
    members = sum(scenario.sizes.values())
    held = 20_000 / (members + _links(scenario)) if scenario.deliberation else 2**19 / members
    return max(1, int(min(held, _PIECE / 10 / _cost(scenario))))


def trials_for(scenario: Scenario, decisions: int) -> Scenario:
    """The scenario with enough trials to make this many decisions."""
    return scenario.model_copy(update={"trials": -(-decisions // steps_in_a_life(scenario))})


def step_through(model: GroupModel, made: float = math.inf) -> Work:
    """Step an unobserved model through all its scenario's trials.

    After few decisions have been `made`, pieces start small, so that a loss is seen to settle.
    """
    trials, life = model.setup.trials, steps_in_a_life(model.setup)
    size, least, done = groups_in_a_piece(model.setup), len(model.agents), 0
    while done < trials:
        model.replicates = int(min(size, trials - done, max(least, (made + done) / 3)))
        for age in range(1, life + 1):
            model.step()
            yield (done + model.replicates * age / life) / trials
        done += model.replicates
