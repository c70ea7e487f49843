"""How ballots become a verdict. They pool as they are cast, so memory is flat in members."""

from typing import TYPE_CHECKING

import numpy as np

from abm.task import Values

if TYPE_CHECKING:
    from abm.tails import Sides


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

    def add_votes(self, vote: Values, if_yes: float, if_no: float) -> None:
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
        from abm import kernels

        self._kernels = kernels
        self.total = np.zeros(size)

    def add(self, ballots: Values) -> None:
        with np.errstate(invalid="ignore"):  # opposed certainties give NaN, which is a tie
            self.total += ballots

    def add_votes(self, vote: Values, if_yes: float, if_no: float) -> None:
        self._kernels.add_votes(self.total, vote, if_yes, if_no)

    def verdict(self) -> Values:
        if np.isinf(self.threshold):
            return np.full(self.size, float(self.threshold < 0))
        return self._kernels.settle(self.total, self.threshold, self.tolerance, self.tie)

    def sides(self, if_yes: Values, if_no: Values, chances: Values) -> "Sides":
        from abm import tails

        if np.isinf(self.threshold):
            if_yes = if_no = np.zeros_like(if_yes)
        return tails.weighted_sum(if_yes, if_no, chances, self.threshold, self.tolerance)


class Strongest(Pool):
    """The ballot that is largest in size decides by its sign; equals draw lots."""

    def __init__(self, size: int, members: int) -> None:
        super().__init__(size, members)
        from abm import kernels

        self._keep = kernels.keep_strongest
        self.strength = np.full(size, -1.0)
        self._yes = np.zeros(size, np.float32)
        self._tied = np.zeros(size, np.float32)

    def add(self, ballots: Values) -> None:
        ballots = np.asarray(ballots, dtype=float)
        self.add_votes(np.ones(self.size, np.int8), ballots, ballots)

    def add_votes(self, vote: Values, if_yes: float, if_no: float) -> None:
        self._keep(self.strength, self._yes, self._tied, vote, if_yes, if_no, self.tolerance)

    def verdict(self) -> Values:
        return np.divide(self._yes, self._tied, dtype=float)

    def sides(self, if_yes: Values, if_no: Values, chances: Values) -> "Sides":
        from abm import tails

        return tails.strongest(if_yes, if_no, chances, self.tolerance)
