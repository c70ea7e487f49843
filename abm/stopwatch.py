"""When each rule reached its verdict: at the last opinion that it waited for."""

from typing import TYPE_CHECKING

import numpy as np

from abm.config.errors import InputError
from abm.numerics.arrays import Values, is_always
from abm.opinion import Opinion
from abm.pools import Pool

if TYPE_CHECKING:
    from abm.model import GroupModel


class Stopwatch:
    """Times one decision. Members with no time of their own are asked in turn, a unit each."""

    def __init__(self) -> None:
        self._timed = 0
        self._last_vote: Values = 0.0
        self._last_confidence: Values | None = None
        """Of those that come after their votes."""

    def hear(self, opinion: Opinion) -> None:
        """Take in an opinion that took time."""
        assert opinion.time is not None
        self._timed += 1
        self._last_vote = np.maximum(self._last_vote, opinion.time)
        if not is_always(opinion.delay, 0):
            so_far = 0.0 if self._last_confidence is None else self._last_confidence
            self._last_confidence = np.maximum(so_far, opinion.time + opinion.delay)

    def read(self, model: "GroupModel") -> dict[str, Values]:
        """Each rule's time. Its pool must have given its verdict."""
        asked = float(len(model.members) - self._timed)
        votes = confidences = np.maximum(self._last_vote, asked) if self._timed else asked
        if self._last_confidence is not None:
            confidences = np.maximum(votes, self._last_confidence)
        times = {}
        for label, pool in model.pools.items():
            if pool.reached_at is not None:
                times[label] = _checked(label, pool)
            elif model.rules[label].votes_only and not pool.graded:
                times[label] = votes
            else:
                times[label] = confidences
        return times


def _checked(label: str, pool: Pool) -> Values:
    time = np.asarray(pool.reached_at, dtype=float)
    if time.shape not in ((), (pool.size,)) or not 0 <= time.min() <= time.max() < np.inf:
        raise InputError(
            f"rule '{label}': {type(pool).__name__}.reached_at must be a time from 0 up, "
            "for all replicate groups or for each"
        )
    return time if time.ndim else float(time)
