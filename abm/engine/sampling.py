"""Stepping the model through many trials, in blocks and jobs that the scenario alone sets."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from abm import validity
from abm.config.errors import InputError
from abm.engine import workload
from abm.engine.parallel import Progress, spread
from abm.engine.shared_draws import SharedDraw, WatchedStreams, has_shared_draws, runs_own_code
from abm.interaction import Component
from abm.numerics.streams import Streams
from abm.numerics.tally import Tally
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.agents import Member
    from abm.model import GroupModel

MOST_SHARING = 128
"""The most replicate groups that may share a draw."""
_VOTES_IN_A_JOB = 2**28
_COST_OF_A_STEP = 2**18
"""Python's share, for each member of a model of the user's own."""


def is_balanced(scenario: Scenario) -> bool:
    """Whether a run draws each state half of the time, so that a rare one is measured as well."""
    prior = scenario.world.prior
    return (0 < prior < 0.2 or 0.8 < prior < 1) and validity.mix_is_free(scenario)


class Observer(Component):
    """A component that changes nothing. It is consulted first, and so sees no later one's work."""

    def needs(self, member: "Member") -> bool:
        """Whether it reads this member's opinion after the verdicts."""
        return False


@dataclass(frozen=True)
class Sampler:
    """The work of one job: given the numbers of some blocks, it returns their tally."""

    scenario: Scenario
    observer: Observer | None = None
    balanced: bool | None = None
    """Whether to draw each state half of the time. Left out: if one is rare, and that is valid."""

    caught_sharing: bool = False
    """Whether a block has shown a shared draw that the rehearsal did not."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "scenario", self.scenario.seeded().prepared())
        if self.balanced is None:
            object.__setattr__(self, "balanced", is_balanced(self.scenario))

    @cached_property
    def shares_draws(self) -> bool:
        """Whether the groups of one block depend on each other."""
        return self.caught_sharing or has_shared_draws(
            self.scenario, lambda *block: build(self.scenario, *block)
        )

    @cached_property
    def block_size(self) -> int:
        """How many replicate groups are stepped together."""
        size = workload.block_size(self.scenario)
        if self.shares_draws:
            return min(size, MOST_SHARING, max(self.scenario.trials // 500, 1))
        return size

    def __call__(self, numbers: range) -> Tally:
        # Once it has freed one large array, glibc keeps the members' short-lived ones at hand
        # instead of asking the kernel for fresh pages, which took a third of the time.
        np.empty(2**21)
        size, trials = self.block_size, self.scenario.trials
        with closing(Blocks(self)) as blocks:
            for _ in blocks.live((x, min(size, trials - x * size)) for x in numbers):
                pass
            return blocks.tally

    def jobs(self) -> tuple[Iterator[range], int]:
        """Runs of blocks that each take about a tenth of a second, and how many there are."""
        scenario, size = self.scenario, self.block_size
        blocks, stride = -(-scenario.trials // size), 1
        if blocks > 1:
            cost = workload.usual_cost(scenario) * size
            if self.shares_draws:
                cost += _COST_OF_A_STEP * scenario.size
            stride = max(1, int(_VOTES_IN_A_JOB / (cost * scenario.steps)))
        firsts = range(0, blocks, stride)
        return (range(first, min(first + stride, blocks)) for first in firsts), len(firsts)

    def sample(
        self,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> Tally:
        """The tally of all the scenario's trials. Jobs add in order, whoever does them."""
        try:
            return self._sample(workers, executor, progress)
        except SharedDraw:
            return replace(self, caught_sharing=True)._sample(workers, executor, progress)

    def _sample(
        self, workers: int | None, executor: Executor | None, progress: Progress | None
    ) -> Tally:
        total, (jobs, count) = Tally(), self.jobs()
        if progress:
            progress(0, count)
        with closing(spread(self, jobs, count, workers, executor)) as tallies:
            for done, tally in enumerate(tallies, 1):
                total.merge(tally)
                if progress:
                    progress(done, count)
        return total


class Blocks:
    """One block of replicate groups after another, and the tally of those whose life has ended.

    A user's classes get a new model for each block, so that nothing carries over unseen.
    """

    model: "GroupModel"
    """That of the present block."""

    def __init__(self, sampler: Sampler, observed: bool = False) -> None:
        self.sampler = sampler
        self.observed = observed
        self.tally = Tally()
        self._own_code = runs_own_code(sampler.scenario)

    def begin(self, number: int, size: int) -> None:
        """Start the life of `size` new groups, whose draws this number keys."""
        from abm.engine.ballot_cache import CachedModel

        if hasattr(self, "model") and not self._own_code:
            self.model.replicates = size
            self.model.begin_block(number)
            return
        sampler, seed = self.sampler, self.sampler.scenario.seed or 0
        watched = self._own_code and not sampler.shares_draws
        streams = WatchedStreams(seed, number, size) if watched else Streams(seed, number)
        model = build(sampler.scenario, streams, size, self.observed)
        self.close()
        self.model = model
        model.balanced = bool(sampler.balanced)
        if sampler.observer:
            model.interactions.insert(0, sampler.observer)
            if isinstance(model, CachedModel):
                model.kept = set(filter(sampler.observer.needs, model.members))

    def step(self) -> None:
        """Make one decision in each group."""
        model, age, streams = self.model, self.model.age, self.model.streams
        model.step()
        if model.age != age + 1 or model.streams is not streams:
            cure = "call super().step() once; for a longer life, give an Interaction `steps`"
            raise InputError(f"{type(model).__name__}.step must make one decision; {cure}")
        if model.age == model.setup.steps:
            if isinstance(streams, WatchedStreams) and streams.were_shared(model):
                cure = "draw a value for each replicate group, or use `abm run`"
                raise SharedDraw(f"one random draw of your code served many groups; {cure}")
            self.tally.merge(self.so_far())

    def so_far(self) -> Tally:
        """The tally of the present block, as if its life ended now."""
        tally = self.model.scorecard.tally()
        return tally.as_one_cluster() if self.sampler.shares_draws else tally

    def live(self, blocks: Iterable[tuple[int, int]]) -> Iterator[None]:
        """Step through the life of each block, given as (number, size), pausing after each step."""
        for number, size in blocks:
            self.begin(number, size)
            for _ in range(self.sampler.scenario.steps):
                self.step()
                yield

    def close(self) -> None:
        """Let the model be freed."""
        if model := vars(self).pop("model", None):
            model.close()
            # Agents and model refer to each other, which would keep arrays until a collection.
            if not self.observed:
                vars(model).clear()


def build(scenario: Scenario, streams: Streams, size: int, observed: bool = False) -> "GroupModel":
    """A model of the class that the scenario calls for, with `size` replicate groups."""
    from abm.engine.ballot_cache import CachedModel
    from abm.model import GroupModel

    options: dict[str, Any] = {"replicates": size, "rng": streams, "observed": observed}
    if scenario.model is None:
        return (GroupModel if validity.own_agents(scenario) else CachedModel)(scenario, **options)
    own = cast(type[GroupModel], scenario.model)
    cure = "take (scenario, **kwargs) and pass both to super().__init__ as they are"
    refusal = InputError(f"{own.__name__}.__init__: must {cure}")
    try:
        signature(own.__init__).bind(own, scenario, **options)
    except TypeError:
        raise refusal from None
    model = own(scenario, **options)
    if (model.streams, model.replicates, model.setup) != (streams, size, scenario):
        raise refusal
    return model
