"""The Mesa model: a hidden state, members who vote on it, and the price of their verdicts.

Equation numbers are those of Marshall, Brown & Radford (2017), supplement.
"""

from functools import cached_property
from typing import Any, ClassVar

import mesa
import numpy as np
from numpy.typing import ArrayLike

from abm import collector, roster
from abm.agents import Member
from abm.config.kinds import ModelKind
from abm.numerics.arrays import Floats
from abm.numerics.streams import SeedLike, Streams
from abm.numerics.tally import Tally
from abm.pools import Pool
from abm.rules import Rule, checked_verdict
from abm.scenario.loading import ScenarioLike, load
from abm.scoring import Scorecard
from abm.task import Task
from abm.world import World


class GroupModel(mesa.Model, ModelKind):
    """One group, replicated: each `step()` makes one decision in each replicate.

    The replicates stay together for a life, which is one step unless an interaction asks for
    more. Then a fresh block of them begins, with traits drawn anew.

    A subclass may override any method. Its `__init__` must pass `**kwargs` on.

    Parameters
    ----------
    scenario
        Anything that `abm.load` takes.
    replicates
        How many groups decide side by side. Left out: 1,000, or fewer of a large group.
    seed, rng
        Two names for the seed. Left out: a fresh one, whatever the scenario says.
    observed
        Whether to keep members' ballots and to fill the `datacollector`.

    Examples
    --------
    >>> model = abm.GroupModel("experts-and-novices", replicates=1000, seed=1)
    >>> model.step()
    >>> model.losses["log-odds"] < model.losses["majority"]
    True
    """

    member_class: ClassVar[type[Member]] = Member
    """The class of the members whose cohort names no `agent`."""
    vote_type: ClassVar[type[np.signedinteger]] = np.int32  # wide enough to be summed
    scenario = None  # Mesa 3.5 keeps its own here, which SolaraViz would hand us in place of ours

    world: World
    """The circumstances of the last decision."""
    pools: dict[str, Pool]
    """Each rule's ballots."""
    verdicts: dict[str, Floats]
    """Each rule's last decisions: 1 for yes, 0 for no, and between them for a tie."""
    losses: dict[str, float]
    """Each rule's mean loss in the last step."""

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
        self.memory: dict[str, Any] = {}
        """Whatever is to be kept about the group for one life."""
        self.scorecard = Scorecard(self.setup)
        self._earlier_lives = Tally()
        self.members = roster.create_members(self)
        """The members, with the cohorts in order of name. Other agents are not among them."""

    def step(self) -> None:
        """Draw the world, let each member sense it and vote, then price each rule's verdict."""
        if self.age == self.setup.steps:
            self._earlier_lives.merge(self.scorecard.tally())
            self.begin_block(self.streams.block + 1)
        self.stepping = True
        if self.age == 0:
            for each in self.interactions:
                each.begin_life(self)
        self.world = World.draw(self)  # eq. 1
        for each in self.interactions:
            each.before_votes(self)
        self.open_pools()
        self.take_votes()  # eq. 2, 8, 9
        self.verdicts = {x: checked_verdict(x, pool) for x, pool in self.pools.items()}  # eq. 6
        self.losses = self.scorecard.add_step(self.world, self.verdicts)  # eq. 3
        self.age += 1
        for each in self.interactions:
            each.after_verdicts(self)
        self.stepping = False
        if self.observed:
            self.datacollector.collect(self)

    def open_pools(self) -> None:
        """Give each rule an empty pool."""
        self.rules = {label: self.rule_for(rule) for label, rule in self.rules.items()}
        self.pools = {label: self.pool_for(rule) for label, rule in self.rules.items()}

    def rule_for(self, rule: Rule) -> Rule:
        """The rule for this decision, if its weights depend on the whole group's skills."""
        return rule.for_skills(member.known_skill(rule) for member in self.members)

    def pool_for(self, rule: Rule) -> Pool:
        """The rule's own pool, unless an interaction offers another."""
        for each in self.interactions:
            if (pool := each.pool_for(self, rule)) is not None:
                return pool
        return rule.pool(self.replicates, len(self.members), self.task)

    def take_votes(self) -> None:
        """Step every agent in the order of their creation, members or not."""
        with roster.unchanged(self):
            self.agents.do("step")
        for member in self.members:
            self.scorecard.add_time(member)

    def begin_block(self, block: int) -> None:
        """Replace the replicate groups by new ones, whose draws this number keys."""
        self.streams, self.scorecard = self.streams.for_block(block), Scorecard(self.setup)
        self.age, self.memory = 0, {}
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
