"""A member's trait is a number, a list with a value for each member, or a distribution."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator
from pydantic_core import core_schema

from abm.config.errors import BadKey, if_percent
from abm.config.kinds import is_built_in
from abm.config.settings import Choice, Settings, as_key, fields_of
from abm.numerics.arrays import Floats, Values
from abm.numerics.quadrature import normal_nodes

if TYPE_CHECKING:
    from abm.numerics.draws import Tabled

LARGEST = 1e6
SMALLEST = 1e-6


class Distribution(Choice):
    """A spread of one trait, drawn afresh for each member of each replicate group."""

    family = "distribution"
    truncated: ClassVar[bool] = False
    """Whether an omitted `low` or `high` stands for the limit of the trait."""
    low: float = Field(description="The least value.")
    high: float = Field(description="The greatest value.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise BadKey("low", f"is {self.low:g}, above high = {self.high:g}; swap them")
        return self

    def quantile(self, share: Values) -> Values:
        """The value that this share of members falls below."""
        raise NotImplementedError

    def exceeded_by(self, share: Values) -> Values:
        """The value that this share of members is above, for shares too small to take from 1."""
        return self.quantile(1 - share)

    def nodes(self, step: float, reach: float) -> tuple[Floats, Floats]:
        """Ascending values and their chances: its quantiles at evenly spaced normal scores."""
        return _nodes(self, step, reach)

    def draw(self, rng: np.random.Generator, size: int) -> Values:
        """By inversion, so that neighbouring points of a sweep share their draws."""
        from abm.numerics import kernels

        shares = kernels.uniforms(kernels.fresh_key(rng), size)
        if type(self) is Uniform or not is_built_in(type(self)):
            return self.quantile(shares)
        values = _tabled(self)(shares)
        return np.clip(values, self.low, self.high, out=values)


@lru_cache(256)
def _tabled(spread: Distribution) -> "Tabled":
    from abm.numerics.draws import Tabled

    return Tabled.of(
        lambda x, upper: np.asarray(spread.exceeded_by(x) if upper else spread.quantile(x))
    )


@lru_cache(256)
def _nodes(spread: Distribution, step: float, reach: float) -> tuple[Floats, Floats]:
    from scipy.special import ndtr

    scores, chances = normal_nodes(step, reach)
    tail = ndtr(scores[: scores.size // 2])
    values = np.append(spread.quantile(tail), np.flip(spread.exceeded_by(tail)))
    # Towards a limit the values hardly differ, and one can stand for them all.
    close = 1e-7 * np.ptp(values[np.abs(scores) < 1 + step])
    first = max(int(np.searchsorted(values, values[0] + close, "right")) - 1, 0)
    last = max(int(np.searchsorted(values, values[-1] - close)), first)
    starts = np.append(0, np.arange(first + 1, last + 1))
    totals = np.add.reduceat(chances, starts)
    return np.clip(
        np.add.reduceat(chances * values, starts) / totals, values[0], values[-1]
    ), totals


class Uniform(Distribution):
    """Even between `low` and `high`."""

    kind = "uniform"

    def quantile(self, share: Values) -> Values:
        return self.low + share * (self.high - self.low)


def _truncated_normal(share: Values, mean: float, sd: float, low: float, high: float) -> Values:
    from scipy.special import ndtr, ndtri

    if sd == 0:
        return np.full_like(share, mean)
    side = -1 if low > mean else 1  # so that the chances are small, and keep their digits
    first, last = ndtr(side * (low - mean) / sd), ndtr(side * (high - mean) / sd)
    return mean + side * sd * ndtri(first + share * (last - first))


def _check_reach(key: str, mean: float, sd: float, low: float, high: float) -> None:
    normal = NormalDist(mean, sd or 1)
    if not low <= mean <= high and (sd == 0 or normal.cdf(high) - normal.cdf(low) < 1e-6):
        raise BadKey(key, "leaves almost no values between low and high; is it on another scale?")


class Normal(Distribution):
    """Normal with this `mean` and `sd` before it is truncated to `low` and `high`."""

    kind = "normal"
    truncated = True
    mean: float = Field(description="The mean before truncation.")
    sd: float = Field(ge=0, le=LARGEST, description="The standard deviation before truncation.")

    @model_validator(mode="after")
    def _reaches(self) -> Self:
        _check_reach("mean", self.mean, self.sd, self.low, self.high)
        return self

    def quantile(self, share: Values) -> Values:
        values = _truncated_normal(share, self.mean, self.sd, self.low, self.high)
        return np.clip(values, self.low, self.high)

    def exceeded_by(self, share: Values) -> Values:
        values = -_truncated_normal(share, -self.mean, self.sd, -self.high, -self.low)
        return np.clip(values, self.low, self.high)


class Lognormal(Distribution):
    """Its logarithm is normal with mean `mu` and sd `sigma`; truncated to `low` and `high`."""

    kind = "lognormal"
    truncated = True
    mu: float = Field(default=0.0, description="The mean of the logarithm.")
    sigma: float = Field(ge=0, le=100, description="The standard deviation of the logarithm.")

    def _on_log_scale(self) -> tuple[float, float, float, float]:
        low, high = np.log(np.maximum([self.low, self.high], 1e-300))
        return self.mu, self.sigma, low, high

    @model_validator(mode="after")
    def _reaches(self) -> Self:
        _check_reach("mu", *self._on_log_scale())
        return self

    def quantile(self, share: Values) -> Values:
        values = np.exp(_truncated_normal(share, *self._on_log_scale()))
        return np.clip(values, self.low, self.high)

    def exceeded_by(self, share: Values) -> Values:
        mu, sigma, low, high = self._on_log_scale()
        values = np.exp(-_truncated_normal(share, -mu, sigma, -high, -low))
        return np.clip(values, self.low, self.high)


class Beta(Distribution):
    """Beta with shapes `a` and `b`, stretched from `low` to `high`."""

    kind = "beta"
    low: float = Field(default=0.0, description="The least value.")
    high: float = Field(default=1.0, description="The greatest value.")
    a: float = Field(ge=1e-3, le=LARGEST, description="The shape that pulls values up.")
    b: float = Field(ge=1e-3, le=LARGEST, description="The shape that pulls values down.")

    def quantile(self, share: Values) -> Values:
        from scipy.special import betaincinv

        return self.low + betaincinv(self.a, self.b, share) * (self.high - self.low)

    def exceeded_by(self, share: Values) -> Values:
        from scipy.special import betaincinv

        return self.high - betaincinv(self.b, self.a, share) * (self.high - self.low)


@dataclass(frozen=True)
class Range:
    """Marks a field as a trait, and gives the values that it may take."""

    low: float
    high: float

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self.read)

    def read(self, given: Any) -> float | tuple[float, ...] | Distribution | None:
        """Check a trait as it was typed."""
        if given is None:
            return None
        if isinstance(given, Mapping | Distribution):
            return self._distribution(given)
        if isinstance(given, list | tuple | np.ndarray):
            if len(given) == 0:
                raise ValueError("is an empty list; give one value for each member")
            return tuple(self._number(value) for value in given)
        return self._number(given)

    def read_replicates(self, given: "TraitLike", size: int) -> Values | Distribution:
        """Check one member's trait, which may have a value for each replicate group."""
        if isinstance(given, Mapping | Distribution):
            return self._distribution(given)
        values = np.asarray(given)
        if values.ndim == 0:
            return self._number(values.item())
        if values.shape != (size,):
            raise ValueError(f"needs one number, or one for each of {size:,} replicate groups")
        for extreme in (values.min(), values.max()):
            self._number(extreme)
        return values.astype(float)

    def _number(self, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, (float, int, np.floating, np.integer)):
            raise ValueError(
                f"must be a number without quotes, a list or a distribution, not {value!r:.60}"
            )
        if not self.low <= value <= self.high:
            cure = if_percent(float(min(value, 101))) if self.high == 1 else ""
            raise ValueError(f"must be from {self.low:g} to {self.high:g}, not {value}{cure}")
        return float(value)

    def _distribution(self, given: Any) -> Distribution:
        if isinstance(given, Mapping):
            given = {as_key(key): value for key, value in given.items()}
            if "distribution" in given and Distribution.named(given["distribution"]).truncated:
                given = {"low": self.low, "high": self.high} | given
        spread = Distribution.choose(given)
        for key in ("low", "high", "mean"):
            try:
                self._number(getattr(spread, key, self.low))
            except ValueError as error:
                raise BadKey(key, str(error)) from None
        if self.high == 1 and getattr(spread, "sd", 0) > 1:
            raise BadKey("sd", "must be at most 1 for a probability; for 12% write 0.12")
        return spread


# Inside a sensor's methods a trait is `Values`. In a scenario it may be listed or drawn, too.
Probability = Annotated[Values, Range(0, 1)]
Positive = Annotated[Values, Range(SMALLEST, LARGEST)]
NonNegative = Annotated[Values, Range(0, LARGEST)]
Real = Annotated[Values, Range(-LARGEST, LARGEST)]
OptionalProbability = Annotated[Values | None, Range(0, 1)]
OptionalPositive = Annotated[Values | None, Range(SMALLEST, LARGEST)]
OptionalReal = Annotated[Values | None, Range(-LARGEST, LARGEST)]

_ABOUT = """The type of a sensor's trait that lies from {low:g} to {high:g}.

A scenario may give it a number, a list or a distribution. In the sensor it is a number or an array.

Examples
--------
>>> class Nose(abm.Sensor):
...     kind = "nose"
...     keenness: abm.{name}
>>> Nose(keenness=[0.25, 1]).keenness
(0.25, 1.0)
"""
for _name in ("Probability", "Positive", "NonNegative", "Real"):
    _trait = globals()[_name]
    _trait.__doc__ = _ABOUT.format(name=_name, **vars(_trait.__metadata__[0]))

TraitLike = ArrayLike | Distribution | Mapping[str, Any]


def ends_of(trait: Any, beyond: float = 0.0) -> Floats:
    """A trait's least and greatest value, for each member if it is listed.

    A distribution may be left with this share beyond each.
    """
    if not isinstance(trait, Distribution):
        return np.array([trait, trait], dtype=float).reshape(2, -1)
    ends = (
        (trait.quantile(beyond), trait.exceeded_by(beyond)) if beyond else (trait.low, trait.high)
    )
    return np.array(ends)[:, None]


@cache
def ranges_of(settings: type[Settings]) -> dict[str, Range]:
    """The traits among a class's fields."""
    return {
        key: mark
        for key, field in fields_of(settings).items()
        for mark in field.metadata
        if isinstance(mark, Range)
    }


class HasTraits(Settings):
    """Settings that describe a whole cohort until their traits are narrowed to one member's."""

    def traits(self) -> dict[str, Any]:
        """Each trait's present value."""
        values = self.__dict__
        return {key: values[key] for key in ranges_of(type(self))}

    def replacing(self, form: type, change: Callable[[Any], Values]) -> Self:
        """A copy with `change` applied to each trait of this form."""
        changed = {
            key: change(value) for key, value in self.traits().items() if isinstance(value, form)
        }
        return self.model_copy(update=changed) if changed else self

    def changed(self, values: Mapping[str, object]) -> Self:
        """A copy with these keys set to values that are already checked."""
        return self.model_copy(update=values) if values else self

    def split(self, members: int) -> list[Self]:
        """A copy for each member, holding its own value from each list."""
        lists = {key: value for key, value in self.traits().items() if isinstance(value, tuple)}
        if not lists:
            return [self] * members
        rows = zip(*lists.values(), strict=True)
        return [self.model_copy(update=dict(zip(lists, row, strict=True))) for row in rows]
