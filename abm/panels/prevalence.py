"""How common positives are, corrected for the members' errors.

Give each case a score: its probability at the fit's prevalence. The mean score of a batch lies
between those of the two classes, as far along as the batch's prevalence (Rogan and Gladen). That
holds however ill calibrated the score is, so long as the same members give it.
"""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from scipy.special import expit, logit, ndtri

from abm.config.settings import Settings, Share
from abm.numerics.tally import Moments
from abm.panels.comparison import Comparison
from abm.panels.doubt import UNSEEN
from abm.panels.evaluation import PanelEvaluation
from abm.panels.panel import DIGITS, Panel
from abm.panels.pooling import likeliest_share, picked_by_class, swing_of
from abm.panels.votes import Votes

_MOST_FOOLED = 2 * UNSEEN
"""Of a class's cases that are like none checked, the share on which all members may err at once."""
_SAME_STRENGTH = 0.1
_TRIED = np.sin(np.linspace(0, np.pi / 2, 10_001)) ** 2
"""Prevalences, closer together near 0 and 1."""
_Size = Annotated[float, Field(ge=0, le=1e15)]
_Covariance = Annotated[float, Field(ge=-1e15, le=1e15)]


class Yardstick(Settings):
    """How the scores of positive and of negative cases lie. Each pair is in that order."""

    means: tuple[Share, Share]
    variances: tuple[_Size, _Size]
    errors: tuple[_Size, _Size]
    covariance: _Covariance
    """With `errors`, the sampling variances of the `means`."""
    cases: int = Field(ge=1)
    unseen: Share
    """The share of the cases whose class is known only through the model."""
    strength: _Size
    """How much the voters on a case could tell, on average."""

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        positive: np.ndarray,
        heaviest: float,
        unseen: float,
        strength: float,
    ) -> Self:
        """From cases that each count so much as `positive`, and for at most `heaviest` cases."""
        shares = np.array([positive, 1 - positive])
        sizes = np.maximum(shares.sum(axis=1), 1e-3)
        means = np.clip(shares @ scores / sizes, 0, 1)
        apart = scores - means[:, None]
        pull = shares * apart
        errors = pull @ pull.T / np.outer(sizes, sizes)
        # As if one more case of each class had looked like the other, since few may have done so.
        stray = heaviest / (sizes + heaviest)
        found = {
            "means": means,
            "variances": np.maximum(np.vecdot(pull, apart) / sizes, 0) + stray * np.ptp(means) ** 2,
            "errors": errors.diagonal() + (stray * np.ptp(means)) ** 2,
            "covariance": errors[0, 1],
            "unseen": unseen,
            "strength": strength,
        }
        plain = {key: (np.round(x, DIGITS + 3) + 0.0).tolist() for key, x in found.items()}
        return cls(cases=scores.size, **plain)

    @classmethod
    def held_out(cls, votes: Votes, panel: Panel, comparison: Comparison) -> Self:
        """From the scores that the fit's cases got as if new."""
        (scores, positive), checking = _held_out(votes, panel, comparison), comparison.checking
        heaviest = checking.heaviest
        if positive is None:
            scores, positive, heaviest = scores[votes.known], comparison.scorer.chances[0], 1
        return cls.of(scores, positive, heaviest, checking.unseen.mean(), _strength(votes, panel))

    def estimate(self, scores: np.ndarray) -> float:
        """The prevalence among cases with these scores."""
        high, low = self.means
        return float(np.clip((scores.mean() - low) / max(high - low, 1e-12), 0, 1))

    def interval(self, estimate: float, cases: float, level: float = 0.95) -> list[float]:
        """The prevalences at which so many cases could give this estimate (Fieller's method)."""
        gap, shares = max(self.means[0] - self.means[1], 0), np.array([_TRIED, 1 - _TRIED])
        both = shares.prod(axis=0)
        of_batch = (self.variances @ shares + both * gap**2) / cases
        of_fit = self.errors @ shares**2 + 2 * both * self.covariance
        noise = ndtri((1 + level) / 2) * np.sqrt(np.maximum(of_batch + of_fit, 0))
        noise += gap / (2 * cases)  # cases come whole, which matters in a batch of a few
        lowest, highest = _fooled(_TRIED, self.unseen)
        possible = _TRIED[np.maximum(lowest - estimate, estimate - highest) * gap <= noise]
        return [float(possible.min(initial=estimate)), float(possible.max(initial=estimate))]


def _fooled(prevalence: np.ndarray, unseen: float) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that it could seem to be, through errors that nothing has shown."""
    share = _MOST_FOOLED * unseen
    return prevalence * (1 - share), prevalence + (1 - prevalence) * share


def _scores(llr: np.ndarray, panel: Panel) -> np.ndarray:
    return expit(llr + logit(panel.prevalence))


def _strength(votes: Votes, panel: Panel) -> float:
    """It goes by who voted, and not by what they said."""
    divergence = swing_of(panel.skill) * (panel.skill.sensitivity + panel.skill.specificity - 1)
    return float(votes.add_up(divergence).mean())


def _held_out(
    votes: Votes, panel: Panel, comparison: Comparison
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each case's score as if new, and its chance of being positive as the checked correct it.

    There is no such chance if they were picked by class, since they then stand for no others.
    """
    checking, known, positive = comparison.checking, votes.known, comparison.scorer.chances[0]
    if not checking.fair or known.all():
        return _scores(comparison.llr, panel), positive
    scores = _scores(PanelEvaluation(panel, votes).llr, panel)
    scores[known] = _scores(comparison.llr, panel)
    if picked_by_class(scores[known], scores[~known], positive.sum()):
        return scores, None
    return scores, checking.corrected(scores, votes.truth)


def table_interval(votes: Votes, panel: Panel, comparison: Comparison) -> list[float]:
    """95%, for the prevalence where the cases came from. With all truth it is Clopper-Pearson."""
    (scores, positive), checking = _held_out(votes, panel, comparison), comparison.checking
    if positive is None:
        yardstick = Yardstick.held_out(votes, panel, comparison)
        low, high = yardstick.interval(yardstick.estimate(scores), scores.size)
    else:
        low, high = Moments.of(positive).interval(1 - checking.heaviest, checking.heaviest)
        lowest, highest = _fooled(_TRIED, checking.unseen.mean())
        low, high = float(np.interp(low, highest, _TRIED)), float(np.interp(high, lowest, _TRIED))
    return [min(low, panel.prevalence), max(high, panel.prevalence)]


def of_batch(evaluation: PanelEvaluation, fitted: Yardstick | None) -> dict[str, Any]:
    """The `prevalence` of new cases, its interval, and whether it differs from the one assumed."""
    panel, votes = evaluation.panel, evaluation.votes
    scores, strength = _scores(evaluation.llr, panel), _strength(votes, panel)
    same_voters = fitted is not None and (
        abs(strength - fitted.strength) <= _SAME_STRENGTH * fitted.strength
        and (panel.calibration is None or votes.confidence is not None)
    )
    if fitted is None or not same_voters:
        # Nothing has measured these voters' scores, so the model must say how they lie.
        llr = evaluation.pooled
        positive = expit(llr + logit(likeliest_share(llr)))
        fitted = Yardstick.of(scores, positive, heaviest=1, unseen=1, strength=strength)
    estimate = fitted.estimate(scores)
    ends = fitted.interval(estimate, scores.size)
    # What the fit assumes is itself from a sample.
    low, high = fitted.interval(estimate, 1 / (1 / scores.size + 1 / fitted.cases), 0.99)
    return {
        "prevalence": None if ends == [0, 1] else round(estimate, DIGITS),
        "prevalence_interval": [round(end, DIGITS) for end in ends],
        "prevalence_basis": "model" if fitted.unseen > 0.5 else "truth",
        "prevalence_differs": not low <= panel.task.prior <= high,
    }
