"""Opinions spreading over the network, a round or a wave of decisions at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from markupsafe import Markup

from abm.interaction import Deliberation
from abm.interaction.cascade import Cascade
from abm.interaction.talk import DeliberationPool, Talk
from abm.scenario.definition import Scenario
from abm.server.chart import Chart, ChartAxis
from abm.server.controls import Control
from abm.server.live import Live
from abm.server.markup import INK, NEITHER, NO, YES, card, grid, join, legend, side, tag
from abm.server.observer import Decision
from abm.server.tabs.base import Tab
from abm.server.tabs.decision import banner
from abm.views.page import table_of

MOST_NODES = 200
_MOST_MOMENTS = 30
_WIDTH, _HEIGHT = 480, 400


@dataclass
class Course:
    """How the deliberation of one decision went."""

    decision: Decision
    pool: DeliberationPool

    @cached_property
    def moments(self) -> np.ndarray:
        """The rounds of talk, or the waves of decisions, that are shown."""
        pool = self.pool
        assert isinstance(pool, Talk | Cascade)
        taken = pool.after(pool.rounds)[1] if isinstance(pool, Talk) else pool.waves.max(axis=1)
        rounds = int(taken[0])
        if rounds < _MOST_MOMENTS:
            return np.arange(rounds + 1)
        return np.unique(np.geomspace(1, rounds + 1, _MOST_MOMENTS).round().astype(int)) - 1

    @cached_property
    def views(self) -> np.ndarray:
        """Each member's view at each moment, as (moments, members); 0 for one who has none."""
        pool = self.pool
        if isinstance(pool, Talk):
            return np.array([pool.after(int(rounds))[0][0] for rounds in self.moments])
        assert isinstance(pool, Cascade)
        return pool.views[0] * (pool.waves[0] <= self.moments[:, None])

    @cached_property
    def edges(self) -> list[tuple[int, int]]:
        return self.pool.graphs.edges(0)

    @cached_property
    def places(self) -> np.ndarray:
        """Where each member is drawn."""
        graph = nx.empty_graph(self.pool.graphs.members)
        graph.add_edges_from(self.edges)
        if nx.density(graph) > 0.5 or len(graph) < 3:
            found = nx.circular_layout(graph)
        else:
            # Pieces of a graph would otherwise be laid infinitely far apart.
            apart = nx.floyd_warshall_numpy(graph)
            apart[np.isinf(apart)] = apart[np.isfinite(apart)].max() + 1
            found = nx.kamada_kawai_layout(
                graph, {i: dict(enumerate(x)) for i, x in enumerate(apart)}
            )
        places = np.array([found[member] for member in graph])
        places = (places - places.min(axis=0)) / (np.ptp(places, axis=0) + 1e-9)
        return 22 + places * (_WIDTH - 44, _HEIGHT - 44)


class NetworkTab(Tab):
    name = "Network"
    _course: Course | None = None
    _moment = 0

    def suits(self, scenario: Scenario) -> bool:
        return Deliberation.of(scenario) is not None

    def course(self, live: Live) -> Course:
        """The deliberation of the last decision, from its start if it is new."""
        if self._course is None or self._course.decision is not live.decision:
            pool = next(
                pool for pool in live.model.pools.values() if isinstance(pool, DeliberationPool)
            )
            self._course, self._moment = Course(live.decision, pool), 0
        return self._course

    def step(self, live: Live, decisions: int) -> None:
        """Go on to the next moment, and after the last to a new decision."""
        if self.course(live).moments.size > self._moment + 1:
            self._moment += 1
        else:
            live.step(decisions)

    def knobs(self, live: Live) -> list[Control]:
        last = self.course(live).moments.size - 1
        return [Control("moment", "course of the talk", "slider", self._moment, low=0, high=last)]

    def turn(self, key: str, value: Any) -> None:
        assert self._course
        self._moment = int(np.clip(int(value), 0, self._course.moments.size - 1))

    def draw(self, live: Live) -> Markup:
        course = self.course(live)
        now, end = course.moments[self._moment], course.moments[-1]
        unit = "wave" if isinstance(course.pool, Cascade) else "round"
        title = f"{unit.capitalize()} {now:,} of {end:,}"
        if isinstance(pool := course.pool, Cascade):
            title += f", at time {pool.times[0][pool.waves[0] <= now].max(initial=0):.3g}"
        if len(course.decision.members) <= MOST_NODES:
            about = (
                "Larger dots are more accurate. A dark rim marks a mind just made up or changed."
            )
            graph = card(title, about, _graph(course, self._moment), _key())
        else:
            graph = card(title, f"A network of over {MOST_NODES} members is summarised, not drawn.")
        stats = grid(table_of("deliberation", live.stats["deliberation"]))
        beside = tag(
            "div.column",
            card("Who thinks what", "Step and Play follow the talk.", _shares(course, now, unit)),
            card("So far", "Over all decisions.", stats),
        )
        return join([banner(live), tag("div.pair", graph, beside)])


def _key() -> Markup:
    return legend(["thinks yes", "thinks no", "no view yet"], [YES, NO, NEITHER])


def _graph(course: Course, moment: int) -> Markup:
    places, views, decision = course.places, course.views[moment], course.decision
    changed = views != course.views[max(moment - 1, 0)]
    ends = places[np.array(course.edges, int).reshape(-1, 2)].reshape(-1, 4).tolist()
    links = "".join("M{:.0f},{:.0f}L{:.0f},{:.0f}".format(*each) for each in ends)
    faint = float(np.clip(200 / (len(ends) + 1), 0.03, 1))
    parts = [tag("path", d=links, stroke=NEITHER, stroke_width=faint)]
    radii = np.clip(60 / np.sqrt(len(views)), 4, 14) * (0.6 + 1.8 * abs(decision.accuracy - 0.5))
    for i, member in enumerate(decision.members):
        hint = tag("title", f"{member.agent.name}: right {decision.accuracy[i]:.0%} of the time")
        rim = {"stroke": INK, "stroke_width": 2.5} if changed[i] else {"stroke": "white"}
        x, y = places[i]
        parts.append(tag("circle", hint, cx=x, cy=y, r=radii[i], fill=side(views[i]), **rim))
    return tag("svg.network", parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}")


def _shares(course: Course, now: float, unit: str) -> Chart:
    x = ChartAxis(unit, [0, 1.1 * course.moments[-1] + 0.5], whole=True)
    chart = Chart(x, ChartAxis("share of members", [0, 1]), height=200)
    # A view holds from one moment to the next.
    moments = np.append(np.repeat(course.moments, 2)[1:], np.inf)
    yes, no = (np.repeat(np.mean(course.views == view, axis=1), 2) for view in (1, -1))
    chart.band(moments, 0, yes, YES, 0.85)
    chart.band(moments, 1 - no, 1, NO, 0.85)
    chart.upright(now)
    return chart
