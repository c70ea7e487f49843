"""The words, tables and plots of `abm fit` on whom to keep, what to refer and what to check."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.config.errors import counted, shortened, some
from abm.views.drawing import add_legend, figure
from abm.views.page import Table, interval, number
from abm.views.style import GREY, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Data = dict[str, Any]
_MOST_NAMED = 4


def _loss_name(data: Data) -> str:
    return "loss with referrals" if "referral" in data else "loss"


def _axis_name(data: Data) -> str:
    return "loss per case, at least" if data["unseen_cases"] else "loss per case"


def _expected(data: Data, stats: Data, price: float = 0) -> str:
    floor = "at least " if data["unseen_cases"] else ""
    ends = interval([end + price for end in stats["loss_interval"]], 3)
    return f"{floor}{number(stats['loss'] + price, 3)} per case ({ends})"


def conclusion(data: Data) -> list[str]:
    """The sentence on the rule, with those on money around it."""
    said, stats = [data["conclusion"]], data.get("referral") or data["recommendation"]
    if data.get("kept"):
        said.insert(0, f"Keep {some(data['kept'])}.")
    elif "kept" in data:
        said.insert(0, "Keep nobody, since no members save as much as they cost.")
    if "referral" in data:
        said.append(
            f"With an expert at {stats['cost']:g}, refer {stats['share']:.1%} of cases; mistakes "
            f"and referrals then cost {_expected(data, stats)}."
        )
    if price := data.get("keeping", {}).get("price"):
        said.append(f"The members add {price:.3g}, making {_expected(data, stats, price)} in all.")
    return said


def keeping(data: Data, basis: str, most: int) -> list[str | Table]:
    """The best set of each size, and what each member adds to the one that is kept."""
    if "kept" not in data:
        return []
    found, name = data["keeping"], _loss_name(data)
    priced, sizes = found["price"] is not None, []
    everyone = [each["member"] for each in data["panel"]]
    short = dict(zip(everyone, shortened(everyone, 40), strict=True))
    for each in found["curve"]:
        row = [f"{each['size']}{' (kept)' if each['size'] == len(data['kept']) else ''}"]
        row += [number(each["loss"], 3), interval(each["loss_interval"], 3)]
        if priced:
            row += [number(each["price"], 3), number(each["loss"] + each["price"], 3)]
        names = (
            "…"
            if each["size"] > _MOST_NAMED
            else ", ".join(map(short.__getitem__, each["members"]))
        )
        sizes.append([*row, names])
    columns = ["number", name, "95% interval", *(["price", "total"] if priced else []), "members"]

    candidates = [each for each in data["panel"] if each["adds"] is not None]
    candidates.sort(key=lambda each: (-each["kept"], -each["adds"]))
    figures = ["adds", "price"] if priced else ["adds"]
    members = [
        [short[each["member"]], "yes" if each["kept"] else "no"]
        + [number(each[x], 3) for x in figures]
        for each in candidates[: max(most, len(data["kept"]))]
    ]
    return [
        f"The best members of each number, {basis} with the choosing included:",
        Table(columns, sizes),
        f"All {data['members']:,} together: {_expected(data, found['everyone'])}. "
        f"Those kept are worth {found['independent_members']:.1f} independent ones.",
        "What each adds to those kept: the fit's estimate of the loss without it, less with it.",
        Table(["member", "kept", *figures], members),
    ]


def checking(data: Data, most: int) -> list[str]:
    """The cases to get the truth for."""
    if "check" not in data:
        return []
    if not (cases := data["check"]):
        return ["Every case has its truth, so there is none to check."]
    rest = " and the rest of check.csv, which --out saves" if cases[most:] else ""
    return [
        f"Get the truth for {counted(len(cases), 'case')}, leaving none out, and fit again: "
        f"{', '.join(cases[:most])}{rest}."
    ]


@styled
def loss_by_size(data: Data) -> "Figure":
    """Held-out loss against the number of members kept."""
    caption = "The loss of the best set of each number of members. A band is its 95% interval."
    found, plot = data["keeping"], figure(caption, 6.5, 4, "Whom to keep")
    axes = plot.subplots()
    sizes, losses, prices, ends = (
        np.array([each[key] for each in found["curve"]])
        for key in ("size", "loss", "price", "loss_interval")
    )
    axes.plot(sizes, losses, "o-", color="0.15", label=_loss_name(data))
    if data["basis"] != "model":  # whose intervals have no useful upper end
        axes.fill_between(sizes, *ends.T, color=GREY, alpha=0.15, linewidth=0)
    if found["price"] is not None:
        axes.plot(sizes, losses + prices, "s--", color="0.55", label="plus price")
    everyone = f"all {data['members']:,}"
    axes.axhline(found["everyone"]["loss"], color="0.5", linestyle=":", label=everyone)
    axes.axvline(len(data["kept"]), color=GREY, linewidth=1, label="kept")
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="members kept", ylabel=_axis_name(data))
    add_legend(plot)
    return plot


@styled
def loss_by_share(data: Data) -> "Figure":
    """Held-out loss against the share of cases referred, the riskiest first."""
    found = data["referral"]
    caption = (
        "The loss if an expert, who is always right, settles this share of the cases, the riskiest "
        "first. The gap between the lines is what the expert costs."
    )
    plot = figure(caption, 6.5, 4, f"What to refer, at {found['cost']:g} a case")
    axes = plot.subplots()
    shares, totals = (np.array([each[x] for each in found["curve"]]) for x in ("share", "loss"))
    axes.plot(shares, totals, color="0.15", label="mistakes and referrals")
    axes.plot(shares, totals - found["cost"] * shares, "--", color="0.55", label="mistakes")
    axes.plot(found["share"], found["loss"], "o", color="0.15", label="recommended")
    if data["basis"] != "model":
        axes.vlines(found["share"], *found["loss_interval"], color=GREY, alpha=0.5)
    axes.set(xlabel="share of cases referred", ylabel=_axis_name(data))
    add_legend(plot)
    return plot
