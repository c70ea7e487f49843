"""The hidden state, and whatever else the members of one group have in common."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from abm.config.errors import if_percent
from abm.config.settings import Settings
from abm.task import Task, Values


def _a_share(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"must be from 0 to 1, not {value:g}{if_percent(value)}")
    return value


Share = Annotated[
    float, AfterValidator(_a_share), Field(json_schema_extra={"minimum": 0, "maximum": 1})
]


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


def given_noise(chance: Values, correlation: float, shared_noise: Values) -> Values:
    """A member's chance of a yes once the shared part of its noise is known."""
    from scipy.special import ndtr, ndtri

    shifted = ndtri(chance) + np.sqrt(correlation) * shared_noise
    return ndtr(shifted / np.sqrt(1 - correlation + 1e-300))


@dataclass
class World:
    """One decision's circumstances. Each array has one entry for each replicate group."""

    task: Task
    state: Values
    """+1 where the world is positive and -1 where it is negative."""
    correlation: float = 0.0
    shared_noise: Values | None = None
    shared_quality: Values | None = None
    """The quantile of the stimulus quality, if all members meet the same one."""
    cue: Values | None = None
    """What the shared cue says, ±1."""

    @classmethod
    def draw(cls, environment: Environment, task: Task, size: int, stream: Any) -> "World":
        """`stream(purpose)` gives a generator, so that one feature leaves the others' draws be."""
        world = cls(task, np.ones(size, np.int8), environment.correlation)
        world.state = world.flip(stream("state"), task.prior, task.prior)
        if environment.correlation:
            world.shared_noise = stream("noise").standard_normal(size)
        if environment.shared_quality:
            world.shared_quality = world.uniform(stream("quality"))
        if (accuracy := environment.shared_cue) is not None:
            world.cue = world.flip(stream("cue"), accuracy, 1 - accuracy)
        return world

    @property
    def size(self) -> int:
        """The number of replicate groups."""
        return self.state.size

    def flip(self, rng: np.random.Generator, if_positive: Values, if_negative: Values) -> Values:
        """Independent votes that are yes with one chance in each state."""
        from abm.numerics import kernels

        return kernels.flip(kernels.fresh_key(rng), self.state, if_positive, if_negative)

    def uniform(self, rng: np.random.Generator) -> Values:
        """Independent draws from [0, 1), several times faster than `rng.random`."""
        from abm.numerics import kernels

        return kernels.uniforms(kernels.fresh_key(rng), self.size)

    def noise(self, rng: np.random.Generator) -> Values:
        """One member's standard normal noise, correlated with the other members'."""
        noise = rng.standard_normal(self.size)
        if self.shared_noise is not None:
            noise *= np.sqrt(1 - self.correlation)
            noise += np.sqrt(self.correlation) * self.shared_noise
        return noise
