"""Charts as plain SVG, which take a millisecond where Matplotlib takes a hundred."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from abm.server.markup import INK, colour, tag

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 18, 10, 40


class ChartAxis:
    """A label, and a scale that covers some values."""

    def __init__(
        self, label: str, values: ArrayLike, log: bool = False, whole: bool = False
    ) -> None:
        self.label, self.log = label, log
        values = self._scaled(values)
        values = values[np.isfinite(values)]
        self.low, self.high = map(float, (values.min(), values.max()) if values.size else (0, 1))
        if self.high - self.low <= 1e-9 * abs(self.high):
            self.high = self.low + max(abs(self.low), 1.0)
        locator = MaxNLocator(6, integer=log or whole, steps=[1, 2, 5, 10])
        ticks = np.array(locator.tick_values(self.low, self.high))
        slack = 1e-9 * (self.high - self.low)
        ticks = ticks[(ticks >= self.low - slack) & (ticks <= self.high + slack)]
        self.ticks = 10**ticks if log else ticks

    def _scaled(self, values: ArrayLike) -> np.ndarray:
        values = np.atleast_1d(np.asarray(values, float))
        return np.log10(np.maximum(values, 1e-300)) if self.log else values

    def share(self, values: ArrayLike) -> np.ndarray:
        """How far along the axis each value lies, from 0 to 1."""
        return np.clip((self._scaled(values) - self.low) / (self.high - self.low), 0, 1)


def padded(values: ArrayLike) -> list[float]:
    """Ends that leave a little room round some values, but do not cross zero to do it."""
    low, high = float(np.min(values)), float(np.max(values))
    room = 0.06 * (high - low)
    return [max(low - room, 0) if low >= 0 else low - room, high + room]


class Chart:
    """Marks are drawn in the order in which they are added."""

    def __init__(self, x: ChartAxis, y: ChartAxis, width: int = 480, height: int = 290) -> None:
        self.x, self.y, self.width, self.height = x, y, width, height
        self._marks: list[Markup] = []

    def _place(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        across = _LEFT + self.x.share(x) * (self.width - _LEFT - _RIGHT)
        down = _TOP + (1 - self.y.share(y)) * (self.height - _TOP - _BOTTOM)
        return np.column_stack(np.broadcast_arrays(across, down))

    def _points(self, x: ArrayLike, y: ArrayLike) -> str:
        return " ".join(f"{a:.1f},{b:.1f}" for a, b in self._place(x, y).tolist())

    def line(
        self, x: ArrayLike, y: ArrayLike, paint: str, dashed: bool = False, **style: Any
    ) -> None:
        """Join some points."""
        style = {"stroke_width": 1.4 if dashed else 2, "stroke_linejoin": "round"} | style
        style |= {"stroke_dasharray": "5 4"} if dashed else {}
        points = self._points(x, y)
        self._marks.append(tag("polyline", points=points, fill="none", stroke=paint, **style))

    def series(self, x: ArrayLike, y: ArrayLike, place: int, marked: slice = slice(None)) -> None:
        """One rule's curve. Later ones are thinner, so that equal curves all show."""
        thick = max(3.2 - 0.6 * place, 1.5)
        self.line(x, y, colour(place), stroke_width=thick)
        self.dots(np.asarray(x)[marked], np.asarray(y)[marked], colour(place), thick + 2, place)

    def level(self, y: float, paint: str = INK, dashed: bool = True) -> None:
        """A line across the chart."""
        self.line([-np.inf, np.inf], y, paint, dashed)

    def upright(self, x: float, paint: str = INK) -> None:
        """A line up the chart."""
        self.line(x, [-np.inf, np.inf], paint, dashed=True)

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, paint: str, opacity: float = 0.15
    ) -> None:
        """Shade between two curves."""
        x, low, high = np.broadcast_arrays(x, low, high)
        points = self._points(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
        self._marks.append(tag("polygon", points=points, fill=paint, opacity=opacity))

    def dots(
        self, x: ArrayLike, y: ArrayLike, paint: str, radius: float = 3.5, shape: int = 0
    ) -> None:
        """Mark some points. Each `shape` differs, so that colour is not the only sign."""
        sides = (16, 4, 3, 4, 3, 5)[shape % 6]
        turn = 2 * np.pi * (np.arange(sides) + (0, 0.5, 0, 0, 0.5, 0)[shape % 6]) / sides
        outline = radius * (1 + 3 / sides**2 * 2) * np.column_stack([np.sin(turn), -np.cos(turn)])
        steps = " ".join(f"{a:.2f},{b:.2f}" for a, b in np.diff(outline, axis=0).tolist())
        starts = (self._place(x, y) + outline[0]).tolist()
        path = "".join(f"M{a:.1f},{b:.1f}l{steps}z" for a, b in starts)
        self._marks.append(tag("path", d=path, fill=paint, stroke="white", stroke_width=0.6))

    def text(self, x: float, y: float, words: str, anchor: str = "start", down: int = -5) -> None:
        """Write beside a point."""
        ((across, height),) = self._place(x, y)
        across += {"start": 6, "end": -6}.get(anchor, 0)
        self._marks.append(tag("text.note", words, x=across, y=height + down, text_anchor=anchor))

    def note(self, x: float, words: str, line: int = 0) -> None:
        """Label an upright line at the top, on the side that has more room."""
        self.text(x, np.inf, words, "end" if self.x.share(x) > 0.5 else "start", 10 + 15 * line)

    def readouts(self, texts: Mapping[float, Sequence[str]]) -> None:
        """Lines of text for each ascending x, which show while the pointer is nearest to it."""
        places = self._place(list(texts), 0)[:, 0]
        edges = [_LEFT, *(places[1:] + places[:-1]) / 2, self.width - _RIGHT]
        depth = self.height - _TOP - _BOTTOM
        for x, (left, right), lines in zip(places, pairwise(edges), texts.values(), strict=False):
            width = 12 + 6.5 * max(map(len, lines))
            corner = max(x - 8 - width, 0) if x > self.width / 2 else x + 8
            shown = [
                tag("line.axis", x1=x, x2=x, y1=_TOP, y2=_TOP + depth),
                tag("rect", x=corner, y=_TOP, width=width, height=15 * len(lines) + 8, rx=4),
                [tag("text", t, x=corner + 6, y=_TOP + 15 * i) for i, t in enumerate(lines, 1)],
            ]
            strip = tag("rect", x=float(left), y=_TOP, width=right - left, height=depth)
            self._marks.append(tag("g.readout", strip, tag("g", shown)))

    def _axes(self) -> Sequence[Markup]:
        floor, right, parts = self.height - _BOTTOM, self.width - _RIGHT, []
        for tick, (x, _) in zip(self.x.ticks, self._place(self.x.ticks, 0), strict=True):
            parts.append(tag("line.axis", x1=x, x2=x, y1=floor, y2=floor + 4))
            parts.append(tag("text", _tick(tick), x=x, y=floor + 17, text_anchor="middle"))
        for tick, (_, y) in zip(self.y.ticks, self._place(0, self.y.ticks), strict=True):
            parts.append(tag("line.ruled", x1=_LEFT, x2=right, y1=y, y2=y))
            parts.append(tag("text", _tick(tick), x=_LEFT - 6, y=y + 4, text_anchor="end"))
        middle = {"text_anchor": "middle"}
        return [
            *parts,
            tag("line.axis", x1=_LEFT, x2=right, y1=floor, y2=floor),
            tag("text", self.x.label, x=(_LEFT + right) / 2, y=self.height - 5, **middle),
            tag("text", self.y.label, transform=f"translate(12 {floor / 2}) rotate(-90)", **middle),
        ]

    def __html__(self) -> Markup:
        largest = f"max-width:{1.6 * self.width:.0f}px"  # its text grows with it
        box, label = f"0 0 {self.width} {self.height}", f"{self.y.label} against {self.x.label}"
        return tag(
            "svg.chart",
            *self._axes(),
            self._marks,
            viewBox=box,
            role="img",
            style=largest,
            aria_label=label,
        )


def _tick(value: float) -> str:
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value + 0:.6g}").replace(
        "-", "−", 1
    )
