"""The Mesa model: a hidden state, members who vote on it, and the price of their verdicts.

Equation numbers are those of Marshall, Brown & Radford (2017), supplement.
"""

from abm.agents import Member
from abm.numerics.arrays import Floats, Values
from abm.pools import Pool
from abm.rules import Rule, checked_verdict
from abm.scaffold import roster
from abm.scaffold.replicates import ReplicatedModel
from abm.world import World


class GroupModel(ReplicatedModel):
    """One group, replicated: each `step()` makes one decision in each replicate.

    The replicates stay together for a life, which is one step unless an interaction asks for
    more. Then a fresh block of them begins, with traits drawn anew.

    A subclass may override any method. Its `__init__` must pass `**kwargs` on.

    Parameters
    ----------
    scenario
        Anything that `abm.load` takes.
    replicates
        How many groups decide side by side. Left out: 1,000, or fewer of a large group.
    seed, rng
        Two names for the seed. Left out: a fresh one, whatever the scenario says.
    observed
        Whether to keep members' ballots and to fill the `datacollector`.

    Examples
    --------
    >>> model = abm.GroupModel("experts-and-novices", replicates=1000, seed=1)
    >>> model.step()
    >>> model.losses["log-odds"] < model.losses["majority"]
    True
    """

    member_class = Member
    """The class of the members whose cohort names no `agent`."""
    world: World
    """The circumstances of the last decision."""
    pools: dict[str, Pool]
    """Each rule's ballots."""
    verdicts: dict[str, Floats]
    """Each rule's last decisions: 1 for yes, 0 for no, and between them for a tie."""
    times: dict[str, Values]
    """When each rule reached them."""
    losses: dict[str, float]
    """Each rule's mean loss in the last step."""

    def step(self) -> None:
        """Draw the world, let each member sense it and vote, then price each rule's verdict."""
        self.begin_step()
        self.world = World.draw(self)  # eq. 1
        for each in self.interactions:
            each.before_votes(self)
        self.open_pools()
        self.take_votes()  # eq. 2, 8, 9
        self.verdicts = {x: checked_verdict(x, pool) for x, pool in self.pools.items()}  # eq. 6
        self.times = self.scorecard.stopwatch.read(self)
        self.losses = self.scorecard.add_step(self.world, self.verdicts, self.times)  # eq. 3
        self.age += 1
        for each in self.interactions:
            each.after_verdicts(self)
        self.end_step()

    def open_pools(self) -> None:
        """Give each rule an empty pool."""
        self.rules = {label: self.rule_for(rule) for label, rule in self.rules.items()}
        self.pools = {label: self.pool_for(rule) for label, rule in self.rules.items()}

    def rule_for(self, rule: Rule) -> Rule:
        """The rule for this decision, if its weights depend on the whole group's skills."""
        return rule.for_skills(member.known_skill(rule) for member in self.members)

    def pool_for(self, rule: Rule) -> Pool:
        """The rule's own pool, unless an interaction offers another."""
        for each in self.interactions:
            if (pool := each.pool_for(self, rule)) is not None:
                return pool
        return rule.pool(self.replicates, len(self.members), self.task)

    def take_votes(self) -> None:
        """Step every agent in the order of their creation, members or not."""
        with roster.unchanged(self):
            self.agents.do("step")
        for member in self.members:
            self.scorecard.add_time(member)
