"""The group's Bayes factor in each state of the world, and what a threshold on it brings."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.config.errors import InputError
from abm.engine.sampling import Blocks
from abm.experiments.evidence import calculated, closed_forms
from abm.experiments.evidence.bayes_factors import BayesFactors
from abm.experiments.evidence.pooled import gathered, pooling, sampler
from abm.experiments.evidence.thresholds import Stats, at_level
from abm.interaction import Deliberation
from abm.server import budget
from abm.server.chart import Chart, ChartAxis
from abm.server.controls import Control
from abm.server.history import Versions
from abm.server.live import Live
from abm.server.markup import INK, NEITHER, NO, YES, card, join, legend, tag
from abm.server.sliders import set_span, step_for, tidy
from abm.server.tabs.base import Tab
from abm.validity import doubts
from abm.views.page import number, share

TRIALS = 100_000
_LIVING_DECISIONS = 2_000_000
_RATES = {
    "power": "power: yes when it is yes",
    "false_alarm_rate": "false alarms: yes when it is no",
    "ppp": "PPP: a yes is right",
    "loss": "loss",
}
_STOPS = tuple({tidy(stop * 10.0**power) for power in range(-1, 5) for stop in range(-500, 501)})
"""A sample is counted at each of the slider's stops, so that a drag need not draw it again."""


class EvidenceTab(Tab):
    name = "Evidence"
    seen: BayesFactors | None = None
    threshold = 0.0
    """On ln B."""
    _levels: tuple[float, ...] = ()
    """The thresholds for which `seen` is being found. Between them it cannot give the rates."""

    def restart(self, versions: Versions, controls: dict[str, Control]) -> None:
        self.seen = None
        self._pooled = pooling(versions[0].without(Deliberation.kind), None)
        self.work = self._gather()

    def _gather(self) -> budget.Work:
        pooled = self._pooled
        self._levels = (self.threshold, -pooled.task.bias)
        quick = not closed_forms.obstacle(pooled) or budget.lists_quickly(pooled)
        if quick and not calculated.obstacle(pooled):
            self.seen = calculated.solve(pooled, self._levels)
            if self.seen:
                return
        self._levels += _STOPS
        setup = budget.trials_for(pooled, _LIVING_DECISIONS if pooled.steps > 1 else TRIALS)
        with closing(Blocks(sampler(setup, self._levels))) as blocks:
            for done in budget.step_through(blocks):
                if blocks.tally.sums and (seen := gathered(blocks.tally)).cases.all():
                    self.seen = seen
                yield done

    def knobs(self, live: Live) -> list[Control]:
        low, high = self.seen.span()[[0, -1]] if self.seen else (-5, 5)
        slider = Control("threshold", "say yes if ln B is at least", "number", self.threshold)
        slider.step = max(0.1, step_for(low, high))
        set_span(slider, low - slider.step, high + slider.step)
        return [slider]

    def turn(self, key: str, value: Any) -> None:
        if value is None or not abs(value) < 1e12:
            raise InputError("threshold: give a value of ln B, such as 2.3 for odds of 10 to 1")
        self.threshold = value
        if value not in self._levels:
            self.work = self._gather()

    def rates(self) -> Stats | None:
        """What the threshold brings, once that is known."""
        if self.seen is None or self.threshold not in self.seen.levels:
            return None
        return at_level(self.seen, self._pooled.task, self.threshold)

    def draw(self, live: Live) -> Markup:
        if self.seen is None:
            why = "Working…" if self.work else "Only one state came up; change the prior."
            return card("The weight of evidence", why)
        rates, seen, bias = self.rates(), self.seen, self._pooled.task.bias
        how = f"From {seen.cases.sum():,.0f} groups, with 95% intervals."
        if seen.exact:
            how = f"Calculated, to {seen.error:.2%}." if seen.error else "Exact."
        if live.setup.steps > 1:
            how += " At the end of their life."
        if Deliberation.of(live.setup):
            how += " Before any talk."
        key = legend(["when the truth is yes", "when it is no"], [YES, NO])
        about = "B is the odds that all the members' evidence gives for yes."
        spread = card("The distribution of ln B", about, _histogram(seen, self.threshold), key)
        about = "Each threshold trades power for false alarms. The dot is yours."
        roc = card("The ROC curve", about, _roc(seen, self.threshold, rates))
        if caveats := doubts(self._pooled):
            about = f"B need not be a true Bayes factor here: {'; '.join(caveats)}."
        elif np.isfinite(bias):
            about = f"With this prior and these costs, ln B ≥ {0 - bias:.3g} loses least."
        else:
            about = "With this prior and these costs, no evidence changes the best bet."
        figures = card("At this threshold", f"{how} {about}", _figures(seen, self.threshold, rates))
        return join([figures, tag("div.pair", spread, roc)])


def _histogram(seen: BayesFactors, level: float) -> Chart:
    edges = seen.span(70)
    density = seen.between(edges)[:, 1:-1] / np.diff(edges)
    chart = Chart(
        ChartAxis("ln B", edges), ChartAxis("density", [0, 1.15 * density.max()]), height=300
    )
    x = np.repeat(edges, 2)[1:-1]
    for heights, paint in zip(np.repeat(density, 2, axis=1), (YES, NO), strict=True):
        chart.band(x, 0, heights, paint, 0.2)
        chart.band(np.maximum(x, level), 0, heights, paint, 0.55)
        chart.line(x, heights, paint, stroke_width=1.2)
    chart.upright(level)
    if edges[0] < level < edges[-1]:
        chart.text(level, np.inf, "say yes", down=10)
        chart.text(level, np.inf, "say no", "end", down=10)
    return chart


def _roc(seen: BayesFactors, level: float, rates: Stats | None) -> Chart:
    power, alarms = seen.above(np.union1d(seen.span(300), [level]))
    ends = [-0.01, 1.02]
    chart = Chart(ChartAxis("false-alarm rate", ends), ChartAxis("power", ends), height=300)
    chart.line([0, 1], [0, 1], NEITHER, dashed=True)
    chart.text(0.5, 0.5, "guessing", down=12)
    chart.line(np.r_[1, alarms, 0], np.r_[1, power, 0], INK)
    if rates:
        chart.dots(rates["false_alarm_rate"], rates["power"], YES, 7)
    return chart


def _figures(seen: BayesFactors, level: float, rates: Stats | None) -> Markup:
    factor = number(np.exp(level), 3) if abs(level) < 700 else f"exp({level:.5g})"
    cells = [tag("div", "Bayes factor B", tag("big", factor))]
    for key, name in _RATES.items():
        shown, doubt = "…", ""
        if rates:
            write: Callable[[float | None], str] = number if key == "loss" else share
            shown = ("≈" if seen.error and rates[key] is not None else "") + write(rates[key])
            if not seen.exact:
                doubt = " to ".join(map(write, rates[f"{key}_interval"]))
        cells.append(tag("div", name, tag("big", shown), tag("small", doubt)))
    return tag("div.figures", cells)
