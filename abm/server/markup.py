"""HTML and SVG in which all text, a scenario's names included, is escaped."""

from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup, escape

from abm.views.page import Table, number
from abm.views.style import COLOURS

YES, NO, NEITHER = COLOURS[0], COLOURS[4], "#aab2bb"
INK = "#22303c"


def tag(name: str, *children: Any, **attributes: Any) -> Markup:
    """An element. `name` may carry classes, as in "div.card"; `text_anchor` is `text-anchor`."""
    name, *classes = name.split(".")
    written = f' class="{escape(" ".join(classes))}"' if classes else ""
    for key, value in attributes.items():
        shown = f"{value:.5g}" if isinstance(value, float) else escape(value)
        written += f' {key.replace("_", "-")}="{shown}"'
    return Markup(f"<{name}{written}>{join(children)}</{name}>")


def join(parts: Iterable[Any]) -> Markup:
    """Text, elements and lists of them, one after another."""
    return Markup("".join(join(x) if isinstance(x, list) else escape(x) for x in parts))


def card(title: str, about: str, *children: Any) -> Markup:
    """A titled box, with a line on how to read it."""
    return tag("section.card", tag("h3", title), tag("p.about", about), *children)


def grid(table: Table) -> Markup:
    """A table, whose cells may be elements."""
    head = tag("tr", [tag("th", column) for column in table.columns])
    rows = [tag("tr", [tag("td", cell) for cell in row]) for row in table.rows]
    return tag("div.scroll", tag("table", head, rows))


def colour(place: int) -> str:
    """The colour of a rule or another series."""
    return COLOURS[place % len(COLOURS)]


def side(vote: float) -> str:
    """The colour of a yes (above 0), a no (below 0) or neither."""
    return YES if vote > 0 else NO if vote < 0 else NEITHER


def word(vote: float) -> Markup:
    """A yes, a no or a tie, as a coloured label."""
    said = "yes" if vote > 0 else "no" if vote < 0 else "tie"
    return tag(f"span.word.{said}", said)


def mark(answer: float, state: int) -> Markup:
    """A tick or a cross, or for a tie their room."""
    right = answer * state
    return tag("b.right", "✓") if right > 0 else tag("b.wrong", "✗") if right < 0 else tag("b")


def keyed(name: str, paint: str) -> Markup:
    """A name after a dab of its colour."""
    return tag("span.key", tag("i", style=f"background:{paint}"), name)


def legend(names: Sequence[str], paints: Sequence[str] = ()) -> Markup:
    """Which colour is which."""
    paints = paints or [colour(place) for place in range(len(names))]
    return tag("div.legend", [keyed(*each) for each in zip(names, paints, strict=True)])


def calculated(value: float | None, approximate: bool | None, digits: int = 4) -> str:
    """A figure that was not sampled, marked if it is not exact."""
    return ("≈" if approximate else "") + number(value, digits)


def short(name: str, most: int) -> str:
    """A name cut in the middle, which keeps a member's number."""
    return name if len(name) <= most else f"{name[: most - 4]}…{name[-3:]}"
