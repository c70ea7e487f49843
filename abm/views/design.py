"""The table and plot of `abm design`."""

from typing import TYPE_CHECKING, Any

from abm.views.drawing import (
    COINCIDING,
    add_legend,
    draw_curves,
    figure,
    log_scale,
    panels,
    room,
    spans_decades,
)
from abm.views.grid import COLUMNS, label
from abm.views.names import key_in_words, wrapped
from abm.views.page import Heading, Page, Part, Plot, Table, digits_for, number, share
from abm.views.style import GREY, looks, styled

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Data = dict[str, Any]
_AIMS = {"loss": "loss ≤", "power": "power ≥", "false_alarm_rate": "false-alarm rate ≤"}


def _question(data: Data, varied: str) -> str:
    aims = " and ".join(f"{_AIMS[name]} {target:.15g}" for name, target in data["targets"].items())
    if not (data["member_cost"] or data["least_loss"]):
        return f"The smallest {varied} with {aims}"
    cheapest = f"The {varied} with the least loss"
    if cost := data["member_cost"]:
        cheapest = f"The {varied} with the least total cost, at {cost:g} a member"
    return f"{cheapest}, with {aims}" if aims else cheapest


def _certainty(answer: Data) -> str:
    low, high = answer["value_interval"]
    if high is None:
        return f"{answer['method']}: {label(low)} or more"
    if answer["method"] == "exact" and not ("flat" in answer and high > low):
        return "exact"
    return f"{answer['method']}: {label(low)}" + (f" to {label(high)}" if high > low else "")


def _caveat(rule: str, answer: Data, key: str) -> str | None:
    if "trials_needed" in answer:
        trials = f"--trials {answer['trials_needed']} or more"
        return f"{rule}: too few trials to confirm so strict a target; pass {trials}."
    if not answer["searched"]:
        return f"{rule}: cannot be used at any of these values."
    span = " to ".join(map(label, answer["searched"]))
    if answer.get("flat"):
        return f"{rule}: loses the same from {span}."
    if "flat" in answer and answer["value"] == answer["searched"][1]:
        return f"{rule}: loses least at the end of the search, from {span}; more may be better."
    if answer["value"] == answer["searched"][0] and answer["value"] not in (0, 1):
        return f"{rule}: no value below {label(answer['value'])} was tried."
    if answer["value"] is not None:
        beyond = f"{rule}: unsettled from {span}; try a wider range, --vary {key}=FROM:TO"
        trials = ", or more --trials." if answer["method"] == "sampled" else "."
        return beyond + trials if answer["value_interval"][1] is None else None
    near, doubt = answer["nearest"], ", though within the error" if answer["value_interval"] else ""
    return (
        f"{rule}: out of reach from {span}{doubt}. Nearest at {label(near['value'])}: "
        f"loss {number(near['loss'])}, power {share(near['power'])}, "
        f"false alarms {share(near['false_alarm_rate'])}."
    )


def page(data: Data) -> Page:
    """Each rule's answer, and what is known where there is none."""
    rules, key = data["rules"], data["vary"]
    costs = {"total_cost": "total cost"} if data["member_cost"] else {}
    timed = ["mean time"] if data.get("price_of_time") else []
    columns = ["rule", "value", *costs.values(), "loss", "power", "false alarms", *timed]
    rows, digits = [], digits_for(each.get("loss") for each in rules.values())
    for rule, each in rules.items():
        if each["value"] is None:
            verdict = "unknown" if "trials_needed" in each else "out of reach"
            rows.append([rule, verdict, *["–"] * (len(columns) - 2), each["method"]])
            continue
        stats = [number(each[name], digits) for name in (*costs, "loss")]
        rates = [share(each["power"]), share(each["false_alarm_rate"])]
        rates += [number(each["mean_time"]) for _ in timed]
        value = "any" if each.get("flat") else label(each["value"])
        rows.append([rule, value, *stats, *rates, _certainty(each)])
    caption = (
        f"The value is the {key_in_words(key)}, and the other figures are at that value. "
        "Certainty says how it was found, and any range that the true answer may lie in."
    )
    table = Table([*columns, "certainty"], rows, caption)
    parts: list[Part] = [Heading("Each rule's answer"), _question(data, key), table]
    if data["trials"]:
        how = f"up to {data['trials']:,} trials a value, seed {data['seed']}"
        parts.append(f"Sampled rules: {how}; ranges hold with 95% confidence.")
    parts += filter(None, (_caveat(rule, each, key) for rule, each in rules.items()))
    return Page(data["title"] or "Design", [*parts, *data.get("notes", ()), Plot("design")])


def conclusion(data: Data) -> str:
    """The question and its answers in one sentence, for the top of a report."""
    answers = []
    for rule, each in data["rules"].items():
        if each["value"] is None:
            found = "unknown" if "trials_needed" in each else "out of reach"
        elif each.get("flat"):
            found = "any"
        else:
            sure = each["value_interval"] == [each["value"]] * 2 or each["method"] == "exact"
            found = label(each["value"]) if sure else f"about {label(each['value'])}"
        answers.append(f"{found} under {rule}")
    return f"{_question(data, key_in_words(data['vary']))}: {'; '.join(answers)}."


def _panels(data: Data) -> dict[str, tuple[str, float | None]]:
    """The column, label and any target of each."""
    found: dict[str, tuple[str, float | None]] = {}
    if data["member_cost"]:
        found["total_cost"] = ("loss plus the cost of the members", None)
    elif data["least_loss"]:
        found["loss"] = (COLUMNS["loss"], None)
    for column, target in data["targets"].items():
        if column == "power" and target > 0.95:  # the last misses show only on a log scale
            found["miss_rate"] = ("share of positives missed\n(1 − power)", 1 - target)
        else:
            found[column] = (COLUMNS[column], target)
    return found


def _scale_up(axes: Any, values: "pd.Series", target: float | None, answers: list[float]) -> None:
    """Logarithmic if the target or the dip would otherwise be lost at the foot of the plot."""
    marked = [*answers, *([] if target is None else [target])]
    if not marked or values.min() < 0 or not spans_decades([min(marked), values.max()], 20):
        return
    low = max(min(values[values > 0].min(), *marked), min(marked) / 100)
    axes.set_ylim(0.6 * low, 10 * max(marked) if target is None else 1.2 * values.max())
    log_scale(axes.yaxis)


@styled
def course(data: Data, table: "pd.DataFrame") -> "Figure":
    """A panel for each target or for the total cost, with each rule's answer marked."""
    key, shown, style = data["vary"], _panels(data), looks(data["rules"])
    caption = (
        f"Each rule at the values that were tried. A large dot is its answer in the table, and a "
        f"bar through the dot the range that the answer may lie in. {COINCIDING}"
    )
    if data["trials"]:
        caption += (
            " Bands are intervals of a sampled loss. A value that plainly fails gets fewer trials, "
            "so the curve is rougher there."
        )
    title = _question(data, key_in_words(key))
    if table.empty:
        plot = figure("There is nothing to draw.", 7, 1.5, title)
        plot.text(0.5, 0.4, "No value could be tried; the table says why.", ha="center")
        return plot
    plot, every = panels(caption, title, [""] * len(shown), columns=2)
    table = table.astype({"power": float, "false_alarm_rate": float})
    total = table["loss"] + (data["member_cost"] or 0) * table["members"]
    table = table.assign(total_cost=total, miss_rate=1 - table["power"])
    by_rule = dict(iter(table.groupby("rule", sort=False)))
    for axes, (column, (name, target)) in zip(every, shown.items(), strict=True):
        marks = draw_curves(axes, {r: (x[key], x[column]) for r, x in by_rule.items()}, style)
        answers: list[float] = []
        for rule, rows in by_rule.items():
            answer, colour = data["rules"][rule], style[rule]["color"]
            if column in ("loss", "total_cost"):
                ends = (
                    rows[column] + rows[end] - rows["loss"] for end in ("loss_low", "loss_high")
                )
                axes.fill_between(rows[key], *ends, color=colour, alpha=0.15, linewidth=0)
            if answer["value"] is not None and not answer.get("flat"):
                (at,) = rows[column][rows[key] == answer["value"]]
                low, high = answer["value_interval"]
                axes.hlines(at, low, rows[key].max() if high is None else high, colour, lw=3)
                size = (15, 11, 7.5)[len(answers) % 3]  # so that equal answers show as rings
                axes.plot(answer["value"], at, "o", color=colour, ms=size, zorder=3, gid=rule)
                answers.append(at)
        if target is not None:
            marks["target"] = axes.axhline(target, color=GREY, linestyle=":")
        if column != "power":
            _scale_up(axes, table[column], target, answers)
        values = table[key][table[key] > 0]
        if table[key].min() >= 0 and values.size and spans_decades(values, 200):
            log_scale(axes.xaxis)
        else:
            axes.locator_params(axis="x", integer=table[key].dtype.kind == "i", nbins=6)
        axes.set(xlabel=wrapped(key_in_words(key), room(axes)), ylabel=wrapped(name, 2.6))
    add_legend(plot, marks)
    return plot
