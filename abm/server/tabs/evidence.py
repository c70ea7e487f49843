"""The group's Bayes factor in each state of the world, and what a threshold on it brings."""

from contextlib import closing
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.config.errors import InputError
from abm.engine.sampling import Blocks
from abm.experiments.evidence import calculated, closed_forms
from abm.experiments.evidence.bayes_factors import BayesFactors
from abm.experiments.evidence.pooled import gathered, pooling, sampler
from abm.experiments.evidence.thresholds import positive_predictive_power
from abm.interaction import Deliberation
from abm.scenario.definition import Scenario
from abm.server import budget
from abm.server.chart import Chart, ChartAxis
from abm.server.controls import Control
from abm.server.live import Live
from abm.server.markup import INK, NEITHER, NO, YES, card, grid, join, legend, tag
from abm.server.tabs.base import Tab
from abm.validity import doubts
from abm.views.page import Table, number, share

TRIALS = 100_000
_LIVING_DECISIONS = 2_000_000
_STOPS = tuple(np.arange(-200, 201) / 10)
"""The slider's usual stops, at which the histogram has an edge and so gives the rates exactly."""


class EvidenceTab(Tab):
    name = "Evidence"
    seen: BayesFactors | None = None
    threshold = 0.0
    """On ln B."""

    def restart(self, scenario: Scenario, controls: dict[str, Control]) -> None:
        self.seen = None
        self._pooled = pooling(scenario.without(Deliberation.kind), None)
        self.work = self._gather()

    def _gather(self) -> budget.Work:
        pooled = self._pooled
        levels = (*_STOPS, -pooled.task.bias)
        quick = not closed_forms.obstacle(pooled) or budget.lists_quickly(pooled)
        if quick and not calculated.obstacle(pooled):
            self.seen = calculated.solve(pooled, levels)
        if self.seen:
            return
        setup = budget.trials_for(pooled, _LIVING_DECISIONS if pooled.steps > 1 else TRIALS)
        with closing(Blocks(sampler(setup, levels))) as blocks:
            for done in budget.step_through(blocks):
                if blocks.tally.sums and (seen := gathered(blocks.tally)).cases.all():
                    self.seen = seen
                yield done

    def knobs(self, live: Live) -> list[Control]:
        low, high = self.seen.span()[[0, -1]] if self.seen else (-5, 5)
        step = max(0.1, 10.0 ** np.floor(np.log10((high - low) / 50)))
        slider = Control("threshold", "say yes if ln B is at least", "number", self.threshold)
        slider.low, slider.high, slider.step = step * np.floor(low / step), float(high), step
        return [slider]

    def turn(self, key: str, value: Any) -> None:
        if value is None or not abs(value) < 1e12:
            raise InputError("threshold: give a value of ln B, such as 2.3 for odds of 10 to 1")
        self.threshold = value

    def rates(self) -> dict[str, float]:
        """What saying yes from the threshold on would bring."""
        assert self.seen
        task, edges = self._pooled.task, self.seen.edges
        level = edges[edges.searchsorted(self.threshold)]
        (misses, power), (_, alarms) = self.seen.between([level])
        return {
            "level": level,
            "power": power,
            "false_alarm_rate": alarms,
            "ppp": positive_predictive_power(task.prior, power, alarms),
            "loss": task.expected_loss(misses, alarms),
        }

    def draw(self, live: Live) -> Markup:
        if self.seen is None:
            why = "Working…" if self.work else "Only one state came up; change the prior."
            return card("The weight of evidence", why)
        rates, seen, bias = self.rates(), self.seen, self._pooled.task.bias
        how = f"From {seen.cases.sum():,.0f} groups."
        if seen.exact:
            how = f"Calculated, to {seen.error:.2%}." if seen.error else "Exact."
        if live.setup.steps > 1:
            how += " At the end of their life."
        if Deliberation.of(live.setup):
            how += " Before any talk."
        key = legend(["when the truth is yes", "when it is no"], [YES, NO])
        about = f"B is the odds that all the members' evidence gives for yes. {how}"
        spread = card("The distribution of ln B", about, _histogram(seen, rates["level"]), key)
        about = "Each threshold trades power for false alarms. The dot is yours."
        roc = card("The ROC curve", about, _roc(seen, rates))
        if caveats := doubts(self._pooled):
            about = f"B need not be a true Bayes factor here: {'; '.join(caveats)}."
        elif np.isfinite(bias):
            about = f"With this prior and these costs, ln B ≥ {0 - bias:.3g} loses least."
        else:
            about = "With this prior and these costs, no evidence changes the best bet."
        return join([tag("div.pair", spread, roc), card("At this threshold", about, _table(rates))])


def _histogram(seen: BayesFactors, level: float) -> Chart:
    edges = seen.span(70)
    density = seen.between(edges)[:, 1:-1] / np.diff(edges)
    chart = Chart(
        ChartAxis("ln B", edges), ChartAxis("density", [0, 1.15 * density.max()]), height=330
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


def _roc(seen: BayesFactors, rates: dict[str, float]) -> Chart:
    power, alarms = seen.above(np.union1d(seen.span(300), [rates["level"]]))
    ends = [-0.01, 1.02]
    chart = Chart(ChartAxis("false-alarm rate", ends), ChartAxis("power", ends), height=350)
    chart.line([0, 1], [0, 1], NEITHER, dashed=True)
    chart.text(0.5, 0.5, "guessing", down=12)
    chart.line(np.r_[1, alarms, 0], np.r_[1, power, 0], INK)
    chart.dots(rates["false_alarm_rate"], rates["power"], YES, 7)
    return chart


def _table(rates: dict[str, float]) -> Markup:
    level, ppp = rates["level"], None if np.isnan(rates["ppp"]) else rates["ppp"]
    columns = {
        "Bayes factor B": number(np.exp(level), 3) if abs(level) < 700 else f"exp({level:.5g})",
        "power: yes when it is yes": share(rates["power"]),
        "false alarms: yes when it is no": share(rates["false_alarm_rate"]),
        "PPP: a yes is right": share(ppp),
        "loss": number(rates["loss"]),
    }
    return grid(Table(list(columns), [[tag("big", cell) for cell in columns.values()]]))
