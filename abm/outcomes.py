"""All that a sensor may conclude, with the chance of each. Losses are calculated from this."""

from dataclasses import dataclass

import numpy as np

from abm.numerics.arrays import Array, Floats, Values
from abm.numerics.quadrature import fejer
from abm.task import Task

_NODES = 96


@dataclass(frozen=True)
class Outcome:
    """One opinion that a member may form, or a continuous range of them.

    Each field is a number or an array, and they broadcast together and with the sensor's traits.
    The last axis may hold several separate opinions, or a range from `Situation.between`.

    Parameters
    ----------
    chance
        In the state that was asked about.
    vote, llr, time
        As in an `Opinion`.

    Examples
    --------
    >>> abm.Outcome(chance=0.8, vote=1, llr=np.log(4)).chance
    0.8
    """

    chance: Values
    vote: int | Array
    llr: Values
    time: Values | None = None

    def separated(self) -> "list[Outcome]":
        """One for each entry along the last axis."""
        fields = [x for x in (self.chance, self.vote, self.llr, self.time) if x is not None]
        arrays = np.broadcast_arrays(*map(np.atleast_1d, fields))
        return [Outcome(*(x[..., [i]] for x in arrays)) for i in range(arrays[0].shape[-1])]


@dataclass(frozen=True)
class Situation:
    """A state of the world and all that members share in it, given which they are independent.

    Parameters
    ----------
    task
        The prior and the losses.
    state
        +1 or -1.
    fineness, reach
        How finely to cut a continuous range, and how many standard deviations out to list it.
        Both are raised until the loss stops changing.
    correlation, shared_noise, shared_quality
        As in a `World`. `noise` uses the first two.

    Examples
    --------
    >>> given = abm.Situation(abm.load("condorcet-jury").task, state=1)
    >>> values, chances = given.noise(low=0)
    >>> float(chances.sum().round(9)), float((chances @ values).round(6))
    (0.5, 0.398942)
    """

    task: Task
    state: int
    fineness: float = 1.0
    reach: float = 9.0
    correlation: float = 0.0
    shared_noise: float = 0.0
    shared_quality: float | None = None

    @property
    def _nodes(self) -> int:
        return 2 * round(_NODES * self.fineness / 2)

    def is_range(self, outcome: Outcome) -> bool:
        """Whether its values are those of `between` or `noise`."""
        return np.shape(outcome.chance)[-1:] == (self._nodes,)

    def between(self, low: Values, high: Values) -> tuple[Floats, Floats]:
        """Values between finite ends, and weights that turn a density there into chances."""
        places, weights = fejer(self._nodes)
        return low + (high - low) * places, (high - low) * weights

    def noise(self, low: Values = -np.inf, high: Values = np.inf) -> tuple[Floats, Floats]:
        """The values of `world.noise` from `low` to `high`, and their chances."""
        mean = np.sqrt(self.correlation) * self.shared_noise
        own = np.sqrt(1 - self.correlation + 1e-300)
        with np.errstate(over="ignore"):
            ends = (np.clip((x - mean) / own, -self.reach, self.reach) for x in (low, high))
            scores, weights = self.between(*ends)
        return mean + own * scores, weights * np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)
