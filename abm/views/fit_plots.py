"""The plots of `abm fit`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.config.errors import shortened
from abm.views import spending
from abm.views.drawing import add_legend, figure, name_rows
from abm.views.fit import Data, basis, named
from abm.views.names import inches
from abm.views.page import printable
from abm.views.style import GREY, looks, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED = 25


def _looks(data: Data) -> dict[str, Any]:
    """The same in every plot of one report."""
    return looks(sorted(data["rules"], key=lambda rule: (rule != "recalibrated", rule)))


@styled
def ranking(data: Data) -> "Figure":
    """Each rule's loss, and its paired difference from the baseline."""
    rules, baseline, style = data["rules"], data["baseline"], _looks(data)
    caption = (
        f"Each rule's loss, and its difference from {baseline} on the same cases. Further left is "
        "better. A difference whose 95% interval crosses the dotted line may be noise."
    )
    plot = figure(caption, 8, 1.5, f"Rules, {basis(data)}\n{data['recommended']} is recommended")
    left, right = plot.subplots(1, 2, sharey=True)
    rows, colours = np.arange(len(rules)), [style[rule]["color"] for rule in rules]
    for axes, key in ((left, "loss"), (right, "difference")):
        axes.axvline(rules[baseline][key], color="0.75", linestyle=":")
        axes.hlines(rows, *np.transpose([x[f"{key}_interval"] for x in rules.values()]), colours)
        axes.scatter([each[key] for each in rules.values()], rows, c=colours, zorder=3, gid=key)
        axes.grid(axis="y", color="0.93")
        axes.locator_params(axis="x", nbins=5)
    name_rows(left, [named(rule, each) for rule, each in rules.items()], 0.3)
    left.get_yticklabels()[list(rules).index(data["recommended"])].set_fontweight("bold")
    left.set(xlabel="loss per case")
    right.set(xlabel=f"paired difference from {baseline}")
    return plot


def _place(member: Data) -> tuple[float, float]:
    return 1 - member["specificity"], member["sensitivity"]


def _name_members(axes: Any, members: list[Data]) -> None:
    """In a column at the side, where no name can cover another."""
    from scipy.optimize import isotonic_regression

    members = sorted(members, key=lambda each: (-each["sensitivity"], each["specificity"]))
    names = shortened([printable(each["member"]) for each in members], 24)
    heights = np.array([each["sensitivity"] for each in members])
    gap, rows = 1 / _MOST_NAMED, np.arange(len(members))
    # With the gaps taken out, the names need only be in order and within the plot.
    heights = np.clip(
        isotonic_regression(heights + gap * rows, increasing=False).x, gap * rows[-1], 1
    )
    heights -= gap * rows
    line = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.5, "relpos": (0, 0.5)}
    for each, name, height in zip(members, names, heights, strict=True):
        axes.annotate(name, _place(each), (1.06, height), size=8, va="center", arrowprops=line)
    axes.figure.set_figwidth(axes.figure.get_figwidth() + max(inches(x, 8) for x in names))


@styled
def roc_space(data: Data) -> "Figure":
    """The members, and the group under two rules."""
    members, style = data["panel"], _looks(data)
    few = len(members) <= _MOST_NAMED
    caption = (
        "Each member's estimated rates as an ROC plot, and those of the whole group. Higher and "
        "further left is better."
    )
    caption += " Faint bars are 95% intervals." if few else " The best and any kept are named."
    plot = figure(caption, 6, 6.3, "Members and the group")
    axes, size = plot.subplots(), 5 if len(members) < 200 else 3
    axes.plot([0, 1], [0, 1], ":", color="0.6", label="chance")
    kinds: Data = {
        "members": ([x for x in members if not x["flag"]], {"marker": "o", "alpha": 0.6}),
        "flagged members": ([x for x in members if x["flag"]], {"marker": "x", "ms": size + 2}),
        "kept": ([x for x in members if x.get("kept")], {"marker": "o", "ms": 11, "mfc": "none"}),
    }
    for label, (some, look) in kinds.items():
        if some:
            points = np.transpose([_place(each) for each in some])
            axes.plot(*points, linestyle="", color=GREY, label=label, **{"ms": size} | look)
    faint: Data = {"color": GREY, "alpha": 0.2, "linewidth": 2}
    for each in members if few else ():
        x, y = _place(each)
        axes.vlines(x, each["sensitivity_low"], each["sensitivity_high"], **faint)
        axes.hlines(y, 1 - each["specificity_high"], 1 - each["specificity_low"], **faint)
    notable = [x for x in members if few or x.get("kept") or x["member"] in data["best_members"]]
    if notable:
        _name_members(axes, notable[:_MOST_NAMED])
    for rule, marker in {data["baseline"]: "s", data["recommended"]: "D"}.items():
        point = data["rules"][rule]["false_alarm_rate"], data["rules"][rule]["power"]
        if None not in point:
            axes.plot(*point, marker, color=style[rule]["color"], ms=8, label=f"group: {rule}")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.set(xlabel="false-alarm rate (1 − specificity)", ylabel="sensitivity")
    add_legend(plot)
    return plot


def _observed(axes: Any, bins: list[Data], key: str, label: str, **look: Any) -> None:
    x = [each[key] for each in bins]
    axes.plot(x, [each["observed"] for each in bins], label=label, clip_on=False, **look)
    axes.vlines(x, *np.transpose([each["interval"] for each in bins]), look["color"], alpha=0.4)


@styled
def reliability(data: Data) -> "Figure":
    """Whether held-out cases were positive as often as forecast."""
    caption = (
        "Whether held-out cases were positive as often as forecast, with 95% intervals. "
        "Probabilities that can be believed lie on the dotted line."
    )
    plot = figure(caption, 5.5, 5.5, "Reliability on held-out cases")
    axes = plot.subplots()
    axes.plot([0, 1], [0, 1], ":", color="0.6")
    for rule, each in data["reliability"].items():
        label = f"{rule} (Brier {each['brier']:.3f})"
        _observed(axes, each["bins"], "forecast", label, mfc="none", **_looks(data)[rule])
    axes.set(xlabel="forecast chance of positive", ylabel="share that were positive", aspect=1)
    add_legend(plot)
    return plot


@styled
def confidence(data: Data) -> "Figure":
    """How often a vote is right, against the confidence stated with it."""
    caption = (
        "How often votes were right at each level of confidence that members stated, with 95% "
        "intervals, and what the fit takes that confidence to be worth."
    )
    bins, plot = data["confidence"]["bins"], figure(caption, 6, 4, "Stated confidence")
    axes, stated = plot.subplots(), [each["stated"] for each in bins]
    _observed(axes, bins, "stated", f"against the {data['against']}", color="0.15", marker="o")
    fitted = [each["calibrated"] for each in bins]
    axes.plot(stated, fitted, "s--", color="0.55", mfc="none", ms=8, label="as calibrated")
    if data["confidence"]["scale"] == "probability":
        axes.plot(stated, stated, ":", color="0.6", label="as stated")
    axes.set(xlabel="stated confidence", ylabel="share of votes right")
    add_legend(plot)
    return plot


@styled
def group_size(data: Data) -> "Figure":
    """The loss of a majority against its size, beside two predictions."""
    caption = (
        "The loss of a majority of so many members, beside what their rates predict. A gap above "
        "the line for independent members is the cost of errors that they share."
    )
    rows, plot = data["group_sizes"], figure(caption, 6.5, 4, "Shared errors")
    axes = plot.subplots()
    observed = "observed" if data["against"] == "truth" else "against inferred truth"
    lines = {
        "observed": ("o-", _looks(data)["majority"]["color"], observed),
        "independent": ("s--", "0.55", "if independent"),
        "correlated": ("^:", "0.15", f"at correlation {data['correlation'] or 0:.2f}"),
    }
    sizes = [row["members"] for row in rows]
    for key, (style, colour, label) in lines.items():
        losses = [row[f"{key}_loss"] for row in rows]
        axes.plot(sizes, losses, style, color=colour, mfc="none", label=label)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="members in the majority vote", ylabel="loss per case")
    add_legend(plot)
    return plot


def plots(data: Data) -> "dict[str, Figure]":
    """Each plot that the table has the data for."""
    drawings = {
        "ranking": (ranking, True),
        "keeping": (spending.loss_by_size, "kept" in data),
        "referral": (spending.loss_by_share, "referral" in data),
        "members": (roc_space, True),
        "reliability": (reliability, data["reliability"]),
        "confidence": (confidence, data["confidence"]),
        "group-size": (group_size, data["group_sizes"][1:]),
    }
    return {name: draw(data) for name, (draw, possible) in drawings.items() if possible}
