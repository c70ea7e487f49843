"""Real votes through the model's own rules."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from abm import rules
from abm.opinion import Opinion, Skill
from abm.panels.copies import counted_once
from abm.panels.doubt import doubted, undoubted
from abm.panels.panel import CONSTANT, DIGITS, MODEL_RULES, RECALIBRATED, Panel
from abm.panels.votes import Votes
from abm.pools import Pool, Sum


class PanelEvaluation:
    """A panel meeting some cases. Their members must be seated as in the panel."""

    def __init__(self, panel: Panel, votes: Votes) -> None:
        self.panel = panel
        self.votes = votes
        self._extra = panel.extra_llr(votes)

    @cached_property
    def _once(self) -> Votes:
        return counted_once(self.votes, self.panel.copies)

    @cached_property
    def pooled(self) -> np.ndarray:
        """Each case's recalibrated evidence, if there were no errors that cannot be seen."""
        return self.panel.pooling.llr(self._once, self.panel.skill, self._extra)

    @cached_property
    def llr(self) -> np.ndarray:
        """The same, allowing for those."""
        return doubted(self.pooled, self.panel.doubt, self.panel.prevalence)

    @cached_property
    def probability(self) -> np.ndarray:
        """Each case's chance of being positive."""
        return expit(self.llr + logit(self.panel.task.prior))

    def _rule(self, name: str) -> rules.Rule:
        """`recalibrated` is the `confidence` rule, given better evidence."""
        if name == rules.Quorum.kind:
            return rules.Quorum(votes=self.panel.quorum)
        return MODEL_RULES.get(name, rules.Confidence)()

    def _for_bare_votes(self, rule: rules.Rule) -> np.ndarray:
        return rules.ballots_for_votes(rule, self.panel.skill, self.panel.task, self.votes.seats)

    def ballots(self, name: str) -> np.ndarray:
        """What each vote adds to its case's pool."""
        panel, votes, rule = self.panel, self.votes, self._rule(name)
        extra = 0.0 if self._extra is None else self._extra
        if name in CONSTANT:
            return np.zeros(votes.vote.size)
        if name == RECALIBRATED:
            total = votes.for_choices(panel.pooling.ballots)[votes.choice]
            if (added := panel.pooling.beyond_votes(votes, self._extra)) is not None:
                total += added
            discount = panel.pooling.discount(self._once, panel.skill)
            return self._once.weighted(total) / discount[votes.case]
        if rule.votes_only:
            return votes.for_choices(self._for_bare_votes(rule))[votes.choice]
        skill = Skill(*np.take([panel.skill.sensitivity, panel.skill.specificity], votes.member, 1))
        opinion = Opinion(votes.vote > 0, skill.llr(votes.vote) + extra)
        return rule.ballot(opinion, skill, panel.task) * (votes.vote != 0)

    def _pool(self, name: str) -> Pool:
        votes, rule = self.votes, self._rule(name)
        pool = rule.pool(len(votes.cases), self.panel.size, self.panel.task)
        if name == RECALIBRATED:
            pool.add(self.llr)
        elif isinstance(rule, rules.Quorum):
            pool.add(votes.yeses_out_of(self.panel.size))
        elif isinstance(pool, Sum) and rule.votes_only:
            pool.add(votes.add_up(self._for_bare_votes(rule)))
        elif isinstance(pool, Sum):
            pool.add(votes.by_case(self.ballots(name)))
        elif rule.votes_only:
            ballots = votes.for_choices(self._for_bare_votes(rule))
            _add_strongest(pool, votes.case, ballots, votes.choice)
        else:
            _add_strongest(pool, votes.case, self.ballots(name), np.arange(votes.case.size))
        return pool

    def verdicts(self, name: str) -> np.ndarray:
        """1 for yes, 0 for no, and between them for a tie, as in the model."""
        if name in CONSTANT:
            return np.full(len(self.votes.cases), CONSTANT[name])
        return self._pool(name).verdict()

    def decisions(self, name: str) -> np.ndarray:
        """Verdicts in which the recalibrated evidence settles ties and cases with no votes."""
        verdicts = self.verdicts(name)
        undecided = ((verdicts > 0) & (verdicts < 1)) | (self.votes.sizes == 0)
        if name in CONSTANT or not undecided.any():
            return verdicts
        return np.where(undecided, self.verdicts(RECALIBRATED) == 1, verdicts)

    def carried(self, name: str) -> np.ndarray:
        """The strongest vote for the decision, and as many more as it needs; equals go together."""
        votes, pool, side = self.votes, self._pool(name), 2 * self.decisions(name) - 1
        if name == rules.Quorum.kind:
            return votes.vote == side[votes.case]
        support = pd.Series((self.ballots(name) * side[votes.case]).round(DIGITS)).clip(lower=0)
        needed = support == support.groupby(votes.case).transform("max")
        if isinstance(pool, Sum):
            rising = support.sort_values()
            case, margin = votes.case[rising.index], side * self._lead(name, pool)
            up_to = rising.groupby(case).cumsum().groupby([case, rising]).transform("max")
            needed |= (up_to >= margin[case] - 1e-6).sort_index()
        return (needed & (support > 0)).to_numpy()

    def _lead(self, name: str, pool: Sum) -> np.ndarray:
        """How far the ballots are past the point at which they would tie."""
        if name != RECALIBRATED:
            return pool.total - pool.threshold
        return self.pooled - undoubted(pool.threshold, self.panel.doubt, self.panel.prevalence)


def _add_strongest(pool: Pool, case: np.ndarray, ballots: np.ndarray, cast: np.ndarray) -> None:
    """A pool takes one ballot for each case at a time, so give it only those that can win.

    Vote i casts `ballots[cast[i]]`.
    """
    if not case.size:
        pool.add(np.zeros(pool.size))
        return
    ranks = np.unique(np.abs(ballots).round(DIGITS), return_inverse=True)[1]
    strength = ranks.astype(np.min_scalar_type(ranks.max())).take(cast)
    top = np.zeros(pool.size, strength.dtype)
    np.maximum.at(top, case, strength)
    rows = np.flatnonzero(strength == top.take(case))
    while True:
        turn = np.full(pool.size, -1)
        turn[case[rows]] = rows
        pool.add(np.where(turn >= 0, ballots[cast[turn]], 0))
        if not (rows := rows[turn[case[rows]] != rows]).size:
            return
