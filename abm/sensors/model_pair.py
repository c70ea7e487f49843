"""An observer who weighs the user's own two models against each other. It is built in Python."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, ClassVar, NoReturn, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from abm.config.errors import BadKey, InputError
from abm.config.settings import explain
from abm.numerics.arrays import Values
from abm.opinion import Opinion, Skill
from abm.sensors.base import Sensor
from abm.sensors.integration import Integral
from abm.sensors.simulated import probit_above
from abm.task import Task
from abm.world import World

MOST_PARAMETERS = 8
MOST_POINTS = 10_000
_SKILL_DRAWS = 1000

Numbers = Annotated[
    tuple[float, ...],
    BeforeValidator(lambda given: np.atleast_1d(given).tolist()),
    Field(min_length=1, max_length=MOST_POINTS),
]
Priors = Annotated[dict[str, tuple[float, float]], Field(max_length=MOST_PARAMETERS)]


class _Unlisted:
    """Gives a sensor its name without offering it to scenario files, which cannot hold code."""

    kind: ClassVar[str] = "model-pair"


class ModelPair(_Unlisted, Sensor):
    """Sees data at `x` from `alternative` if the world is positive and from `null` if not.

    Parameters
    ----------
    x
        Where the data are taken.
    noise
        The sd of the normal noise: one number, or one for each point.
    null, alternative
        Each model, as a function `f(x, name=...)`.
    null_priors, alternative_priors
        The range of the flat prior on each name.
    null_truth, alternative_truth
        The values that the data come from. Any left out are drawn from the prior each time.

    Examples
    --------
    >>> pair = abm.ModelPair(
    ...     x=np.linspace(-1, 1, 30),
    ...     null=lambda x, level: level,
    ...     null_priors={"level": (-5, 5)},
    ...     alternative=lambda x, level, slope: level + slope * x,
    ...     alternative_priors={"level": (-5, 5), "slope": (-2, 2)},
    ... )
    >>> pair.ln_bayes_factor(1.5 * np.linspace(-1, 1, 30)) > 0
    True
    """

    exact_skill = False
    cost = 200_000

    x: Numbers
    noise: Numbers = (1.0,)
    null: Callable[..., Any]
    null_priors: Priors = Field(default_factory=dict)
    null_truth: dict[str, float] = Field(default_factory=dict)
    alternative: Callable[..., Any]
    alternative_priors: Priors = Field(default_factory=dict)
    alternative_truth: dict[str, float] = Field(default_factory=dict)

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError("\n".join(f"ModelPair: {line}" for line in explain(error))) from None

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if len(self.noise) not in (1, len(self.x)) or min(self.noise) <= 0:
            raise BadKey(
                "noise", f"must be above 0: one sd, or one for each of {len(self.x)} points"
            )
        for side in ("null", "alternative"):
            priors, truth = getattr(self, f"{side}_priors"), getattr(self, f"{side}_truth")
            for name, (low, high) in priors.items():
                if low >= high:
                    raise BadKey(
                        f"{side}_priors.{name}", "must be (low, high), with low below high"
                    )
            for name, value in truth.items():
                if name not in priors or not priors[name][0] <= value <= priors[name][1]:
                    raise BadKey(
                        f"{side}_truth.{name}", f"must lie within a range in {side}_priors"
                    )
        return self

    def ln_bayes_factor(self, data: Values) -> Values:
        """ln B for the alternative, from one data set (points,) or several (sets, points)."""
        data = np.asarray(data, dtype=float)
        if data.ndim not in (1, 2) or data.shape[-1] != len(self.x) or not np.isfinite(data).all():
            raise InputError(f"ModelPair: data: give {len(self.x)} finite values for each data set")
        ln_b = self._weigh(np.atleast_2d(data) / self.noise)
        return ln_b if data.ndim == 2 else float(ln_b[0])

    def sense(self, world: World, rng: np.random.Generator) -> Opinion:
        llr = self._simulate(world.state > 0, rng)
        return Opinion(world.task.leaning(llr) > 0, llr)

    def skill(self, task: Task) -> Skill:
        positive, negative = (probit_above(ln_b, -task.bias) for ln_b in self._sample)
        return Skill.of_normal(positive, -negative)

    def to_dict(self, resolved: bool = False) -> dict[str, Any]:
        """Itself, so that a scenario can be changed; a file can only say that it was here."""
        return {"sensor": f"{self.kind}, built in Python" if resolved else self}

    @cached_property
    def _models(self) -> tuple["_Model", "_Model"]:
        return _Model(self, "null"), _Model(self, "alternative")

    @cached_property
    def _sample(self) -> list[np.ndarray]:
        rng = np.random.default_rng(0)
        return [np.sort(self._simulate(np.full(_SKILL_DRAWS, side), rng)) for side in (True, False)]

    @property
    def _batch(self) -> int:
        return max(1, min(128, 4096 // len(self.x)))

    def _simulate(self, positive: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        ln_b = np.empty(positive.size)
        for first in range(0, positive.size, self._batch):
            sides = positive[first : first + self._batch, None]
            null, alternative = (model.draw(rng, len(sides)) for model in self._models)
            data = np.where(sides, alternative, null) + rng.standard_normal(null.shape)
            ln_b[first : first + self._batch] = self._weigh(data)
        return ln_b

    def _weigh(self, data: np.ndarray) -> np.ndarray:
        batches = np.split(data, range(self._batch, len(data), self._batch))
        null, alternative = self._models
        return np.concatenate([alternative.ln_evidence(x) - null.ln_evidence(x) for x in batches])


class _Model:
    """One of the pair, with its parameters scaled to the unit cube and its data to unit noise."""

    def __init__(self, pair: ModelPair, side: str) -> None:
        self.side, self.function = side, getattr(pair, side)
        self.x, self.noise = np.array(pair.x), np.array(pair.noise)
        priors, truth = getattr(pair, f"{side}_priors"), getattr(pair, f"{side}_truth")
        self.names = list(priors)
        self.low, high = np.reshape(list(priors.values()), (-1, 2)).T
        self.width = high - self.low
        self.truth = (
            np.array([truth.get(name, np.nan) for name in priors]) - self.low
        ) / self.width
        self.broadcasts = self._broadcasts()
        self.integral = Integral(self.predict, len(priors))
        # A peak that no search finds would leave no trace in the integral, so test the search.
        trial = self._places(np.random.default_rng(0), 100)
        if priors and self.integral.share_missed(trial) > 0.03:
            self._refuse("its best fit is too hard to find")

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """Data without their noise."""
        return self.predict(self._places(rng, size))

    def ln_evidence(self, data: np.ndarray) -> np.ndarray:
        """Less what the two models share."""
        found = self.integral.ln_evidence(data)
        if np.isnan(found).any():
            self._refuse("its posterior is too thin or too scattered to integrate")
        return found

    def predict(self, places: np.ndarray) -> np.ndarray:
        """The data that each place (..., parameters) predicts, as (..., points)."""
        shape = places.shape[:-1]
        values = (self.low + self.width * places).reshape(np.prod(shape), len(self.names))
        found = self._together(values) if self.broadcasts else self._in_turn(values)
        if not np.abs(found).max() < 1e100:
            worst = values[np.argmin(np.abs(found).max(axis=1) < 1e100)]
            where = ", ".join(f"{name} = {x:g}" for name, x in zip(self.names, worst, strict=True))
            raise InputError(
                f"ModelPair: {self.side}: gives NaN or a huge value at {where or 'some x'}; "
                "it must be finite throughout its priors, ends included"
            )
        return (found / self.noise).reshape(*shape, -1)

    def _places(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return np.where(np.isnan(self.truth), rng.random((size, len(self.names))), self.truth)

    def _refuse(self, problem: str) -> NoReturn:
        cure = "narrow its priors, or choose parameters that the data tell apart"
        raise InputError(f"ModelPair: {self.side}: {problem}; {cure}")

    def _together(self, values: np.ndarray) -> np.ndarray:
        found = self.function(self.x, **dict(zip(self.names, values.T[..., None], strict=True)))
        return np.broadcast_to(found, (len(values), self.x.size))

    def _in_turn(self, values: np.ndarray) -> np.ndarray:
        found = np.empty((len(values), self.x.size))
        for row, each in zip(found, values.tolist(), strict=True):
            try:
                row[:] = self.function(self.x, **dict(zip(self.names, each, strict=True)))
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"ModelPair: {self.side}: must take ({', '.join(['x', *self.names])}) and "
                    f"give a value for each x, but: {error}"
                ) from error
        return found

    def _broadcasts(self) -> bool:
        """Whether one call with columns of parameters gives what a call for each row does."""
        values = self.low + self.width * np.random.default_rng(0).random((7, len(self.names)))
        expected = self._in_turn(values)
        try:
            return np.allclose(self._together(values), expected, rtol=1e-9, atol=0)
        except Exception:  # the user's code may fail on arrays in any way
            return False
