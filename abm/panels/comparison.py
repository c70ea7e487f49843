"""Ranking the rules by their loss on cases that they were not fitted to, and choosing one."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit, logit

from abm.panels.checking import Checking
from abm.panels.evaluation import PanelEvaluation
from abm.panels.panel import RECALIBRATED, Panel, PanelFit
from abm.panels.scorers import ImputingScorer, Scorer
from abm.panels.votes import Votes
from abm.task import Costs

FOLDS = 5
BASELINE = "majority"
SIMPLE = (BASELINE, "best-member", "always-yes", "always-no")
ENOUGH_CASES, ENOUGH_OF_EACH = 20, 5

Verdicts = dict[str, np.ndarray]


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

    checking: Checking
    scorer: Scorer
    verdicts: Verdicts
    recommended: str
    followed: np.ndarray
    """The decisions from making the recommendation afresh without each case, and following it."""
    llr: np.ndarray
    """The recalibrated evidence on the same cases, likewise held out."""
    forecasts: dict[str, np.ndarray]
    """The held-out chance of being positive, by rule, for the cases with truth."""

    @property
    def basis(self) -> str:
        """What the losses rest on."""
        if self.checking.fair:
            return "cross-validation"
        return "reweighted" if self.checking.by_votes else "model"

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


def compare(
    votes: Votes, panel_fit: PanelFit, costs: Costs, checking: Checking, seed: int
) -> Comparison:
    """By cross-validation as far as the truth reaches, and beyond it by the model's estimate."""
    panel = panel_fit.panel
    if checking.fair:
        return _cross_validate(votes, panel, costs, checking, seed)
    whole = PanelEvaluation(panel, votes)
    verdicts = {rule: whole.verdicts(rule) for rule in panel.rules}
    # Reweighting starts from the chances that suit this table, not the place of use.
    chance, forecast = expit(whole.pooled + logit(panel.prevalence)), np.zeros(len(votes.cases))
    llr = whole.llr.copy()
    # Where nothing was checked the loss is a floor, so take the surer of the two fitted chances.
    surer = checking.unseen & ((panel_fit.positive - chance) * (chance - 0.5) > 0)
    chance[surer] = panel_fit.positive[surer]
    folds = deal(votes, seed) if checking.by_votes else np.full(len(votes.cases), -1)
    for held in (folds == fold for fold in range(folds.max() + 1)):
        # Only their truth is hidden: without these cases the panel would seem to agree more.
        hidden = replace(votes, truth=votes.truth * ~held)
        without = PanelFit.of(hidden, costs, checking, panel.copies).panel
        part = PanelEvaluation(without, votes.only(held))
        chance[held], forecast[held] = expit(
            np.add([part.pooled, part.llr], logit(without.prevalence))
        )
        llr[held] = part.llr
        for rule, each in verdicts.items():
            each[held] = part.verdicts(rule)
    scorer = ImputingScorer(chance, votes.truth, checking, costs)
    forecasts = {RECALIBRATED: forecast[votes.known]} if checking.by_votes else {}
    followed = verdicts[RECALIBRATED]
    return Comparison(checking, scorer, verdicts, RECALIBRATED, followed, llr, forecasts)


def deal(votes: Votes, seed: int, scored: np.ndarray | None = None) -> np.ndarray:
    """Each case's fold, or -1 for one that is not `scored`: by default, one with no truth.

    Folds are not stratified: that would tell each fit how many held-out cases are positive.
    """
    order = votes.in_order(votes.known if scored is None else scored)
    folds = np.full(len(votes.cases), -1)
    folds[np.random.default_rng(seed).permutation(order)] = np.arange(order.size) % FOLDS
    return folds


def _cross_validate(
    votes: Votes, panel: Panel, costs: Costs, checking: Checking, seed: int
) -> Comparison:
    """Nested: the rule followed on a fold is chosen by a cross-validation of the other folds."""
    every = deal(votes, seed)
    folds, truth = every[votes.known], votes.truth[votes.known]
    numbers = range(folds.max() + 1)
    parts = [votes.only(every == fold) for fold in numbers]

    def without(*held_out: int) -> Panel:
        return PanelFit.of(
            votes.only(~np.isin(every, held_out)), costs, checking, panel.copies
        ).panel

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
    recommended, llr = choose(verdicts, truth, whole), joined(evidence[RECALIBRATED])
    return Comparison(checking, whole, verdicts, recommended, followed, llr, forecasts)
