"""How weights are learned over the life of a group."""

import numpy as np
from markupsafe import Markup

from abm.interaction import Learning, learning_curves
from abm.scenario.definition import Scenario
from abm.server.chart import Chart, ChartAxis, padded
from abm.server.live import Live
from abm.server.markup import NEITHER, YES, card, colour, grid, join, legend, short, tag
from abm.server.observer import first
from abm.server.tabs.base import Tab

_MOST_POINTS = 200


class LearningTab(Tab):
    name = "Learning"

    def suits(self, scenario: Scenario) -> bool:
        return Learning.of(scenario) is not None

    def draw(self, live: Live) -> Markup:
        paying = paying_steps(live)
        table = learning_curves.table(live.stats["learning"])
        table.columns.append("could be from step")
        for rule, row in zip(live.stats["learning"]["rules"], table.rows, strict=True):
            row.append("{1:,} to {2:,}".format(*paying[rule]) if rule in paying else "–")
        about = (
            "Switching from majority at this step saved the most; the range holds the steps that "
            "did as well within noise. A dash means no saving beyond noise."
        )
        cards = tag("div.pair", _curves(live, paying), _beliefs(live))
        return join([cards, card("When does weighting start to pay?", about, grid(table))])


def paying_steps(live: Live) -> dict[str, tuple[int, int, int]]:
    """For each rule that pays: from which step, and the first and last that it could well be."""
    learning, found = live.stats["learning"], {}
    for rule, curve in learning["rules"].items():
        if step := curve["pays_from_step"]:
            gaps = [live.tally["gap", rule, x] for x in range(1, learning["steps"] + 1)]
            # Before each step: what the rule has lost against majority, and the 95% margin of
            # that. Margins are added, which holds however the steps correlate.
            lost = np.cumsum([0, *(gap.mean for gap in gaps[:-1])])
            margin = np.cumsum([0, *(1.96 * (gap.standard_error or 0) for gap in gaps[:-1])])
            close = lost[step - 1] - lost <= np.abs(margin - margin[step - 1]) + 1e-12
            first, last = np.flatnonzero(close)[[0, -1]] + 1
            found[rule] = step, int(first), int(last)
    return found


def _curves(live: Live, paying: dict[str, tuple[int, int, int]]) -> Markup:
    learning, curves = live.stats["learning"], {}
    every = slice(None, None, -(-learning["steps"] // _MOST_POINTS))
    steps = np.arange(1, learning["steps"] + 1)[every]
    for rule, curve in learning["rules"].items():
        error = np.nan_to_num(np.array(curve["loss_se"][every], float))
        curves[rule] = np.array(curve["loss"][every]) + np.outer([0, -2, 2], error)
    x = ChartAxis("step in the life of a group", [1, live.setup.steps], whole=True)
    chart = Chart(x, ChartAxis("loss per decision", padded(list(curves.values()))), height=330)
    for place, (_, low, high) in enumerate(curves.values()):
        chart.band(steps, low, high, colour(place))
    for place, (loss, _, _) in enumerate(curves.values()):
        chart.series(steps, loss, place, slice(-1, None))
    chart.upright(live.model.age, NEITHER)
    learned = [x.label for x in live.setup.all_rules if x.label in paying and not x.known]
    for line, rule in enumerate(learned):
        (step, first, last), paint = paying[rule], colour(list(curves).index(rule))
        chart.band([first, last], -np.inf, np.inf, paint, 0.1)
        chart.upright(step, paint)
        words = f"{short(rule, 13)} pays: {step:,} ({first:,} to {last:,})"
        chart.note(step, words, line)
    groups = f"{live.stats['trials']:,} groups"
    about = f"The mean of {groups}, shaded to two standard errors. Jump ahead to add more."
    return card("Learning curve", about, chart, legend(list(curves)))


def _beliefs(live: Live) -> Markup:
    rule, members = live.observer.learned_rule, live.decision.members[:_MOST_POINTS]
    if rule is None:
        return card("What members believe", "None of these rules uses a learned accuracy.")
    prior = live.model.task.prior
    believed = np.array(
        [first(member.agent.known_skill(rule).accuracy(prior)) for member in members]
    )
    true = live.decision.accuracy[:_MOST_POINTS]
    lowest = 0.3 if min(believed.min(), true.min()) > 0.32 else 0.0
    ends = [lowest, 1.01]
    chart = Chart(ChartAxis("true accuracy", ends), ChartAxis("learned accuracy", ends), height=330)
    chart.line(ends, ends, NEITHER, dashed=True)
    chart.dots(true, believed, YES, 5 if len(members) < 50 else 3)
    step = f"step {live.model.age:,}"
    about = f"One group at {step}. With truthful feedback, each dot drifts to the dashes."
    return card("What members believe", about, chart)
