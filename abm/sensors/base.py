"""What every sensor has in common."""

from typing import ClassVar, Self

import numpy as np

from abm.config.settings import Choice
from abm.config.traits import HasTraits
from abm.opinion import Opinion, Skill
from abm.task import Task, Values
from abm.world import World


class Sensor(HasTraits, Choice):
    """Frozen settings, and a way from the world to an opinion.

    In `sense` and `skill` each trait is a number or an array, so write them with NumPy.
    """

    family = "sensor"
    graded: ClassVar[bool] = True
    """Whether the llr says more than the vote does."""
    exact_skill: ClassVar[bool] = True
    """False if `skill` is only an estimate, which then gives no exact loss."""
    shares_noise: ClassVar[bool] = False
    """Whether the vote is yes when `world.noise` passes a level, so that it can be correlated."""
    cost: ClassVar[float] = 30
    """Roughly the time of one opinion, in those of the `accuracy` sensor. It sizes the jobs."""

    def sense(self, world: World, rng: np.random.Generator) -> Opinion:
        """One opinion for each replicate group."""
        raise NotImplementedError

    def skill(self, task: Task) -> Skill:
        """How often the vote is right in each state."""
        raise NotImplementedError

    def drifted(self, change: Values) -> Self:
        """This sensor after its ability has changed by so much on a log or log-odds scale."""
        raise NotImplementedError

    def quality_steps(self) -> Values:
        """The quantiles at which the hidden quality of the stimulus changes."""
        return np.empty(0)

    def at_quality(self, quantile: float) -> Self:
        """This sensor on the decisions whose hidden quality is at this quantile."""
        return self
