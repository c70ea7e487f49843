"""A group's ln B without sampling: by a closed form, or else from the lists of its members' llr."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from abm import validity
from abm.exact import MOST_ERROR
from abm.exact.ballots import BallotLists
from abm.exact.errors import FINENESS, TOLERANCE
from abm.experiments.evidence import closed_forms
from abm.experiments.evidence.bayes_factors import CATEGORY_EDGES, BayesFactors
from abm.group import Shared
from abm.numerics import convolution
from abm.numerics.quadrature import normal_nodes
from abm.pools import tie_tolerance
from abm.rules import Confidence
from abm.scenario.definition import Scenario

_MOST_NOISES = 200
_RAREST = 1e-40
_RAREST_UNDER_CORRELATION, _REACH = 1e-12, 8.5


def obstacle(scenario: Scenario) -> str | None:
    """Why the pooled ln B cannot be calculated here, if it cannot."""
    if not closed_forms.obstacle(scenario):
        return None
    if own := validity.own_agents(scenario):
        return f"{own[0].__name__} may behave in any way"
    if scenario.world.correlation and 2 * _REACH / _noise_step(scenario) > _MOST_NOISES:
        return "so large a group turns too sharply with its shared noise"
    # Under correlation every threshold needs its own mean over the shared noise.
    return validity.listing_obstacle(
        scenario, Confidence(), 10 if scenario.world.correlation else 1
    )


def solve(scenario: Scenario, levels: Iterable[float]) -> BayesFactors | None:
    """The distribution for a scenario that has no `obstacle`, unless it does not settle."""
    if not closed_forms.obstacle(scenario):
        return closed_forms.solve(scenario, levels)
    empty, lists = replace(BayesFactors.empty(levels), exact=True), BallotLists(scenario.group)
    asked = np.unique([*empty.levels, *CATEGORY_EDGES])
    rarest = _RAREST_UNDER_CORRELATION if scenario.world.correlation else _RAREST
    before = _at_fineness(scenario, lists, empty, FINENESS[0])
    for fineness in FINENESS[1 : 2 if scenario.world.correlation else 4]:
        found = _at_fineness(scenario, lists, empty, fineness)
        ours, theirs = (_smaller_tails(each, asked) for each in (found, before))
        error = 2 * float(np.max(np.abs(ours - theirs) / np.maximum(ours, rarest)))
        if error <= TOLERANCE:
            break
        before = found
    error = max(error, TOLERANCE / 3)
    return replace(found, error=error, rarest=rarest) if error <= MOST_ERROR else None


def _smaller_tails(seen: BayesFactors, levels: np.ndarray) -> np.ndarray:
    return np.minimum(seen.above(levels), seen.between(levels).cumsum(axis=1)[:, :-1])


def _noise_step(scenario: Scenario) -> float:
    """The shared noise that moves the sum by about its own standard deviation."""
    rho = scenario.world.correlation
    return min(0.5, 0.8 * np.sqrt((1 - rho + 1e-9) / (rho * scenario.size)))


def _at_fineness(
    scenario: Scenario, lists: BallotLists, empty: BayesFactors, fineness: float
) -> BayesFactors:
    cases: list[tuple[float, Shared]] = lists.group.shared()
    rarest = _RAREST / 1e5
    if scenario.world.correlation:
        noises = list(zip(*normal_nodes(_noise_step(scenario) / fineness, _REACH), strict=True))
        cases = [
            (x * y, replace(shared, noise=noise)) for x, shared in cases for noise, y in noises
        ]
        rarest = _RAREST_UNDER_CORRELATION / 1e5
    edges = empty.moved_edges(tie_tolerance(scenario.size))
    counts, moments = np.zeros_like(empty.halves), np.zeros((2, 2))
    for row, state in enumerate((1, -1)):
        for chance, shared in cases:
            llrs = lists.of(Confidence(), state, shared, fineness)
            counts[0, row] += chance * convolution.between(llrs, edges, fineness, rarest / chance)
            mean, variance = llrs.moments() if np.isfinite(llrs.values).all() else (np.nan, np.nan)
            moments[:, row] += chance * mean, chance * (variance + mean**2)
    return replace(empty, halves=counts, mean=moments[0], variance=moments[1] - moments[0] ** 2)
