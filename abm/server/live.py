"""One scenario in play: its model, and all that has been tallied since it started."""

from contextlib import closing
from typing import Any

from abm import exact
from abm.config.errors import InputError
from abm.experiments.estimates import Stats
from abm.experiments.run import RunResult
from abm.rules import Rule
from abm.scenario.definition import Scenario
from abm.server import budget
from abm.server.stage import ObservedModel

JUMP = 100_000
LONGEST_SEARCH = 1000
_LEARNING_GROUPS = 10_000
"""Enough for a smooth curve. Lives of over 100 steps get fewer."""
_SHOWN_BLOCKS = 2**40
"""Shown decisions draw from here on. Jumps draw from block 0 on."""


class Live:
    """Starts with one decision made, so that there is always something to show."""

    def __init__(self, scenario: Scenario) -> None:
        budget.check_size(scenario)
        self.model = ObservedModel(scenario)
        self.model.block = _SHOWN_BLOCKS
        self.setup = self.model.setup
        self.history: list[tuple[int, dict[str, Stats]]] = []
        """Each rule's figures after ever more decisions."""
        self._next_jump_block = 0
        self._most_shown = budget.groups_observed(self.setup)
        try:
            self.exact = exact.solve(self.setup) if budget.solves_quickly(self.setup) else {}
            self.step()
        except Exception:
            self.close()
            raise

    def step(self, decisions: int = 1) -> None:
        """Make some decisions and show one. Learning groups, always many, make one each."""
        learning = self.setup.learning
        wanted = _LEARNING_GROUPS * 100 // max(learning.steps, 100) if learning else decisions
        if self.model.age == 0:
            self.model.replicates = min(wanted, self._most_shown)
        self.model.step()
        self.decision = self.model.decision()
        self._take_stock()

    def jump(self) -> budget.Work:
        """Add `JUMP` decisions to the tallies, or as many more as it takes to finish a life."""
        yield from (
            self._live_on(self.setup.learning.steps) if self.setup.learning else self._sample()
        )
        for rule in self.unsolved:
            self.exact |= exact.solve(self.setup.model_copy(update={"rules": (rule,)}))
            self._take_stock()
            yield 1

    @property
    def unsolved(self) -> list[Rule]:
        """The rules whose exact loss is slow to find, and so waits for a jump."""
        rules = [rule for rule in self.setup.all_rules if rule.label not in self.exact]
        return [rule for rule in rules if not exact.obstacle(self.setup, rule)]

    def _live_on(self, life: int) -> budget.Work:
        lives = -(
            -(JUMP + self.model.age * self.model.replicates) // (life * self.model.replicates)
        )
        steps = lives * life - self.model.age
        for done in range(steps):
            self.step()
            yield done / steps

    def _sample(self) -> budget.Work:
        with closing(ObservedModel(budget.trials_for(self.setup, JUMP), observed=False)) as model:
            model.block = self._next_jump_block
            model.tally, model.calibration = self.model.tally, self.model.calibration
            for done in budget.step_through(model, made=self.decisions):
                self._next_jump_block = model.block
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
        setup, tally = self.setup, self.model.tally
        if setup.learning and not tally.sums:
            lived = setup.learning.model_copy(update={"steps": self.model.age})
            setup, tally = setup.model_copy(update={"learning": lived}), self.model.lives_so_far()
        self.tally, self.decisions = tally, int(tally["decisions"])
        self.result = RunResult(setup, tally, self.exact)
        if not self.history or self.decisions >= 1.05 * self.history[-1][0]:
            self.history.append((self.decisions, self.result.rules))
        self._stats: dict[str, Any] = {}

    @property
    def stats(self) -> dict[str, Any]:
        """What `abm run --json` would print of the decisions so far."""
        self._stats = self._stats or self.result.to_dict()
        return self._stats

    def close(self) -> None:
        """Let the model be freed."""
        self.model.close()
