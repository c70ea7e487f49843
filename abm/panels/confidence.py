"""What stated confidence is worth. It is never taken at its word."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logit

from abm.config.errors import InputError
from abm.panels.logistic import regress
from abm.panels.votes import Votes

_SURE = 0.98
"""Claims beyond this say no more than it does: people who are 100% sure are often wrong."""


def are_probabilities(stated: np.ndarray) -> bool:
    """Anything else is a scale of which we use only the order."""
    return bool(stated.min() >= 0 and stated.max() <= 1)


@dataclass(frozen=True)
class Calibration:
    """A vote's llr is its member's, plus shift + slope × (its score - the member's usual score).

    The score is the log-odds of a probability, or the rank on any other scale.
    """

    stated: np.ndarray
    scores: np.ndarray
    """The score at each `stated` value, and linear between them."""
    usual: np.ndarray
    """Each seat's mean score."""
    coefficients: np.ndarray
    """The slopes for a yes and a no, then the shifts. So a chance of yes will do as confidence."""

    @classmethod
    def learn(
        cls, votes: Votes, log_odds: np.ndarray, positive: np.ndarray, trusted: np.ndarray
    ) -> Self | None:
        """From the `trusted` cases. `log_odds` is what each vote says without its confidence."""
        if votes.confidence is None or not (given := ~np.isnan(votes.confidence)).any():
            return None
        values, member = np.sort(votes.confidence[given]), votes.member[given]
        stated = np.unique(values[np.linspace(0, values.size - 1, 201).astype(int)])
        if are_probabilities(stated):
            scores = logit(np.clip(stated, 1 - _SURE, _SURE))
        else:
            ranks = np.searchsorted(values, stated) + np.searchsorted(values, stated, "right")
            scores = ranks / (2 * values.size) * np.sqrt(12)  # so that their variance is about 1
        each = np.interp(votes.confidence[given], stated, scores)
        totals, seen = (np.bincount(member, x, votes.seats) for x in (each, None))
        usual = (totals + 20 * each.mean()) / (seen + 20)
        plain, rows = cls(stated, scores, usual, np.zeros(4)), trusted[votes.case]
        features = np.compress(rows, plain._features(votes), axis=1)
        prior = np.array([0.3, 0.3, 0, 0]), np.array([0.5, 0.5, 0.1, 0.1])
        found = regress(features, positive[votes.case[rows]], log_odds[rows], *prior)
        return replace(plain, coefficients=found)

    def _features(self, votes: Votes) -> np.ndarray:
        stated = np.full(votes.vote.size, np.nan) if votes.confidence is None else votes.confidence
        given = ~np.isnan(stated)
        surplus = np.where(given, np.interp(stated, self.stated, self.scores), 0)
        surplus -= self.usual[votes.member]
        yes, no = 1.0 * (given & (votes.vote > 0)), -1.0 * (given & (votes.vote < 0))
        return np.array([surplus * yes, surplus * no, yes, no])

    def extra_llr(self, votes: Votes) -> np.ndarray:
        """What each vote's confidence adds to its llr; nothing where none was given."""
        return self.coefficients @ self._features(votes)

    def check_scale(self, votes: Votes) -> None:
        """Refuse new confidences that are plainly on another scale."""
        if votes.confidence is None:
            return
        low, high = self.stated[[0, -1]]
        least, most = np.nanmin(votes.confidence), np.nanmax(votes.confidence)
        if are_probabilities(self.stated):
            other = not are_probabilities(np.array([least, most]))
        else:
            shares = least > 0 and most <= 1 and least < 1 and (low >= 1 or high > 10)
            other = shares or most > high + 2 * max(high - low, 1)
        if other:
            raise InputError(
                f"{votes.source}: confidence runs from {least:g} to {most:g}, but the panel was "
                f"fitted on {low:g} to {high:g}; use one scale, and write percentages as 80%"
            )
