"""A sweep's figures along one axis at a time."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.views.drawing import (
    COINCIDING,
    add_legend,
    draw_curves,
    heighten,
    log_scale,
    name_columns,
    name_rows,
    name_sides,
    panels,
    room,
    spans_decades,
)
from abm.views.grid import Grid, Results, Scale, axis_name, column_name, evenly, labels
from abm.views.names import key_in_words, wrapped
from abm.views.style import GREY, looks, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN = 2000
"""More marks than this in a line or a cloud add time, and nothing to see."""
_HOLLOW: Any = {"linestyle": "", "markerfacecolor": "none"}


def _lay_out(every: list[Any], scale: Scale) -> None:
    if scale.numbers is None:
        ticks = scale.named(room(every[0]))
        name_columns(every, ticks, [scale.labels[tick] for tick in ticks])
    else:
        _along_numbers(every[-1], scale.numbers, scale.log)


def _along_numbers(axes: Any, numbers: np.ndarray, log: bool) -> None:
    if log:
        log_scale(axes.xaxis)
        return
    axes.locator_params(axis="x", integer=numbers.dtype.kind == "i")
    if np.ptp(numbers) < 0.05 or np.abs(numbers).max() >= 1000:  # so the labels are long
        axes.locator_params(axis="x", nbins=int(1.4 * room(axes)))


@styled
def curves(results: Results, grid: Grid, column: str, title: str, by_rule: bool) -> "Figure":
    """A line for each rule, with its 95% interval."""
    (along,) = grid.longest(1)
    facets, note = grid.facets([along], 12)
    scale, values, band = grid.scales[along], results[column], results.band(column)
    rows = {x: row for row, x in enumerate(results.rules) if not np.isnan(values[row]).all()}
    style = looks(results.rules)
    if not by_rule:
        rows, style = {"": min(rows.values())}, {"": {"color": GREY, "marker": "o"}}
    caption = f"The {column_name(column)}, against the {scale.name}."
    sampled = results.table["trials"].any()
    if sampled and np.any(band[1] > band[0]):
        caption += f" {'Bars' if scale.numbers is None else 'Bands'} are 95% intervals."
    if column == "loss" and sampled and results.standings.exact.any():
        caption += " These losses are simulated, and differ by noise from the table's exact ones."
    if len(rows) > 1 and scale.numbers is not None:
        caption += f" {COINCIDING}"
    plot, every = panels(caption, title + note, list(facets), sharex=True, sharey=True)
    drawn, marks = evenly(len(scale), _MOST_DRAWN), {}
    for axes, places in zip(every, (each[drawn] for each in facets.values()), strict=True):
        if scale.numbers is None:
            for place, (rule, row) in enumerate(rows.items()):
                x = np.add(drawn, 0.5 * ((place + 0.5) / len(rows) - 0.5))
                (marks[rule],) = axes.plot(
                    x, values[row, places], label=rule, **_HOLLOW, **style[rule]
                )
                axes.vlines(x, *band[:, row, places], color=style[rule]["color"])
            continue
        x = scale.numbers[drawn]
        marks = draw_curves(axes, {r: (x, values[row, places]) for r, row in rows.items()}, style)
        for rule, row in rows.items():
            axes.fill_between(x, *band[:, row, places], color=style[rule]["color"], alpha=0.2, lw=0)
    _lay_out(every, scale)
    if column not in ("accuracy", "power", "ppp") and spans_decades(values):
        log_scale(every[0].yaxis)
    name_sides(every, scale.name, column_name(column))
    if by_rule:
        add_legend(plot, marks)
    return plot


@styled
def speed_and_accuracy(results: Results, grid: Grid, time: str, title: str) -> "Figure":
    """Each rule's accuracy against its time or else a member's, as one key moves them both."""
    (along,) = grid.longest(1)
    facets, note = grid.facets([along], 12)
    scale, times, accuracy = grid.scales[along], results[time], results["accuracy"]
    caption = f"What accuracy costs in time, as the {scale.name} changes. {COINCIDING}"
    headings = [f"{facet}\nsmall numbers: {scale.name}".strip() for facet in facets]
    plot, every = panels(caption, title + note, headings, sharex=True, sharey=True)
    for axes, places in zip(every, facets.values(), strict=True):
        lines = {x: (times[i, places], accuracy[i, places]) for i, x in enumerate(results.rules)}
        marks = draw_curves(axes, lines, looks(results.rules))
        row = int(np.nan_to_num(np.ptp(times[:, places], axis=1)).argmax())
        for place in evenly(len(scale), 5):
            at = (times[row, places[place]], accuracy[row, places[place]])
            offset = {"xytext": (5, -11), "textcoords": "offset points"}
            axes.annotate(scale.labels[place], at, fontsize=8, color=GREY, **offset)
    if spans_decades(times, 30):
        log_scale(every[0].xaxis)
    name_sides(every, column_name(time), "accuracy of the group")
    add_legend(plot, marks)
    return plot


@styled
def clouds(results: Results, axes_swept: list[Any], column: str, title: str) -> "Figure":
    """For sampled points: the figure against each axis, while all the others vary."""
    caption = (
        f"The {column_name(column)} against each setting, with a mark for each point and rule. "
        "The other settings vary too, which is what scatters the marks."
    )
    if results.points > _MOST_DRAWN:
        caption += f" The first {_MOST_DRAWN:,} points are shown."
    keys = [axis["keys"][0] for axis in axes_swept[:12]]
    plot, every = panels(caption, title, [""] * len(keys), sharey=True)
    marks, table = {}, results.table[results.table["point"] <= _MOST_DRAWN]
    name_sides(every, "", column_name(column))
    for axes, key, axis in zip(every, keys, axes_swept, strict=False):
        numeric = table[key].dtype.kind in "if"
        x, kinds = (
            (table[key].to_numpy(), []) if numeric else table[key].factorize(use_na_sentinel=False)
        )
        for rule, look in looks(results.rules).items():
            rows = (table["rule"] == rule).to_numpy()
            faint = {"markersize": 3, "alpha": 0.6, "label": rule}
            (marks[rule],) = axes.plot(x[rows], table[column][rows], **faint, **_HOLLOW, **look)
        if numeric:
            _along_numbers(axes, x, axis["log"])
        else:
            name_columns([axes], range(len(kinds)), labels(list(kinds)))
        axes.set_xlabel(wrapped(key_in_words(key), room(axes)))
    if spans_decades(results[column]):
        log_scale(every[0].yaxis)
    add_legend(plot, marks)
    return plot


@styled
def sensitivity(
    rules: dict[str, Any], axes_swept: list[Any], column: str, too_few: bool
) -> "Figure":
    """Sobol indices with their intervals, a panel for each rule."""
    title = f"Share of the variance in {column_name(column)} that each setting explains"
    caption = (
        f"Sobol indices of the {column_name(column)}: how much of its variance each setting "
        "explains. Lines are 95% bootstrap intervals."
    )
    if too_few:
        title += "\nToo few samples: these are rough"
    plot, every = panels(caption, title, list(rules), sharex=True, sharey=True)
    plot.set_figwidth(plot.get_figwidth() + 1.5)
    orders = {
        "first_order": ("alone (first order)", "0.5"),
        "total_order": ("with the others (total)", "0.8"),
    }
    names, marks = [axis_name(axis) for axis in axes_swept], {}
    for axes, found in zip(every, rules.values(), strict=True):
        for place, (order, (meaning, shade)) in enumerate(orders.items()):
            rows = np.arange(len(names)) + 0.36 * place - 0.18
            marks[meaning] = axes.barh(rows, [found[x][order] for x in names], 0.34, color=shade)
            ends = np.transpose([found[name][f"{order}_interval"] for name in names])
            axes.hlines(rows, *ends, color="k", linewidth=1)
    heighten(plot, -10 * every[0].get_gridspec().nrows)  # the rows take its place
    words = [" & ".join(map(key_in_words, axis["keys"])) for axis in axes_swept]
    name_rows(every[0], words, 0.5)
    name_sides(every, "share of the variance", "")
    add_legend(plot, marks)
    return plot
