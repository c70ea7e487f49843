"""A rule's pool as a pair of scales, with a block for each ballot."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from abm.interaction.arrivals import Early
from abm.interaction.talk import DeliberationPool
from abm.pools import Strongest
from abm.rules import Evidence, Quorum
from abm.server.live import Live
from abm.server.markup import INK, NEITHER, short, side, tag
from abm.server.observer import Decision

MOST_DRAWN = 21
"""The members of a larger group are summed by cohort and vote."""
_MIDDLE, _ARM, _PAN, _BEAM, _STACK = 150, 82, 116, 146, 112


@dataclass
class Party:
    """One member, or many who voted alike."""

    name: str
    vote: int
    members: np.ndarray


@dataclass
class Block:
    """Something on a pan: the yes pan if its weight is above 0."""

    name: str
    weight: float
    paint: str


def weighing(weight: float) -> str:
    """A weight as text."""
    return f"{weight + 0:,.2f}".replace("inf", "∞")


def parties(decision: Decision) -> list[Party]:
    """The rows and blocks in which a group is shown."""
    members, votes = decision.members, decision.votes
    if len(members) <= MOST_DRAWN:
        return [Party(x.agent.name, int(votes[i]), np.array([i])) for i, x in enumerate(members)]
    names = np.array([member.agent.cohort for member in members])
    cohorts = {name: names == name for name in dict.fromkeys(names.tolist())}
    found = []
    for name, within in (cohorts if len(cohorts) <= 8 else {"members": True}).items():
        for vote in (1, -1):
            if (alike := np.flatnonzero(within & (votes == vote))).size:
                found.append(Party(f"{alike.size:,} {name}", vote, alike))
    return found


def counted(live: Live, label: str) -> np.ndarray:
    """Each member's ballot under one rule, or 0 if the rule did not count it."""
    pool, ballots = live.model.pools[label], live.decision.ballots[label]
    if isinstance(pool, Strongest):
        ballots = np.where(np.abs(ballots) >= np.abs(ballots).max() - pool.tolerance, ballots, 0)
        if np.count_nonzero(ballots) > 1 and 0 < live.decision.verdicts[label] < 1:
            ballots = np.sign(ballots)  # each of the equals has one lot
    if isinstance(pool, Early):
        ballots = np.where(pool.heard(0), ballots, 0)
    return ballots


def blocks(live: Live, label: str, groups: list[Party]) -> list[Block]:
    """What lies on one rule's pans. The heavier pan is its verdict, unless lots are drawn."""
    pool, rule = live.model.pools[label], live.model.rules[label]
    if isinstance(pool, DeliberationPool):
        counts = {view: int(np.sum(pool.views[0] == view)) for view in (1, -1)}
        return [Block(f"{n:,} after talk", n * view, side(view)) for view, n in counts.items() if n]
    ballots = counted(live, label)
    found = []
    if pool.threshold:
        name = "threshold" if isinstance(rule, Evidence) else "prior and costs"
        name = f"needs {rule.votes:,} votes" if isinstance(rule, Quorum) else name
        found.append(Block(name, -pool.threshold, NEITHER))
    for group in groups:
        own = ballots[group.members]
        for part in (own[own > 0], own[own < 0]):
            if part.size:
                whole = part.size == own.size
                name = group.name if whole else f"{part.size:,} of {group.name}"
                found.append(Block(name, float(part.sum()), side(group.vote)))
    return found


def balance(live: Live, label: str, groups: list[Party], answer: int) -> Markup:
    """The scales, tipped towards the rule's `answer`."""
    found = blocks(live, label, groups)
    sizes = np.abs([block.weight for block in found])
    # A certainty is drawn as heavier than all the rest together.
    sizes = np.minimum(sizes, 2 * sizes[np.isfinite(sizes)].sum() or 1)
    on_yes = np.array([block.weight > 0 for block in found], bool)
    pans = {1: on_yes, -1: ~on_yes}
    heavier = max(sizes[on].sum() for on in pans.values()) or 1
    lead = abs(sizes[on_yes].sum() - sizes[~on_yes].sum()) / heavier
    drop, parts = answer * (7 + 9 * lead), []
    for pan, on in pans.items():
        x, y = _MIDDLE + pan * _ARM, _BEAM + pan * drop
        laid = [found[i] for i in np.flatnonzero(on)]
        total = weighing(sum(abs(block.weight) for block in laid)).removesuffix(".00")
        said = f"{'yes' if pan > 0 else 'no'} {total}"
        parts += [
            tag(
                "path",
                d=f"M{x},{y:.1f}v-15m{-_PAN / 2 - 4},0h{_PAN + 8}",
                stroke=INK,
                stroke_width=2.5,
            ),
            _stack(laid, sizes[on] / heavier * _STACK, x, y - 17),
            tag("text.won" if pan == answer else "text.lost", said, x=x, y=_BEAM + 36),
        ]
    beam = f"M{_MIDDLE - _ARM},{_BEAM - drop:.1f}L{_MIDDLE + _ARM},{_BEAM + drop:.1f}"
    return tag(
        "svg.balance",
        tag("path", d=f"M{_MIDDLE},{_BEAM}l14,30h-28z", fill=NEITHER),
        tag("path", d=beam, stroke=INK, stroke_width=4, stroke_linecap="round"),
        parts,
        viewBox="0 10 300 178",
    )


def _stack(laid: list[Block], heights: np.ndarray, x: float, floor: float) -> list[Markup]:
    parts = []
    for block, height in zip(laid, heights, strict=True):
        floor -= height
        size = {"x": x - _PAN / 2, "y": floor, "width": _PAN, "height": max(height - 1, 0.4)}
        hint = tag("title", f"{block.name}: {weighing(abs(block.weight))}")
        parts.append(tag("rect", hint, fill=block.paint, rx=2, **size))
        if height >= 9:
            ink, font = "white" if block.paint == side(1) else INK, min(11.0, height - 1.5)
            parts.append(
                tag(
                    "text",
                    short(block.name, 19),
                    x=x,
                    y=floor + height / 2 + 0.3 * font - 0.4,
                    fill=ink,
                    font_size=font,
                )
            )
    return parts
