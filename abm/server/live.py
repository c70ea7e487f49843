"""One scenario in play: its model, and all that has been tallied since it started."""

import math
from contextlib import closing
from itertools import count
from typing import Any

from abm import exact, validity
from abm.config.errors import InputError
from abm.engine.sampling import Blocks, Sampler
from abm.experiments.estimates import Stats, cases_by_state
from abm.experiments.run import RunResult
from abm.model import GroupModel
from abm.rules import Rule
from abm.scenario.definition import Scenario
from abm.server import budget
from abm.server.observer import Decision, PageObserver

JUMP = 100_000
LONGEST_SEARCH = 1000
_LIVING_GROUPS = 10_000
"""Enough for a smooth curve. Lives of over 100 steps get fewer."""
_SHOWN_BLOCKS = 2**40
"""Shown decisions draw from here on. Jumps draw from block 0 on."""


class Live:
    """Starts with one decision made, so that there is always something to show."""

    def __init__(self, scenario: Scenario) -> None:
        budget.check_size(scenario)
        self.setup = scenario.prepared()
        self.observer = PageObserver(self.setup)
        self._shown = Blocks(self._sampler(self.setup), observed=True)
        self._shown_blocks = count(_SHOWN_BLOCKS)
        self.history: list[tuple[int, dict[str, Stats]]] = []
        """Each rule's figures after ever more decisions."""
        self._next_jump_block = 0
        self._tried: set[str] = set()
        self._most_shown = budget.groups_observed(self._shown.sampler)
        try:
            self._calculated = budget.quick_losses(self.setup)
            self.step()
        except Exception:
            self.close()
            raise

    def _sampler(self, scenario: Scenario) -> Sampler:
        """The page shows decisions and counts them, so states come as often as the prior says."""
        return Sampler(scenario, self.observer, balanced=False)

    @property
    def model(self) -> GroupModel:
        """The one whose decision is shown."""
        return self._shown.model

    @property
    def decision(self) -> Decision:
        """What its first replicate group did last."""
        return self.observer.decision

    def step(self, decisions: int = 1) -> None:
        """Make some decisions and show one. Groups with a life, always many, make one each."""
        steps = self.setup.steps
        if not hasattr(self._shown, "model") or self.model.age == steps:
            wanted = _LIVING_GROUPS * 100 // max(steps, 100) if steps > 1 else decisions
            self._shown.begin(next(self._shown_blocks), min(wanted, self._most_shown))
        self._shown.step()
        self._take_stock()

    def jump(self) -> budget.Work:
        """Add `JUMP` decisions to the tallies, or as many more as it takes to finish a life."""
        yield from self._live_on(self.setup.steps) if self.setup.steps > 1 else self._sample()
        for rule in self.unsolved:
            self._calculated |= exact.solve(self.setup, [rule])
            self._tried.add(rule.label)
            self._take_stock()
            yield 1

    @property
    def unsolved(self) -> list[Rule]:
        """The rules whose exact loss is slow to find, and so waits for a jump."""
        rules = [
            rule
            for rule in self.setup.all_rules
            if rule.label not in {*self._calculated, *self._tried}
        ]
        return [rule for rule in rules if not validity.exact_obstacle(self.setup, rule)]

    def _live_on(self, life: int) -> budget.Work:
        age, groups = self.model.age % life, self.model.replicates
        steps = math.ceil((JUMP + age * groups) / (life * groups)) * life - age
        for done in range(steps):
            self.step()
            yield done / steps

    def _sample(self) -> budget.Work:
        with closing(Blocks(self._sampler(budget.trials_for(self.setup, JUMP)))) as blocks:
            blocks.tally = self._shown.tally
            for done in budget.step_through(blocks, self._next_jump_block, made=self.decisions):
                self._next_jump_block += 1
                self._take_stock()
                yield done

    def find_disagreement(self) -> budget.Work:
        """Step until the rules disagree."""
        for tried in range(LONGEST_SEARCH):
            self.step()
            if self.decision.disputed:
                return
            yield tried / LONGEST_SEARCH
        raise InputError(f"No rule went against the first in {LONGEST_SEARCH:,} decisions.")

    def _take_stock(self) -> None:
        """Unfinished lives would count early steps too much, so they serve only until one ends."""
        midlife = not self._shown.tally.sums
        tally = self._shown.so_far() if midlife else self._shown.tally
        self.tally, self.decisions = tally, int(tally["decisions"])
        self.result = RunResult(self.setup, tally, self._calculated, midlife)
        self.exact = self.result.exact
        if not self.history or self.decisions >= 1.05 * self.history[-1][0]:
            self.history.append((self.decisions, self.result.rules))
        self._stats: dict[str, Any] = {}

    @property
    def stats(self) -> dict[str, Any]:
        """What `abm run --json` would print of the decisions so far."""
        self._stats = self._stats or self.result.to_dict()
        return self._stats

    def counts(self, rule: str) -> dict[str, float]:
        """How many decisions ended in each way. A tie counts half to each."""
        misses, alarms = (float(self.tally[x, rule]) for x in ("misses", "false_alarms"))
        positives, negatives = cases_by_state(self.tally)
        return {
            "hits": float(positives) - misses,
            "misses": misses,
            "false_alarms": alarms,
            "right_rejections": float(negatives) - alarms,
        }

    def close(self) -> None:
        """Let the model be freed."""
        self._shown.close()
