"""What every sensor has in common."""

from typing import ClassVar, Self

import numpy as np

from abm.config.settings import Choice
from abm.config.traits import HasTraits
from abm.numerics.arrays import Floats, Values
from abm.opinion import Opinion, Skill
from abm.outcomes import Outcome, Situation
from abm.task import Task
from abm.world import World


class Sensor(HasTraits, Choice):
    """Frozen settings, and a way from the world to an opinion.

    In `sense` and `skill` each trait is a number or an array, so write them with NumPy.

    A subclass must give its `kind`, and define both `sense` and `skill`. One that changes how its
    parent senses must define `skill` again to keep an exact loss.

    Parameters
    ----------
    **fields
        Its keys in a cohort's table. Those typed `Probability`, `Positive`, `NonNegative` or
        `Real` are traits, which may be listed or drawn.

    Examples
    --------
    >>> class Glimpse(abm.Sensor):
    ...     kind = "glimpse"
    ...     chance: abm.Probability
    ...     def skill(self, task):
    ...         return abm.Skill(sensitivity=self.chance, specificity=1.0)
    ...     def sense(self, world, rng):
    ...         vote = world.flip(rng, if_positive=self.chance, if_negative=0.0)
    ...         return abm.Opinion(vote, self.skill(world.task).llr(vote))
    >>> scenario = {"members": {"one": {"sensor": "glimpse", "chance": 0.5}}}
    >>> abm.run(scenario, exact=True).rules["majority"]["loss"]
    0.25
    """

    family = "sensor"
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

    def outcomes(self, given: Situation) -> list[Outcome]:
        """Every opinion that `sense` may give in one state, with its chance.

        It is optional, and gives an exact loss to the rules that read confidence.
        """
        raise NotImplementedError

    def drifted(self, change: Values) -> Self:
        """This sensor after its ability has changed by so much on a log or log-odds scale."""
        raise NotImplementedError

    def quality_steps(self) -> Floats:
        """The quantiles at which the hidden quality of the stimulus changes."""
        return np.empty(0)

    def at_quality(self, quantile: float) -> Self:
        """This sensor on the decisions whose hidden quality is at this quantile."""
        return self
