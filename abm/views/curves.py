"""A sweep's figures along one axis at a time."""

from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.views.grid import COLUMNS, Grid, Results, Scale, axis_name, evenly, label
from abm.views.style import COLOURS, MARKERS, figure, log_scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN = 2000
"""More marks than this in a line or a cloud add time, and nothing to see."""


def panels(count: int, title: str, columns: int = 3, **shared: Any) -> "tuple[Figure, list[Any]]":
    """A figure of so many panels, in rows of at most `columns`."""
    rows = -(-count // columns)
    columns = -(-count // rows)
    plot = figure() if count == 1 else figure(1.2 + 3.1 * columns, 1.3 + 2.6 * rows)
    every = list(plot.subplots(rows, columns, squeeze=False, **shared).flat)
    for place, spare in enumerate(every[count:], count):
        spare.remove()
        every[place - columns].tick_params(labelbottom=True)
    plot.suptitle(fill(title, int(11 * plot.get_figwidth())), fontsize=11)
    return plot, every[:count]


def name_sides(every: list[Any], across: str, up: str) -> None:
    """Label the outer panels."""
    columns = every[0].get_gridspec().ncols
    for axes in every[-columns:]:
        axes.set_xlabel(fill(across, 70 if len(every) == 1 else 38))
    for axes in every[::columns]:
        axes.set_ylabel(fill(up, 40 if len(every) == 1 else 32))


def add_legend(plot: "Figure", marks: dict[str, Any]) -> None:
    """Below the panels, in as many columns as fit."""
    columns = max(1, int(13 * plot.get_figwidth()) // (max(map(len, marks)) + 8))
    lines = sum(name.count("\n") + 1 for name in marks)
    plot.set_figheight(plot.get_figheight() + 0.22 * ((lines - 1) // columns))
    plot.legend(marks.values(), marks, loc="outside lower center", ncols=columns)


def _look(place: int) -> dict[str, Any]:
    """Hollow markers of different shapes show rules whose curves coincide."""
    colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4.5, "markerfacecolor": "none"}


def _lay_out(axes: Any, scale: Scale) -> None:
    if scale.numbers is None:
        ticks = evenly(len(scale), 12)
        slant = {"rotation": 25, "ha": "right"} if sum(map(len, scale.labels)) > 30 else {}
        axes.set_xticks(ticks, [scale.labels[tick] for tick in ticks], **slant)
    elif scale.log:
        log_scale(axes.xaxis)
    elif scale.numbers.dtype.kind == "i":
        axes.xaxis.get_major_locator().set_params(integer=True)


def _spans_decades(values: np.ndarray) -> bool:
    return bool(0 < 100 * np.nanmin(values) < np.nanmax(values))


def curves(results: Results, grid: Grid, column: str, title: str, by_rule: bool) -> "Figure":
    """A line for each rule, with its 95% interval."""
    (along,) = grid.longest(1)
    facets, note = grid.facets([along], 12)
    scale, values, band = grid.scales[along], results[column], results.band(column)
    plot, every = panels(len(facets), title + note, sharex=True, sharey=True)
    drawn, marks = evenly(len(scale), _MOST_DRAWN), {}
    x = (np.arange(len(scale)) if scale.numbers is None else scale.numbers)[drawn]
    for axes, (facet, places) in zip(every, facets.items(), strict=True):
        for row, rule in enumerate(results.rules if by_rule else results.rules[:1]):
            y, (low, high), look = (
                values[row, places[drawn]],
                band[:, row, places[drawn]],
                _look(row),
            )
            if np.isnan(values[row]).all():
                continue
            if scale.numbers is None:
                shifted = x + 0.5 * ((row + 0.5) / len(results.rules) - 0.5) * by_rule
                (marks[rule],) = axes.plot(shifted, y, linestyle="", **look)
                axes.vlines(shifted, low, high, color=look["color"])
            else:
                (marks[rule],) = axes.plot(x, y, markevery=-(-len(x) // 30), **look)
                axes.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
        axes.set_title(facet, fontsize=9)
    _lay_out(every[-1], scale)
    if scale.numbers is None:
        for axes in every[:-1]:
            _lay_out(axes, scale)
    if column not in ("accuracy", "power", "ppp") and _spans_decades(values):
        log_scale(every[0].yaxis)
    name_sides(every, scale.name, COLUMNS.get(column, column))
    if by_rule and marks:
        add_legend(plot, marks)
    return plot


def speed_and_accuracy(results: Results, grid: Grid, time: str, title: str) -> "Figure":
    """Each rule's accuracy against its time or else a member's, as one key moves them both."""
    (along,) = grid.longest(1)
    facets, note = grid.facets([along], 12)
    scale, times, accuracy, marks = grid.scales[along], results[time], results["accuracy"], {}
    plot, every = panels(len(facets), title + note, sharex=True, sharey=True)
    for axes, (facet, places) in zip(every, facets.items(), strict=True):
        for row, rule in enumerate(results.rules):
            (marks[rule],) = axes.plot(times[row, places], accuracy[row, places], **_look(row))
        row = int(np.nan_to_num(np.ptp(times[:, places], axis=1)).argmax())
        for place in evenly(len(scale), 5):
            at = (times[row, places[place]], accuracy[row, places[place]])
            offset = {"xytext": (5, -11), "textcoords": "offset points"}
            axes.annotate(scale.labels[place], at, fontsize=8, color="0.35", **offset)
        axes.set_title(f"{facet}\nsmall numbers: {scale.name}".strip(), fontsize=9)
    if 0 < 30 * np.nanmin(times) < np.nanmax(times):
        log_scale(every[0].xaxis)
    across = COLUMNS.get(time, f"mean decision time of one of the {time.removeprefix('time.')}")
    name_sides(every, across, "accuracy of the group")
    add_legend(plot, marks)
    return plot


def clouds(results: Results, axes_swept: list[Any], column: str, title: str) -> "Figure":
    """For sampled points: the figure against each axis, while all the others vary."""
    plot, every = panels(len(axes_swept[:12]), title, sharey=True)
    marks, table = {}, results.table[results.table["point"] <= _MOST_DRAWN]
    for axes, axis in zip(every, axes_swept, strict=False):
        key = axis["keys"][0]
        for row, rule in enumerate(results.rules):
            rows = table[table["rule"] == rule]
            x = rows[key] if table[key].dtype.kind in "if" else list(map(label, rows[key]))
            look = _look(row) | {"markersize": 3, "alpha": 0.6, "linestyle": ""}
            (marks[rule],) = axes.plot(x, rows[column], **look)
        if axis["log"]:
            log_scale(axes.xaxis)
        elif table[key].dtype.kind == "i":
            axes.xaxis.get_major_locator().set_params(integer=True)
    if _spans_decades(results[column]):
        log_scale(every[0].yaxis)
    name_sides(every, "", COLUMNS.get(column, column))
    for axes, axis in zip(every, axes_swept, strict=False):
        axes.set_xlabel(fill(axis["keys"][0], 38))
    add_legend(plot, marks)
    return plot


def sensitivity(rules: dict[str, Any], axes_swept: list[Any], column: str) -> "Figure":
    """Sobol indices with their intervals, a panel for each rule."""
    names, marks = [axis_name(axis) for axis in axes_swept], {}
    title = f"Share of the variance in {COLUMNS.get(column, column)} that each axis explains"
    plot, every = panels(len(rules), title, sharex=True, sharey=True)
    plot.set_figwidth(plot.get_figwidth() + 1)
    orders = {"first_order": "alone (first order)", "total_order": "with interactions (total)"}
    for axes, (rule, found) in zip(every, rules.items(), strict=True):
        for place, (order, meaning) in enumerate(orders.items()):
            rows = np.arange(len(names)) + 0.36 * place - 0.18
            marks[meaning] = axes.barh(rows, [found[name][order] for name in names], 0.34)
            ends = np.transpose([found[name][f"{order}_interval"] for name in names])
            axes.hlines(rows, *ends, color="0.15", linewidth=1)
        axes.set(title=rule, ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), [name.replace(" & ", " &\n") for name in names])
    add_legend(plot, marks)
    return plot
