"""Errors that the votes cannot show, because nearly every member makes them.

On a share of cases, the `doubt`, the votes are taken to say nothing. Only truth for cases that the
panel is sure of can show that share to be small.
"""

import numpy as np
from scipy.special import betaincinv, expit, logit, softmax

UNSEEN = 0.1
"""The doubt before any truth."""
_POSSIBLE = betaincinv(0.25, 0.25 * (1 - UNSEEN) / UNSEEN, np.arange(0.5, 64) / 64)
"""Equally likely values. Most are small, but some panels are hardly better than chance."""


def doubted(llr: np.ndarray, doubt: float, prevalence: float) -> np.ndarray:
    """The evidence that is left."""
    if not doubt:
        return llr
    odds = llr + logit(prevalence)
    yes, no = (1 - doubt) * expit(odds), (1 - doubt) * expit(-odds)
    return np.log((yes + doubt * prevalence) / (no + doubt * (1 - prevalence))) - logit(prevalence)


def undoubted(llr: float, doubt: float, prevalence: float) -> float:
    """The evidence that would leave this much; infinite if none would."""
    if not doubt:
        return llr
    chance = (expit(llr + logit(prevalence)) - doubt * prevalence) / (1 - doubt)
    return float(logit(np.clip(chance, 0, 1)) - logit(prevalence))


def learn_doubt(llr: np.ndarray, truth: np.ndarray, prevalence: float) -> float:
    """The posterior mean, from cases with this truth (±1) and the llr that each got as if new."""
    support = np.zeros(_POSSIBLE.size)
    for side, share in ((1, prevalence), (-1, 1 - prevalence)):
        odds = side * (llr[truth == side] + logit(prevalence))
        values, cases = np.unique(odds.round(2), return_counts=True)
        support += cases @ np.log(np.outer(expit(values), 1 - _POSSIBLE) + share * _POSSIBLE)
    return float(softmax(support) @ _POSSIBLE)
