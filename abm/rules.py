"""How a member weighs its opinion, how the ballots pool, and where the threshold lies."""

from collections.abc import Iterable
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from abm.config.errors import BadKey, InputError
from abm.config.kinds import is_built_in, overridden, owner
from abm.config.settings import Choice
from abm.group import Group
from abm.numerics.arrays import Array, Floats
from abm.opinion import BareVote, Opinion, Skill
from abm.pools import Pool, Strongest, Sum
from abm.task import Task, log_ratio


class Rule(Choice):
    """A way to decide. It sees opinions and track records, never the truth or a generator.

    A subclass must give its `kind`, and define `ballot` so that it treats each entry by itself.
    Its fields are the keys of its table in a scenario.

    Parameters
    ----------
    name
        Its name in results. Left out: its kind.
    known
        Under [learning], whether it is given the true accuracies.

    Examples
    --------
    >>> class Cautious(abm.Rule):
    ...     kind = "cautious"
    ...     votes_only = True
    ...     def ballot(self, opinion, skill, task):
    ...         return np.where(opinion.vote > 0, 1.0, -3.0)
    >>> scenario = {"rules": ["cautious"], "members": {"pair": {"count": 2, "accuracy": 0.9}}}
    >>> round(abm.run(scenario, exact=True).rules["cautious"]["power"], 6)
    0.81
    """

    family = "rule"
    votes_only: ClassVar[bool] = False
    """Promises that `ballot` reads only the vote. That gives an exact loss, and more speed."""
    uses_skill: ClassVar[bool] = True
    """False if `ballot` ignores the member's skill, so that there is nothing to learn."""
    uses_one_rate: ClassVar[bool] = False
    """Promises that `ballot` reads only the overall accuracy, so that only that need be learned."""
    needs: ClassVar[str | None] = None
    """The kind of an interaction without which it has no meaning."""

    name: str | None = Field(
        default=None,
        min_length=1,
        max_length=100,
        description="Its name in results. Left out: its kind.",
    )
    known: bool = Field(default=False, description="Under [learning], use the true accuracies.")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # What a parent promised of its own ballot says nothing of a new one.
        for promise in ("votes_only", "uses_skill", "uses_one_rate"):
            if "ballot" in overridden(cls, since=owner(cls, promise)):
                setattr(cls, promise, vars(Rule)[promise])

    @property
    def label(self) -> str:
        """What results call it."""
        return self.name or self.kind

    @property
    def hears_confidence(self) -> bool:
        """Whether misreported confidence reaches this rule."""
        return not self.votes_only

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        """What one member adds to the pool: α_i h_i in Marshall eq. 6."""
        raise NotImplementedError

    def cutoff(self, task: Task) -> float:
        """The sum of ballots above which the group says yes."""
        return 0.0

    def pool(self, size: int, members: int, task: Task) -> Pool:
        """An empty pool for `size` replicate groups."""
        return Sum(size, members, float(self.cutoff(task)))

    def check(self, members: int) -> None:
        """Raise `BadKey` if a setting makes no sense for a group of this size."""

    def prepare(self, group: Group) -> Self:
        """This rule with whatever it takes from the make-up of the group filled in."""
        return self

    def for_skills(self, skills: Iterable[Skill]) -> Self:
        """This rule for one decision, given the skills that the members drew or learned."""
        return self


class Majority(Rule):
    """One member, one vote (Condorcet)."""

    kind = "majority"
    votes_only = True
    uses_skill = False

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return opinion.vote


class LogOdds(Rule):
    """Weighs each vote by ln(a/(1-a)) of the member's overall accuracy (Marshall eq. 7, 8)."""

    kind = "log-odds"
    votes_only = True
    uses_one_rate = True

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return log_ratio(skill.accuracy(task.prior), skill.error_rate(task.prior)) * opinion.vote


class CostWeighted(Rule):
    """Weighs each vote by Marshall eq. A.8, which minimises a bound on the loss, not the loss."""

    kind = "cost-weighted"
    votes_only = True

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        right = task.regret(np.asarray(skill.sensitivity), np.asarray(skill.specificity))
        return log_ratio(right, _regret(skill, task)) / 2 * opinion.vote


class Linear(Rule):
    """Weighs each vote by a - ½, one of the simpler weights of Marshall §3."""

    kind = "linear"
    votes_only = True
    uses_one_rate = True

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return (skill.accuracy(task.prior) - 0.5) * opinion.vote


class Quorum(Rule):
    """Yes if at least `votes` members say so (Marshall, Kurvers, Krause & Wolf 2019)."""

    kind = "quorum"
    votes_only = True
    uses_skill = False

    votes: int | None = Field(
        default=None,
        ge=0,
        description="The yes votes needed. Left out: the count that loses least.",
    )

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return opinion.vote > 0

    def cutoff(self, task: Task) -> float:
        if self.votes is None:
            raise ValueError("a quorum has no threshold until it is prepared for a group")
        return self.votes - 0.5

    def check(self, members: int) -> None:
        if self.votes is not None and self.votes > members:
            raise BadKey("votes", f"is {self.votes}, but the group has only {members} members")

    def prepare(self, group: Group) -> Self:
        if self.votes is not None:
            return self
        prepared = self.model_copy(update={"votes": group.best_quorum()})
        # It was not the user's choice, so a saved or changed scenario must choose afresh.
        prepared.model_fields_set.discard("votes")
        return prepared


class Bayes(Rule):
    """Adds the evidence in each vote to the prior and costs (Ben-Yashar & Nitzan 1997).

    No rule on votes alone does better, if members are independent.
    """

    kind = "bayes"
    votes_only = True

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return skill.llr(opinion.vote)

    def cutoff(self, task: Task) -> float:
        return -task.bias


class Confidence(Rule):
    """Adds each member's confidence in this decision to the prior and costs (Marshall §4)."""

    kind = "confidence"

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return opinion.llr

    def cutoff(self, task: Task) -> float:
        return -task.bias


class Evidence(Rule):
    """Yes if the pooled Bayes factor reaches a threshold (Jenkins eq. 1, 2)."""

    kind = "evidence"

    threshold: float = Field(default=1.0, gt=0, description="The Bayes factor needed for a yes.")

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return opinion.llr

    def pool(self, size: int, members: int, task: Task) -> Pool:
        return Sum(size, members, float(np.log(self.threshold)), tie=1.0)


class MostConfident(Rule):
    """Follows the member who is surest of its bet (Koriat 2012)."""

    kind = "most-confident"

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return task.leaning(opinion.llr)

    def pool(self, size: int, members: int, task: Task) -> Pool:
        return Strongest(size, members)


class BestMember(Rule):
    """Follows the member whose own votes lose least (Marshall eq. 5)."""

    kind = "best-member"
    votes_only = True

    def ballot(self, opinion: Opinion, skill: Skill, task: Task) -> Array:
        return (1 + log_ratio(sum(task.stakes), _regret(skill, task))) * opinion.vote

    def pool(self, size: int, members: int, task: Task) -> Pool:
        return Strongest(size, members)


def _regret(skill: Skill, task: Task) -> Floats:
    """Of following this member alone."""
    return task.regret(np.asarray(skill.miss_rate), np.asarray(skill.false_alarm_rate))


STANDARD_RULES = (
    Majority,
    LogOdds,
    CostWeighted,
    Linear,
    Quorum,
    Bayes,
    Confidence,
    Evidence,
    MostConfident,
    BestMember,
)


def ballots_for_votes(rule: Rule, skill: Skill, task: Task, members: int) -> np.ndarray:
    """What each member casts for a bare yes and a bare no, as (2, members)."""
    votes = (BareVote(np.full(members, vote, np.int32), skill) for vote in (1, -1))
    ballots = [checked_ballot(rule, rule.ballot(vote, skill, task), members) for vote in votes]
    return np.array(ballots, dtype=float)


class Ballots(dict[str, Floats]):
    """One member's, by rule."""

    def __missing__(self, rule: str) -> Floats:
        raise InputError(
            f"ballots: has none for '{rule}'. A run keeps none, to save memory; "
            "note them in your member's `vote`, or in an interaction's `on_weigh`"
        )


def checked_ballot(rule: Rule, ballot: Array, size: int) -> Floats:
    """Refuses a NaN, which the pool would quietly take for a tie."""
    if np.shape(ballot) != (size,) or np.isnan(ballot.min()):
        raise InputError(
            f"rule '{rule.label}': a ballot is NaN, or there is not one for each vote; "
            "check the rule's `ballot`, the sensor's `llr` and `skill`, and the member's `weigh`"
        )
    return np.asarray(ballot, float)


def checked_verdict(label: str, pool: Pool) -> Floats:
    """Refuses what would be priced wrongly, such as -1 for no."""
    if is_built_in(type(pool)):
        return pool.verdict()
    verdict = np.asarray(pool.verdict(), dtype=float)
    if verdict.shape != (pool.size,) or not np.all((verdict >= 0) & (verdict <= 1)):
        raise InputError(
            f"rule '{label}': {type(pool).__name__}.verdict must give each replicate group "
            "1 for yes, 0 for no, or a share between them for a tie"
        )
    return verdict
