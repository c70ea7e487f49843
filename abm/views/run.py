"""The tables and plots of `abm run`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.views.page import Page, Table, interval, number, share
from abm.views.style import COLOURS, figure, log_scale, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Data = dict[str, Any]


def _named(rule: str, stats: Data) -> str:
    return f"{rule} (≥{stats['votes']})" if "votes" in stats else rule


def _exact(stats: Data) -> str:
    if stats["exact_approximate"]:
        return f"≈{number(stats['exact_loss'])} ±{number(stats['exact_error'], 1)}"
    return number(stats["exact_loss"], 5)


def page(data: Data) -> Page:
    """The result in words and tables."""
    rules, baseline, trials = data["rules"], data["baseline"], data["trials"]
    steps = f" of {data['learning']['steps']:,} steps" if "learning" in data else ""
    how = f"{trials:,} trials{steps}, seed {data['seed']}" if trials else "no sampling"
    costs, rates = [], []
    for rule, each in rules.items():
        gap = "baseline" if rule == baseline else f"{each['difference'] + 0:+.4g}"
        if trials and rule != baseline:
            gap += f" ±{number(each['difference_se'], 2)}"
        sampled = [
            number(each["loss"]),
            number(each["loss_se"], 2),
            interval(each["loss_interval"]),
        ]
        costs.append([_named(rule, each), *(sampled if trials else []), _exact(each), gap])
        keys = ("accuracy", "power", "false_alarm_rate", "ppp")
        rates.append([_named(rule, each), *(share(each[key]) for key in keys)])
    columns = ["loss", "s.e.", "95% interval"] if trials else []
    versus = "difference ±s.e." if trials else "difference"
    parts: list[str | Table] = [
        f"{data['members']:,} member{'s' * (data['members'] > 1)}, {how}",
        Table(["rule", *columns, "exact loss", versus], costs),
        Table(["rule", "accuracy", "power", "false alarms", "PPP"], rates),
    ]
    for cohort, time in data.get("decision_times", {}).items():
        mean = f"{number(time['mean'])} ±{number(time['se'], 2)}"
        parts.append(f"Mean decision time of {cohort}, deciding alone: {mean}")
    if "deliberation" in data:
        parts.append(deliberation_table(data["deliberation"]))
    if "learning" in data:
        parts.append(learning_table(data["learning"]["rules"]))
    return Page(data["title"] or "Loss by rule", parts, data["conclusion"])


def deliberation_table(stats: Data) -> Table:
    """How the talk ended."""
    rows = [
        [name.replace("_", " "), number(value), number(stats.get(f"{name}_se"), 2)]
        for name, value in stats.items()
        if isinstance(value, float) and not name.endswith("_se")
    ]
    return Table(["deliberation", "estimate", "s.e."], rows)


def learning_table(curves: Data) -> Table:
    """Where each learning curve starts and ends."""
    rows = [
        [rule, number(each["loss"][0]), number(each["loss"][-1]), number(each["pays_from_step"], 6)]
        for rule, each in curves.items()
    ]
    return Table(["learning", "first loss", "last loss", "beats majority from step"], rows)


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


@styled
def learning_curves(learning: Data) -> "Figure":
    """Loss against step, with bands of two standard errors."""
    plot = figure()
    axes, steps = plot.subplots(), np.arange(1, learning["steps"] + 1)
    for rule, curve in learning["rules"].items():
        loss, band = np.array(curve["loss"]), 2 * np.array(curve["loss_se"], dtype=float)
        pays = f" (pays from step {curve['pays_from_step']})" if curve["pays_from_step"] else ""
        (line,) = axes.plot(steps, loss, ".-" if steps.size < 20 else "-", label=rule + pays)
        axes.fill_between(steps, loss - band, loss + band, color=line.get_color(), alpha=0.2, lw=0)
    axes.set(xlabel="step", ylabel="loss per decision", title="Learning curves")
    plot.legend(loc="outside lower center", ncols=2)
    return plot


@styled
def cascade_sizes(shares: dict[str, float]) -> "Figure":
    """How many members decide at one instant."""
    plot = figure()
    axes = plot.subplots()
    axes.plot([int(size) for size in shares], list(shares.values()), "o")
    axes.set(xlabel="members deciding at once", ylabel="share of cascades", title="Cascade sizes")
    axes.locator_params(axis="x", integer=True)
    log_scale(axes.yaxis)
    return plot


def extra_plots(data: Data) -> "dict[str, Figure]":
    """The plots that only some scenarios have."""
    plots = {"learning": learning_curves(data["learning"])} if "learning" in data else {}
    if sizes := data.get("deliberation", {}).get("cascade_sizes"):
        plots["cascades"] = cascade_sizes(sizes)
    return plots
