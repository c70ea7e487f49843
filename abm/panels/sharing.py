"""How far members share their errors, and what that does to a larger group."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import eval_hermitenorm, factorial, ndtri

from abm.numerics import tails
from abm.numerics.tally import Moments
from abm.opinion import Skill
from abm.panels.copies import counted_once
from abm.panels.panel import Panel
from abm.panels.pooling import pairs, states, surprise
from abm.panels.votes import Votes
from abm.task import Task
from abm.world import given_noise

_ORDERS = np.arange(1, 61)
_HIGHEST = 0.99
_NOISE = np.linspace(-5, 5, 41)
LARGEST_GROUP = 2000


def correlation(votes: Votes, skill: Skill, positive: np.ndarray) -> dict[str, Any]:
    """The `world.correlation` under which pairs of votes would covary as much as they do.

    By the tetrachoric series (Pearson 1900), two votes with normal thresholds a and b covary by
    Σ ρᵏ φ(a) Heₖ₋₁(a) φ(b) Heₖ₋₁(b) / k!.
    """
    observed, series = np.zeros(positive.size), np.zeros(_ORDERS.size)
    for chance, weight in states(skill, positive):
        observed += weight * pairs(votes, surprise(chance))
        level = ndtri(chance)
        terms = eval_hermitenorm(_ORDERS[:, None] - 1, level) * np.exp(-(level**2) / 2)
        series += [weight @ pairs(votes, term) for term in terms]
    series /= 2 * np.pi * factorial(_ORDERS) * positive.size
    moments = Moments.of(observed)
    if moments.standard_error is None or votes.sizes.max() < 2:
        return {"correlation": None, "correlation_interval": None}

    def solve(covariance: float) -> float:
        def excess(rho: float) -> float:
            return float(series @ rho**_ORDERS - covariance)

        if covariance <= 0 or excess(_HIGHEST) <= 0:
            return _HIGHEST if covariance > 0 else 0.0
        return float(brentq(excess, 0, _HIGHEST))

    middle, *ends = (solve(moments.mean + z * moments.standard_error) for z in (0, -1.96, 1.96))
    return {"correlation": middle, "correlation_interval": ends}


def independent_members(votes: Votes, panel: Panel) -> float:
    """What a case's voters are worth on average: copies once, over Kish's design effect."""
    voters = counted_once(votes, panel.copies).add_up(np.ones(1))[votes.sizes > 0]
    worth = voters / (1 + panel.pooling.overlap * (voters - 1))
    return float(worth.mean()) if worth.size else 0.0


def krippendorff_alpha(votes: Votes) -> float | None:
    """Of yes and no. None if the cases that have two votes or more lack one of the answers."""
    paired = votes.sizes > 1
    yes, no = votes.yeses[paired], (votes.sizes - votes.yeses)[paired]
    if not (yes.any() and no.any()):
        return None
    expected = float(yes.sum()) * no.sum() / (yes.sum() + no.sum() - 1)
    return float(1 - np.sum(yes * no / (yes + no - 1)) / expected)


def by_group_size(
    votes: Votes, skill: Skill, positive: np.ndarray, task: Task, rho: float
) -> list[dict[str, Any]]:
    """The majority of so many of a case's voters, over every way to pick them.

    `observed` is from their votes. `independent` and `correlated` are what their records predict.
    Every size is scored on the same cases: nearly all, or else the fuller half of them.
    """

    nearly_all = int(np.quantile(votes.sizes, 0.05))
    largest = nearly_all if nearly_all >= max(3, votes.usual_size / 2) else votes.usual_size
    odd = np.concatenate([np.arange(1, 20, 2), np.geomspace(20, 2000, 15).astype(int) | 1])
    sizes = odd[odd <= largest]
    usable = (votes.sizes >= largest) & (votes.sizes <= LARGEST_GROUP)
    if not usable.any():
        return []
    # The predictions change little from case to case, so a spread of cases is enough.
    ordered = votes.in_order(usable)
    sampled = np.zeros_like(usable)
    sampled[ordered[:: 1 + int(np.sum((votes.sizes[usable] + 20.0) ** 2) // 3e6)]] = True
    grouped = np.argsort(votes.case, kind="stable")
    starts = np.cumsum(votes.sizes) - votes.sizes
    names = ("observed", "independent", "correlated")
    yes, cases = np.zeros((len(names), 2, sizes.size)), np.zeros((len(names), 2, 1))
    for voters in np.unique(votes.sizes[usable]):
        these = usable & (votes.sizes == voters)
        carried = _carried(voters, sizes)
        some = np.flatnonzero(these & sampled)
        members = votes.member[grouped[starts[some, None] + np.arange(voters)]]
        for state, (chance, weight) in enumerate(states(skill, positive)):
            found = [np.bincount(votes.yeses[these], weight[these], voters + 1)]
            found += [_yes_counts(chance[members], weight[some], each) for each in (0, rho)]
            yes[:, state] += found @ carried
            cases[:, state, 0] += np.sum(found, axis=1)
    if not cases.all():
        return []
    hits, alarms = np.moveaxis(yes / cases, 1, 0)
    loss = task.expected_loss(1 - hits, alarms)
    accuracy = task.prior * hits + (1 - task.prior) * (1 - alarms)
    return [
        {"members": int(size)}
        | {f"{name}_loss": float(loss[row, place]) for row, name in enumerate(names)}
        | {f"{name}_accuracy": float(accuracy[row, place]) for row, name in enumerate(names)}
        for place, size in enumerate(sizes)
    ]


def _carried(voters: int, sizes: np.ndarray) -> np.ndarray:
    """The chance that yes carries a sample of each odd size, for each count of yes in all."""
    from scipy.stats import hypergeom

    return hypergeom.sf(sizes // 2, voters, np.arange(voters + 1)[:, None], sizes)


def _yes_counts(chances: np.ndarray, weights: np.ndarray, rho: float) -> np.ndarray:
    """The weight of cases expected to get each count of yes. `chances` is (cases, voters)."""
    chances, weights = chances[weights > 0], weights[weights > 0]
    noise = _NOISE if rho else np.zeros(1)
    density = np.exp(-(noise**2) / 2)
    total = np.zeros(chances.shape[1] + 1)
    if not weights.size:
        return total
    for shared, share in zip(noise, density / density.sum(), strict=True):
        given = given_noise(chances, rho, shared)
        total += share * weights @ tails.count_distribution(given)
    return total
