"""The hidden state, and whatever else the members of one group have in common."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from abm.config.settings import Settings, Share
from abm.numerics.arrays import Floats, Signs, Values, sign
from abm.task import Task

if TYPE_CHECKING:
    from abm.model import GroupModel


class Environment(Settings):
    """How the world is drawn, and which errors the members share."""

    heading = "[world]"

    prior: Share = Field(default=0.5, description="The chance that the world is positive.")
    correlation: Share = Field(
        default=0.0,
        description="Correlation between the noise of any two members (accuracy, gaussian).",
    )
    shared_cue: Share | None = Field(
        default=None, description="The accuracy of one cue that all members can see."
    )
    shared_quality: bool = Field(
        default=False, description="Whether diffusion members meet the same quality in a decision."
    )

    @property
    def independent(self) -> bool:
        """Whether members err independently, given the state."""
        return not (self.correlation or self.shared_quality or self.shared_cue is not None)


def normals(rng: np.random.Generator, size: int) -> Floats:
    """Independent standard normal draws, several times faster than `rng.standard_normal`."""
    from abm.numerics import draws, kernels

    return draws.noise(kernels.fresh_key(rng), np.zeros(size, np.int8), 0.0, 1.0, 0.0, 0.0)


def given_noise(chance: Values, correlation: float, shared_noise: Values) -> Floats:
    """A member's chance of a vote, once the shared noise is known to push so far towards it."""
    from scipy.special import ndtr, ndtri

    shifted = ndtri(chance) + np.sqrt(correlation) * shared_noise
    return ndtr(shifted / np.sqrt(1 - correlation + 1e-300))


@dataclass
class World:
    """One decision's circumstances. Each array has one entry for each replicate group.

    Parameters
    ----------
    task
        The prior and the losses.
    state
        +1 where the world is positive and -1 where it is negative.
    correlation, shared_noise
        How far members' noise correlates, and its common part. `noise` uses both.
    shared_quality
        The quantile of the stimulus quality, if all members meet the same one.
    cue_is_right
        +1 where the shared cue tells the truth and -1 where not, if there is one.
    balanced
        Whether each state was drawn half of the time, and not as the prior says.
    case
        Under [cases]: 0 for an ordinary one, and from 1 for the other kinds in order of name.

    Examples
    --------
    >>> world = abm.World(abm.load("condorcet-jury").task, state=np.int8([1, -1, 1]))
    >>> world.flip(np.random.default_rng(1), if_positive=1.0, if_negative=0.0).tolist()
    [1, -1, 1]
    """

    task: Task
    state: Signs
    correlation: float = 0.0
    shared_noise: Floats | None = None
    shared_quality: Floats | None = None
    cue_is_right: Signs | None = None
    balanced: bool = False
    case: Signs | None = None

    @classmethod
    def draw(cls, model: "GroupModel") -> "World":
        """The state (Marshall eq. 1), and what the members' noise has in common."""
        environment, size = model.setup.world, model.replicates
        chance = 0.5 if model.balanced else environment.prior
        world = cls(
            model.task, np.ones(size, np.int8), environment.correlation, balanced=model.balanced
        )
        world.state = world.flip(model.stream("state"), chance, chance)
        world.state = world.state.astype(model.vote_type, copy=False)
        if environment.correlation:
            world.shared_noise = normals(model.stream("noise"), size)
        if environment.shared_quality:
            world.shared_quality = world.uniform(model.stream("quality"))
        return world

    def reversed(self) -> "World":
        """As a misleading case shows it: the opposite state, with the cue saying what it says."""
        cue_is_right = None if self.cue_is_right is None else -self.cue_is_right
        return replace(self, state=-self.state, cue_is_right=cue_is_right)

    @property
    def cue(self) -> Signs | None:
        """What the shared cue says, ±1. It follows any change to the state."""
        return None if self.cue_is_right is None else self.state * self.cue_is_right

    @cue.setter
    def cue(self, says: Signs) -> None:
        self.cue_is_right = self.state * sign(says > 0)

    @property
    def size(self) -> int:
        """The number of replicate groups."""
        return self.state.size

    def flip(self, rng: np.random.Generator, if_positive: Values, if_negative: Values) -> Signs:
        """Independent votes that are yes with one chance in each state."""
        from abm.numerics import kernels

        return kernels.flip(kernels.fresh_key(rng), self.state, if_positive, if_negative)

    def uniform(self, rng: np.random.Generator) -> Floats:
        """Independent draws from [0, 1), several times faster than `rng.random`."""
        from abm.numerics import kernels

        return kernels.uniforms(kernels.fresh_key(rng), self.size)

    def noise(self, rng: np.random.Generator, signal: Values = 0.0) -> Floats:
        """One member's standard normal noise, correlated with others', plus state × `signal`."""
        from abm.numerics import draws, kernels

        return draws.noise(kernels.fresh_key(rng), self.state, signal, *self._noise_parts)

    def noisy_flip(
        self, rng: np.random.Generator, sensitivity: Values, specificity: Values
    ) -> Signs:
        """Votes that are right with one chance in each state, with errors that follow `noise`."""
        from abm.numerics import draws, kernels

        positive = draws.normal_quantile()(sensitivity)[()]
        negative = -(
            positive if specificity is sensitivity else draws.normal_quantile()(specificity)[()]
        )
        return draws.noisy_votes(
            kernels.fresh_key(rng), self.state, positive, negative, *self._noise_parts
        )

    @property
    def _noise_parts(self) -> tuple[float, float, Values]:
        if self.shared_noise is None:
            return 1.0, 0.0, 0.0
        return (1 - self.correlation) ** 0.5, self.correlation**0.5, self.shared_noise
