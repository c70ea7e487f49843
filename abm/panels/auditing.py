"""Which cases to get the truth for next.

The most doubtful teach the rule most, but say nothing of errors that members share on the others.
So some picks are doubtful, and the rest are a random sample that is spread over the probabilities.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from abm.panels.checking import Checking
from abm.panels.evaluation import PanelEvaluation
from abm.panels.panel import Panel
from abm.panels.votes import Votes, by_name

_DOUBTFUL = (1 / 3, 1 / 2)
"""Shares of all the checked cases, of which the first that a refit would notice is used."""
_REHEARSALS = 5


def next_checks(votes: Votes, panel: Panel, wanted: int, seed: int) -> list[str]:
    """So many cases with no truth, or all of them if there are fewer; in order of id."""
    rng = np.random.default_rng(seed)
    odds = (PanelEvaluation(panel, votes).pooled + logit(panel.prevalence)).round(6)
    shuffled = rng.permutation(by_name(votes.cases))
    by_odds, by_doubt = (
        shuffled[np.argsort(key[shuffled], kind="stable")]
        for key in (odds, np.where(votes.answered, np.abs(odds), np.inf))
    )

    def picks(share: float) -> np.ndarray:
        picked = np.zeros_like(votes.known)
        doubtful = by_doubt[: int(share * (votes.known.sum() + wanted))]
        picked[doubtful[~votes.known[doubtful]][:wanted]] = True
        others = by_odds[~(votes.known | picked)[by_odds]]
        if left := min(wanted - picked.sum(), others.size):
            picked[others[((np.arange(left) + rng.random()) * others.size / left).astype(int)]] = (
                True
            )
        return picked

    def noticed(picked: np.ndarray) -> bool:
        """A refit that took these for a random sample would overrate the loss."""
        luck = np.empty(odds.size)
        luck[shuffled] = rng.random(odds.size)
        truth = np.where(picked, np.where(luck < expit(odds), 1, -1), votes.truth)
        return Checking.of(replace(votes, truth=truth.astype(np.int8))).by_votes

    safe = (x for x in map(picks, _DOUBTFUL) if all(noticed(x) for _ in range(_REHEARSALS)))
    return votes.cases[votes.in_order(next(safe, picks(0)))].tolist()
