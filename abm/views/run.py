"""The tables and plots of `abm run`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.config.errors import counted
from abm.views.page import Page, Table, digits_for, interval, number, share
from abm.views.style import COLOURS, figure, log_scale, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Data = dict[str, Any]


def _named(rule: str, stats: Data) -> str:
    return f"{rule} (≥{stats['votes']})" if "votes" in stats else rule


def _exact(stats: Data, digits: int) -> str:
    if stats["exact_approximate"]:
        return f"≈{number(stats['exact_loss'], digits)} ±{number(stats['exact_error'], 1)}"
    return number(stats["exact_loss"], digits + 1)


def page(data: Data, steps: int, sections: list[str | Table], price: float) -> Page:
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
    parts: list[str | Table] = [
        f"{counted(data['members'], 'member')}, {how}",
        Table(["rule", *columns, "exact loss", versus], costs),
        Table(
            ["rule", "accuracy", "power", "false alarms", "PPP", *(["mean time"] if timed else [])],
            rates,
        ),
    ]
    if price:
        parts.append(f"Each loss includes {price:g} for each unit of time.")
    for cohort, time in data.get("decision_times", {}).items():
        mean = f"{number(time['mean'])} ±{number(time['se'], 2)}"
        parts.append(f"Mean decision time of {cohort}, deciding alone: {mean}")
    if "measures" in data:
        parts.append(measures_table(data["measures"]))
    parts += [*sections, *data.get("notes", ())]
    return Page(data["title"] or "Loss by rule", parts, data["conclusion"])


def measures_table(measures: Data) -> Table:
    """What the user's own code recorded."""
    rows = [[name, number(each["mean"]), number(each["se"], 2)] for name, each in measures.items()]
    return Table(["measure", "mean", "s.e."], rows)


@styled
def loss_by_rule(data: Data) -> "Figure":
    """Each rule's loss with its interval, beside the exact value."""
    rules = data["rules"]
    plot = figure(7, 1.5 + 0.33 * len(rules))
    axes, rows = plot.subplots(), np.arange(len(rules))
    low, high = np.transpose([each["loss_interval"] for each in rules.values()])
    losses = [each["loss"] for each in rules.values()]
    axes.axvline(losses[0], color="0.75", linestyle=":", label=f"baseline: {data['baseline']}")
    axes.hlines(rows, low, high, color=COLOURS[0], linewidth=2)
    axes.plot(losses, rows, "o", label="realised, with 95% interval" if data["trials"] else "exact")
    exact = np.array([each["exact_loss"] for each in rules.values()], dtype=float)
    if data["trials"] and not np.isnan(exact).all():
        axes.plot(exact, rows, "|", color=COLOURS[1], markersize=16, label="exact")
    axes.set_yticks(rows, [_named(rule, each) for rule, each in rules.items()])
    axes.set(xlabel="loss per decision", ylim=(len(rules) - 0.5, -0.5), title=data["title"])
    axes.grid(axis="y", color="0.93")
    if 0 < 100 * min(losses) < max(losses):
        log_scale(axes.xaxis)
    plot.legend(loc="outside lower center", ncols=3)
    return plot


@styled
def weights_against_accuracy(points: dict[str, np.ndarray]) -> "Figure":
    """One panel for each rule that sums ballots, from rows of (accuracy, weight)."""
    columns = min(max(len(points), 1), 4)
    rows = -(-max(len(points), 1) // columns)
    plot = figure(max(5, 2.3 * columns), 0.8 + 2.1 * rows)
    for place, (rule, each) in enumerate(points.items(), 1):
        axes, certain = plot.add_subplot(rows, columns, place), ~np.isfinite(each[:, 1])
        axes.axhline(0, color="0.75", linewidth=0.8)
        axes.plot(*each[~certain].T, "o", markersize=5 if len(each) < 50 else 2)
        for accuracy, weight in np.unique(each[certain], axis=0)[:20]:
            where = (accuracy, 0.92 if weight > 0 else 0.02)
            axes.annotate("∞" if weight > 0 else "-∞", where, xycoords=("data", "axes fraction"))
        axes.set(title=rule, xlim=(min(each[:, 0].min(), 0.5) - 0.04, 1.04))
    if not points:
        plot.text(0.5, 0.5, "None of these rules sums weighted votes.", ha="center")
    plot.supxlabel("member's accuracy", fontsize=10)
    plot.supylabel("mean weight on its vote", fontsize=10)
    return plot
