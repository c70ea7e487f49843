"""Where giving no answer is itself an answer. Elsewhere it is an absence, and says nothing."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from abm.panels.records import YES_AND_NO
from abm.panels.votes import AnyVotes, Votes

SILENCES = ("(silent)", "(silent for yes)", "(silent for no)")
"""Their labels, by the vote that they stand for."""
MOST_CELLS = 20_000_000
_BEYOND_CHANCE = 4
_FEWEST_VOTES = 5


def _all_one_sided(votes: Votes) -> bool:
    """Whether no member ever gives both answers, as with rules that either fire or keep quiet."""
    return not votes.said.all(axis=0).any() and votes.said.sum() >= _FEWEST_VOTES * len(
        votes.members
    )


def lacks_quiet_cases(votes: Votes) -> bool:
    """Whether such members, all on one side, would have kept quiet together but never do."""
    if votes.said.any(axis=1).all() or not (_all_one_sided(votes) and votes.answered.all()):
        return False
    return bool(np.prod(1 - votes.said.sum(axis=0) / len(votes.cases)) * len(votes.cases) >= 3)


def telling_silences(votes: Votes) -> dict[int, int]:
    """By seat, the vote that a member's silence stands for: +1, -1, or 0 for an abstention."""
    cases, (yes, no) = len(votes.cases), votes.said
    if cases * len(votes.members) > max(MOST_CELLS, 2 * votes.case.size):
        return {}
    side = np.sign(yes) - np.sign(no)
    sometimes = np.bincount(votes.member, minlength=votes.seats)[:-1] < cases
    opposite = (side != 0) & (_all_one_sided(votes) or _speak_when_so(votes, side))
    heard = opposite[:-1] | _turnout_tells(votes, ~opposite)
    return {
        int(seat): int(-side[seat] * opposite[seat]) for seat in np.flatnonzero(heard & sometimes)
    }


def _speak_when_so(votes: Votes, side: np.ndarray) -> np.ndarray:
    """Who speaks on just the cases that suit its one answer, by the truth or the others' votes."""
    if not side.any():
        return side != 0
    others = votes.add_up(YES_AND_NO * (side == 0)) / np.maximum(votes.add_up(side == 0), 1)
    sign = np.where(votes.known, votes.truth, others)
    spoken = votes.said.sum(axis=0)
    error = sign.std() * np.sqrt(spoken * (1 - spoken / sign.size))
    excess = side * votes.by_choice(sign - sign.mean()).sum(axis=0)
    return (excess > _BEYOND_CHANCE * error + 1e-6) & (spoken >= _FEWEST_VOTES)


def _turnout_tells(votes: Votes, counted: np.ndarray) -> bool:
    """Whether more answer on one class than on the other. A rota of members leaves that even."""
    if not votes.has_both_classes:
        return False
    turnout = (votes.matrix @ np.tile(1.0 * counted, 3))[votes.known]
    truth = votes.truth[votes.known]
    if not np.ptp(turnout):
        return False
    return bool(abs(np.corrcoef(turnout, truth)[0, 1]) * np.sqrt(truth.size) > _BEYOND_CHANCE)


def with_silences(votes: AnyVotes, meanings: Mapping[int, int]) -> AnyVotes:
    """With an answer added wherever one of these members gave none."""
    if not meanings:
        return votes
    seats, place = np.array(list(meanings)), np.full(votes.seats, -1)
    place[seats] = np.arange(seats.size)
    silent = np.ones((len(votes.cases), seats.size + 1), bool)
    silent[votes.case, place[votes.member]] = False
    case, who = np.nonzero(silent[:, :-1])
    added = {
        "case": case,
        "member": seats[who],
        "vote": np.array(list(meanings.values()), np.int8)[who],
        "confidence": np.full(case.size, np.nan),
    }
    if votes.answer is not None or 0 in meanings.values():
        added["answer"] = len(votes.labels) + added["vote"].astype(int) % 3
        votes = replace(votes, answer=votes.label, labels=(*votes.labels, *SILENCES))
    held = {name: x for name in added if (x := getattr(votes, name)) is not None}
    longer: dict[str, Any] = {name: np.append(x, added[name]) for name, x in held.items()}
    return replace(votes, **longer)
