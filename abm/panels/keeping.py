"""Whom to keep, and what they lose on cases that had no part in choosing them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from abm.panels.budget import Budget
from abm.panels.comparison import Comparison, deal
from abm.panels.copies import counted_once
from abm.panels.evaluation import PanelEvaluation
from abm.panels.grades import GradeRecords
from abm.panels.panel import RECALIBRATED, Panel, PanelFit, best_quorum
from abm.panels.pooling import Pooling
from abm.panels.records import Records, count
from abm.panels.referral import total_loss
from abm.panels.selection import FURTHER, MOST_KEPT, Selection, least
from abm.panels.votes import Votes
from abm.task import Costs


@dataclass(frozen=True)
class Kept:
    """The chosen members as a panel of their own. Arrays have an entry for each seat."""

    heard: np.ndarray
    panel: Panel
    comparison: Comparison
    """Of the rules, when the members are chosen afresh without each case."""
    adds: np.ndarray
    """The fit's estimate of the loss that each saves; NaN for one who was no candidate."""
    price: float
    curve: list[dict[str, Any]]
    """The best set of each size, its price and its held-out loss."""


class _Candidates:
    """Sets of members worth keeping, by one fit. A set is a row of marks, one for each seat."""

    def __init__(
        self, votes: Votes, whole: Panel, budget: Budget, prices: np.ndarray, most: int | None
    ) -> None:
        # Where there is no truth, the whole panel's probability stands in for it. The checked cases
        # alone would mislead if they were chosen by the votes of members who are then dropped.
        chance = expit(PanelEvaluation(whole, votes).pooled + logit(whole.prevalence))
        self._positive = positive = np.where(votes.known, votes.truth > 0, chance)
        self._votes, self._whole, self._every = votes, whole, np.ones(positive.size, bool)
        self._records = Records.of(count(votes, positive, 1 - positive))
        self._graded = None
        if votes.answer is not None:
            self._graded = GradeRecords.of(votes, positive, self._every)
        taught = replace(whole, skill=self._records.skill)
        self._selection = selection = Selection.of(votes, taught, positive, budget.referral_cost)
        found = selection.search(prices[selection.seats], most)
        self.sets = np.zeros((len(found), votes.seats), bool)
        self.sets[:, selection.seats] = found
        self.sizes, self.prices = self.sets.sum(axis=1), self.sets @ prices
        self._totals = selection.losses(found) + self.prices

    def best(self, allowed: np.ndarray, price: float | None = None) -> int:
        """The place of the best `allowed` set, or of the best for about this `price`."""
        totals = self._totals + (0 if price is None else np.abs(self.prices - price))
        return least(np.where(allowed, totals, np.inf))

    def adds(self, place: int) -> np.ndarray:
        """What each seat adds to one set."""
        adds, seats = np.full(self._votes.seats, np.nan), self._selection.seats
        adds[seats] = self._selection.adds(self.sets[place, seats])
        return adds

    def panel(self, place: int) -> Panel:
        """The whole panel, with its pooling and quorum learned again for one set alone."""
        whole, records, positive = self._whole, self._records, self._positive
        votes = self._votes.cast_by(self.sets[place])
        once, size = counted_once(votes, whole.copies), votes.usual_size
        extra = whole.extra_llr(votes)
        pooling = Pooling.uncorrected(once, records.skill, self._graded, positive, self._every)
        pooling, _ = pooling.corrected(
            once, positive, records, records, self._graded, extra, whole.prevalence, chosen=False
        )
        quorum = best_quorum(votes, positive, self._every, whole.task)
        return replace(whole, skill=records.skill, pooling=pooling, quorum=quorum, size=size)

    def meet(self, place: int, votes: Votes) -> PanelEvaluation:
        """That panel meeting other cases."""
        return PanelEvaluation(self.panel(place), votes.cast_by(self.sets[place]))


def keep(
    votes: Votes, whole: Panel, comparison: Comparison, costs: Costs, budget: Budget, seed: int
) -> Kept:
    """The best `budget.keep` members; or with prices, at most so many, by loss plus price."""
    checking, scorer = comparison.checking, comparison.scorer
    turnout = np.bincount(votes.member, minlength=votes.seats) / len(votes.cases)
    prices = turnout * (0 if budget.prices is None else np.append(budget.prices, 0))

    def allowed(sizes: np.ndarray) -> np.ndarray:
        if budget.prices is None:
            return sizes == budget.keep
        return sizes <= (budget.keep or MOST_KEPT)

    final = _Candidates(votes, whole, budget, prices, budget.keep and budget.keep + FURTHER)
    place = final.best(allowed(final.sizes))
    size, price = int(final.sizes[place]), float(final.prices[place])
    shown = {x: final.best(final.sizes == x) for x in _some_sizes(final.sizes, size)}

    scored = votes.known if checking.fair else np.ones_like(votes.known)
    folds = deal(votes, seed, scored)
    verdicts = {rule: np.zeros(folds.size) for rule in whole.rules}
    by_size = {x: np.zeros((2, folds.size)) for x in shown}
    for held in (folds == fold for fold in range(folds.max() + 1)):
        seen, unseen = votes.only(~held), votes.only(held)
        without = PanelFit.of(seen, costs, checking, whole.copies).panel
        found = _Candidates(seen, without, budget, prices, max(shown))
        for each, theirs in shown.items():
            # At about the same price, or the loss would be that of a dearer panel than is paid for.
            among = allowed(found.sizes) if each == size else found.sizes == each
            part = found.meet(found.best(among, final.prices[theirs]), unseen)
            by_size[each][:, held] = part.decisions(RECALIBRATED), part.llr
            if each == size:
                for rule, values in verdicts.items():
                    values[held] = part.verdicts(rule)

    curve = []
    for each, theirs in shown.items():
        decisions, llr = by_size[each][:, scored]
        curve.append(
            {"size": each, "members": votes.names(final.sets[theirs])}
            | {"price": float(final.prices[theirs])}
            | dict(total_loss(decisions, llr, whole.task, budget.referral_cost, scorer))
        )
    followed, llr = by_size[size][:, scored]
    odds = logit(np.mean(votes.truth[votes.known] > 0) if checking.fair else whole.prevalence)
    forecast = expit(llr + odds)[votes.known[scored]]
    compared = replace(
        comparison,
        verdicts={rule: values[scored] for rule, values in verdicts.items()},
        recommended=RECALIBRATED,
        followed=followed,
        llr=llr,
        forecasts={RECALIBRATED: forecast} if comparison.forecasts else {},
    )
    return Kept(final.sets[place], final.panel(place), compared, final.adds(place), price, curve)


def _some_sizes(sizes: np.ndarray, kept: int) -> list[int]:
    """Each costs five fits, so the large ones are thinned."""
    most = int(sizes.max())
    return sorted({*range(1, min(most, 12) + 1), *range(15, most, 5), kept, most})
