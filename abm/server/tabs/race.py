"""Opinions arriving one by one, until each rule that stops early has heard enough."""

from typing import Any

import numpy as np
from markupsafe import Markup

from abm.interaction.arrivals import Early
from abm.interaction.stopping import Stopping
from abm.scenario.definition import Scenario
from abm.server.chart import Chart, ChartAxis
from abm.server.controls import Control
from abm.server.live import Live
from abm.server.markup import INK, NO, YES, card, grid, join, legend, tag
from abm.server.observer import Decision, first
from abm.server.tabs.base import Tab
from abm.server.tabs.decision import banner
from abm.views.page import Table, number

_MOST_MOMENTS = 30


def _pools(live: Live) -> dict[str, Early]:
    return {label: pool for label, pool in live.model.pools.items() if isinstance(pool, Early)}


def moments(live: Live) -> np.ndarray:
    """The times that are shown: the start, and arrivals up to the last verdict of these rules."""
    pools = _pools(live).values()
    times = np.unique([0.0, *(x for each in pools for x in each.times[0][each.heard(0)])])
    return times[np.unique(np.linspace(0, times.size - 1, _MOST_MOMENTS).round().astype(int))]


class RaceTab(Tab):
    name = "Race"
    _decision: Decision | None = None
    _moment = 0

    def suits(self, scenario: Scenario) -> bool:
        return any(isinstance(rule, Stopping) for rule in scenario.all_rules)

    def _last_moment(self, live: Live) -> int:
        """A new decision is shown from its start."""
        if self._decision is not live.decision:
            self._decision, self._moment = live.decision, 0
        last = moments(live).size - 1
        self._moment = min(self._moment, last)
        return last

    def step(self, live: Live, decisions: int) -> None:
        """Go on to the next arrival, and after the last to a new decision."""
        if self._last_moment(live) > self._moment:
            self._moment += 1
        else:
            live.step(decisions)

    def knobs(self, live: Live) -> list[Control]:
        last = self._last_moment(live)
        return [Control("moment", "course of the race", "slider", self._moment, low=0, high=last)]

    def turn(self, key: str, value: Any) -> None:
        self._moment = max(int(value), 0)

    def draw(self, live: Live) -> Markup:
        self._last_moment(live)
        times = moments(live)
        now, end = times[self._moment], times[-1]
        races = [_race(label, pool, now, end) for label, pool in _pools(live).items()]
        rows = [
            [rule, number(first(live.model.times[rule])), number(x["mean_time"]), number(x["loss"])]
            for rule, x in live.stats["rules"].items()
        ]
        table = grid(Table(["rule", "time now", "mean time so far", "loss so far"], rows))
        about = "Members with no time of their own are asked one by one, and take one unit each."
        return join(
            [banner(live), tag("div.pair", races), card("Who waits how long", about, table)]
        )


def course(pool: Early) -> tuple[np.ndarray, np.ndarray]:
    """The times of the arrivals that it heard, from 0, and its curves after each."""
    heard = np.flatnonzero(pool.heard(0))
    heard = heard[np.argsort(pool.times[0][heard])]
    times, ballots = np.append(0, pool.times[0][heard]), np.append(0, pool.ballots[heard, 0])
    if pool.by_side:
        return times, np.cumsum([np.maximum(ballots, 0), np.maximum(-ballots, 0)], axis=1)
    with np.errstate(invalid="ignore"):  # opposed certainties cancel
        return times, np.nan_to_num(np.cumsum(ballots) - pool.threshold, False, 0, np.inf, -np.inf)[
            None
        ]


def _race(label: str, pool: Early, now: float, end: float) -> Markup:
    times, curves = course(pool)
    goal = min(pool.enough, len(pool.ballots)) if pool.by_side else pool.enough
    top = 1.2 * max(goal, np.abs(curves[np.isfinite(curves)]).max(initial=0), 0.1)
    if pool.by_side:
        up, names = ChartAxis("votes", [0, top], whole=True), ["for yes", "for no"]
    else:
        up, names = ChartAxis("log-odds, with prior and costs", [-top, top]), []
    chart = Chart(ChartAxis("time", [0, 1.05 * end or 1]), up, height=260)
    for side, paint in ((1, INK),) if pool.by_side else ((1, YES), (-1, NO)):
        chart.level(side * goal, paint)
    shown, until = times <= now, min(now, times[-1])
    steps = np.append(np.repeat(times[shown], 2)[1:], until)
    looks = ((YES, 4), (NO, 2)) if pool.by_side else ((INK, 2),)  # so that equal counts both show
    for curve, (paint, width) in zip(curves[:, shown], looks, strict=True):
        chart.line(steps, np.repeat(curve, 2), paint, stroke_width=width)
        chart.dots(until, curve[-1], paint, 2 + 1.2 * width)
    count = int(shown.sum()) - 1
    about = f"Has heard {count:,} of {len(pool.ballots):,}, and "
    about += f"stopped at time {times[-1]:.3g}." if now >= times[-1] else "waits for more."
    return card(
        label, about + " It stops at the dashes.", chart, legend(names, [YES, NO][: len(names)])
    )
