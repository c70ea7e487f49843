"""The running score: loss, the kinds of mistake, and whether confidence can be trusted."""

import numpy as np
from markupsafe import Markup

from abm.config.kinds import is_built_in
from abm.interaction import Cases
from abm.server.chart import Chart, ChartAxis, padded
from abm.server.live import Live
from abm.server.markup import NEITHER, calculated, card, colour, grid, join, keyed, legend, tag
from abm.server.observer import GAUGED_MEMBERS
from abm.server.tabs.base import Tab
from abm.views.page import Table, interval, number
from abm.views.run import measures_table

_FEWEST_CLAIMS = 10


class SoFar(Tab):
    name = "So far"

    def draw(self, live: Live) -> Markup:
        about = "A miss is a wrong no, and a false alarm a wrong yes. A tie counts half to each."
        return join(
            [
                tag("div.banner", live.stats["conclusion"]),
                tag("div.pair", _running(live), _reliability(live)),
                card("Loss and confusion counts", about, grid(scores(live))),
                _own_figures(live),
            ]
        )


def _own_figures(live: Live) -> list[Markup]:
    """Each kind of case, what the user's classes record and report, and any notes."""
    result, parts = live.result, list[str | Table]()
    if result.measures:
        parts.append(measures_table(result.measures))
    for key, summary in result.summaries.items():
        interaction = live.setup.tables[key]
        if isinstance(interaction, Cases) or not is_built_in(type(interaction)):
            parts += interaction.section(summary)
    parts += live.stats.get("notes", [])
    shown = [tag("p.about", part) if isinstance(part, str) else grid(part) for part in parts]
    return [card("More figures and notes", "", shown)] if shown else []


def scores(live: Live) -> Table:
    """Each rule's loss, and how many decisions ended in each way."""
    rows, timed = [], ["mean time"] if live.setup.is_timed else []
    for place, (rule, each) in enumerate(live.stats["rules"].items()):
        losses = [number(each["loss"]), interval(each["loss_interval"], 3)]
        losses.append(calculated(each["exact_loss"], each["exact_approximate"]))
        losses += [number(each["mean_time"]) for _ in timed]
        counts = [f"{x:,.1f}".removesuffix(".0") for x in live.counts(rule).values()]
        rows.append([keyed(rule, colour(place)), *losses, *counts])
    outcomes = ["hits", "misses", "false alarms", "right rejections"]
    return Table(["rule", "loss", "95% interval", "exact loss", *timed, *outcomes], rows)


def _running(live: Live) -> Markup:
    latest = live.stats["rules"]
    history = [each for each in live.history if each[0] < live.decisions]
    history.append((live.decisions, latest))
    counts = np.array([count for count, _ in history])
    # The scale follows the latest figures, so that it closes in as they settle.
    ends = [exact.loss for exact in live.exact.values()]
    for rule, each in latest.items():
        ends.append(each["loss"] if rule in live.exact else each["loss_interval"][1])
    least, most = live.model.task.loss_range
    most = np.inf if live.setup.loss.time else most
    span = [least, min(most, least + 1.5 * (max(ends) - least))]
    x = ChartAxis("decisions", [1, max(10, 1.2 * live.decisions)], log=True)
    chart = Chart(x, ChartAxis("loss per decision", padded(span)), height=290)
    for place, rule in enumerate(latest):
        low, high = np.transpose([rules[rule]["loss_interval"] for _, rules in history])
        chart.band(counts, low, high, colour(place), 0.3 / max(len(latest), 2))
    for place, rule in enumerate(latest):
        if rule in live.exact:
            chart.level(live.exact[rule].loss, colour(place))
        chart.line(live.decisions, latest[rule]["loss_interval"], colour(place))
        chart.series(counts, [rules[rule]["loss"] for _, rules in history], place, slice(-1, None))
    about = "Mean loss so far, shaded with its 95% interval. "
    if live.unsolved:
        about += "Jump ahead for exact values."
    elif live.exact:
        about += "Dashes are the long-run losses."
    return card("Realised loss", about, chart, legend(list(latest)))


def _reliability(live: Live) -> Markup:
    curves = {}
    for (kind, name), (claims, confidence, right) in live.observer.calibration.sums.items():
        enough = claims >= _FEWEST_CLAIMS
        who = name if kind == "cohort" else f"the group, by {name}"
        curves[who] = confidence[enough] / claims[enough], right[enough] / claims[enough]
    lowest = min([0.47, *(right.min(initial=1) - 0.03 for _, right in curves.values())])
    axes = ChartAxis("stated confidence", [0.49, 1.01]), ChartAxis("share right", [lowest, 1.02])
    chart = Chart(*axes, height=290)
    chart.line([0.5, 1], [0.5, 1], NEITHER, dashed=True)
    chart.text(1, lowest, "below the dashes: overconfident", "end", -8)
    for place, (confidence, right) in enumerate(curves.values()):
        if confidence.size:
            chart.series(confidence, right, place)
    if not any(confidence.size for confidence, _ in curves.values()):
        chart.text(0.5, 0.95, "Play or jump ahead to fill this in.")
    about = "Are those who are 80% sure right 80% of the time?"
    if max(live.setup.sizes.values()) > GAUGED_MEMBERS:
        about += f" From {GAUGED_MEMBERS} members a cohort."
    return card("Reliability of confidence", about, chart, legend(list(curves)))
