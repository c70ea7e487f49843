"""A member of the group: it senses the world, weighs its opinion and votes."""

from functools import cached_property
from typing import TYPE_CHECKING

import mesa
import numpy as np

from abm.cohort import Cohort
from abm.config.traits import Distribution
from abm.interaction.learning import Learning, Record
from abm.interaction.reporting import misjudgement, signal
from abm.numerics.kernels import look_up
from abm.opinion import BareVote, Opinion, Skill
from abm.rules import Rule, checked_ballot
from abm.task import Values

if TYPE_CHECKING:
    from abm.model import GroupModel


class Member(mesa.Agent):
    """One seat in the group. Its state is arrays with an entry for each replicate group."""

    model: "GroupModel"
    opinion: Opinion
    """What it last concluded, with its true llr."""

    def __init__(self, model: "GroupModel", cohort: str, index: int, description: Cohort) -> None:
        super().__init__(model)
        self.cohort = cohort
        self.index = index
        self.description = description
        """Its traits as the scenario gives them, where some may be distributions."""
        self.ballots: dict[str, Values] = {}
        """What it last cast under each rule, if the model is observed."""
        self.weights: dict[str, Values] = {}
        """Its ballots for a bare yes and a bare no, under each rule where they never change."""
        self.records: dict[str | None, Record] = {}
        self._misreports = description.misreports
        self._misjudgement: Values = 1.0

    @property
    def name(self) -> str:
        """Such as `experts.1`."""
        return f"{self.cohort}.{self.index + 1}"

    @cached_property
    def traits(self) -> Cohort:
        """Its private traits, drawn when first needed. Change them with `become`."""
        if not self.description.has(Distribution):
            return self.description
        return self.description.drawn(self.stream("traits"), self.model.replicates)

    @cached_property
    def skill(self) -> Skill:
        """Its true sensitivity and specificity."""
        return self.traits.skill(self.model.task, self.model.setup.world.shared_cue)

    @property
    def accuracy(self) -> float:
        """Its chance of being right, averaged over the replicate groups."""
        return float(np.mean(self.skill.accuracy(self.model.task.prior)))

    @property
    def share_right(self) -> float:
        """The share of its last votes that were right."""
        return float(np.mean(self.opinion.vote == self.model.world.state))

    def stream(self, purpose: str) -> np.random.Generator:
        """The generator that its cohort keeps for one purpose."""
        return self.model.stream(purpose, self.cohort)

    def step(self) -> None:
        """Sense once, then vote under every rule, so that the rules meet the same opinions."""
        self.opinion = self.sense()
        if self._misreports:
            rng = self.stream("misjudgement")
            self._misjudgement = misjudgement(self.traits, rng, self.model.replicates)
        for label, rule in self.model.rules.items():
            self.vote(label, rule)

    def sense(self) -> Opinion:
        """Form an opinion from its own sensor or, at times, from the shared cue."""
        world, sensor = self.model.world, self.traits.sensor
        own = sensor.sense(world, self.stream("sense"))
        accuracy, chance = self.model.setup.world.shared_cue, self.traits.follows_shared_cue
        if accuracy is None or not np.any(chance):
            return own
        follows = world.flip(self.stream("follow"), chance, chance) > 0
        vote = own.vote + follows * (world.cue - own.vote)
        if isinstance(own, BareVote):
            return BareVote(vote, self.skill)
        llr = np.where(follows, Skill(accuracy, accuracy).llr(world.cue), own.llr)
        return Opinion(vote, llr, own.time)

    def vote(self, label: str, rule: Rule) -> None:
        """Cast a ballot into one rule's pool."""
        pool, weights = self.model.pools[label], self.weights.get(label)
        if weights is not None and (rule.votes_only or type(self.opinion) is BareVote):
            pool.add_votes(self.opinion.vote, *weights)
            if self.model.observed:
                self.ballots[label] = np.where(self.opinion.vote > 0, *weights)
        else:
            pool.add(ballot := self.weigh(rule))
            if self.model.observed:
                self.ballots[label] = ballot

    def weigh(self, rule: Rule) -> Values:
        """Its ballot under a rule, from what it knows of its skill and says of its confidence."""
        if (ballots := self.model.learned_ballots.get(rule.label)) is not None:
            return look_up(ballots, self.opinion.vote, self.records[None].right)
        skill, opinion = self.known_skill(rule), self.opinion
        if self.model.setup.learns(rule):
            opinion = BareVote(opinion.vote, skill)
        if self._misreports and not rule.votes_only:
            opinion = Opinion(opinion.vote, self.report(opinion.llr), opinion.time)
        ballot = checked_ballot(rule, opinion, skill, self.model.task)
        return self.report(ballot) if self._misreports and rule.deliberates else ballot

    def believe(self, llr: Values) -> Values:
        """The confidence that it feels, given the confidence that it should feel."""
        return self._misjudgement * llr

    def report(self, llr: Values) -> Values:
        """The confidence that the others hear."""
        return signal(self.believe(llr), self.traits.inflation, self.traits.signal_levels or 0)

    def known_skill(self, rule: Rule) -> Skill:
        """Its skill as far as it can tell: the truth, or else what its record suggests."""
        if not self.model.setup.learns(rule):
            return self.skill
        return self.records[self.model.history(rule)].skill()

    def begin_life(self, learning: Learning, histories: set[str | None]) -> None:
        """Join a new group with a blank record in each history."""
        size = self.model.replicates
        self.records = {history: Record(learning, np.zeros(size)) for history in histories}

    def learn(self, answers: dict[str | None, Values], shown: Values) -> None:
        """Score its vote in each history, and let its ability drift."""
        for history, answer in answers.items():
            self.records[history].score(self.opinion.vote, answer, shown)
        learning = self.model.setup.learning
        if learning and learning.drift:
            change = learning.drift * self.stream("drift").standard_normal(self.model.replicates)
            sensor = self.traits.sensor.drifted(change)
            self.become(self.traits.model_copy(update={"sensor": sensor}))

    def become(self, traits: Cohort) -> None:
        """Take on other traits, and drop all that was worked out from the old ones."""
        self.__dict__.pop("skill", None)
        self.traits = traits
        rules = self.model.rules
        self.weights = {
            name: each for name, each in self.weights.items() if not rules[name].uses_skill
        }

    def forget(self, drawn: bool) -> None:
        """Free the arrays of the last decision and, if they were `drawn`, of its traits."""
        self._misjudgement = 1.0
        for name in ("opinion", "traits", "skill") if drawn else ("opinion",):
            self.__dict__.pop(name, None)
