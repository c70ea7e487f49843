"""The tables and plots of `abm fit`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.views import spending
from abm.views.page import Page, Table, interval, number
from abm.views.style import COLOURS, figure, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Data = dict[str, Any]
_RATES = ("sensitivity", "specificity")
_BASES = {
    "cross-validation": "cross-validated",
    "reweighted": "corrected for which cases were checked",
    "model": "the model's own estimate",
}


def _named(rule: str, stats: Data) -> str:
    return f"{rule} (≥{stats['votes']} of {stats['of']})" if "votes" in stats else rule


def _basis(data: Data) -> str:
    return _BASES[data["basis"]]


def page(data: Data, most_members: int = 20) -> Page:
    """The result in words and tables."""
    loss, prior = data["loss"], data["prior"]
    found = f"{data['prevalence']:.3g} ({interval(data['prevalence_interval'], 3)})"
    if data["basis"] == "model":
        found += " by the model's own estimate"
    prevalence = f"{found}, from this table"
    if prior != data["prevalence"]:
        prevalence = f"{prior:.3g}, as given; this table's is {found}"
    parts: list[str | Table] = [
        f"Votes: {data['votes']:,}. Members: {data['members']:,}. Cases: {data['cases']:,}, "
        f"of which {data['cases_with_truth']:,} with truth.",
        *data["notes"],
        f"A false positive costs {loss['false_positive']:g} and a false negative "
        f"{loss['false_negative']:g}. The prevalence is {prevalence}.",
        *_members(data["panel"], most_members),
        *_labels(data["labels"]),
        *_sharing(data),
        *spending.keeping(data, _basis(data), most_members),
        f"Loss per case{' of the members kept' if 'kept' in data else ''}, {_basis(data)}:",
        _rules(data),
    ]
    if scores := {rule: each["brier"] for rule, each in data["reliability"].items()}:
        listed = ", ".join(f"{rule} {number(score, 3)}" for rule, score in scores.items())
        where = " on the checked cases" if data["basis"] == "reweighted" else ""
        parts.append(f"Brier score of the probabilities{where}: {listed}.")
    parts += spending.checking(data, most_members)
    return Page("Fitted panel", parts, data["conclusion"])


def _members(members: list[Data], most: int) -> list[str | Table]:
    shown = members
    if len(members) > most:
        shown = sorted(members, key=lambda each: (not each["flag"], -each["votes"]))[:most]
    rows = [
        [
            each["member"][:40],
            f"{each['votes']:,}",
            *(f"{each[x]:.2f} ({each[x + '_low']:.2f} to {each[x + '_high']:.2f})" for x in _RATES),
            each["flag"],
        ]
        for each in shown
    ]
    table = Table(["member", "votes", *(f"{rate} (95%)" for rate in _RATES), "flag"], rows)
    if len(shown) == len(members):
        return [table]
    flagged = sum(bool(each["flag"]) for each in members)
    which = f"the flagged ({flagged:,} in all), then the busiest"
    return [table, f"These are {most} members: {which}. members.csv has every one."]


def _labels(labels: list[Data]) -> list[str | Table]:
    votes = {1: "yes", 0: "neither", -1: "no"}
    rows = [
        [x["label"][:40], votes[x["vote"]], f"{x['count']:,}", f"{x['weight']:+.2f}"]
        for x in sorted(labels, key=lambda each: -each["weight"])
    ]
    table = Table(["label", "vote", "times given", "mean weight towards yes"], rows)
    return ["What each label is worth under recalibrated:", table] if rows else []


def _sharing(data: Data) -> list[str]:
    if data["correlation"] is None:
        return ["No two members' errors could be compared, so their correlation is unknown."]
    low, high = data["correlation_interval"]
    said = [f"Members' errors correlate by {data['correlation']:.2f} ({low:.2f} to {high:.2f})."]
    if data["against"] != "truth":
        said[0] += " That is against the inferred truth, which hides errors that most share."
    for last in data["group_sizes"][1:][-1:]:
        said.append(
            f"A majority of {last['members']} is right on {last['observed_accuracy']:.1%} of "
            f"cases; independent members would be on {last['independent_accuracy']:.1%}."
        )
    said.append(f"A case's voters are worth {data['independent_members']:.1f} independent ones.")
    if data["krippendorff_alpha"] is not None:
        said.append(f"Krippendorff's alpha for yes and no is {data['krippendorff_alpha']:.3f}.")
    return said


def _rules(data: Data) -> Table:
    if data["basis"] == "model":  # whose intervals have no useful upper end
        floors = [
            [_named(x, y), number(y["loss"], 3), f"{y['accuracy']:.3f}"]
            for x, y in data["rules"].items()
        ]
        return Table(["rule", "loss, if no errors are shared", "accuracy"], floors)
    rows = []
    for rule, each in data["rules"].items():
        low, high = each["difference_interval"]
        gap = f"{each['difference']:+.3g} ({low:+.2g} to {high:+.2g})"
        rows.append(
            [
                _named(rule, each),
                number(each["loss"], 3),
                interval(each["loss_interval"], 3),
                "baseline" if rule == data["baseline"] else gap,
                f"{each['accuracy']:.3f}",
            ]
        )
    return Table(["rule", "loss", "95% interval", "paired difference (95%)", "accuracy"], rows)


@styled
def ranking(data: Data) -> "Figure":
    """Each rule's loss, and its paired difference from the baseline."""
    rules = data["rules"]
    plot = figure(8, 1.6 + 0.3 * len(rules))
    left, right = plot.subplots(1, 2, sharey=True)
    rows, colours = np.arange(len(rules)), [COLOURS[x == data["recommended"]] for x in rules]
    for axes, key in ((left, "loss"), (right, "difference")):
        axes.axvline(rules[data["baseline"]][key], color="0.75", linestyle=":")
        axes.hlines(rows, *np.transpose([x[f"{key}_interval"] for x in rules.values()]), colours)
        axes.scatter([each[key] for each in rules.values()], rows, c=colours, zorder=3)
        axes.grid(axis="y", color="0.93")
    left.set_yticks(rows, [_named(rule, each) for rule, each in rules.items()])
    left.set(xlabel="loss per case", ylim=(len(rules) - 0.5, -0.5))
    right.set(xlabel=f"paired difference from {data['baseline']}")
    plot.suptitle(
        f"Rules, {_basis(data)}, with 95% intervals\n{data['recommended']} is recommended", size=11
    )
    return plot


@styled
def roc_space(data: Data) -> "Figure":
    """The members, and the group under two rules."""
    members, plot = data["panel"], figure(6, 6.3)
    axes, few = plot.subplots(), len(data["panel"]) <= 25
    axes.plot([0, 1], [0, 1], ":", color="0.6", label="chance")
    for flagged, label in enumerate(("members", "flagged members")):
        some = [each for each in members if bool(each["flag"]) == flagged]
        x, y = [1 - each["specificity"] for each in some], [each["sensitivity"] for each in some]
        style: Data = {"color": COLOURS[flagged], "alpha": 1 if few else 0.5}
        if some:
            axes.plot(x, y, "o", markersize=5 if len(members) < 500 else 2, label=label, **style)
        if not few:
            continue
        for each, point in zip(some, zip(x, y, strict=True), strict=True):
            faint: Data = style | {"alpha": 0.25, "linewidth": 1}
            axes.vlines(point[0], each["sensitivity_low"], each["sensitivity_high"], **faint)
            axes.hlines(
                point[1], 1 - each["specificity_high"], 1 - each["specificity_low"], **faint
            )
            name = "".join(filter(str.isprintable, each["member"][:14]))
            axes.annotate(name, point, (4, 3), textcoords="offset points", size=7)
    for rule, marker in {data["baseline"]: "s", data["recommended"]: "D"}.items():
        point = data["rules"][rule]["false_alarm_rate"], data["rules"][rule]["power"]
        if None not in point:
            axes.plot(*point, marker, color=COLOURS[2 if marker == "D" else 6], label=rule)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect=1, title="Members in ROC space")
    axes.set(xlabel="false alarm rate (1 - specificity)", ylabel="sensitivity")
    plot.legend(loc="outside lower center", ncols=3)
    return plot


def _observed(axes: Any, bins: list[Data], key: str, label: str) -> None:
    x = [each[key] for each in bins]
    (line,) = axes.plot(x, [each["observed"] for each in bins], "o-", label=label, clip_on=False)
    ends = np.transpose([each["interval"] for each in bins])
    axes.vlines(x, *ends, color=line.get_color(), alpha=0.4)


@styled
def reliability(data: Data) -> "Figure":
    """Whether held-out cases were positive as often as forecast."""
    plot = figure(5.5, 5.5)
    axes = plot.subplots()
    axes.plot([0, 1], [0, 1], ":", color="0.6")
    for rule, each in data["reliability"].items():
        _observed(axes, each["bins"], "forecast", f"{rule} (Brier {each['brier']:.3f})")
    axes.set(xlabel="forecast chance of positive", ylabel="share that were positive", aspect=1)
    axes.set(title="Reliability on held-out cases")
    plot.legend(loc="outside lower center", ncols=2)
    return plot


@styled
def confidence(data: Data) -> "Figure":
    """How often a vote is right, against the confidence stated with it."""
    bins, plot = data["confidence"]["bins"], figure(6, 4)
    axes, stated = plot.subplots(), [each["stated"] for each in data["confidence"]["bins"]]
    _observed(axes, bins, "stated", f"against the {data['against']}")
    axes.plot(stated, [each["calibrated"] for each in bins], "s--", label="as calibrated")
    if data["confidence"]["scale"] == "probability":
        axes.plot(stated, stated, ":", color="0.6", label="as stated")
    axes.set(xlabel="stated confidence", ylabel="share of votes right", title="Stated confidence")
    plot.legend(loc="outside lower center", ncols=3)
    return plot


@styled
def group_size(data: Data) -> "Figure":
    """The loss of a majority against its size, beside two predictions."""
    rows, plot = data["group_sizes"], figure(6.5, 4)
    axes = plot.subplots()
    lines = {
        "observed": ("o-", "observed" if data["against"] == "truth" else "against inferred truth"),
        "independent": ("s--", "if independent"),
        "correlated": ("^:", f"at correlation {data['correlation'] or 0:.2f}"),
    }
    sizes = [row["members"] for row in rows]
    for key, (style, label) in lines.items():
        axes.plot(sizes, [row[f"{key}_loss"] for row in rows], style, label=label)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="members in the majority vote", ylabel="loss per case", title="Shared errors")
    plot.legend(loc="outside lower center", ncols=3)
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
