"""What the page sees of the model: one group's decision, and how often confidence is right."""

from dataclasses import dataclass
from typing import Any

import mesa
import numpy as np
from scipy.special import expit, logit

from abm.agents import Member
from abm.cohort import Case
from abm.engine.sampling import Observer
from abm.interaction import Learning
from abm.interaction.decorrelation import Decorrelated
from abm.model import GroupModel
from abm.numerics.arrays import Array, Floats
from abm.numerics.tally import Tally
from abm.opinion import Opinion
from abm.pools import Sum
from abm.rules import Bayes, Confidence, Rule
from abm.scenario.definition import Scenario
from abm.sensors import Sensor

BANDS = 10
GAUGED_MEMBERS = 10
GAUGED_COHORTS = 5


def first(values: Array | float | None) -> Any:
    """The entry of the first replicate group, which is the one that the page shows."""
    return values[0] if isinstance(values, np.ndarray) and values.ndim else values


@dataclass
class ObservedMember:
    """A member as it was when it voted. It may have changed since."""

    agent: Member
    sensor: Sensor
    private: Opinion
    """What its own sensor concluded."""


@dataclass
class Decision:
    """One decision by one group. Arrays have an entry for each member."""

    state: int
    case: Case
    members: list[ObservedMember]
    votes: np.ndarray
    accuracy: np.ndarray
    ballots: dict[str, np.ndarray]
    verdicts: dict[str, float]

    @property
    def disputed(self) -> bool:
        """Whether some rule gives a yes or a no that the first rule does not."""
        baseline, *others = self.verdicts.values()
        return bool({0, 1} & set(others) - {baseline})


class PageObserver(Observer):
    """Watches the model that is shown, and those of a jump."""

    decision: Decision
    """What the first replicate group did in the last step that was shown."""

    def __init__(self, scenario: Scenario) -> None:
        self.calibration = Tally()
        """By band of confidence: the claims, their summed confidence, and how many were right."""
        learning = Learning.of(scenario)
        learned = [rule for rule in scenario.all_rules if learning and learning.applies_to(rule)]
        self.learned_rule: Rule | None = learned[0] if learned else None
        self._gauged = list(scenario.group.cohorts)[:GAUGED_COHORTS]
        self._private: dict[Member, Opinion] = {}

    def needs(self, member: Member) -> bool:
        return member.index < GAUGED_MEMBERS and member.cohort in self._gauged

    def begin_life(self, model: GroupModel) -> None:
        if not model.setup.model:
            model.datacollector = mesa.DataCollector()  # so that memory does not grow in play

    def on_sense(self, member: Member, opinion: Opinion) -> Opinion:
        if member.model.observed:
            self._private[member] = opinion
        return opinion

    def after_verdicts(self, model: GroupModel) -> None:
        for member in filter(self.needs, model.members):
            self._gauge(model, ("cohort", member.cohort), self._stated(member))
        for label, rule in model.rules.items():
            pool = model.pools[label]
            # These sums claim to be the group's llr.
            if type(rule) in (Bayes, Confidence, Decorrelated) and type(pool) is Sum:
                self._gauge(model, ("rule", label), pool.total)
        if model.observed:
            self.decision, self._private = self._decision(model), {}

    def _stated(self, member: Member) -> Floats:
        """The llr that it announces; one who only votes must go by the skill that it knows."""
        opinion = member.opinion
        if self.learned_rule:
            opinion = opinion.judged_by(member.known_skill(self.learned_rule))
        return member.report(np.array(opinion.llr, float))

    def _gauge(self, model: GroupModel, who: tuple[str, str], llr: Floats) -> None:
        """Score the probability that an llr gives to the likelier state."""
        with np.errstate(invalid="ignore"):  # opposed certainties cancel
            odds = np.nan_to_num(llr + logit(model.task.prior))
        confidence, right = expit(np.abs(odds)), (1 + np.sign(odds) * model.world.state) / 2
        band = np.minimum((2 * confidence - 1) * BANDS, BANDS - 1).astype(int)
        sums = [np.bincount(band, weights, BANDS) for weights in (None, confidence, right)]
        self.calibration.add(who, np.array(sums))

    def _decision(self, model: GroupModel) -> Decision:
        members, prior = model.members, model.task.prior
        case = int(first(model.world.case) or 0)
        return Decision(
            int(model.world.state[0]),
            members[0].traits.cases()[case],
            [
                ObservedMember(x, x.traits.in_case(case).sensor, self._private.get(x, x.opinion))
                for x in members
            ],
            np.array([member.opinion.vote[0] for member in members]),
            np.array([first(member.skill.accuracy(prior)) for member in members]),
            {
                label: np.array([first(x.ballots.get(label, 0.0)) for x in members], float)
                for label in model.rules
            },
            {label: float(verdict[0]) for label, verdict in model.verdicts.items()},
        )
