"""Searching for the members who lose least together.

A set is judged by its summed evidence on real cases, so a member who repeats another adds little.
Each case counts by the loss that its calibrated probability leads us to expect, which depends far
less on luck than a count of mistakes does.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from abm.panels.panel import DIGITS, Panel
from abm.panels.records import YES_AND_NO
from abm.panels.votes import Votes, by_name

MOST_KEPT = 100
MOST_CANDIDATES = 500
FURTHER = 12
"""How many more members to try beyond the best set, since one alone may turn no decision."""
_MOST_CELLS, _ENOUGH_CASES = 500_000, 2000
_STIFFNESS = 0.3**-2
"""The precision of the priors on slope and intercept, as in `pooling`."""


@dataclass(frozen=True)
class Selection:
    """A set of members is a row of marks, one for each of `seats`."""

    panel: Panel
    seats: np.ndarray
    evidence: np.ndarray
    """The llr of each one's answer to each case."""
    positive: np.ndarray
    referral_cost: float | None

    @classmethod
    def of(
        cls, votes: Votes, panel: Panel, positive: np.ndarray, referral_cost: float | None
    ) -> Self:
        """Among the members whose votes tell most, on a spread of the cases."""
        ballots, order = panel.skill.llr(YES_AND_NO), by_name(votes.members)
        told = np.sum(votes.said * ballots**2, axis=0).round(6)
        seats = order[np.argsort(-told[order], kind="stable")[:MOST_CANDIDATES]]
        used = votes.every(1 + len(votes.cases) // max(_MOST_CELLS // seats.size, _ENOUGH_CASES))
        votes = votes.only(used).cast_by(np.isin(np.arange(votes.seats), seats))
        llr = votes.for_choices(ballots)[votes.choice]
        if (added := panel.pooling.beyond_votes(votes, panel.extra_llr(votes))) is not None:
            llr += added
        row = np.zeros(votes.seats, int)
        row[seats] = np.arange(seats.size)
        evidence = np.zeros((seats.size, len(votes.cases)))
        evidence[row[votes.member], votes.case] = llr
        return cls(panel, seats, evidence, positive[used], referral_cost)

    def losses(self, sets: np.ndarray) -> np.ndarray:
        """What each set is expected to lose, beyond a decider who is never wrong."""
        return np.min(self._risks(sets), axis=0).mean(axis=1)

    def adds(self, chosen: np.ndarray) -> np.ndarray:
        """For each member, the loss of a set without it less the loss with it."""
        own, *others = self.losses(np.vstack([chosen, _neighbours(chosen)]))
        adds = np.where(chosen, others - own, own - others)
        return adds * (np.abs(adds) > 10.0**-DIGITS * own)  # less is rounding error

    def search(self, prices: np.ndarray, most: int | None) -> np.ndarray:
        """Promising sets: add members one at a time up to the `most`, then drop them likewise.

        With no `most` it goes on while loss plus price falls. Dropping finds the many cheap members
        who make a dear one needless.
        """
        sets, totals = [np.zeros(self.seats.size, bool)], [np.inf]
        while len(sets) <= self.seats.size:
            if len(sets) > (most or min(int(np.argmin(totals)), MOST_KEPT) + FURTHER):
                break
            chosen, total = self._best(_neighbours(sets[-1])[~sets[-1]], prices)
            sets.append(chosen)
            totals.append(total)
        while sets[-1].sum() > 1:
            sets.append(self._best(_neighbours(sets[-1])[sets[-1]], prices)[0])
        return np.array(sets)

    def _best(self, sets: np.ndarray, prices: np.ndarray) -> tuple[np.ndarray, float]:
        """By a soft minimum of the risks, so that evidence counts before it turns a decision."""
        risks = np.maximum(self._risks(sets), 1e-100)
        totals = np.mean(np.sum(risks**-2, axis=0) ** -0.5, axis=1) + sets @ prices
        return sets[least(totals)], float(totals.min())

    def _risks(self, sets: np.ndarray) -> list[np.ndarray]:
        """The expected cost of a no, of a yes and of any referral, by set and case."""
        weights = 1.0 * sets
        for group in self.panel.copies:
            inside = np.isin(self.seats, group.seats)
            present = np.maximum(sets[:, inside].sum(axis=1, keepdims=True), 1)
            weights[:, inside] /= 1 + group.overlap * (present - 1)
        prevalence, (miss, alarm) = self.panel.prevalence, self.panel.task.stakes
        chance = _calibrated(weights @ self.evidence, self.positive, prevalence)
        # Weighted so that the table stands for the place of use.
        yes, no = chance / prevalence, (1 - chance) / (1 - prevalence)
        risks = [miss * yes, alarm * no]
        if self.referral_cost is not None:
            prior = self.panel.task.prior
            risks.append(self.referral_cost * (prior * yes + (1 - prior) * no))
        return risks


def least(totals: np.ndarray) -> int:
    """The place of the first that is least but for rounding error."""
    return int(np.argmax(totals <= totals.min() + 10.0**-DIGITS * abs(totals.min())))


def _neighbours(chosen: np.ndarray) -> np.ndarray:
    """The set with each member in turn added or dropped."""
    return chosen ^ np.eye(chosen.size, dtype=bool)


def _calibrated(totals: np.ndarray, positive: np.ndarray, prevalence: float) -> np.ndarray:
    """A logistic regression on each row at once: Newton's method from the linear discriminant."""
    states = np.transpose([positive, 1 - positive]) + 1e-9
    states /= states.sum(axis=0)
    means, squares = totals @ states, totals**2
    within = (squares @ states - means**2) @ [prevalence, 1 - prevalence]
    slope = np.clip((means[:, 0] - means[:, 1]) / (np.abs(within) + 1e-9), 0, 1)
    shift, odds = np.zeros_like(slope), logit(prevalence)
    for _ in range(3):
        chance = expit(totals * slope[:, None] + (shift + odds)[:, None])
        surprise, spread = positive - chance, chance * (1 - chance)
        by_slope = np.vecdot(surprise, totals) - _STIFFNESS * (slope - 1)
        by_shift = surprise.sum(axis=1) - _STIFFNESS * shift
        a, c = np.vecdot(spread, squares) + _STIFFNESS, spread.sum(axis=1) + _STIFFNESS
        b = np.vecdot(spread, totals)
        slope = slope + (c * by_slope - b * by_shift) / (a * c - b * b)
        shift = shift + (a * by_shift - b * by_slope) / (a * c - b * b)
    return expit(totals * slope[:, None] + (shift + odds)[:, None])
