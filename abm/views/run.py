"""The tables and plots of `abm run`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.config.errors import counted
from abm.views.drawing import add_legend, figure, heighten, log_scale, name_rows, spans_decades
from abm.views.names import wrapped
from abm.views.page import Heading, Page, Part, Plot, Table, digits_for, interval, number, share
from abm.views.style import GREY, looks, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Data = dict[str, Any]


def _named(rule: str, stats: Data) -> str:
    return f"{rule} (≥{stats['votes']})" if "votes" in stats else rule


def _exact(stats: Data, digits: int) -> str:
    if stats["exact_approximate"]:
        return f"≈{number(stats['exact_loss'], digits)} ±{number(stats['exact_error'], 1)}"
    return number(stats["exact_loss"], digits + 1)


def page(data: Data, steps: int, sections: list[Part], price: float) -> Page:
    """The result in words and tables, with the interactions' own sections. `price` is of time."""
    rules, baseline, trials = data["rules"], data["baseline"], data["trials"]
    life = f" of {steps:,} steps" if steps > 1 else ""
    how = f"{trials:,} trials{life}, seed {data['seed']}" if trials else "no sampling"
    costs, rates = [], []
    times = [each["mean_time"] for each in rules.values()]
    # Where every rule simply asks one member or all, times tell nothing new.
    timed = price or not set(times) <= {1, data["members"], None}
    digits = digits_for(end for each in rules.values() for end in each["loss_interval"])
    for rule, each in rules.items():
        gap = "baseline" if rule == baseline else f"{each['difference'] + 0:+.4g}"
        if trials and rule != baseline:
            gap += f" ±{number(each['difference_se'], 2)}"
        sampled = [
            number(each["loss"], digits),
            number(each["loss_se"], 2),
            interval(each["loss_interval"], digits),
        ]
        costs.append([_named(rule, each), *(sampled if trials else []), _exact(each, digits), gap])
        keys = ("accuracy", "power", "false_alarm_rate", "ppp")
        rates.append([_named(rule, each), *(share(each[key]) for key in keys)])
        if timed:
            rates[-1].append(number(each["mean_time"]))
    columns = ["loss", "s.e.", "95% interval"] if trials else []
    versus = "difference ±s.e." if trials else "difference"
    parts: list[Part] = [
        Heading("What each rule loses"),
        f"{counted(data['members'], 'member')}, {how}",
        Table(
            ["rule", *columns, "exact loss", versus],
            costs,
            f"Loss per decision: lower is better. A negative difference beats {baseline}.",
        ),
        Plot("loss"),
        Heading("How often each rule is right"),
        Table(
            ["rule", "accuracy", "power", "false alarms", "PPP", *(["mean time"] if timed else [])],
            rates,
            "Shares of the decisions, from 0 to 1. A tie counts as half a yes and half a no.",
        ),
    ]
    if price:
        parts.append(f"Each loss includes {price:g} for each unit of time.")
    for cohort, time in data.get("decision_times", {}).items():
        mean = f"{number(time['mean'])} ±{number(time['se'], 2)}"
        parts.append(f"Mean decision time of {cohort}, deciding alone: {mean}")
    if "measures" in data:
        parts.append(measures_table(data["measures"]))
    parts += sections
    if "notes" in data:
        parts += [Heading("Notes"), *data["notes"]]
    parts += [Heading("How the votes are weighed"), Plot("weights")]
    return Page(data["title"] or "Loss by rule", parts, data["conclusion"])


def measures_table(measures: Data) -> Table:
    """What the user's own code recorded."""
    rows = [[name, number(each["mean"]), number(each["se"], 2)] for name, each in measures.items()]
    return Table(["measure", "mean", "s.e."], rows, "What the scenario's own code recorded.")


@styled
def loss_by_rule(data: Data) -> "Figure":
    """Each rule's loss with its interval, beside the exact value."""
    rules, sampled = data["rules"], bool(data["trials"])
    caption = "What each rule loses per decision; further left is better."
    if sampled:
        caption += " A 95% interval may be too narrow to show behind its dot."
    plot = figure(caption, 7, 1.5, data["title"])
    axes, rows = plot.subplots(), np.arange(len(rules))
    low, high = np.transpose([each["loss_interval"] for each in rules.values()])
    losses = [each["loss"] for each in rules.values()]
    colours = [look["color"] for look in looks(rules).values()]
    axes.axvline(losses[0], color="0.75", linestyle=":", label=f"baseline: {data['baseline']}")
    axes.hlines(rows, low, high, colours, linewidth=2)
    axes.scatter(losses, rows, c=colours, zorder=3, gid="loss")
    axes.plot([], "o", color=GREY, label="simulated, with 95% interval" if sampled else "exact")
    exact = np.array([each["exact_loss"] for each in rules.values()], dtype=float)
    if sampled and not np.isnan(exact).all():
        axes.plot(exact, rows, "|", color=GREY, markersize=16, label="exact")
    name_rows(axes, [_named(rule, each) for rule, each in rules.items()])
    axes.set_xlabel("loss per decision")
    axes.grid(axis="y", color="0.93")
    axes.locator_params(axis="x", nbins=5)
    if spans_decades(losses):
        log_scale(axes.xaxis)
    add_legend(plot)
    return plot


@styled
def weights_against_accuracy(points: dict[str, np.ndarray], rules: list[str]) -> "Figure":
    """One panel for each rule that sums ballots, from rows of (accuracy, weight)."""
    caption = (
        "The weight that each rule gives a member's vote, against how often that member is right. "
        "It is a mean over simulated decisions, and members who are alike share a dot. A negative "
        "weight turns a vote round."
    )
    if left_out := [rule for rule in rules if rule not in points]:
        caption += (
            f" Left out, as they do not add up weights known at the start: {', '.join(left_out)}."
        )
    columns = min(max(len(points), 1), 4)
    rows = -(-max(len(points), 1) // columns)
    plot, style = figure(caption, max(5, 2.3 * columns), 0.8 + 2.1 * rows), looks(rules)
    titles = {rule: wrapped(rule, 1.8, 11) for rule in points}
    heighten(plot, rows * max((each.count("\n") for each in titles.values()), default=0))
    for place, (rule, each) in enumerate(points.items(), 1):
        axes, certain = plot.add_subplot(rows, columns, place), ~np.isfinite(each[:, 1])
        axes.axhline(0, color="0.75", linewidth=0.8)
        dots: Any = {"markersize": 5 if len(each) < 50 else 3, "label": rule}
        axes.plot(*each[~certain].T, "o", color=style[rule]["color"], **dots)
        for accuracy, weight in np.unique(each[certain], axis=0)[:20]:
            where = (accuracy, 0.92 if weight > 0 else 0.02)
            axes.annotate("∞" if weight > 0 else "-∞", where, xycoords=("data", "axes fraction"))
        axes.set(title=titles[rule], xlim=(min(each[:, 0].min(), 0.5) - 0.04, 1.04))
    if not points:
        plot.text(0.5, 0.5, "None of these rules sums weighted votes.", ha="center")
    plot.supxlabel("member's accuracy", fontsize=10)
    plot.supylabel("mean weight on its vote", fontsize=10)
    return plot
