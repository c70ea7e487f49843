"""Ranking the rules by their loss on cases that they were not fitted to, and choosing one."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit, logit

from abm.numerics.tally import Moments
from abm.panels.evaluation import PanelEvaluation
from abm.panels.panel import FEWEST_TO_TRUST, RECALIBRATED, Panel, PanelFit
from abm.panels.votes import Votes
from abm.prices import Pair, Prices
from abm.task import Costs, Loss

FOLDS = 5
BASELINE = "majority"
SIMPLE = (BASELINE, "best-member", "always-yes", "always-no")
ENOUGH_CASES, ENOUGH_OF_EACH = 20, 5

Verdicts = dict[str, np.ndarray]


class Scorer:
    """Prices verdicts on cases whose truth is `positive`: 1, 0, or a chance between them.

    If a `prior` is given, cases are weighted so that this share of them is positive.
    """

    def __init__(self, positive: np.ndarray, loss: Loss, prior: float | None) -> None:
        self.chances = positive, 1 - positive
        share = float(positive.mean())
        wanted = share if prior is None else prior
        pairs = (wanted, share), (1 - wanted, 1 - share)
        positives, negatives = (want / have if have > 1e-9 else 0.0 for want, have in pairs)
        self.weights = positives, negatives
        self.prices = Prices.of(loss, self.weights)
        self.widest = max(self.prices.stakes)

    def _by_state(self, if_positive: np.ndarray, if_negative: np.ndarray) -> Pair:
        return float(self.chances[0] @ if_positive), float(self.chances[1] @ if_negative)

    def gap(self, verdicts: np.ndarray, others: np.ndarray) -> Moments:
        """The paired difference in loss."""
        more_yes = verdicts - others
        errors, apart = self._by_state(-more_yes, more_yes), more_yes * more_yes
        return self.prices.difference(verdicts.size, errors, (0, 0), self._by_state(apart, apart))

    def stats(self, verdicts: np.ndarray, baseline: np.ndarray) -> dict[str, Any]:
        """One rule's figures, named as `abm run` names them."""
        cases = positives, negatives = float(self.chances[0].sum()), float(self.chances[1].sum())
        errors = misses, alarms = self._by_state(1 - verdicts, verdicts)
        squares = self._by_state((1 - verdicts) ** 2, verdicts**2)
        right = np.dot(self.weights, np.subtract(cases, errors))
        return {
            **self.prices.loss_stats(self.prices.loss(verdicts.size, cases, errors, squares)),
            "accuracy": float(right / verdicts.size),
            "power": 1 - misses / positives if positives > 1e-9 else None,
            "false_alarm_rate": alarms / negatives if negatives > 1e-9 else None,
            **self.prices.difference_stats(self.gap(verdicts, baseline), verdicts is baseline),
        }


def enough(truth: np.ndarray) -> bool:
    """Whether there is enough truth to tell rules apart."""
    counts = np.sum(truth > 0), np.sum(truth < 0)
    return bool(sum(counts) >= ENOUGH_CASES and min(counts) >= ENOUGH_OF_EACH)


def choose(verdicts: Verdicts, truth: np.ndarray, scorer: Scorer) -> str:
    """`recalibrated`, unless another rule beats it beyond noise or a simple one does as well.

    The simple one must also decide nearly every case alike, so that little rides on the choice.
    The least loss in a table of a dozen is mostly luck, and following it does worse on new cases.
    """
    if not enough(truth):
        return RECALIBRATED
    default, widest = verdicts[RECALIBRATED], scorer.widest
    gaps = {rule: scorer.gap(each, default) for rule, each in verdicts.items()}
    clear = [
        x
        for x, gap in gaps.items()
        if gap.mean < 0 and scorer.prices.difference_interval(gap, 0.99)[1] < 0
    ]
    regret = scorer.gap(default, 1.0 * (truth > 0)).mean
    # One more than were seen, since a few cases can agree by chance.
    apart = {x: (np.abs(verdicts[x] - default).sum() + 1) / truth.size for x in SIMPLE}
    alike = [rule for rule in SIMPLE if apart[rule] * widest <= regret / 5]
    candidates = [*alike, *clear, RECALIBRATED]
    least = min(gaps[rule].mean for rule in candidates)
    return next(rule for rule in candidates if gaps[rule].mean <= least + 1e-12 * widest)


@dataclass(frozen=True)
class Comparison:
    """Every rule's verdicts on the same cases."""

    cross_validated: bool
    scorer: Scorer
    verdicts: Verdicts
    recommended: str
    followed: np.ndarray
    """The decisions from making the recommendation afresh without each case, and following it."""
    forecasts: dict[str, np.ndarray]
    """Each case's chance of being positive, by rule, at the prevalence of these cases."""

    @cached_property
    def ranking(self) -> dict[str, dict[str, Any]]:
        """Each rule's figures, from the least loss to the most."""
        baseline = self.verdicts[BASELINE]
        rules = {rule: self.scorer.stats(each, baseline) for rule, each in self.verdicts.items()}
        return dict(sorted(rules.items(), key=lambda each: float(f"{each[1]['loss']:.9g}")))

    @cached_property
    def recommendation(self) -> dict[str, Any]:
        """The figures of `followed`, which owe nothing to luck in the choice."""
        return self.scorer.stats(self.followed, self.verdicts[BASELINE])


def compare(votes: Votes, panel: Panel, costs: Costs, seed: int) -> Comparison:
    """By cross-validation if the truth allows it, and otherwise by the model's own estimate."""
    known = np.flatnonzero(votes.known)
    both = np.ptp(votes.truth) == 2
    if both and known.size >= min(FEWEST_TO_TRUST, max(len(votes.cases) / 2, 3)):
        return _cross_validate(votes, panel, costs, seed)
    evaluation = PanelEvaluation(panel, votes)
    verdicts = {rule: evaluation.verdicts(rule) for rule in panel.rules}
    # Reweighting starts from the chances that suit this table, not the place of use.
    own = panel.prevalence
    scorer = Scorer(expit(evaluation.llr + logit(own)), costs.loss, costs.prior)
    return Comparison(False, scorer, verdicts, RECALIBRATED, verdicts[RECALIBRATED], {})


def deal(votes: Votes, seed: int) -> np.ndarray:
    """Each case's fold, or -1 for a case with no truth.

    Folds are not stratified: that would tell each fit how many held-out cases are positive.
    """
    known = np.random.default_rng(seed).permutation(votes.in_order(votes.known))
    folds = np.full(len(votes.cases), -1)
    folds[known] = np.arange(known.size) % FOLDS
    return folds


def _cross_validate(votes: Votes, panel: Panel, costs: Costs, seed: int) -> Comparison:
    """Nested: the rule followed on a fold is chosen by a cross-validation of the other folds."""
    every = deal(votes, seed)
    folds, truth = every[votes.known], votes.truth[votes.known]
    numbers = range(folds.max() + 1)
    parts = [votes.only(every == fold) for fold in numbers]

    def without(*held_out: int) -> Panel:
        return PanelFit.of(votes.only(~np.isin(every, held_out)), costs).panel

    def scorer(cases: np.ndarray, fitted: Panel) -> Scorer:
        prior = costs.prior if votes.known.all() else fitted.task.prior
        return Scorer(1.0 * (truth[cases] > 0), costs.loss, prior)

    def joined(by_fold: dict[int, np.ndarray]) -> np.ndarray:
        whole = np.empty(folds.size)
        for fold, values in by_fold.items():
            whole[folds == fold] = values
        return whole[np.isin(folds, list(by_fold))]

    def verdicts_of(evaluations: dict[int, PanelEvaluation]) -> Verdicts:
        return {
            rule: joined({fold: each.verdicts(rule) for fold, each in evaluations.items()})
            for rule in panel.rules
        }

    outer = {fold: PanelEvaluation(without(fold), parts[fold]) for fold in numbers}
    chosen = dict.fromkeys(numbers, RECALIBRATED)
    if enough(truth):
        inner = {frozenset(pair): without(*pair) for pair in combinations(numbers, 2)}
        for fold in numbers:
            others = {
                x: PanelEvaluation(inner[frozenset((x, fold))], parts[x])
                for x in numbers
                if x != fold
            }
            rest = folds != fold
            chosen[fold] = choose(verdicts_of(others), truth[rest], scorer(rest, outer[fold].panel))
    verdicts, whole = verdicts_of(outer), scorer(folds >= 0, panel)
    followed = joined({fold: each.decisions(chosen[fold]) for fold, each in outer.items()})
    evidence = {
        RECALIBRATED: {fold: each.llr for fold, each in outer.items()},
        "bayes": {fold: x.votes.by_case(x.ballots("bayes")) for fold, x in outer.items()},
    }
    odds = logit(np.mean(truth > 0))
    forecasts = {rule: expit(joined(each) + odds) for rule, each in evidence.items()}
    return Comparison(True, whole, verdicts, choose(verdicts, truth, whole), followed, forecasts)
