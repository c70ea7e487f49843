"""Cutting long work into pieces, between which the page answers its user."""

import math
from collections.abc import Generator
from itertools import count

from abm import exact, validity
from abm.config.errors import InputError
from abm.config.traits import Distribution
from abm.engine.sampling import Blocks, Sampler
from abm.engine.workload import decision_cost, links, only_counts
from abm.interaction import Deliberation
from abm.interaction.stopping import Stopping
from abm.rules import Confidence, Rule
from abm.scenario.definition import Scenario

Work = Generator[float, None, None]
"""Does a little each time that it is advanced, and gives the share that is done."""

MOST_MEMBERS = 100_000
_PIECE = 2**28
"""The cost of a piece, in opinions of the `accuracy` sensor: some tenths of a second."""


def _rehearsal(scenario: Scenario) -> float:
    """Some sensors simulate hundreds of opinions to find their skill, for each level of a trait."""
    simulated = [each for each in scenario.members.values() if not each.sensor.exact_skill]
    return sum(
        500 * x.sensor.cost * (30 if x.has(tuple) or x.has(Distribution) else 1) for x in simulated
    )


def check_size(scenario: Scenario) -> None:
    """Refuse a scenario of which one decision, which cannot be cut up, would stall the page."""
    members, talk = scenario.size, Deliberation.of(scenario)
    busy = sum(x.size for x in scenario.members.values() if not only_counts(scenario, x))
    sizes = {
        "members": (members, MOST_MEMBERS),
        "members who do more than vote with a fixed accuracy": (busy, 10_000),
        "cohorts": (len(scenario.members), 1000),
        "rules": (len(scenario.all_rules), 30),
        "members × rules": (members * len(scenario.all_rules), 3 * MOST_MEMBERS),
        "steps in a life": (scenario.steps, 10_000),
        "links": (links(scenario), 200_000),
        "links × rounds": (
            links(scenario) * talk.rounds if talk and talk.has_rounds else 0,
            50_000_000,
        ),
        "units of work in a decision": (decision_cost(scenario), 4 * _PIECE),
        "units of work in finding accuracies": (_rehearsal(scenario), 20 * _PIECE),
    }
    for what, (size, most) in sizes.items():
        if size > most:
            raise InputError(
                f"{scenario.source}: has {size:,.0f} {what}, and the page takes at most {most:,}; "
                "make it smaller, or use `abm run`"
            )


def lists_quickly(scenario: Scenario) -> bool:
    """Whether listing its members' confidences takes no longer than a redraw."""
    shared = scenario.world.correlation or scenario.world.shared_quality
    return not (shared or validity.listing_obstacle(scenario, Confidence(), 150))


def solves_quickly(scenario: Scenario, rule: Rule) -> bool:
    """Under correlation, or for long lists of ballots, an exact loss may take a second or more."""
    if isinstance(rule, Stopping):
        simple = not (scenario.world.correlation or scenario.draws_traits)
        return simple and scenario.size <= 50 and len(scenario.members) <= 3
    if validity.all_have_two_ballots(scenario, rule):
        return not scenario.world.correlation or scenario.size <= 20
    return validity.sums_normal_evidence(scenario, rule) or not validity.listing_obstacle(
        scenario, rule, 150
    )


def quick_losses(scenario: Scenario) -> dict[str, exact.Exact]:
    """Those that need not wait for a jump."""
    return exact.solve(scenario, [x for x in scenario.all_rules if solves_quickly(scenario, x)])


def groups_in_a_piece(sampler: Sampler) -> int:
    """How many replicate groups to step together."""
    scenario = sampler.scenario
    # Visiting a large group's members takes long anyway, so give each as much again to do.
    piece = max(_PIECE, 30_000 * scenario.size)
    return max(1, min(sampler.block_size, int(piece / decision_cost(scenario))))


def groups_observed(sampler: Sampler) -> int:
    """How many can be stepped while every ballot is kept, and each has a graph drawn for it."""
    scenario, members = sampler.scenario, sampler.scenario.size
    held = 20_000 / (members + links(scenario)) if links(scenario) else 2**19 / members
    if sampler.shares_draws:
        held = min(held, sampler.block_size)
    return max(1, int(min(held, _PIECE / 10 / decision_cost(scenario))))


def trials_for(scenario: Scenario, decisions: int) -> Scenario:
    """The scenario with enough trials to make this many decisions."""
    return scenario.model_copy(update={"trials": -(-decisions // scenario.steps)})


def step_through(blocks: Blocks, first: int = 0, made: float = math.inf) -> Work:
    """Step through all the scenario's trials, in blocks numbered from `first`.

    After few decisions have been `made`, pieces start small, so that a loss is seen to settle.
    """
    scenario = blocks.sampler.scenario
    most, done, numbers = groups_in_a_piece(blocks.sampler), 0, count(first)
    while done < scenario.trials:
        size = int(min(most, scenario.trials - done, max(scenario.size, (made + done) / 3)))
        for _ in blocks.live([(next(numbers), size)]):
            yield (done + size * blocks.model.age / scenario.steps) / scenario.trials
        done += size
