"""An astronomer who asks whether a noisy line is Gaussian or Lorentzian (Jenkins)."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from abm.config.errors import BadKey
from abm.config.kinds import as_kind
from abm.config.traits import LARGEST, SMALLEST, Distribution, Positive
from abm.numerics.arrays import Array, Floats, Signs, Values, sign
from abm.opinion import Opinion, Skill
from abm.sensors.base import Sensor
from abm.sensors.simulated import normal_scores, probit_above
from abm.task import Task
from abm.world import World

HALF_SPAN = 2.5
"""The spectrum runs this many full widths to each side of the line."""
_VALUES_AT_ONCE = 2**16


@dataclass(kw_only=True)
class Observation(Opinion):
    """An opinion with all that it takes to draw its spectra again, so that none is kept."""

    key: int
    state: Signs
    snr: Values


class Spectrum(Sensor):
    """Sees a line that is Lorentzian if the world is positive, and Gaussian if not.

    It fits both, each with a height, a centre and a width. Its llr is ln B for the Lorentzian,
    and it votes yes if llr + bias > 0.
    """

    kind = "spectrum"
    exact_skill = False

    snr: Positive = Field(default=10.0, description="The line's height over the sd of the noise.")
    points: int = Field(
        default=20, ge=3, le=10_000, description="Evenly spaced points over ±2.5 line widths."
    )
    baseline: int | None = Field(
        default=None,
        ge=0,
        le=6,
        description="The order of a polynomial that both models add. Left out: none.",
    )
    method: Annotated[Literal["laplace", "bic", "quadrature"], BeforeValidator(as_kind)] = Field(
        default="laplace",
        description="How ln B is found. Where Laplace is not valid, quadrature stands in for it.",
    )
    noise_correlation: float = Field(
        default=0.0,
        ge=-0.99,
        le=0.99,
        description="Correlation of the noise in neighbouring points, which the fits ignore.",
    )

    @model_validator(mode="after")
    def _enough_points(self) -> Self:
        if self.baseline is not None and self.points < (needed := self.baseline + 4):
            raise BadKey(
                "points",
                f"is {self.points}, but a line on a baseline of order {self.baseline} has "
                f"{needed} parameters; give more points or a lower order",
            )
        return self

    @property
    def cost(self) -> float:  # type: ignore[override]
        """A weak line, or one on a baseline, needs quadrature."""
        snr = self.snr.quantile(0.25) if isinstance(self.snr, Distribution) else self.snr
        weakest = np.min(snr) * np.sqrt(self.points / 20)
        quick = self.method != "quadrature" and weakest >= (7 if self.baseline is None else 20)
        return self.points * (50 if quick else 800)

    @property
    def x(self) -> np.ndarray:
        """Where the spectrum is sampled, in line widths from its centre."""
        return _grid(self.points, self.baseline)[0]

    def sense(self, world: World, rng: np.random.Generator) -> Opinion:
        key, snr = int(rng.bit_generator.random_raw()), self.snr + np.zeros(world.size)
        llr = np.empty(world.size)
        for first in range(0, world.size, self._batch):
            batch = slice(first, first + self._batch)
            spectra = self._observe(key, first, world.state[batch], snr[batch])
            llr[batch] = self.weigh(spectra, snr[batch])[0]
        return Observation(
            sign(world.task.leaning(llr) > 0), llr, key=key, state=world.state, snr=self.snr
        )

    def weigh(self, spectra: np.ndarray, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """ln B for spectra (rows, points), and the fits' height, centre and width (rows, 2, 3).

        The Gaussian fit comes first. `snr` has a value for each row, and sets the height's prior.
        """
        from abm.sensors import lines

        x, baseline = _grid(self.points, self.baseline)
        return lines.weigh(x, spectra, snr, baseline, lines.METHODS.index(self.method))

    def curves(self, opinion: Opinion, replicate: int) -> dict[str, np.ndarray]:
        """The spectrum behind an opinion that `sense` gave (x, data), and both fits on `fine_x`."""
        if not isinstance(opinion, Observation):
            raise ValueError("this opinion did not come straight from a spectrum sensor")
        first = replicate - replicate % self._batch
        batch = slice(first, replicate + 1)
        snr = np.broadcast_to(opinion.snr, opinion.state.shape)[batch].astype(float)
        return self.fitted(
            self._observe(opinion.key, first, opinion.state[batch], snr)[-1], snr[-1]
        )

    def fitted(
        self, data: np.ndarray, snr: float, x: Floats | None = None
    ) -> dict[str, np.ndarray]:
        """One spectrum with both best fits, baseline included, drawn at `x` or on a fine grid."""
        from abm.sensors.lines import line

        x = np.linspace(-HALF_SPAN, HALF_SPAN, 201) if x is None else x
        fits = self.weigh(data[None], np.array([snr]))[1][0]
        curves = {"x": self.x.copy(), "data": data, "fine_x": x}
        for lorentzian, name in ((False, "gaussian"), (True, "lorentzian")):
            curves[name] = line(lorentzian, x, *fits[int(lorentzian)])
            if self.baseline is not None:
                rest = data - line(lorentzian, self.x, *fits[int(lorentzian)])
                curves[name] += np.polynomial.Polynomial.fit(self.x, rest, self.baseline)(x)
        return curves

    def skill(self, task: Task) -> Skill:
        """Simulated at three signal-to-noise ratios in each doubling, and interpolated between."""
        if np.isinf(task.bias):
            always = np.full_like(self.snr, task.bias > 0, dtype=float)[()]
            return Skill(always, 1 - always)
        place = np.round(3 * np.log2(np.ravel(self.snr) / 10), 9)
        lowest = int(np.floor(place.min()))
        near = np.concatenate([np.floor(place), np.ceil(place)]).astype(int) - lowest
        levels = 10 * 2 ** ((lowest + np.flatnonzero(np.bincount(near))) / 3)
        samples = [_sample(self.model_copy(update={"snr": float(each)})) for each in levels]
        probits = np.array([[probit_above(ln_b, -task.bias) for ln_b in each] for each in samples])
        positive, negative = (np.interp(self.snr, levels, each) for each in probits.T)
        return Skill.of_normal(positive, -negative)

    def drifted(self, change: Values) -> Self:
        snr = np.clip(self.snr * np.exp(change), SMALLEST, LARGEST)
        return self.model_copy(update={"snr": snr})

    @property
    def _batch(self) -> int:
        return _VALUES_AT_ONCE // self.points

    def _observe(self, key: int, first: int, state: Signs, snr: Floats) -> np.ndarray:
        """The spectra of the batch that starts at replicate `first`."""
        rng = np.random.Generator(np.random.SFC64([key, first]))
        return self._add_lines(rng.standard_normal((state.size, self.points)), state > 0, snr)

    def _add_lines(self, white: np.ndarray, lorentzian: Array, snr: Floats) -> np.ndarray:
        from abm.sensors import lines

        lines.observe(self.x, lorentzian, snr, white, self.noise_correlation)
        return white


@lru_cache(32)
def _grid(points: int, order: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The points, and orthonormal rows that span the baseline."""
    x = np.linspace(-HALF_SPAN, HALF_SPAN, points)
    powers = np.vander(x, 0 if order is None else order + 1, increasing=True)
    return x, np.ascontiguousarray(np.linalg.qr(powers)[0].T)


@lru_cache(512)
def _sample(sensor: Spectrum) -> tuple[np.ndarray, ...]:
    """Ordered values of ln B for Lorentzian lines and for Gaussian ones, the same on every call.

    Most of the scatter comes from the noise along one direction, the gap between the two best
    fits. Spacing that part evenly makes the sample worth many times its size.
    """
    count = int(np.clip(100_000 // sensor.points, 256, 4096))
    snr, samples = np.full(count, sensor.snr), []
    for lorentzian in (True, False):
        clean = sensor._add_lines(np.zeros((1, sensor.points)), np.array([lorentzian]), snr[:1])
        fits = sensor.fitted(clean[0], snr[0], sensor.x)
        gap = fits["lorentzian"] - fits["gaussian"]
        gap /= np.linalg.norm(gap) or 1
        noise = np.random.default_rng(0).standard_normal((count, sensor.points))
        noise += np.outer(normal_scores(count) - noise @ gap, gap)
        spectra = sensor._add_lines(noise, np.full(count, lorentzian), snr)
        samples.append(np.sort(sensor.weigh(spectra, snr)[0]))
    return tuple(samples)
