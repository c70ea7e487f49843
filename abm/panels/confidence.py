"""What stated confidence is worth. It is never taken at its word."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logit

from abm.errors import InputError
from abm.panels.logistic import regress
from abm.panels.votes import Votes

_SURE = 0.98
"""Claims beyond this say no more than it does: people who are 100% sure are often wrong."""


def are_probabilities(stated: np.ndarray) -> bool:
    """Anything else is a scale of which we use only the order."""
    return bool(stated.min() >= 0 and stated.max() <= 1)


@dataclass(frozen=True)
class Calibration:
    """A vote's llr is its member's, plus slope × (score of the confidence - the member's usual).

    The score is the log-odds of a probability, or the rank on any other scale.
    """

    stated: np.ndarray
    scores: np.ndarray
    """The score at each `stated` value, and linear between them."""
    usual: np.ndarray
    """Each seat's mean score."""
    slopes: np.ndarray
    """For a yes and for a no. Having two also suits a chance of yes, in place of being right."""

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
        plain, rows = cls(stated, scores, usual, np.ones(2)), trusted[votes.case]
        features = plain.extra_llr(votes) * np.array([votes.vote > 0, votes.vote < 0])
        prior = np.full(2, 0.3), np.full(2, 0.5)
        slopes = regress(features[:, rows], positive[votes.case[rows]], log_odds[rows], *prior)
        return replace(plain, slopes=slopes)

    def extra_llr(self, votes: Votes) -> np.ndarray:
        """What each vote's confidence adds to its llr; nothing where none was given."""
        if votes.confidence is None:
            return np.zeros(votes.vote.size)
        surplus = np.interp(votes.confidence, self.stated, self.scores) - self.usual[votes.member]
        extra = surplus * np.where(votes.vote > 0, self.slopes[0], -self.slopes[1])
        return np.where(np.isnan(votes.confidence), 0, extra)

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
