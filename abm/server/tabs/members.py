"""The table of who laid what on each rule's scales. Its columns add up to the pans."""

import numpy as np
from markupsafe import Markup

from abm.server.live import Live
from abm.server.markup import NEITHER, card, grid, join, mark, side, tag, word
from abm.server.observer import Decision, first
from abm.server.tabs.balance import Block, Party, pan_weight, weighing
from abm.views.page import Table

_ABOUT = (
    "Accuracy is how often a member is right. A bar has the colour of the pan that it lies on, "
    "and a minus if that is against the member's vote."
)


def members(live: Live, groups: list[Party], laid: dict[str, list[list[Block]]]) -> Markup:
    """A row for each party, one for any thresholds, and one for each pan."""
    decision = live.decision
    mean, total = ("mean ", "total ") if len(groups) < len(decision.members) else ("", "")
    names = ["who", f"{mean}accuracy", "vote"]
    rows = [_about(decision, group) for group in groups]
    if any(member.private.time is not None for member in decision.members):
        names.append(f"{mean}time")
        for row, group in zip(rows, groups, strict=True):
            row.append(_time(decision, group))
    blanks = [""] * (len(names) - 1)
    rows += [["threshold", *blanks], [tag("b", "yes pan"), *blanks], [tag("b", "no pan"), *blanks]]
    for label, loads in laid.items():
        names.append(join([tag("small", f"{total}weight"), label]))
        for row, cell in zip(rows, _column(loads, groups), strict=True):
            row.append(cell)
    if not any(loads[-1] for loads in laid.values()):
        del rows[len(groups)]
    return card("The members", _ABOUT, grid(Table(names, rows)))


def _about(decision: Decision, group: Party) -> list[str]:
    accuracy = decision.accuracy[group.members].mean()
    vote = join([word(group.vote), mark(group.vote, decision.state)])
    return [group.name, _bar(accuracy, "#7c8b99", f"{accuracy:.0%}"), vote]


def _time(decision: Decision, group: Party) -> str:
    taken = [decision.members[i].private.time for i in group.members]
    times = [first(time) for time in taken if time is not None]
    return f"{np.mean(times):.2f}" if times else "–"


def _column(loads: list[list[Block]], groups: list[Party]) -> list[Markup]:
    sizes = [abs(block.weight) for load in loads for block in load]
    most = max(filter(np.isfinite, sizes), default=1)
    cells = []
    for load, vote in zip(loads, [*(group.vote for group in groups), 0], strict=True):
        bars = []
        for block in load:
            size, sign = abs(block.weight), "-" if vote and block.weight * vote < 0 else ""
            bars.append(_bar(min(size / most, 1), side(block.weight), sign + weighing(size)))
        cells.append(join(bars or [_bar(0, NEITHER, weighing(0))]))
    return [*cells, *(tag("b", weighing(pan_weight(loads, pan))) for pan in (1, -1))]


def _bar(share: float, paint: str, text: str) -> Markup:
    fill = tag("i", style=f"width:{100 * share:.0f}%;background:{paint}")
    return tag("span.meter", tag("span", fill), tag("data", text))
