"""A rule that allows for correlated noise (Sorkin, Hays & West 2001)."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Self

import numpy as np
from pydantic import PrivateAttr

from abm.group import Group
from abm.numerics.arrays import Array, Floats, Values
from abm.opinion import Opinion, Skill
from abm.rules import Rule
from abm.task import Task, log_ratio

_NEARLY_ONE = 1 - 1e-9


class Decorrelated(Rule):
    """`confidence`, less what the members' evidence has in common.

    Member i's llr is d_i times a cue of unit variance, whose loading on the shared noise is λ_i.
    The ideal weights for such cues are C⁻¹d, and with one shared factor that is

        w_i = (d_i - λ_i D) / (1 - λ_i²),  D = Σ dλ/(1 - λ²) / (1 + Σ λ²/(1 - λ²)).

    This is optimal for Gaussian members. A bare vote is treated as the Gaussian cue with the same
    mean evidence and correlation, which is an approximation.
    """

    kind = "decorrelated"

    _correlation: float = PrivateAttr(0.0)
    _common: Values = PrivateAttr(0.0)

    def prepare(self, group: Group) -> Self:
        prepared = self.model_copy()
        prepared._correlation = group.environment.correlation
        above, below = map(np.sum, prepared._terms(group.skill))
        prepared._common = above / (1 + below)
        return prepared

    def for_skills(self, skills: Iterable[Skill]) -> Self:
        if not self._correlation:
            return self
        adjusted, above, below = self.model_copy(), np.zeros(()), np.zeros(())
        for first, second in map(self._terms, skills):
            above, below = above + first, below + second
        adjusted._common = above / (1 + below)
        return adjusted

    def _terms(self, skill: Skill) -> tuple[Floats, Floats]:
        d_prime, loading = _as_cue(skill, self._correlation)
        share = loading / (1 - loading * loading)
        return d_prime * share, loading * share

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        if not self._correlation:
            return opinion.llr
        d_prime, loading = _as_cue(skill, self._correlation)
        weight = (d_prime - loading * self._common) / (1 - loading**2)
        # A certain member's llr stands as it is, and one with no information has none to weigh.
        return opinion.llr * np.where(d_prime > 0, weight / np.maximum(d_prime, 1e-300), 1)

    def cutoff(self, task: Task) -> float:
        return -task.bias


def _as_cue(skill: Skill, correlation: float) -> tuple[Floats, Floats]:
    """(d, λ) for a member; both are 0 for one who is certain or who tells nothing."""
    rho = min(correlation, _NEARLY_ONE)
    if skill.d_prime is not None and not np.isnan(np.max(skill.d_prime)):
        return np.asarray(skill.d_prime), np.sqrt(rho) * (np.asarray(skill.d_prime) > 0)
    informed = skill.sensitivity + skill.specificity - 1
    with np.errstate(invalid="ignore", divide="ignore"):
        odds = skill.sensitivity * skill.specificity, skill.miss_rate * skill.false_alarm_rate
        d_prime = np.sqrt(informed * log_ratio(*odds))
        shared = _votes_correlate(rho)(skill.sensitivity)
        if skill.specificity is not skill.sensitivity:
            shared = (shared + _votes_correlate(rho)(skill.specificity)) / 2
        # The llr of a member who is worse than chance falls when the noise pushes towards yes.
        loading = np.sign(informed) * np.sqrt(np.clip(shared, 0, _NEARLY_ONE))
    if skill.d_prime is not None:
        normal = ~np.isnan(skill.d_prime)
        d_prime = np.where(normal, skill.d_prime, d_prime)
        loading = np.where(normal, np.sqrt(rho), loading)
    usable = np.isfinite(d_prime * loading) & (d_prime > 0)
    if usable.all():
        return d_prime, loading
    return np.where(usable, d_prime, 0), np.where(usable, loading, 0)


@lru_cache(64)
def _votes_correlate(rho: float) -> Callable[[Values], Floats]:
    """By accuracy a, for two like members: 1 - 2T(Φ⁻¹(a), √((1-ρ)/(1+ρ))) / (a(1-a))."""
    from scipy.special import ndtri, owens_t

    from abm.numerics.draws import Tabled

    slope = np.sqrt((1 - rho) / (1 + rho))
    return Tabled.of(lambda a, _: 1 - 2 * owens_t(ndtri(a), slope) / (a * (1 - a)))
