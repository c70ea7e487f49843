"""A member who gathers noisy evidence over time (Marshall §4).

Paths are drawn by `tabled_paths`, `wiener` or `pieces`, whichever is quickest, and `evidence` gives
their llr. `skill` and `listing` calculate from the densities of `passage` and `collapsing`.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from abm.config.errors import BadKey
from abm.config.traits import LARGEST, NonNegative, OptionalPositive, Positive, Real, ends_of
from abm.numerics.arrays import Floats, Values, is_always, sign
from abm.opinion import Opinion, Skill
from abm.outcomes import Outcome, Situation
from abm.sensors.base import Sensor
from abm.sensors.diffusion.passage import Process
from abm.task import Task
from abm.world import World, normals

if TYPE_CHECKING:
    from abm.sensors.diffusion.tabled_paths import TabledPaths

FASTEST = 1000
"""The densities of any but the plain diffusion are checked up to this value of each of these."""
_RATES = {
    "drift": "drift × quality × bound / noise²",
    "drift_sd": "drift_sd × bound / noise²",
    "collapse": "collapse × (bound / noise)²",
}
SHAPING = ("noise", "bound", "start", "collapse", "deadline")
MOST_SHAPES = 64
"""Beyond so many of collapsing bounds, which those traits set, a skill is interpolated."""
_WORTH_A_TABLE, _MOST_TABLES = 2**15, 16
Sizes = Annotated[
    tuple[Annotated[float, Field(ge=0, le=LARGEST)], ...], Field(min_length=1, max_length=100)
]


@dataclass(kw_only=True)
class Passage(Opinion):
    """An opinion that also says where the evidence was at the vote, and after any delay."""

    position: Floats
    last_position: Floats


class Diffusion(Sensor):
    """dx = ±μ dt + σ dW from `start` until ±bound or the deadline; votes the sign of x.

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
    deadline: OptionalPositive = Field(
        default=None, description="Stops after gathering evidence for this long."
    )
    start: Real = Field(default=0.0, description="The evidence at time 0, between the bounds.")
    collapse: NonNegative = Field(
        default=0.0, description="The bounds are ± bound × exp(-collapse × t)."
    )
    drift_sd: NonNegative = Field(
        default=0.0, description="The sd of each decision's drift about ±μ."
    )
    non_decision_time: NonNegative = Field(
        default=0.0, description="Added to the time, and no part of the evidence."
    )
    confidence_delay: NonNegative = Field(
        default=0.0,
        description="How long evidence goes on after the vote, until confidence is read.",
    )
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

    @model_validator(mode="after")
    def _fits_its_bounds(self) -> Self:
        lengths = {len(each) for each in self.traits().values() if isinstance(each, tuple)}
        if self.bound is None and self.collapse != 0:
            raise BadKey("collapse", "needs a bound to collapse; give one")
        if self.bound is None or len(lengths) > 1:  # the cohort will object to those lists
            return self
        if self.start != 0 and np.any(np.abs(ends_of(self.start)) >= ends_of(self.bound)[0]):
            cure = "if either is drawn, give it a low and a high"
            raise BadKey("start", f"must always lie between -bound and bound; {cure}")
        if self.start == self.collapse == self.drift_sd == 0:
            return self
        most = {key: ends_of(getattr(self, key), 1e-6)[1] for key in _RATES}
        bound, noise = ends_of(self.bound, 1e-6)[1], ends_of(self.noise, 1e-6)[0]
        most["drift"] = most["drift"] * max(self.qualities)
        most["collapse"] = most["collapse"] * bound
        for key, formula in _RATES.items():
            if np.any(most[key] * bound / noise**2 > FASTEST):
                limit = f"with a start, collapse or drift_sd, {formula} is at most {FASTEST:,}"
                raise BadKey(key, f"is too fast: {limit}; lower it, or raise the noise")
        return self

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
        from abm.sensors.diffusion import wiener

        return wiener.pick(quantile, self.quality_steps(), self.mixture()[0])

    @property
    def is_equally_sure(self) -> bool:
        """Whether its llr follows from its vote: one drift, and always the same two ends."""
        varying = self.collapse, self.drift_sd, self.confidence_delay
        steady = all(isinstance(each, float) and not each for each in varying)
        return steady and self.deadline is None and not self.quality_steps().size

    @property
    def units(self) -> tuple[Values, Values]:
        """Of evidence and of time in a `Process`: the bound, or else the spread at the deadline."""
        if self.bound is not None:
            return self.bound, (self.bound / self.noise) ** 2
        assert self.deadline is not None
        return self.noise * np.sqrt(self.deadline), self.deadline

    def process(self, multiple: Values) -> Process:
        """In those units, with so many times its drift."""
        scale, unit = self.units
        return Process(
            multiple * self.drift * (unit / scale),
            _scaled(self.drift_sd, unit / scale),
            _scaled(self.start, 1 / scale) if self.bound is None else self._inside(),
            _scaled(self.collapse, unit),
            np.inf if self.deadline is None else self.deadline / unit,
            self.bound is not None,
        )

    def _inside(self) -> Values:
        """The start as a share of the bound. `become` may have left it outside."""
        assert self.bound is not None
        return np.clip(_scaled(self.start, 1 / self.bound), -1 + 1e-9, 1 - 1e-9)

    def quantiles(self, world: World, rng: np.random.Generator) -> Floats:
        """Of the quality that each replicate group meets."""
        if len(self.qualities) == 1:
            return np.zeros(world.size)
        return world.uniform(rng) if world.shared_quality is None else world.shared_quality

    def multiples(self, world: World, quantiles: Floats) -> Floats:
        """±quality for each replicate group."""
        if len(self.qualities) == 1:
            return world.state * self.qualities[0]
        qualities = self._quality_at(quantiles)
        return np.multiply(qualities, world.state, out=qualities)

    def sense(self, world: World, rng: np.random.Generator) -> Opinion:
        quantiles, llr = self.quantiles(world, rng), None
        if self._suits_a_table(world.size):
            paths = _tabled(tuple(self.__dict__.items()))
            vote, llr, position, time = paths.draw(rng, world.state, quantiles)
        else:
            position, time = self._stopped(self.multiples(world, quantiles), rng)
            vote = sign(position > 0)
        last = position
        if not is_always(self.confidence_delay, 0):
            last = self._carried_on(self.multiples(world, quantiles), position, time, rng)
            llr = None
        if llr is None:
            llr = self.llr(last, time + self.confidence_delay)
        if not is_always(self.non_decision_time, 0):
            time += self.non_decision_time
        opinion = Passage(vote, llr, time, position=position, last_position=last)
        opinion.delay = self.confidence_delay
        return opinion

    def _stopped(self, multiples: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Where and when each path stops."""
        from abm.sensors.diffusion import pieces, wiener

        own, (scale, unit), size = self.process(multiples), self.units, multiples.size
        drift = np.asarray(own.drift)
        place: Floats
        time: Floats
        if not is_always(own.drift_sd, 0):
            drift += own.drift_sd * normals(rng, size)
        if not own.bounded:
            place, time = own.start + drift + normals(rng, size), np.ones(size)
        elif is_always(own.start, 0) and is_always(own.collapse, 0):
            place, time = wiener.stop(rng, drift, own.deadline)
        else:
            place, time = pieces.stop(rng, drift, own.start, own.collapse, own.deadline)
        time *= unit
        if self.deadline is not None:  # or rounding would part those who meet the same deadline
            time = np.where(time > self.deadline * (1 - 1e-14), self.deadline, time)
        return place * scale, time

    def _carried_on(
        self, multiples: Floats, position: Floats, time: Floats, rng: np.random.Generator
    ) -> Floats:
        from abm.numerics.kernels import fresh_key
        from abm.sensors.diffusion.evidence import carried_on

        traits = self._for_paths(position.shape)
        return carried_on(fresh_key(rng), multiples, position, time, self.confidence_delay, traits)

    def _for_paths(self, shape: tuple[int, ...]) -> tuple[Values, ...]:
        """The traits as `evidence` takes them."""
        traits = self.start, self.drift, self.noise**2, self.drift_sd**2
        if not any(map(np.ndim, traits)):
            return tuple(map(float, traits))
        return tuple(np.broadcast_to(each, shape).flatten() for each in traits)

    def split(self, members: int) -> list[Self]:
        sensors = super().split(members)
        if sensors[0] is self:
            sensors = [self.model_copy()] * members
            sensors[0]._alike = members
        elif members > _MOST_TABLES:
            for each in sensors:
                each._alike = 0
        return sensors

    @property
    def _is_fixed(self) -> bool:
        fixed = all(isinstance(value, float | None) for value in self.traits().values())
        return fixed and type(self) is Diffusion

    def _suits_a_table(self, size: int) -> bool:
        """One takes as long to make as 100,000 decisions, so it must serve again and again."""
        if size * self._alike < _WORTH_A_TABLE or size < 256 or not self._is_fixed:
            return False
        return self.bound is not None and len(self.qualities) <= 10

    def llr(self, position: Floats, time: Values) -> Floats:
        """Marshall eq. 9 without the prior, for evidence x gained since the start in time t:

        ln Σ q_i exp(+μ_i x/σ² - μ_i² t/2σ²) - ln Σ q_i exp(-μ_i x/σ² - μ_i² t/2σ²)

        A drift that varies makes σ² into σ² + drift_sd² t.
        """
        from abm.sensors.diffusion.evidence import llr

        shape = np.broadcast(
            position, time, self.start, self.drift, self.noise, self.drift_sd
        ).shape
        paths = (x if np.shape(x) == shape else x + np.zeros(shape) for x in (position, time))
        return llr(*map(np.ravel, paths), self._for_paths(shape), *self.mixture()).reshape(shape)

    def outcomes(self, given: Situation) -> list[Outcome]:
        from abm.sensors.diffusion import listing

        return list(listing.outcomes(self, given))

    def skill(self, task: Task) -> Skill:
        from abm.sensors.diffusion.skill import skill_of

        return _fixed_skill(tuple(self.__dict__.items())) if self._is_fixed else skill_of(self)

    def drifted(self, change: Values) -> Self:
        return self.model_copy(update={"drift": np.minimum(self.drift * np.exp(change), LARGEST)})


def _scaled(trait: Values, factor: Values) -> Values:
    """Their product. A trait that is left at 0 stays one number, which is quicker."""
    return 0.0 if is_always(trait, 0) else trait * factor


@lru_cache(1024)
def _fixed_skill(keys: tuple[tuple[str, Any], ...]) -> Skill:
    from abm.sensors.diffusion.skill import skill_of

    return skill_of(Diffusion.model_construct(**dict(keys)))


@lru_cache(4 * _MOST_TABLES)
def _tabled(keys: tuple[tuple[str, Any], ...]) -> "TabledPaths":
    from abm.sensors.diffusion.tabled_paths import TabledPaths

    return TabledPaths(Diffusion.model_construct(**dict(keys)))
