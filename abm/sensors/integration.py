"""The evidence for any model with flat priors and normal noise, for many data sets at once.

Parameters are scaled to the unit cube and data to unit noise, so the evidence is the mean of
exp(-χ²/2) over the cube. Arrays have a leading axis of data sets.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logit, softmax
from scipy.stats import qmc

Predict = Callable[[np.ndarray], np.ndarray]
"""From places in the cube (..., parameters) to the data that they predict (..., points)."""

_TEMPLATES = 4096
_STARTS = 4
_ROUNDS = ((256, _STARTS), (2048, 16), (16384, 32))
"""The nodes of each attempt at importance sampling, and the peaks that they are spread around."""
_ENOUGH = 80
"""The effective number of nodes at which an integral is accepted."""
_TOO_FEW = 20
_LOGISTIC_SCALE = 0.65


class Integral:
    """What can be worked out for one model before any data are seen."""

    def __init__(self, predict: Predict, parameters: int) -> None:
        self.predict = predict
        self.parameters = parameters
        self.nodes = np.empty((1, 0))
        if parameters:
            self.nodes = qmc.Sobol(parameters, rng=0).random(_ROUNDS[-1][0])
        templates = predict(self.nodes[:_TEMPLATES])
        # Data far from zero would cost χ² its digits.
        self.centre = templates.mean(axis=0)
        self.templates = templates - self.centre
        self.norms = np.square(self.templates).sum(axis=1)

    def ln_evidence(self, data: np.ndarray) -> np.ndarray:
        """For data (sets, points). It is NaN where no attempt found enough of the posterior."""
        evidence, effective = _mean_of_exp(fits := self._fits(data))
        evidence -= np.square(data - self.centre).sum(axis=1) / 2
        # A broad posterior is covered by the prior's own nodes. A narrow one has to be found.
        left = np.flatnonzero(effective < min(_ENOUGH, fits.shape[1]))
        if left.size:
            peaks, chi2 = self._climb(data[left], self._starts(fits[left]))
            evidence[left] = self._sample(data[left], peaks, -chi2 / 2)
        return evidence

    def share_missed(self, places: np.ndarray) -> float:
        """How often the search fails to fit noiseless data from these places, as it should."""
        data = self.predict(places)
        chi2 = self._climb(data, self._starts(self._fits(data)))[1]
        return float(np.mean(chi2.min(axis=1) > 6))

    def _fits(self, data: np.ndarray) -> np.ndarray:
        """-χ²/2 of each template, apart from a term that is the same for all."""
        return (data - self.centre) @ self.templates.T - self.norms / 2

    def _starts(self, fits: np.ndarray) -> np.ndarray:
        """The best templates that lie well apart, since a model may fit in several ways."""
        nodes, starts = self.nodes[:_TEMPLATES], []
        apart = 0.05 * self.parameters
        order = np.argsort(-fits, axis=1)[:, : _TEMPLATES // 8]
        places, free = nodes[order], np.ones(order.shape, bool)
        for _ in range(_STARTS):
            starts.append(best := places[np.arange(len(fits)), free.argmax(axis=1)])
            gaps = places - best[:, None]
            free &= np.einsum("snp,snp->sn", gaps, gaps) > apart**2
        return np.stack(starts, axis=1)

    def _slopes(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prediction, and its Jacobian (..., parameters, points) by steps into the cube."""
        value, steps = self.predict(places), np.where(places < 0.5, 1e-8, -1e-8)
        moved = self.predict(places[..., None, :] + steps[..., None] * np.eye(self.parameters))
        return value, (moved - value[..., None, :]) / steps[..., None]

    def _precision(self, slopes: np.ndarray) -> np.ndarray:
        """The Gauss-Newton Hessian, plus the inverse of the prior's variance of 1/12."""
        hessian = slopes @ slopes.swapaxes(-1, -2)
        return hessian + np.eye(self.parameters) * (12 + 1e-12 * hessian)

    def _climb(self, data: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Levenberg-Marquardt within the cube from each start: the peaks, and their χ²."""
        places, targets = starts.reshape(-1, self.parameters), data.repeat(_STARTS, axis=0)
        chi2 = np.square(targets - self.predict(places)).sum(axis=1)
        damping, moving = np.full(len(places), 1e-3), np.arange(len(places))
        for _ in range(100):
            here = places[moving]
            value, slopes = self._slopes(here)
            descent = np.einsum("spn,sn->sp", slopes, targets[moving] - value)
            pinned = ((here <= 0) & (descent < 0)) | ((here >= 1) & (descent > 0))
            stiffness = np.where(pinned, 1e12, damping[moving, None])[..., None]
            matrix = self._precision(slopes) * (1 + stiffness * np.eye(self.parameters))
            step = np.linalg.solve(matrix, descent[..., None])[..., 0]
            trial = np.clip(here + step, 0, 1)
            found = np.square(targets[moving] - self.predict(trial)).sum(axis=1)
            better = found < chi2[moving]
            places[moving[better]], chi2[moving[better]] = trial[better], found[better]
            damping[moving] *= np.where(better, 0.1, 10)
            moving = moving[np.einsum("sp,sp->s", step, descent) > 0.01]
            if not moving.size:
                break
        return places.reshape(starts.shape), chi2.reshape(starts.shape[:2])

    def _sample(
        self, data: np.ndarray, places: np.ndarray, merit: np.ndarray, attempt: int = 0
    ) -> np.ndarray:
        """Importance sampling around some of `places`, picked in proportion to exp(merit).

        Where too few nodes count, the next attempt spreads more around the ones that did.
        """
        count, peaks = _ROUNDS[attempt]
        shares = softmax(merit, axis=1).cumsum(axis=1)
        picks = (shares[:, None] < (np.arange(peaks)[:, None] + 0.5) / peaks).sum(axis=2)
        centres = np.take_along_axis(places, picks[..., None], axis=1)
        if attempt == 0:
            # Even a lesser peak gets nodes, since it may be the wider one.
            centres = np.where(
                merit[..., None] > merit.max(axis=1)[:, None, None] - 8, places, centres
            )
        nodes, ln_density = self._propose(centres, count)
        inside = ((nodes >= 0) & (nodes <= 1)).all(axis=2)
        misfit = self.predict(nodes.clip(0, 1)) - data[:, None]
        weights = -np.einsum("snp,snp->sn", misfit, misfit) / 2 - ln_density
        weights[~inside] = -np.inf
        evidence, effective = _mean_of_exp(weights)
        if attempt == len(_ROUNDS) - 1:
            return np.where(effective < _TOO_FEW, np.nan, evidence)
        again = np.flatnonzero(effective < _ENOUGH)
        at_once = max(1, len(data) * count // _ROUNDS[attempt + 1][0])
        for first in range(0, again.size, at_once):
            rows = again[first : first + at_once]
            evidence[rows] = self._sample(data[rows], nodes[rows], weights[rows], attempt + 1)
        return evidence

    def _propose(self, centres: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Nodes from a mixture, and its ln density at each.

        Around each centre it has the shape that Laplace would give, with a logistic's longer
        tails. An eighth of it is the prior, so that no weight can be unbounded.
        """
        sets, peaks, _ = centres.shape
        each = (count - count // 8) // peaks
        roots = np.linalg.cholesky(self._precision(self._slopes(centres)[1])) / _LOGISTIC_SCALE
        # Each data set shifts the nodes, so that their error is no bias common to all.
        shifts = np.random.default_rng(0).random((sets, 1, self.parameters))
        uniform = ((self.nodes[:count] + shifts) % 1).clip(1e-12, 1 - 1e-12)
        near = logit(uniform[:, : each * peaks]).reshape(sets, peaks, each, -1)
        near = centres[:, :, None] + near @ np.linalg.inv(roots)
        nodes = np.concatenate(
            [near.reshape(sets, each * peaks, -1), uniform[:, each * peaks :]], 1
        )
        decay = np.exp(-np.abs((nodes[:, None] - centres[:, :, None]) @ roots))
        shapes = np.prod(decay / (1 + decay) ** 2, axis=3)
        volumes = np.diagonal(roots, axis1=2, axis2=3).prod(axis=2)
        density = each * np.einsum("sk,skn->sn", volumes, shapes) + count - each * peaks
        return nodes, np.log(density / count)


def _mean_of_exp(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """ln mean(exp(values)) in each row, and the effective number of terms in that mean."""
    largest = values.max(axis=1)
    terms = np.exp(np.maximum(values - largest[:, None], -100))
    total = terms.sum(axis=1)
    return largest + np.log(total / values.shape[1]), total**2 / np.einsum("sn,sn->s", terms, terms)
