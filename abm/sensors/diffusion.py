"""A member who gathers noisy evidence over time (Marshall §4)."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from abm.config.errors import BadKey
from abm.config.traits import LARGEST, NonNegative, OptionalPositive, Positive
from abm.numerics.arrays import Floats, Values, sign
from abm.opinion import NEARLY_ONE, Opinion, Skill
from abm.outcomes import Outcome, Situation
from abm.sensors.base import Sensor
from abm.task import Task
from abm.world import World, normals

if TYPE_CHECKING:
    from abm.sensors.tabled_paths import TabledPaths

_WORTH_A_TABLE, _MOST_TABLES = 2**15, 16
Sizes = Annotated[
    tuple[Annotated[float, Field(ge=0, le=LARGEST)], ...], Field(min_length=1, max_length=100)
]


@dataclass(kw_only=True)
class Passage(Opinion):
    """An opinion that also says where the evidence ended."""

    position: Floats


class Diffusion(Sensor):
    """dx = ±μ dt + σ dW from 0 until ±bound or the deadline; votes the sign of x.

    μ is drift × quality. The quality changes from one decision to the next and the member cannot
    see it, so a quick decision is rightly a confident one (Marshall eq. 9).
    """

    kind = "diffusion"
    cost = 100

    drift: NonNegative = Field(description="Evidence gained per unit time at quality 1.")
    noise: Positive = Field(
        default=1.0, description="σ: the standard deviation of evidence at time 1."
    )
    bound: OptionalPositive = Field(
        default=None, description="Stops when the evidence reaches ± this."
    )
    deadline: OptionalPositive = Field(default=None, description="Stops at this time.")
    qualities: Sizes = Field(
        default=(1.0,), description="The multiples of drift that a decision may have."
    )
    quality_weights: Sizes | None = Field(
        default=None, description="How often each quality comes, in proportion. Left out: equally."
    )

    _alike: int = PrivateAttr(1)
    """How many members would share its table; 0 if too many others each need their own."""

    @model_validator(mode="after")
    def _can_stop(self) -> Self:
        if self.bound is None and self.deadline is None:
            raise BadKey("bound", "is missing, so it can never stop; give a bound or a deadline")
        weights = self.quality_weights
        if weights is not None and (len(weights) != len(self.qualities) or not sum(weights)):
            raise BadKey(
                "quality_weights",
                f"needs {len(self.qualities)} values, one for each quality, and not all zero",
            )
        return self

    @property
    def _deadline(self) -> Values:
        return np.inf if self.deadline is None else self.deadline

    def mixture(self) -> tuple[np.ndarray, np.ndarray]:
        """The qualities that can occur, and their probabilities q_i."""
        weights = np.array(self.quality_weights or [1.0] * len(self.qualities))
        return np.array(self.qualities)[weights > 0], weights[weights > 0] / weights.sum()

    def quality_steps(self) -> Floats:
        return np.cumsum(self.mixture()[1])[:-1]

    def at_quality(self, quantile: float) -> Self:
        quality = self._quality_at(np.array([quantile]))[0]
        return self.model_copy(update={"qualities": (quality,), "quality_weights": None})

    def _quality_at(self, quantile: Floats) -> Floats:
        from abm.sensors import wiener

        return wiener.pick(quantile, self.quality_steps(), self.mixture()[0])

    def signed_drift(self, world: World, rng: np.random.Generator) -> Floats:
        """±μ for each replicate group."""
        if len(self.qualities) == 1:
            return world.state * (self.drift * self.qualities[0])
        quantile = world.uniform(rng) if world.shared_quality is None else world.shared_quality
        drift = self._quality_at(quantile)
        drift *= self.drift
        drift *= world.state
        return drift

    def sense(self, world: World, rng: np.random.Generator) -> Opinion:
        from abm.sensors import wiener

        if self._suits_a_table(world.size):
            return self._from_a_table(world, rng)
        drift = self.signed_drift(world, rng)
        position: Floats
        time: Floats
        if self.bound is None:
            time = self._deadline + np.zeros(world.size)
            position = drift * time + self.noise * np.sqrt(time) * normals(rng, world.size)
        else:
            unit = (self.bound / self.noise) ** 2
            deadline = np.inf if self.deadline is None else self.deadline / unit
            position, time = wiener.stop(rng, drift * (unit / self.bound), deadline)
            position *= self.bound
            time *= unit
        return Passage(sign(position > 0), self.llr(position, time), time, position=position)

    def split(self, members: int) -> list[Self]:
        sensors = super().split(members)
        if sensors[0] is self:
            sensors = [self.model_copy()] * members
            sensors[0]._alike = members
        elif members > _MOST_TABLES:
            for each in sensors:
                each._alike = 0
        return sensors

    def _suits_a_table(self, size: int) -> bool:
        """One takes as long to make as 100,000 decisions, so it must serve again and again."""
        if size * self._alike < _WORTH_A_TABLE or size < 256 or type(self) is not Diffusion:
            return False
        fixed = all(isinstance(value, float | None) for value in self.traits().values())
        return fixed and self.bound is not None and len(self.qualities) <= 10

    def _from_a_table(self, world: World, rng: np.random.Generator) -> Opinion:
        from abm.numerics.kernels import fresh_key

        scale, steps = float(self._scale()), self.quality_steps()
        quantile = world.uniform(rng) if world.shared_quality is None else world.shared_quality
        units = scale, (scale / float(self.noise)) ** 2
        vote, llr, position, time = _tabled(tuple(self.__dict__.items())).draw(
            fresh_key(rng), world.state, quantile, steps, *units
        )
        return Passage(vote, llr, time, position=position)

    def llr(self, position: Floats, time: Floats) -> Floats:
        """Marshall eq. 9 without the prior, for evidence x at time t:

        ln Σ q_i exp(+μ_i x/σ² - μ_i² t/2σ²) - ln Σ q_i exp(-μ_i x/σ² - μ_i² t/2σ²)
        """
        from abm.sensors import wiener

        gain = self.drift / self.noise**2
        evidence, budget = np.broadcast_arrays(gain * position, gain * self.drift * time)
        return wiener.llr(evidence.ravel(), budget.ravel(), *self.mixture()).reshape(evidence.shape)

    def outcomes(self, given: Situation) -> list[Outcome]:
        """For each quality and side: the times at that bound, and the places at the deadline."""
        from abm.sensors import passage

        met = self if given.shared_quality is None else self.at_quality(given.shared_quality)
        scale = self._scale()
        unit, found = (scale / self.noise) ** 2, []
        deadline, bounded = self._deadline / unit, self.bound is not None

        def add(chances: Floats, side: int, position: Values, time: Values) -> None:
            position, time = np.broadcast_arrays(position * scale, time * unit, chances)[:2]
            found.append(Outcome(chances, side, self.llr(position, time), time))

        for quality, chance in zip(*met.mixture(), strict=True):
            drift = given.state * quality * self.drift * unit / scale
            if bounded:
                logs, weights = given.between(
                    *np.log(passage.times(np.abs(drift), deadline, given.reach))
                )
                time = np.exp(logs)
                either = chance * weights * time * passage.time_density(time, np.abs(drift))
                for side in (1, -1):
                    add(either * passage.chance_of_side(side * drift), side, side, time)
            for side in (1, -1) if self.deadline is not None else ():
                ends = passage.places(side * drift, deadline, given.reach, bounded)
                place, weights = given.between(*ends)
                density = passage.place_density(place, side * drift, deadline, bounded)
                add(chance * weights * density, side, side * place, deadline)
        return found

    def _scale(self) -> Values:
        """The unit of evidence: the bound, or else the spread at the deadline."""
        return self.noise * np.sqrt(self._deadline) if self.bound is None else self.bound

    def skill(self, task: Task) -> Skill:
        accuracy = np.clip(self._ends_with_the_drift(1), 0.5, 1)
        if np.max(accuracy) < NEARLY_ONE:
            return Skill(accuracy, accuracy)
        error = np.clip(self._ends_with_the_drift(-1), 0, 0.5)
        return Skill(accuracy, accuracy, errors=(error, error))

    def _ends_with_the_drift(self, side: int) -> Values:
        """The chance of ending on the drift's side, or with -1 on the other."""
        mixture = zip(*self.mixture(), strict=True)
        return sum(chance * self._accuracy(side * self.drift * size) for size, chance in mixture)

    def _accuracy(self, drift: Values) -> Values:
        from scipy.special import expit, ndtr

        if self.bound is not None:
            pull = drift * self.bound / self.noise**2
            at_bound = expit(2 * pull)
            if self.deadline is None:
                return at_bound
        at_deadline = ndtr(drift * np.sqrt(self._deadline) / self.noise)
        if self.bound is None:
            return at_deadline
        # Correct the accuracy at the bound for the paths that are still between the bounds, by
        # their Fourier series. Before time 0.08, under 1e-12 of paths touch a bound and then
        # change sides, and the series would need more terms.
        time = self._deadline * (self.noise / self.bound) ** 2
        correction: Values = 0.0
        for term in range(10):
            wave = (term + 0.5) * np.pi
            rate = pull**2 + wave**2
            decay = np.exp(-rate * np.maximum(time, 0.08) / 2)
            correction = correction + pull * decay / rate
        return np.where(time < 0.08, at_deadline, at_bound - correction)[()]

    def drifted(self, change: Values) -> Self:
        return self.model_copy(update={"drift": np.minimum(self.drift * np.exp(change), LARGEST)})


@lru_cache(4 * _MOST_TABLES)
def _tabled(keys: tuple[tuple[str, Any], ...]) -> "TabledPaths":
    from abm.sensors.tabled_paths import TabledPaths

    sensor = Diffusion.model_construct(**dict(keys))
    scale = float(sensor._scale())
    unit = (scale / float(sensor.noise)) ** 2
    drifts, deadline = (
        sensor.mixture()[0] * sensor.drift * unit / scale,
        float(sensor._deadline) / unit,
    )
    return TabledPaths(drifts, deadline, lambda place, time: sensor.llr(place * scale, time * unit))
