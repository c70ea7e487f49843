"""Opinions spreading over the network, a round, a turn or a wave of decisions at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from markupsafe import Markup

from abm.interaction import Deliberation
from abm.interaction.cascade import CascadePool
from abm.interaction.herding import Herd
from abm.interaction.talk import DeliberationPool, Talk
from abm.interaction.turns import InTurn
from abm.scenario.definition import Scenario
from abm.server.chart import Chart, ChartAxis
from abm.server.controls import Control
from abm.server.live import Live
from abm.server.markup import INK, NEITHER, NO, YES, card, grid, join, legend, side, tag
from abm.server.observer import Decision, first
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

    @property
    def unit(self) -> str:
        """What a moment is."""
        return {Talk: "round", CascadePool: "wave"}.get(type(self.pool), "turn")

    @cached_property
    def _decided_at(self) -> np.ndarray:
        """The wave or turn of each member who decides once."""
        if isinstance(self.pool, CascadePool):
            return self.pool.waves[0]
        assert isinstance(self.pool, InTurn)
        return np.argsort([first(seats) for seats in self.pool.order]) + 1

    @cached_property
    def moments(self) -> np.ndarray:
        """The rounds of talk, the waves of decisions or the turns that are shown."""
        pool = self.pool
        last = int(
            pool.after(pool.rounds)[1][0] if isinstance(pool, Talk) else self._decided_at.max()
        )
        if last < _MOST_MOMENTS:
            return np.arange(last + 1)
        return np.unique(np.geomspace(1, last + 1, _MOST_MOMENTS).round().astype(int)) - 1

    @cached_property
    def views(self) -> np.ndarray:
        """Each member's view at each moment, as (moments, members); 0 for one who has none."""
        pool = self.pool
        if isinstance(pool, Talk):
            return np.array([pool.after(int(rounds))[0][0] for rounds in self.moments])
        return pool.views[0] * (self._decided_at <= self.moments[:, None])

    def turn_in_words(self, turn: int) -> str:
        """What the member whose turn it is sensed and said, and what the votes so far reveal."""
        if not isinstance(self.pool, InTurn) or not turn:
            return ""
        seat, words = first(self.pool.order[turn - 1]), {1: "yes", -1: "no", 0: "nothing"}
        own, said = words[self.decision.votes[seat]], words[self.pool.views[0, seat]]
        name, link = self.decision.members[seat].agent.name, "and" if own == said else "but"
        text = f"{name} sensed {own}, {link} says {said}."
        if isinstance(self.pool, Herd):
            text += f" The votes so far reveal an llr of {self.pool.public[turn - 1] + 0:.3g}."
        return text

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
        unit = course.unit
        title = f"{unit.capitalize()} {now:,} of {end:,}"
        if isinstance(pool := course.pool, CascadePool):
            title += f", at time {pool.times[0][pool.waves[0] <= now].max(initial=0):.3g}"
        if len(course.decision.members) <= MOST_NODES:
            about = (
                "Larger dots are more accurate. A dark rim marks a mind just made up or changed."
            )
            if course.pool.graphs.directed:
                about += " Arrows point to the listener."
            said = tag("p", course.turn_in_words(now) or Markup("&nbsp;")) if unit == "turn" else ""
            graph = card(title, about, said, _graph(course, self._moment), _key())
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
    if course.pool.graphs.directed:
        parts.append(tag("path", d="".join(map(_arrow_head, ends)), fill=INK))
    radii = np.clip(60 / np.sqrt(len(views)), 4, 14) * (0.6 + 1.8 * abs(decision.accuracy - 0.5))
    for i, member in enumerate(decision.members):
        hint = tag("title", f"{member.agent.name}: right {decision.accuracy[i]:.0%} of the time")
        rim = {"stroke": INK, "stroke_width": 2.5} if changed[i] else {"stroke": "white"}
        x, y = places[i]
        parts.append(tag("circle", hint, cx=x, cy=y, r=radii[i], fill=side(views[i]), **rim))
    return tag("svg.network", parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}")


def _arrow_head(ends: list[float]) -> str:
    """A little way from the listener, who is the first end."""
    listener, speaker = complex(*ends[:2]), complex(*ends[2:])
    back = (speaker - listener) / (abs(speaker - listener) or 1)
    tip = listener + 0.35 * (speaker - listener)
    corners = (tip, tip + back * (9 + 4j), tip + back * (9 - 4j))
    return "M" + "L".join(f"{x.real:.0f},{x.imag:.0f}" for x in corners) + "z"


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
