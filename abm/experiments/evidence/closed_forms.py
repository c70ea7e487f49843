"""The exact distribution of a group's ln B: a normal part (Turing) plus a sum over bare votes."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from abm import validity
from abm.exact import normal_evidence
from abm.experiments.evidence.bayes_factors import BayesFactors
from abm.group import Group
from abm.opinion import Skill
from abm.pools import tie_tolerance
from abm.scenario.definition import Scenario

_MOST_SUMS = 2**20
_MOST_SUMS_BESIDE_NORMAL = 256


def obstacle(scenario: Scenario) -> str | None:
    """Why the pooled ln B has no closed form here, if it has none."""
    if reason := validity.closed_form_obstacle(scenario):
        return reason
    group = scenario.group
    normal = ~np.isnan(group.d_prime)
    most = _MOST_SUMS_BESIDE_NORMAL if normal.any() else _MOST_SUMS
    if np.log(_voters(group)[1] + 1).sum() > np.log(most + 0.5):
        return f"the votes can add up in more than {most:,} ways"
    return None


def solve(scenario: Scenario, levels: Iterable[float]) -> BayesFactors:
    """The distribution for a scenario that has no `obstacle`."""
    group, found = scenario.group, replace(BayesFactors.empty(levels), exact=True)
    shift, variance = normal_evidence(group)
    for row, positive in enumerate((True, False)):
        sums, chances = _vote_sums(group, positive)
        sums += shift if positive else -shift
        if variance:
            for mean, chance in zip(sums, chances, strict=True):
                found.halves[0, row] += chance * _normal_bins((found.edges - mean) / variance**0.5)
        else:
            first, cuts = found.cuts(sums, tie_tolerance(group.size))
            bins = np.repeat(first + np.arange(cuts.size - 1), np.diff(cuts))
            found.halves[0, row] = np.bincount(bins, chances, found.edges.size + 1)
        found.mean[row] = mean = chances @ sums if np.isfinite(sums).all() else np.nan
        found.variance[row] = variance + chances @ (sums - mean) ** 2
    return found


def _voters(group: Group) -> tuple[np.ndarray, np.ndarray]:
    """The distinct (sensitivity, specificity) among those who only vote, and how many have each."""
    skill = group.skill
    pairs = np.asarray(skill.sensitivity + 1j * skill.specificity)[np.isnan(group.d_prime)]
    distinct, counts = np.unique(pairs, return_counts=True)
    return np.column_stack([distinct.real, distinct.imag]), counts


def _vote_sums(group: Group, positive: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each sum of llr that the bare votes can reach, in ascending order, and its chance."""
    from abm.numerics.tails import count_distribution

    sums, chances = np.zeros(1), np.ones(1)
    for (sensitivity, specificity), count in zip(*_voters(group), strict=True):
        if_yes, if_no = Skill(sensitivity, specificity).llr(np.array([1, -1]))
        says_yes = sensitivity if positive else 1 - specificity
        odds = count_distribution(np.full((1, count), says_yes))[0]
        yeses = np.flatnonzero(odds)
        # A vote that nobody casts adds nothing, though it would be worth infinitely much.
        added = np.where(yeses > 0, if_yes, 0) * yeses
        added += np.where(yeses < count, if_no, 0) * (count - yeses)
        sums, chances = np.add.outer(sums, added).ravel(), np.outer(chances, odds[yeses]).ravel()
    order = np.argsort(sums)
    return sums[order], chances[order] / chances.sum()


def _normal_bins(edges: np.ndarray) -> np.ndarray:
    """The standard normal's mass in each bin, each taken from the nearer tail."""
    from scipy.special import ndtr

    below, above = (
        np.diff(ndtr(edges), prepend=0, append=1),
        np.diff(-ndtr(-edges), prepend=-1, append=0),
    )
    return np.where(np.append(edges, np.inf) <= 0, below, above)
