"""Loss against one setting, with all the others as they stand."""

from contextlib import closing
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.config.errors import InputError
from abm.engine.sampling import Blocks, Sampler
from abm.experiments.estimates import Stats
from abm.experiments.run import RunResult
from abm.scenario.definition import Scenario
from abm.server import budget
from abm.server.chart import Chart, ChartAxis, padded
from abm.server.controls import Control
from abm.server.edits import edited
from abm.server.live import Live
from abm.server.markup import NEITHER, card, colour, legend, tag
from abm.server.tabs.base import Tab

POINTS = 25
DECISIONS = 20_000


class SweepTab(Tab):
    name = "Sweep"
    key = ""
    ends: dict[str, float]

    def restart(self, scenario: Scenario, controls: dict[str, Control]) -> None:
        self._scenario = scenario
        self._settings = {key: each for key, each in controls.items() if each.low is not None}
        if self.key not in self._settings:
            keys = [*(scenario.sweep or ()), *self._settings]
            self.turn("setting", next(key for key in keys if key in self._settings))
        self._begin()

    def knobs(self, live: Live) -> list[Control]:
        ends = [Control(end, end, "number", value) for end, value in self.ends.items()]
        return [Control("setting", "vary", "choice", self.key, options=list(self._settings)), *ends]

    def turn(self, key: str, value: Any) -> None:
        if key == "setting":
            control = self._settings[value]
            least = control.low or int(value.endswith(".count"))  # a group needs a member
            self.key, self.ends = value, {"from": least, "to": control.high or 0}
        elif value is None or not abs(value) < 1e15:
            raise InputError(f"{key}: give the number at that end of the sweep")
        else:
            self.ends[key] = value
        self._begin()

    def _begin(self) -> None:
        self.points: dict[float, dict[str, Stats]] = {}
        self._refused: list[str] = []
        self.work = self._sweep()

    def _values(self) -> list[Any]:
        low, high = sorted(self.ends.values())
        if (control := self._settings[self.key]).kind == "whole":
            values = range(int(low), int(high) + 1, int(control.step))
            return list(values[:: -(-len(values) // (POINTS + 1))])
        return sorted({float(f"{value:.12g}") for value in np.linspace(low, high, POINTS + 1)})

    def _sweep(self) -> budget.Work:
        for done, value in enumerate(values := self._values()):
            try:
                scenario = edited(self._scenario, self.key, value)
                budget.check_size(scenario)
                setup = budget.trials_for(scenario, DECISIONS).prepared()
                solved, tally = budget.quick_losses(setup), None
                if len(solved) < len(setup.all_rules):
                    with closing(Blocks(Sampler(setup))) as blocks:
                        yield from budget.step_through(blocks)
                        tally = blocks.tally
                self.points[value] = RunResult(setup, tally, solved).rules
            except InputError as error:
                self._refused.append(str(error))
            yield (done + 1) / len(values)

    def curves(self, rules: list[str]) -> dict[str, np.ndarray]:
        """By rule, rows of value, loss and the ends of its interval. Exact where it can be."""

        def loss(stats: Stats) -> list[float]:
            if stats["exact_loss"] is None:
                return [stats["loss"], *stats["loss_interval"]]
            return [stats["exact_loss"] + side * (stats["exact_error"] or 0) for side in (0, -1, 1)]

        return {
            rule: np.array([[value, *loss(each[rule])] for value, each in self.points.items()]).T
            for rule in rules
            if self.points and all(rule in each for each in self.points.values())
        }

    def draw(self, live: Live) -> Markup:
        curves, control = self.curves(list(live.model.rules)), self._settings[self.key]
        losses = np.ravel([curve[1:] for curve in curves.values()]) if curves else [0, 1]
        x = ChartAxis(self.key, list(self.ends.values()), whole=control.kind == "whole")
        chart = Chart(x, ChartAxis("loss per decision", padded(losses)), 960, 420)
        if control.value is not None and x.low <= control.value <= x.high:
            chart.upright(control.value, NEITHER)
            chart.text(
                control.value, np.inf, "now", "end" if control.value == x.high else "start", 10
            )
        for place, rule in enumerate(live.model.rules):
            if rule in curves:
                values, loss, low, high = curves[rule]
                chart.band(values, low, high, colour(place))
                chart.series(values, loss, place)
        about = f"Exact where known; elsewhere from {DECISIONS:,} decisions, with 95% intervals."
        if self.work:
            about += " Working…"
        left_out = [f"Left out {len(self._refused)}, such as: {x}" for x in self._refused[:1]]
        parts = chart, legend(list(live.model.rules)), tag("p.about", left_out)
        return card(f"Loss against {self.key}", about, *parts)
