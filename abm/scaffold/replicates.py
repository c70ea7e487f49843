"""A Mesa model of many replicate groups: its seed, its members, its lives and its data."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import mesa
import numpy as np
from numpy.typing import ArrayLike

from abm.config.kinds import ModelKind, is_built_in
from abm.numerics.streams import SeedLike, Streams
from abm.numerics.tally import Tally
from abm.scaffold import collector, roster
from abm.scenario.loading import ScenarioLike, load
from abm.scoring import Scorecard
from abm.task import Task

if TYPE_CHECKING:
    from abm.agents import Member
    from abm.model import GroupModel


class ReplicatedModel(mesa.Model, ModelKind):
    """All of `GroupModel` but the decision itself."""

    member_class: "ClassVar[type[Member]]"
    vote_type: ClassVar[type[np.signedinteger]] = np.int32  # wide enough to be summed
    scenario = None  # Mesa 3.5 keeps its own here, which SolaraViz would hand us in place of ours

    def __init__(
        self,
        scenario: ScenarioLike,
        *,
        replicates: int | None = None,
        seed: SeedLike = None,
        rng: SeedLike = None,
        observed: bool = True,
    ) -> None:
        self.streams = Streams.of(seed, rng)
        super().__init__(rng=self.streams("mesa"))
        self.scenario = None
        self.setup = load(scenario).for_model(type(self), self.streams.seed)
        """The scenario, with this model's seed."""
        self._task = self.setup.task
        self.replicates = roster.replicates(self.setup, replicates)
        """How many groups decide side by side."""
        self.observed = observed
        self.balanced = False  # a run may draw both states equally often, and weigh by the prior
        self.rules = {rule.label: rule for rule in self.setup.all_rules}
        """The rules, by name."""
        self.interactions = [each.fresh() for each in self.setup.interactions]
        self.stepping = False
        self.age = 0
        """How many decisions this life has made."""
        self.this_life: dict[str, Any] = {}
        """Whatever is to be kept about the group for one life."""
        self.scorecard = Scorecard(self.setup)
        self._earlier_lives = Tally()
        self.members = roster.create_members(self)
        """The members, with the cohorts in order of name. Other agents are not among them."""

    def begin_step(self: "GroupModel") -> None:
        """Start a new life if the last has ended."""
        if self.age == self.setup.steps:
            self._earlier_lives.merge(self.scorecard.tally())
            self.begin_block(self.streams.block + 1)
        self.stepping = True
        if self.age == 0:
            for each in self.interactions:
                each.begin_life(self)

    def end_step(self) -> None:
        """Collect its data."""
        self.stepping = False
        if self.observed:
            self.datacollector.collect(self)

    def begin_block(self, block: int) -> None:
        """Replace the replicate groups by new ones, whose draws this number keys."""
        self.streams, self.scorecard = self.streams.for_block(block), Scorecard(self.setup)
        self.age, self.this_life = 0, {}
        for member in self.members:
            member.forget()

    def record(self, name: str, values: ArrayLike) -> None:
        """Add to the measure `name`: a value for each replicate group, or NaN where it has none.

        Results give the mean of all that was recorded, with its standard error.
        """
        checked = collector.checked_measure(name, values, self.replicates)
        self.scorecard.measure(("measures", name), checked)
        if self.observed:
            collector.note_measure(self, name, checked)

    def stream(self, purpose: str) -> np.random.Generator:
        """The random generator that the model keeps for one purpose."""
        return self.streams(purpose)

    @property
    def task(self) -> Task:
        """The prior and the losses (eq. 1, 3)."""
        return self._task

    @property
    def is_built_in(self) -> bool:
        """Whether no class of a user's could treat one member otherwise than its like."""
        return all(map(is_built_in, set(map(type, (self, *self.members, *self.interactions)))))

    @property
    def tally(self) -> Tally:
        """The score of all the steps so far."""
        return self._earlier_lives + self.scorecard.tally()

    @cached_property
    def datacollector(self) -> mesa.DataCollector:
        """Each step's loss by rule and measures, and each member's accuracy and share right."""
        return collector.Collector(self.rules)

    def close(self) -> None:
        """Let the model be freed. Mesa 3.3 otherwise keeps it alive in a class-level table."""
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
