"""The table and plot of `abm design`."""

from typing import TYPE_CHECKING, Any

from abm.views.curves import add_legend, panels
from abm.views.grid import COLUMNS, label
from abm.views.page import Page, Table, digits_for, number, share
from abm.views.style import COLOURS, log_scale, styled

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Data = dict[str, Any]
_AIMS = {"loss": "loss ≤", "power": "power ≥", "false_alarm_rate": "false-alarm rate ≤"}


def _question(data: Data) -> str:
    aims = " and ".join(f"{_AIMS[name]} {target:.15g}" for name, target in data["targets"].items())
    if not (data["member_cost"] or data["least_loss"]):
        return f"The smallest {data['vary']} with {aims}"
    cheapest = f"The {data['vary']} with the least loss"
    if cost := data["member_cost"]:
        cheapest = f"The {data['vary']} with the least total cost, at {cost:g} a member"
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
    parts: list[str | Table] = [_question(data), Table([*columns, "certainty"], rows)]
    if data["trials"]:
        how = f"up to {data['trials']:,} trials a value, seed {data['seed']}"
        parts.append(f"Sampled rules: {how}; ranges hold with 95% confidence.")
    parts += filter(None, (_caveat(rule, each, key) for rule, each in rules.items()))
    return Page(data["title"] or "Design", [*parts, *data.get("notes", ())])


def _close_in(axes: Any, losses: "pd.Series", least: list[float | None]) -> None:
    """A wide search reaches losses so large that they would flatten the dip."""
    low, high = losses.min(), max((each for each in least if each is not None), default=0)
    if low > 0 and losses.max() > 10 * high > 0:
        axes.set_ylim(0.8 * low, 10 * high)
        log_scale(axes.yaxis)


@styled
def course(data: Data, table: "pd.DataFrame") -> "Figure":
    """A panel for each target or for the total cost, with each rule's answer marked."""
    key, cost, marks = data["vary"], data["member_cost"], {}
    aim = ["total_cost"] if cost else ["loss"] if data["least_loss"] else []
    shown = list(dict.fromkeys([*aim, *data["targets"]]))
    plot, every = panels(len(shown), _question(data), columns=2)
    if table.empty:
        return plot
    table = table.assign(total_cost=table["loss"] + (cost or 0) * table["members"])
    for axes, column in zip(every, shown, strict=True):
        for place, (rule, answer) in enumerate(data["rules"].items()):
            rows, colour = table[table["rule"] == rule], COLOURS[place % len(COLOURS)]
            (marks[rule],) = axes.plot(rows[key], rows[column], ".-", color=colour, markersize=3)
            if answer["value"] is not None:
                axes.plot(answer["value"], answer[column], "o", color=colour, markersize=8)
        if column in data["targets"]:
            marks["target"] = axes.axhline(data["targets"][column], color="0.4", linestyle=":")
        if data["least_loss"] and column == "loss":
            _close_in(axes, table[column], [each.get(column) for each in data["rules"].values()])
        values = table[key][table[key] > 0]
        if values.max() > 200 * values.min():
            log_scale(axes.xaxis)
        elif table[key].dtype.kind == "i":
            axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set(xlabel=key, ylabel=COLUMNS.get(column, "loss plus the cost of the members"))
    add_legend(plot, marks)
    return plot
