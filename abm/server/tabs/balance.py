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
        for vote in (1, -1, 0):
            if (alike := np.flatnonzero(within & (votes == vote))).size:
                found.append(Party(f"{alike.size:,} {name}", vote, alike))
    return found


def _counted(live: Live, label: str) -> np.ndarray:
    """What each member adds to the verdict of one rule: 0 if the rule did not count it."""
    pool, ballots = live.model.pools[label], live.decision.ballots[label]
    if isinstance(pool, DeliberationPool):
        return pool.views[0].astype(float)
    if isinstance(pool, Strongest):  # each of the strongest has one lot
        sizes = np.abs(ballots)
        return np.sign(ballots) * (sizes >= sizes.max() - pool.tolerance)
    if isinstance(pool, Early):
        return np.where(pool.heard(0), ballots, 0)
    return ballots


def loads(live: Live, label: str, groups: list[Party]) -> list[list[Block]]:
    """What each party lays on one rule's pans, and last what its threshold does.

    The heavier pan is the verdict, unless lots are drawn.
    """
    ballots = _counted(live, label)
    return [*(_load(group, ballots[group.members]) for group in groups), _threshold(live, label)]


def _load(group: Party, ballots: np.ndarray) -> list[Block]:
    found = []
    for part in (ballots[ballots > 0], ballots[ballots < 0]):
        if part.size:
            name = group.name if part.size == ballots.size else f"{part.size:,} of {group.name}"
            found.append(Block(name, float(part.sum()), side(group.vote)))
    return found


def _threshold(live: Live, label: str) -> list[Block]:
    threshold, rule = live.model.pools[label].threshold, live.model.rules[label]
    name = "threshold" if isinstance(rule, Evidence) else "prior and costs"
    name = f"needs {rule.votes:,} votes" if isinstance(rule, Quorum) else name
    return [Block(name, -threshold, NEITHER)] if threshold else []


def pan_weight(laid: list[list[Block]], pan: int) -> float:
    """Of all that is on the yes pan (1) or the no pan (-1)."""
    return sum(abs(x.weight) for load in laid for x in load if x.weight * pan > 0)


def balance(laid: list[list[Block]], answer: int) -> Markup:
    """The scales under these `loads`, tipped towards the side that the rule favours."""
    found = [block for load in (laid[-1], *laid[:-1]) for block in load]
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
        stacked = [found[i] for i in np.flatnonzero(on)]
        total = weighing(pan_weight(laid, pan)).removesuffix(".00")
        said = f"{'yes' if pan > 0 else 'no'} {total}"
        parts += [
            tag(
                "path",
                d=f"M{x},{y:.1f}v-15m{-_PAN / 2 - 4},0h{_PAN + 8}",
                stroke=INK,
                stroke_width=2.5,
            ),
            _stack(stacked, sizes[on] / heavier * _STACK, x, y - 17),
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
