"""The pieces of which plots are made: panels, labels that fit, legends and curves."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.views.names import inches, wrapped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LINE = 0.17
"""The height of a line of text, in inches."""
COINCIDING = "Where curves coincide, their colours take turns."
_PANEL = (3.1, 2.6)
_DASH = 4


def figure(caption: str, width: float = 7, height: float = 4, title: str = "") -> "Figure":
    """A figure that pyplot does not track, so that it needs no screen and no closing.

    Its label is its caption in a report.
    """
    from abm.views.canvas import JournalFigure

    plot = JournalFigure(figsize=(width, height), layout="constrained")
    plot.set_label(caption)
    if title:
        plot.suptitle(title := wrapped(title, width - 0.3, 11), fontsize=11)
        heighten(plot, title.count("\n"))
    return plot


def heighten(plot: "Figure", lines: float) -> None:
    """Make room for so many more lines of text."""
    plot.set_figheight(plot.get_figheight() + 1.1 * LINE * lines)


def panels(
    caption: str, title: str, headings: Sequence[str], columns: int = 3, **shared: Any
) -> "tuple[Figure, list[Any]]":
    """A figure with a panel under each heading, in rows of at most `columns`."""
    count = len(headings)
    rows = -(-count // columns)
    columns = -(-count // rows)
    size: tuple[float, float] = (
        (7, 4) if count == 1 else (1.2 + _PANEL[0] * columns, 1.3 + _PANEL[1] * rows)
    )
    plot = figure(caption, *size, title=title)
    every = list(plot.subplots(rows, columns, squeeze=False, **shared).flat)
    for place, spare in enumerate(every[count:], count):
        spare.remove()
        every[place - columns].tick_params(labelbottom=True)
    headings = [wrapped(each, room(every[0]), 9) for each in headings]
    for axes, heading in zip(every, headings, strict=False):
        axes.set_title(heading, fontsize=9)
    heighten(plot, rows * max(each.count("\n") for each in headings))
    return plot, every[:count]


def room(axes: Any) -> float:
    """About how many inches wide a panel will be."""
    return 4.8 if axes.get_gridspec().get_geometry() == (1, 1) else _PANEL[0] - 0.5


def name_sides(every: list[Any], across: str, up: str) -> None:
    """Label the outer panels."""
    columns = every[0].get_gridspec().ncols
    across, up = wrapped(across, room(every[0])), wrapped(up, 3 if len(every) == 1 else 2.4)
    for axes in every[-columns:]:
        axes.set_xlabel(across)
    for axes in every[::columns]:
        axes.set_ylabel(up)
    plot = every[0].figure
    heighten(plot, across.count("\n"))
    plot.set_figwidth(plot.get_figwidth() + LINE * up.count("\n"))


def name_columns(every: list[Any], places: Sequence[float], labels: Sequence[str]) -> None:
    """Ticks along the bottom, turned if they would touch."""
    each = room(every[0]) / max(len(labels), 1)
    labels = [wrapped(label, each - 0.15 if each > 1.1 else 2.2) for label in labels]
    widest, turn = max(map(inches, labels), default=0), dict[str, Any]()
    if widest + 0.1 > each:
        lines = 1 + max(label.count("\n") for label in labels)
        slanted = 1.5 * LINE * lines < each and widest < 0.8
        turn = {"rotation": 45 if slanted else 90, "ha": "right", "rotation_mode": "anchor"}
        turn |= {"va": "top" if slanted else "center"}
        heighten(every[0].figure, widest / LINE)
    for axes in every:
        axes.set_xticks(places, labels, **turn)


def name_rows(axes: Any, names: Sequence[str], least: float = 0.33) -> None:
    """A row for each name from the top down. The figure grows by at least `least` inches a row."""
    names, plot = [wrapped(name, 2.4) for name in names], axes.figure
    height = max(least, LINE * (1.4 + max(name.count("\n") for name in names)))
    rows = len(names) * axes.get_gridspec().nrows
    plot.set_figheight(plot.get_figheight() + min(height * rows, 150))
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def add_legend(plot: "Figure", marks: Mapping[str, Any] | None = None) -> None:
    """Below the panels, in as many columns as fit. Left out: the first panel's labelled marks."""
    if marks is None:
        marks = {name: x for x, name in zip(*plot.axes[0].get_legend_handles_labels(), strict=True)}
    width = plot.get_figwidth() - 0.2
    names = [wrapped(name, width - 0.8) for name in marks]
    widths = [inches(name) + 0.7 for name in names]
    columns = len(names) if sum(widths) < width else max(1, int(width / max(widths)))
    lines = sum(name.count("\n") + 1 for name in names)
    heighten(plot, 1.15 * ((lines - 1) // columns))
    plot.legend(marks.values(), names, loc="outside lower center", ncols=columns)


def draw_curves(
    axes: Any, curves: Mapping[str, tuple[Any, Any]], looks: Mapping[str, Any]
) -> dict[str, Any]:
    """A line through each rule's (x, y), drawn so that none hides another where they coincide."""
    marks, count = {}, len(curves)
    for place, (rule, (x, y)) in enumerate(curves.items()):
        apart = -(-len(x) // 15)
        markers = {
            "markevery": (place * max(apart // count, 1) % apart, apart),
            "markerfacecolor": "none",
        }
        size = 4.5 + 1.5 * ((count - 1 - place) % 3)
        (marks[rule],) = axes.plot(x, y, label=rule, markersize=size, **markers, **looks[rule])
        if count > 1:  # over all the lines, each gets its turn at a dash
            turn = (-_DASH * place % (_DASH * count), (_DASH, _DASH * (count - 1)))
            axes.plot(x, y, color=looks[rule]["color"], linestyle=turn, zorder=2.1)
    return marks


def spans_decades(values: Any, ratio: float = 100) -> bool:
    """Whether they are all positive, and so unequal as to need a logarithmic axis."""
    return bool(0 < ratio * np.nanmin(values) < np.nanmax(values))


def log_scale(axis: Any) -> None:
    """Make an x or y axis logarithmic, with plain numbers, since mathtext is off."""
    from matplotlib.ticker import FuncFormatter, NullFormatter

    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    axis.set_major_locator(log_ticks(*sorted(axis.get_view_interval())))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def log_ticks(low: float, high: float) -> Any:
    """A locator of round values, few enough to fit a panel."""
    from matplotlib.ticker import LogLocator

    steps = (1, 2, 5) if high < 40 * low else (1, 3) if high < 500 * low else (1,)
    return LogLocator(subs=steps, numticks=6)
