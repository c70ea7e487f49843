"""The Mesa model: a hidden state, members who vote on it, and the price of their verdicts."""

from functools import cached_property, partial
from hashlib import blake2b
from typing import ClassVar

import mesa
import numpy as np

from abm.agents import Member
from abm.config.traits import Distribution
from abm.engine import ballot_cache
from abm.interaction.cascade import Cascade
from abm.interaction.talk import Talk
from abm.numerics.tally import Tally
from abm.pools import Pool
from abm.rules import Rule
from abm.scenario.loading import ScenarioLike, load
from abm.scoring import Scorecard
from abm.task import Values
from abm.world import World


class GroupModel(mesa.Model):
    """One group, replicated: each `step()` makes one decision in each replicate.

    Every step starts a fresh block of replicate groups, with traits drawn anew. Under [learning]
    a block stays together for `learning.steps` steps instead.

    An `observed` model keeps each member's opinion and ballots, and fills its `datacollector`.
    Runs turn that off, so that memory does not grow with members or steps.
    """

    member_class: ClassVar[type[Member]] = Member

    scorecard: Scorecard
    """The score of the present block."""
    world: World
    pools: dict[str, Pool]
    verdicts: dict[str, Values]
    """Each rule's last decisions: 1 for yes, 0 for no, and between them for a tie."""
    losses: dict[str, float]
    """Each rule's mean loss in the last step."""

    def __init__(
        self,
        scenario: ScenarioLike,
        *,
        replicates: int | None = None,
        seed: int | None = None,
        observed: bool = True,
    ) -> None:
        self.setup = load(scenario).seeded(seed=seed).prepared()
        """The scenario. Mesa keeps the name `scenario` for itself."""
        super().__init__(rng=self.setup.seed)
        self.task = self.setup.task
        self.rules = {rule.label: rule for rule in self.setup.all_rules}
        self.replicates = replicates or min(1000, max(1, 10**6 // self.setup.group.size))
        self.observed = observed
        self.block = 0
        """With the seed, the key of all random draws."""
        self.age = 0
        """How many decisions the present block has made."""
        self.tally = Tally()
        """The score of all finished blocks."""
        self._streams: dict[tuple[str, str], np.random.Generator] = {}
        self._histories = {
            self.history(rule) for rule in self.rules.values() if self.setup.learns(rule)
        }
        cohorts = self.setup.group.cohorts
        self._drawn = {name for name, cohort in cohorts.items() if cohort.has(Distribution)}
        self.skills_vary = bool(self._drawn or self.setup.learning)
        for name, cohort in cohorts.items():
            members = [self.member_class(self, name, *each) for each in enumerate(cohort.members())]
            ballot_cache.fix_weights(self, cohort, members)

    def step(self) -> None:
        """Draw the world, let each member sense it and vote, then price each rule's verdict."""
        if self.age == 0:
            self._begin_block()
        self.world = World.draw(self.setup.world, self.task, self.replicates, self.stream)
        self.pools = self._open_pools()
        self.learned_ballots = ballot_cache.learned_ballots(self)
        for member in self.agents:
            member.step()
            if member.opinion.time is not None:
                self.scorecard.add_time(member.cohort, member.opinion.time)
            if not (self.observed or self.setup.learning):
                member.forget(drawn=member.cohort in self._drawn)
        self.verdicts = {label: pool.verdict() for label, pool in self.pools.items()}
        self.losses = self.scorecard.add_step(self.world.state, self.verdicts, self.pools)
        if self.observed:
            self.datacollector.collect(self)
        self.age += 1
        if self.setup.learning and self.age < self.setup.learning.steps:
            self._feed_back(self.setup.learning.feedback_rate)
        else:
            self.tally.merge(self.scorecard.close())
            self.block, self.age = self.block + 1, 0

    def stream(self, purpose: str, cohort: str = "") -> np.random.Generator:
        """A generator keyed by seed, block, purpose and cohort, and so by nothing else."""
        if (purpose, cohort) not in self._streams:
            key = repr((self.setup.seed, int(self.block), purpose, cohort)).encode()
            entropy = np.frombuffer(blake2b(key, digest_size=16).digest(), "<u4")
            self._streams[purpose, cohort] = np.random.Generator(np.random.SFC64(entropy))
        return self._streams[purpose, cohort]

    def history(self, rule: Rule) -> str | None:
        """Rules share one record of the truth, but each has its own where verdicts feed back."""
        learning = self.setup.learning
        return rule.label if learning and learning.feedback == "verdict" else None

    @cached_property
    def datacollector(self) -> mesa.DataCollector:
        """Each step's loss by rule, and each member's accuracy and share of right votes."""
        return mesa.DataCollector(
            model_reporters={label: partial(_loss, rule=label) for label in self.rules},
            agent_reporters={"name": "name", "accuracy": "accuracy", "right": "share_right"},
        )

    def close(self) -> None:
        """Let the model be freed. Mesa 3.3 otherwise keeps it alive in a class-level table."""
        getattr(mesa.Agent, "_ids", {}).pop(self, None)

    def _begin_block(self) -> None:
        setup, reuse = self.setup, 1
        self._streams.clear()
        for member in self.agents if self.skills_vary else ():
            member.forget(drawn=True)
            if setup.learning:
                member.begin_life(setup.learning, self._histories)
                ballot_cache.fix_weights_for_life(self, member)
        if setup.deliberation:
            reuse = 1 if self.observed else setup.deliberation.graph_reuse(setup.trials)
            rng, network = self.stream("graph"), setup.deliberation.network
            self.graphs = network.graphs(setup.sizes, rng, self.replicates, reuse)
        self.scorecard = Scorecard(setup, self.task, reuse)

    def _open_pools(self) -> dict[str, Pool]:
        size, members, pools = self.replicates, len(self.agents), {}
        for label, rule in self.rules.items():
            if rule.needs_group_skills and self.skills_vary:
                self.rules[label] = rule.for_skills(
                    member.known_skill(rule) for member in self.agents
                )
            talk = self.setup.deliberation if rule.deliberates else None
            if talk is None:
                pools[label] = rule.pool(size, members, self.task)
            elif talk.update == "cascade":
                traits = [member.traits for member in self.agents]
                pools[label] = Cascade(self.world, self.graphs, traits, self.stream("cascade"))
            else:
                pools[label] = Talk(size, self.graphs, talk.update, talk.rounds)
        return pools

    def _feed_back(self, rate: float) -> None:
        shown = 1.0 if rate == 1 else self.world.flip(self.stream("feedback"), rate, rate) > 0
        answers = {
            history: self.world.state if history is None else 2 * self.verdicts[history] - 1
            for history in self._histories
        }
        for member in self.agents:
            member.learn(answers, shown)


def _loss(model: GroupModel, rule: str) -> float:
    return model.losses[rule]
