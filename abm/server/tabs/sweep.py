"""Loss against one setting, with all the others as they stand."""

from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.config.errors import InputError, counted
from abm.config.settings import as_key
from abm.engine.sampling import Blocks, Sampler
from abm.experiments.run import RunResult
from abm.scenario.definition import Scenario
from abm.server import budget
from abm.server.chart import Chart, ChartAxis, padded
from abm.server.controls import Control
from abm.server.edits import edited
from abm.server.history import Versions
from abm.server.live import Live
from abm.server.markup import NEITHER, calculated, card, colour, grid, keyed, legend, short, tag
from abm.server.tabs.base import Tab
from abm.server.tabs.sweep_range import SweepRange, own_ranges, spaced, usual_range
from abm.views.page import Table, number

DECISIONS = 20_000
_LONGER = 20
"""Up to so many times more for a group with a long life, whose decisions are much alike."""
_SCALES = ("linear", "log")


@dataclass
class Estimate:
    """One rule's loss at one value, with its 95% interval or the error of its calculation."""

    loss: float
    loss_low: float
    loss_high: float
    method: str
    groups: int = 0
    decisions: int = 0

    def __str__(self) -> str:
        if self.method == "sampled":
            doubt = max(self.loss - self.loss_low, self.loss_high - self.loss)
            return f"{number(self.loss, 3)} ± {number(doubt, 2)}"
        return calculated(self.loss, self.method == "approximate")


def _estimates(result: RunResult) -> dict[str, Estimate]:
    found = {}
    for rule, stats in result.rules.items():
        if exact := result.exact.get(rule):
            method = "approximate" if exact.error else "exact"
            ends = exact.loss - exact.error, exact.loss + exact.error
            found[rule] = Estimate(exact.loss, *ends, method)
        else:
            (low, high), groups = stats["loss_interval"], result.trials
            decisions = groups * result.scenario.steps
            found[rule] = Estimate(stats["loss"], low, high, "sampled", groups, decisions)
    return found


class SweepTab(Tab):
    name = "Sweep"
    _chosen = ""
    _typed: SweepRange | None = None
    """The user's range, which outlasts edits of the scenario."""

    def restart(self, versions: Versions, controls: dict[str, Control]) -> None:
        self._versions = versions
        self._settings = {key: each for key, each in controls.items() if each.low is not None}
        if self._chosen not in self._settings:
            self._chosen, self._typed = "", None
        self._begin()

    def _begin(self) -> None:
        self.points: dict[float, dict[str, Estimate]] = {}
        self._refused: list[str] = []
        self._range = self._typed
        self.work = self._sweep()

    # These two wait until the view is open, so that they do not slow every edit.
    @property
    def control(self) -> Control:
        """That of the setting which is varied."""
        if not self._chosen:
            spelt = {as_key(key): key for key in self._settings}
            keys = [*own_ranges(self._versions[0]), *spelt]
            self._chosen = next(spelt[key] for key in keys if key in spelt)
        return self._settings[self._chosen]

    @property
    def range(self) -> SweepRange:
        """The values that it takes."""
        if self._range is None:
            own = own_ranges(self._versions[0]).get(as_key(self.control.key))
            self._range = own or usual_range(self.control, self._allows)
        return self._range

    def knobs(self, live: Live) -> list[Control]:
        scale = _SCALES[self.range.log]
        return [
            Control("setting", "vary", "choice", self.control.key, options=list(self._settings)),
            Control("from", "from", "number", self.range.low),
            Control("to", "to", "number", self.range.high),
            Control("scale", "scale", "choice", scale, options=list(_SCALES)),
            Control("download", "Download this sweep", "download"),
        ]

    def turn(self, key: str, value: Any) -> None:
        if key == "setting":
            self._chosen, self._typed = self._settings[value].key, None
        else:
            self._typed = self._range_with(key, value)
        self._begin()

    def _range_with(self, key: str, value: Any) -> SweepRange:
        ends, log = {"from": self.range.low, "to": self.range.high}, self.range.log
        if key == "scale":
            log = value == "log"
        elif value is None or not abs(value) < 1e15:
            raise InputError(f"{key}: give the number at that end of the sweep")
        else:
            ends[key] = value
        if ends["from"] >= ends["to"] and key != "scale":  # the other end makes way
            width = self.range.high - self.range.low
            ends |= {"to": value + width} if key == "from" else {"from": value - width}
        low, high = sorted(ends.values())
        if key == "scale" and log and low <= 0:
            raise InputError("scale: a log scale has no 0; first set from to a number above 0")
        return spaced(self.control, low, high, log and low > 0)

    def _at(self, value: float) -> Scenario:
        whole = self.control.kind == "whole" and value == round(value)
        scenario = edited(self._versions, self.control.key, round(value) if whole else value)
        budget.check_size(scenario)
        return scenario

    def _allows(self, value: float) -> bool:
        try:
            self._at(value)
        except InputError:
            return False
        return True

    def _sweep(self) -> budget.Work:
        for done, value in enumerate(values := self.range.values):
            try:
                point = self._at(value)
                setup = budget.trials_for(point, DECISIONS * min(point.steps, _LONGER)).prepared()
                solved, tally = budget.quick_losses(setup), None
                if len(solved) < len(setup.all_rules):
                    with closing(Blocks(Sampler(setup))) as blocks:
                        yield from budget.step_through(blocks)
                        tally = blocks.tally
                self.points[value] = _estimates(RunResult(setup, tally, solved))
            except InputError as error:
                self._refused.append(str(error))
            yield (done + 1) / len(values)

    def curve(self, rule: str) -> np.ndarray:
        """Rows of value, loss and the ends of its interval, at the points that score this rule."""
        own = {value: each[rule] for value, each in self.points.items() if rule in each}
        rows = [[value, x.loss, x.loss_low, x.loss_high] for value, x in own.items()]
        return np.reshape(rows, (-1, 4)).T

    def figures(self) -> list[dict[str, Any]]:
        if self.work or not self.points:
            raise InputError("download: wait until the sweep has finished with some points")
        return [
            {self.control.key: value, "rule": rule} | vars(estimate)
            for value, each in self.points.items()
            for rule, estimate in each.items()
        ]

    def draw(self, live: Live) -> Markup:
        title = f"Loss against {self.control.key}"
        if self._refused and len(self.points) < 2 and not self.work:
            return card(title, f"It cannot be varied here: {self._refused[0]}")
        # A value may call for a rule that the scenario has no use for now.
        rules = list(dict.fromkeys(chain(live.model.rules, *self.points.values())))
        about = "Working…" if self.work else "Point at the chart to read it."
        left_out = [f"Left out {len(self._refused)}, such as: {x}" for x in self._refused[:1]]
        parts = self._chart(rules), legend(rules), tag("p.about", left_out)
        chart = card(title, about, *parts)
        about = "± covers a sample's 95% interval. ≈ is approximate."
        return tag("div.pair", chart, card("The figures", about, grid(self._table(rules))))

    def _chart(self, rules: list[str]) -> Chart:
        control, curves = self.control, [self.curve(rule) for rule in rules]
        losses = np.hstack(curves)[1:] if self.points else [0, 1]
        x = ChartAxis(control.key, self.range.values, self.range.log, control.kind == "whole")
        chart = Chart(x, ChartAxis("loss per decision", padded(losses)), height=340)
        if (now := control.value) is not None and self.range.low <= now <= self.range.high:
            chart.upright(now, NEITHER)
            chart.note(now, "now")
        for place, (values, loss, low, high) in enumerate(curves):
            chart.band(values, low, high, colour(place))
            chart.series(values, loss, place)
        chart.readouts({value: _readout(value, each) for value, each in self.points.items()})
        return chart

    def _table(self, rules: list[str]) -> Table:
        names = [keyed(rule, colour(place)) for place, rule in enumerate(rules)]
        rows = [
            [number(value, 12), *(str(each.get(rule, "–")) for rule in rules), _basis(each)]
            for value, each in self.points.items()
        ]
        return Table([self.control.label, *names, "based on"], rows)


def _basis(point: dict[str, Estimate]) -> str:
    groups = max(each.groups for each in point.values())
    return counted(groups, "group") if groups else "calculation"


def _readout(value: float, point: dict[str, Estimate]) -> list[str]:
    lines = [f"{short(rule, 20)}: {each}" for rule, each in point.items()]
    return [f"at {number(value, 12)}, from {_basis(point)}", *lines]
