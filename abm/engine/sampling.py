"""Stepping the model through many trials, in blocks and jobs that the scenario alone sets."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from abm.config.traits import Distribution
from abm.engine.parallel import Progress, spread
from abm.numerics.tally import Tally
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.model import GroupModel

_BLOCK = 2**16
"""Large enough to hide Python's cost for each member, small enough to stay in cache."""
_HELD_OPINIONS = 2**22
_VOTES_IN_A_JOB = 2**28


def block_size(scenario: Scenario) -> int:
    """How many replicate groups are stepped together. The rules listed play no part in it."""
    drawn = any(cohort.has(Distribution) for cohort in scenario.members.values())
    talk = scenario.deliberation
    if not (scenario.learning or talk or (drawn and scenario.world.correlation)):
        graded = any(cohort.sensor.graded for cohort in scenario.members.values())
        return _BLOCK if drawn or graded else 2 * _BLOCK  # a bare vote takes only a byte
    # Here every member's state is held at once, and every graph's edges.
    members = held = sum(scenario.sizes.values())
    if talk and not talk.network.fixed:
        links = members * talk.network.mean_degree(members)
        held = max(held, int(2 * links) // talk.graph_reuse(scenario.trials))
    return max(1, min(_BLOCK // 2, _HELD_OPINIONS // held))


def steps_in_a_life(scenario: Scenario) -> int:
    """How many decisions each replicate group makes."""
    return scenario.learning.steps if scenario.learning else 1


@dataclass(frozen=True)
class Sampler:
    """The work of one job: given the numbers of some blocks, it returns their tally."""

    scenario: Scenario
    """Seeded and prepared."""
    model: "type[GroupModel] | None" = None
    watch: "Callable[[GroupModel], None] | None" = None
    """Called after each step; it may add its own sums to the model's tally."""

    def __call__(self, blocks: range) -> Tally:
        from abm.model import GroupModel

        # Once it has freed one large array, glibc keeps the members' short-lived ones at hand
        # instead of asking the kernel for fresh pages, which took a third of the time.
        np.empty(2**21)
        scenario, size = self.scenario, block_size(self.scenario)
        with closing((self.model or GroupModel)(scenario, observed=False)) as model:
            for block in blocks:
                model.block, model.replicates = block, min(size, scenario.trials - block * size)
                for _ in range(steps_in_a_life(scenario)):
                    model.step()
                    if self.watch:
                        self.watch(model)
        tally = model.tally
        # Agents and model refer to each other, which would keep their arrays until a collection.
        model.__dict__.clear()
        return tally

    def jobs(self) -> tuple[Iterator[range], int]:
        """Runs of blocks that each take about a tenth of a second, and how many there are."""
        scenario, size = self.scenario, block_size(self.scenario)
        cost = sum(cohort.size * cohort.sensor.cost for cohort in scenario.members.values())
        simple = size >= _BLOCK and not any(x.has(Distribution) for x in scenario.members.values())
        cost = (cost + 10) * steps_in_a_life(scenario) * (1 if simple else 30)
        blocks, stride = -(-scenario.trials // size), max(1, int(_VOTES_IN_A_JOB / (cost * size)))
        firsts = range(0, blocks, stride)
        return (range(first, min(first + stride, blocks)) for first in firsts), len(firsts)

    def sample(
        self,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> Tally:
        """The tally of all the scenario's trials. Jobs add in order, whoever does them."""
        total, (jobs, count) = Tally(), self.jobs()
        if progress:
            progress(0, count)
        with closing(spread(self, jobs, count, workers, executor)) as tallies:
            for done, tally in enumerate(tallies, 1):
                total.merge(tally)
                if progress:
                    progress(done, count)
        return total
