"""The tables and plots of `abm evidence`."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from abm.views.drawing import figure
from abm.views.page import Heading, Page, Part, Plot, Table, digits_for, interval, number, share
from abm.views.style import COLOURS, styled

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Data = dict[str, Any]
STATES = ("positive", "negative")
_CATEGORIES = {
    "bare mention": (1, "to 3.2"),
    "substantial": (3.2, "to 10"),
    "strong": (10, "to 100"),
    "decisive": (100, "or more"),
}
THRESHOLD = "threshold on ln B"
POOLING = (
    "Each member turns what it sees into a Bayes factor, and the group's is the product of its "
    "members'. The answer is yes if that reaches a threshold."
)


def _percent(value: float) -> str:
    return ">99.9%" if 0.9995 <= value < 1 - 1e-14 else f"{100 * value:.3g}%"


def conclusions(data: Data) -> list[str]:
    """How often decisive evidence is wrong, and how often it is missed, for each state."""
    said = []
    for side, other, level in zip(STATES, STATES[::-1], ("≥ 100", "≤ 1/100"), strict=True):
        each, cases = data["decisive"][side], data[other]["cases"]
        if cases and not each["misleading"]:
            most = _percent(each["misleading_interval"][1])
            wrong = f"came in none of {cases:,} {other} cases (95% limit: {most} of them)"
        elif each["wrong"] is None:
            wrong = "never comes"
        else:
            ends = each["wrong_interval"]
            doubt = f" ({' to '.join(map(_percent, ends))})" if cases and None not in ends else ""
            wrong = f"is wrong {_percent(each['wrong'])}{doubt} of the times it comes"
        missed = f"is missed in {_percent(each['missed'])} of {side} cases"
        said.append(
            f"At prior odds {_odds(data)}, decisive evidence for {side} (B {level}) {wrong}, "
            f"and {missed}."
        )
    return said


def _odds(data: Data) -> str:
    return "∞" if data["prior_odds"] is None else number(data["prior_odds"])


def _origin(data: Data) -> str:
    if data["members"] is None:
        return f"{data['trials']:,} Bayes factors from a table"
    who = f"{data['members']:,} members, pooled" if data["members"] > 1 else "1 member"
    who = f"{data['member']} alone" if data["member"] else who
    if data["learning_steps"]:
        who += f", at the last of {data['learning_steps']:,} steps of learning"
    how = f"{data['trials']:,} trials, seed {data['seed']}" if data["trials"] else "no sampling"
    if error := data.get("exact_relative_error"):
        how += f" (≈: chances are good to {100 * error:.2g}% of themselves)"
    return f"{who}, {how}"


def _ends(ends: list[float]) -> str:
    return "–" if None in ends else f"{share(ends[0])} to {share(ends[1])}"


def _best(best: Data, sampled: bool) -> list[str]:
    def cut(bayes_factor: float | None) -> str:
        if bayes_factor is None:
            return "never to say yes"
        return f"B ≥ {number(bayes_factor)}" if bayes_factor else "always to say yes"

    far = best["ln_bayes_factor"] is not None and not best["bayes_factor"]
    where = f"ln B ≥ {number(best['ln_bayes_factor'])}" if far else cut(best["bayes_factor"])
    digits = digits_for(best["loss_interval"])
    doubt = f" ({interval(best['loss_interval'], digits - 1)})" if sampled else ""
    loses = f", which loses {number(best['loss'], digits)}{doubt} per decision"
    if best["bayes_factor"] == best["nominal_bayes_factor"]:
        held = "That is B at face value. On held-out cases no other did better, beyond noise."
        tried = [held] if best["searched"] and sampled else []
        return [f"The best threshold is {where}{loses}.", *tried]
    nominal = (
        f"{cut(best['nominal_bayes_factor'])}, which loses {number(best['nominal_loss'], digits)}"
    )
    return [
        f"The best threshold is {where}{loses}{' on held-out cases' if sampled else ''}.",
        f"Taking B at face value, it would be {nominal}.",
    ]


def page(data: Data) -> Page:
    """The result in words and tables."""
    sampled = bool(data["trials"])
    headings = {
        "mean": "mean",
        "mean_se": "s.e.",
        "variance": "variance",
        "turing_variance": "Turing: 2|mean|",
    }
    keys = [key for key in headings if sampled or key != "mean_se"]
    moments = [
        [state, *(number(data[state][key], 2 if key == "mean_se" else 4) for key in keys)]
        for state in STATES
    ]
    categories = [
        [
            f"{each['category']} for {each['favours']}",
            "{} {}".format(*_CATEGORIES[each["category"]]),
            *(share(each[state]) for state in STATES),
        ]
        for each in data["categories"][::-1]
    ]
    rates, doubts = [], []
    for each in data["thresholds"]:
        chances, level = ("power", "false_alarm_rate", "ppp"), number(each["bayes_factor"], 6)
        costs = [number(each["benefit"]), number(each["loss"], digits_for(each["loss_interval"]))]
        rates.append([level, *(share(each[key]) for key in chances), *costs])
        benefit = None if None in each["benefit_interval"] else each["benefit_interval"]
        doubts.append(
            [level, *(_ends(each[f"{key}_interval"]) for key in chances), interval(benefit, 3)]
        )
    columns = ["power", "false alarms", "PPP", "benefit"]
    parts: list[Part] = [
        Heading("How strong the evidence is"),
        _origin(data),
        Table(
            ["ln B when", *(headings[key] for key in keys)],
            moments,
            "The weight of evidence in positive cases and in negative ones.",
        ),
        Table(
            ["Jeffreys' category", "odds", "when positive", "when negative"],
            categories,
            "The share of positive cases, and of negative ones, in each category of evidence.",
        ),
        Plot("evidence"),
        Heading("Where to set the threshold"),
        f"At prior odds {_odds(data)} and loss/gain {number(data['loss_gain'])}:",
        Table(["yes if B ≥", *columns, "loss"], rates, "What saying yes at each threshold brings."),
    ]
    if sampled:
        parts.append(Table(["95% intervals", *columns], doubts, "The same, with sampling noise."))
    if any(data[state]["mean"] is None for state in STATES):
        parts.append("Some evidence is certain, so ln B has no finite mean or variance.")
    parts += data.get("notes", ())
    if data["caveats"]:
        parts.append(f"B need not be a true Bayes factor here: {'; '.join(data['caveats'])}.")
    for_positive, for_negative = conclusions(data)
    parts += [*_best(data["best_threshold"], sampled), for_negative]
    return Page(data["title"] or "Weight of evidence", parts, for_positive)


def mark_categories(axes: "Axes", named: Literal["top", "bottom"] | None = None) -> None:
    """Upright lines where Jeffreys' categories begin, perhaps with their names at one end."""
    limits, height = axes.get_xlim(), 0.99 if named == "top" else 0.02
    style: Any = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points", "size": 8}
    for name, (start, _) in _CATEGORIES.items():
        axes.axvline(bound := np.log(start), color="0.6", linewidth=0.7, zorder=0.5)
        if named:
            axes.annotate(name, (bound, height), (3, 0), rotation=90, va=named, c="0.3", **style)
    axes.set_xlim(limits)


def draw_histogram(axes: "Axes", histogram: Data, labels: dict[str, str]) -> None:
    """The density of ln B in each state that has a label."""
    edges = np.array(histogram["edges"])
    for (state, label), colour in zip(labels.items(), COLOURS, strict=False):
        density = np.array(histogram[state]) / np.diff(edges)
        if (unseen := 1 - sum(histogram[state])) > 0.005:
            label += f" ({_percent(unseen)} off the scale)"
        axes.stairs(density, edges, fill=True, color=colour, alpha=0.3)
        axes.stairs(density, edges, color=colour, label=label)
    axes.set(xlabel="weight of evidence, ln B", ylabel="probability density")


def draw_roc(axes: "Axes", data: Data) -> None:
    """Power against false alarms, with a ring at each threshold."""
    curve, marked = data["curve"], data["thresholds"][:8]
    rings = [(each["false_alarm_rate"], each["power"]) for each in marked]
    points = [*zip(curve["false_alarm_rate"], curve["power"], strict=True), *rings, (0, 0), (1, 1)]
    axes.plot(*np.transpose(sorted(points)), color=COLOURS[0])
    axes.plot(*np.transpose(rings), "o", color="k", markerfacecolor="w", clip_on=False, zorder=3)
    levels: dict[tuple[float, float], list[str]] = {}
    for each, ring in zip(marked, rings, strict=True):
        near = (x for x in levels if abs(ring[1] - x[1]) <= 0.06 and abs(ring[0] - x[0]) <= 0.3)
        levels.setdefault(next(near, ring), []).append(f"{each['bayes_factor']:g}")
    for ring, names in levels.items():
        left = ring[0] > 0.6
        offset = (-7 if left else 7, -11 if ring[1] > 0.08 else 3)
        how: Any = {"textcoords": "offset points", "size": 9, "ha": "right" if left else "left"}
        axes.annotate(f"B = {', '.join(names)}", ring, offset, **how)
    axes.set(xlabel="false-alarm rate", ylabel="power", xlim=(-0.02, 1), ylim=(0, 1.02))


@styled
def overview(data: Data) -> "Figure":
    """The histogram, the ROC curve, and PPP and benefit by threshold."""
    caption = (
        "Top left: the spread of the weight of evidence in each state; where the two overlap, it "
        "can mislead. Top right: the ROC curve, with a ring at each threshold of the table. Below: "
        "the PPP and the benefit of saying yes, at every threshold."
    )
    plot = figure(caption, 9, 6.6, data["title"])
    (spread, roc), (ppp, benefit) = plot.subplots(2, 2)
    draw_histogram(spread, data["histogram"], {state: f"when {state}" for state in STATES})
    spread.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
    draw_roc(roc, data)
    curve = data["curve"]
    for axes, key in ((ppp, "ppp"), (benefit, "benefit")):
        axes.plot(curve["ln_threshold"], np.array(curve[key], dtype=float))
        axes.set(xlabel=THRESHOLD, xlim=spread.get_xlim())
    ppp.set(ylabel=f"PPP at prior odds {_odds(data)}", ylim=(0, 1.02))
    benefit.set(ylabel=f"benefit at loss/gain {number(data['loss_gain'])}")
    benefit.axhline(0, color="0.6", linewidth=0.7, linestyle=":")
    for axes in (spread, ppp, benefit):
        mark_categories(axes)
    plot.supxlabel(
        "Upright lines mark B = 1, 3.2, 10 and 100, where in range.", fontsize=9, color="0.3"
    )
    return plot
