"""The Mesa model as the page watches it."""

from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mesa
import numpy as np
from scipy.special import expit, logit

from abm.agents import Member
from abm.interaction.decorrelation import Decorrelated
from abm.model import GroupModel
from abm.numerics.tally import Tally
from abm.opinion import Opinion
from abm.pools import Sum
from abm.rules import Bayes, Confidence
from abm.task import Values

BANDS = 10
GAUGED_MEMBERS = 10
GAUGED_COHORTS = 5


def first(values: Values) -> Any:
    """The entry of the first replicate group, which is the one that the page shows."""
    return values[0] if isinstance(values, np.ndarray) and values.ndim else values


class ObservedMember(Member):
    """A member whose confidence is checked against the truth."""

    model: "ObservedModel"
    private: Opinion
    """What its own sensor last concluded, if it was observed."""

    def sense(self) -> Opinion:
        model, sensor = self.model, self.traits.sensor
        if not model.observed:
            return super().sense()
        self.sensor, self.shown_skill = sensor, self.skill  # they may drift before the page looks
        if model.world.cue is None or not sensor.graded:
            self.private = super().sense()
            return self.private
        # Following the cue hides what it saw for itself, so look with a copy of its generator.
        self.private = sensor.sense(model.world, deepcopy(self.stream("sense")))
        return super().sense()

    def step(self) -> None:
        super().step()
        if self.index < GAUGED_MEMBERS and self.cohort in self.model.gauged:
            self.model.gauge(("cohort", self.cohort), self.stated())

    def stated(self) -> Values:
        """The llr that it announces; a learner can go only by its record."""
        if rule := self.model.learned_rule:
            return self.report(self.known_skill(rule).llr(self.opinion.vote))
        return self.report(self.opinion.llr)


@dataclass
class Decision:
    """One decision by one group. Arrays have an entry for each member."""

    state: int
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


class ObservedModel(GroupModel):
    """A model that can play for hours, and that tallies how often each confidence is right."""

    member_class = ObservedMember

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.calibration = Tally()
        """By band of confidence: the claims, their summed confidence, and how many were right."""
        self.gauged = list(self.setup.group.cohorts)[:GAUGED_COHORTS]
        self.learned_rule = next(filter(self.setup.learns, self.rules.values()), None)

    @cached_property
    def datacollector(self) -> mesa.DataCollector:
        """Collects nothing, so that memory does not grow in play."""
        return mesa.DataCollector()

    def step(self) -> None:
        super().step()
        for label, rule in self.rules.items():
            pool = self.pools[label]
            if isinstance(rule, Bayes | Confidence | Decorrelated) and isinstance(pool, Sum):
                self.gauge(("rule", label), pool.total)  # these sums claim to be the group's llr

    def gauge(self, who: tuple[str, str], llr: Values) -> None:
        """Score the probability that an llr gives to the likelier state."""
        with np.errstate(invalid="ignore"):  # opposed certainties cancel
            odds = np.nan_to_num(llr + logit(self.task.prior))
        confidence, right = expit(np.abs(odds)), (1 + np.sign(odds) * self.world.state) / 2
        band = np.minimum((2 * confidence - 1) * BANDS, BANDS - 1).astype(int)
        sums = [np.bincount(band, weights, BANDS) for weights in (None, confidence, right)]
        self.calibration.add(who, np.array(sums))

    def decision(self) -> Decision:
        """What the first replicate group did in the last step."""
        members, prior = list(self.agents), self.task.prior
        return Decision(
            int(self.world.state[0]),
            members,
            np.array([member.opinion.vote[0] for member in members]),
            np.array([first(member.shown_skill.accuracy(prior)) for member in members]),
            {x: np.array([member.ballots[x][0] for member in members], float) for x in self.rules},
            {label: float(verdict[0]) for label, verdict in self.verdicts.items()},
        )

    def lives_so_far(self) -> Tally:
        """The tally of a learning block, as if its lives ended now."""
        scorecard = copy(self.scorecard)
        scorecard.tally = Tally(dict(scorecard.tally.sums))
        return scorecard.close()
