"""How ballots become a verdict. They pool as they are cast, so memory is flat in members."""

from typing import TYPE_CHECKING

import numpy as np

from abm.task import Values

if TYPE_CHECKING:
    from abm.numerics.tails import Sides


class Pool:
    """The ballots of one decision, for `size` replicate groups of `members` each.

    Ballots that sum to `threshold` are a tie, of which the share `tie` counts as yes.
    """

    def __init__(self, size: int, members: int, threshold: float = 0.0, tie: float = 0.5) -> None:
        self.size = size
        self.threshold = threshold
        self.tie = tie
        # Sums of equal weights miss a tie by rounding, and by more in a large group.
        self.tolerance = 1e-12 * max(members, 1000)

    def add(self, ballots: Values) -> None:
        """Take one member's ballot for each replicate group."""
        raise NotImplementedError

    def add_votes(self, vote: Values, if_yes: Values, if_no: Values) -> None:
        """Take the ballots of a member who has only two to choose from."""
        self.add(np.where(vote > 0, if_yes, if_no))

    def verdict(self) -> Values:
        """1 for yes and 0 for no; a tie is the share of yes that drawing lots would give."""
        raise NotImplementedError

    def sides(self, if_yes: Values, if_no: Values, chances: Values) -> "Sides":
        """The exact chances of no, a tie and yes, for members who vote independently."""
        raise NotImplementedError


class Sum(Pool):
    """Marshall eq. 6: the ballots add."""

    def __init__(self, size: int, members: int, threshold: float = 0.0, tie: float = 0.5) -> None:
        super().__init__(size, members, threshold, tie)
        from abm.numerics import kernels

        self._kernels = kernels
        room = np.zeros(size + 8)  # starting on a cache line makes each addition a third faster
        self._total = room[-room.ctypes.data // 8 % 8 :][:size]
        # Members in a row who have the same two ballots are first counted in bytes, which is
        # several times faster than adding each one's floats.
        self._alike, self._balance, self._ballots = 0, np.empty(0, np.int8), (0.0, 0.0)

    @property
    def total(self) -> Values:
        """The sum of the ballots in each replicate group."""
        self._empty_count()
        return self._total

    def _empty_count(self) -> None:
        if self._alike == 1:
            self._kernels.add_votes(self._total, self._balance, *self._ballots)
        elif self._alike:
            self._kernels.add_count(self._total, self._balance, self._alike, *self._ballots)
        self._alike = 0

    def add(self, ballots: Values) -> None:
        with np.errstate(invalid="ignore"):  # opposed certainties give NaN, which is a tie
            self._total += ballots

    def add_votes(self, vote: Values, if_yes: Values, if_no: Values) -> None:
        if type(if_yes) is not float:
            self._kernels.add_votes(self._total, vote, if_yes, if_no)
        elif 0 < self._alike < 127 and (if_yes, if_no) == self._ballots:
            # The first balance is that member's own array of votes, which must stay as it is.
            self._balance = np.add(self._balance, vote, self._balance if self._alike > 1 else None)
            self._alike += 1
        else:
            self._empty_count()
            self._alike, self._balance, self._ballots = 1, vote, (if_yes, if_no)

    def verdict(self) -> Values:
        if np.isinf(self.threshold):
            return np.full(self.size, float(self.threshold < 0))
        return self._kernels.settle(self.total, self.threshold, self.tolerance, self.tie)

    def sides(self, if_yes: Values, if_no: Values, chances: Values) -> "Sides":
        from abm.numerics import tails

        if np.isinf(self.threshold):
            if_yes = if_no = np.zeros_like(if_yes)
        return tails.weighted_sum(if_yes, if_no, chances, self.threshold, self.tolerance)


class Strongest(Pool):
    """The ballot that is largest in size decides by its sign; equals draw lots."""

    def __init__(self, size: int, members: int) -> None:
        super().__init__(size, members)
        from abm.numerics import kernels

        self._keep = kernels.keep_strongest
        self.strength = np.full(size, -1.0)
        self._yes = np.zeros(size, np.float32)
        self._tied = np.zeros(size, np.float32)

    def add(self, ballots: Values) -> None:
        ballots = np.asarray(ballots, dtype=float)
        self.add_votes(np.ones(self.size, np.int8), ballots, ballots)

    def add_votes(self, vote: Values, if_yes: Values, if_no: Values) -> None:
        self._keep(self.strength, self._yes, self._tied, vote, if_yes, if_no, self.tolerance)

    def verdict(self) -> Values:
        return np.divide(self._yes, self._tied, dtype=float)

    def sides(self, if_yes: Values, if_no: Values, chances: Values) -> "Sides":
        from abm.numerics import tails

        return tails.strongest(if_yes, if_no, chances, self.tolerance)
