"""Signal detection theory's observer, which is also Turing's model of evidence."""

from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import Field

from abm.config.traits import LARGEST, NonNegative, OptionalReal
from abm.numerics.arrays import Values
from abm.opinion import Opinion, Skill
from abm.outcomes import Outcome, Situation
from abm.sensors.base import Sensor
from abm.task import Task
from abm.world import World


class Gaussian(Sensor):
    """Sees a cue x ~ N(±d'/2, 1), whose llr is d'x, and votes yes above a criterion."""

    kind = "gaussian"
    shares_noise = True

    d_prime: NonNegative = Field(description="The distance between the cue's two means.")
    criterion: OptionalReal = Field(
        default=None,
        description="Votes yes above this cue. Left out: where yes becomes the better bet.",
    )

    def _criterion(self, task: Task) -> Values:
        if self.criterion is not None:
            return self.criterion
        return -task.bias / np.maximum(self.d_prime, 1e-300)

    def skill(self, task: Task) -> Skill:
        criterion, mean = self._criterion(task), self.d_prime / 2
        return Skill.of_normal(mean - criterion, mean + criterion, self.d_prime)

    def sense(self, world: World, rng: np.random.Generator) -> Opinion:
        cue = world.noise(rng, signal=self.d_prime / 2)
        vote = cue > self._criterion(world.task)
        cue *= self.d_prime
        return Opinion(vote, llr=cue)

    def outcomes(self, given: Situation) -> list[Outcome]:
        mean = given.state * self.d_prime / 2
        criterion, found = self._criterion(given.task), []
        # Cut where the vote changes, and where the llr changes its sign.
        cuts = [-np.inf, np.minimum(criterion, 0), np.maximum(criterion, 0), np.inf]
        for (low, high), yes in zip(
            pairwise(cuts), (False, np.less(criterion, 0), True), strict=True
        ):
            if not np.array_equal(low, high):
                noise, chances = given.noise(low - mean, high - mean)
                found.append(Outcome(chances, 2 * yes - 1, self.d_prime * (mean + noise)))
        return found

    def drifted(self, change: Values) -> Self:
        d_prime = np.minimum(self.d_prime * np.exp(change), LARGEST)
        return self.model_copy(update={"d_prime": d_prime})
