"""How the cases with truth were chosen, and which other cases they can speak for.

People check the cases on which members disagree. Rates and losses counted on those alone are wrong
(verification bias), but the chance of the truth given the votes is not.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtri, entr

from abm.panels.logistic import regress
from abm.panels.records import infer
from abm.panels.votes import Votes

FEWEST_TO_TRUST = 10
"""With fewer cases of known truth than this, we lean on the inferred truth of the rest too."""
_BEYOND_CHANCE = 3.2
_FEWEST_TO_SPEAK = 5


@dataclass(frozen=True)
class Checking:
    """Arrays have an entry for each case."""

    fair: bool
    """Whether the truth is a sample of all cases or of each class, and enough to test on."""
    by_votes: bool
    """Whether the checked cases are unlike the others of their class."""
    weight: np.ndarray
    """How many cases a checked one stands for, itself included; 0 if it was not checked."""
    unseen: np.ndarray
    """The cases that no checked ones stand for."""

    @classmethod
    def of(cls, votes: Votes) -> Self:
        """From the votes, and from which cases have their truth."""
        known, checked = votes.known, int(votes.known.sum())
        fewest = min(FEWEST_TO_TRUST, max(known.size / 2, 3))
        if not (votes.has_both_classes and checked >= fewest):
            return cls(False, False, 1.0 * known, ~known)
        if not known.all() and _unlike(signs := _signs(votes), votes.truth):
            return cls(False, True, *_weights(signs, known))
        return cls(True, False, known * known.size / checked, np.zeros_like(known))

    @property
    def heaviest(self) -> float:
        """The most cases that one stands for."""
        return float(self.weight.max(initial=1))

    def corrected(self, chance: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Each case's `chance`, with a checked one's error counted for all that it stands for."""
        return chance + self.weight * ((truth > 0) - chance)


def _signs(votes: Votes) -> np.ndarray:
    """What someone who chose cases by their votes might go by, in standard units."""
    blind = replace(votes, truth=np.zeros_like(votes.truth))
    inferred = 2 * infer(blind, blind)[1] - 1
    lead = (2 * votes.yeses - votes.sizes) / np.maximum(votes.sizes, 1)
    signs = np.array([lead, np.abs(lead), lead**2, inferred, np.abs(inferred), votes.sizes == 0])
    signs = signs.round(6)
    signs = signs[np.ptp(signs, axis=1) > 1e-3]
    return (signs - signs.mean(axis=1, keepdims=True)) / signs.std(axis=1, keepdims=True)


def _unlike(signs: np.ndarray, truth: np.ndarray) -> bool:
    """Whether the checked cases differ from the others, and not just in the share of positives."""
    others, checked, *classes = (
        signs[:, x] for x in (truth == 0, truth != 0, truth > 0, truth < 0)
    )
    error = np.sqrt(1 / others.shape[1] + 1 / checked.shape[1])
    if (np.abs(checked.mean(axis=1) - others.mean(axis=1)) < _BEYOND_CHANCE * error).all():
        return False
    counts = np.array([each.shape[1] for each in classes])
    if counts.min() < FEWEST_TO_TRUST:
        return True
    # Test questions may be half positive. Some mixture of their two classes then fits the others.
    mixtures = np.linspace([0, 1], [1, 0], 1001)
    gaps = mixtures @ [each.mean(axis=1) for each in classes] - others.mean(axis=1)
    observed = [np.cov(each, bias=each.shape[1] == 1) for each in (*classes, others)]
    sizes = np.append(counts, others.shape[1])
    spreads = np.reshape(observed, (3, len(signs), -1))
    # A few checked cases may happen to be all alike.
    spreads += np.eye(len(signs)) * (0.01 + 3 / sizes)[:, None, None]
    noise = np.tensordot(mixtures**2 / counts, spreads[:2], 1) + spreads[2] / sizes[2]
    misfit = np.einsum("mi,mi->m", gaps, np.linalg.solve(noise, gaps[..., None])[..., 0])
    return bool(misfit.min() > chdtri(max(len(signs) - 1, 1), 0.01))


def _weights(signs: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inverse chances of being checked, within strata of cases that were about as likely to be."""
    features = np.vstack([signs, np.ones(known.size)])
    found = regress(features, 1.0 * known, 0.0, np.zeros(len(features)), np.full(len(features), 10))
    _, level, cases = np.unique(
        (found @ features).round(4), return_inverse=True, return_counts=True
    )
    chance = isotonic_regression(np.bincount(level, known) / cases, weights=cases).x[level]
    chance = _with_even_tail(chance, known)
    # The lowest strata have too few checked cases to speak for the rest.
    seen = chance >= np.sort(chance[known])[min(_FEWEST_TO_SPEAK, known.sum()) - 1]
    return known / np.where(seen, chance, 1), ~seen & ~known


def _with_even_tail(chance: np.ndarray, known: np.ndarray) -> np.ndarray:
    """With the lowest strata made one, up to the first that was checked more often beyond chance.

    Even a random sample leaves gaps, which an isotonic fit takes for cases that cannot be checked.
    """
    level = np.unique(chance, return_inverse=True)[1]
    cases, checked = np.bincount(level), np.bincount(level, known)

    def misfit(checked: np.ndarray, cases: np.ndarray) -> np.ndarray:
        return 2 * cases * (entr(checked / cases) + entr(1 - checked / cases))

    together = misfit(checked.cumsum(), cases.cumsum())
    differs = np.diff(together) - misfit(checked, cases)[1:] > _BEYOND_CHANCE**2
    tail = level <= np.argmax(differs)
    return np.where(tail, known[tail].mean(), chance)
