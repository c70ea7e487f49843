"""How ballots become a verdict. Most pool as they are cast, so memory is flat in members."""

from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from abm.config.errors import InputError
from abm.config.kinds import is_built_in, overridden
from abm.numerics.arrays import Array, Floats, Signs, Values, rows_of

if TYPE_CHECKING:
    from abm.numerics.tails import Sides


@cache
def _kernels() -> ModuleType:
    """Loaded at the first vote, so that reading a scenario does not wait for Numba."""
    from abm.numerics import kernels

    return kernels


def tie_tolerance(members: int) -> float:
    """Sums of equal weights miss a tie by rounding, and by more in a large group."""
    return 1e-12 * max(members, 1000)


class Pool:
    """The ballots of one decision, which arrive one member at a time.

    A subclass must define `add` and `verdict`. A rule hands it out from its `pool` method. It has
    an exact loss only if the last class to change anything also defines `sides`.

    Parameters
    ----------
    size
        The number of replicate groups.
    members
        The number of members in each.
    threshold, tie
        Ballots that sum to `threshold` are a tie, of which the share `tie` counts as yes.

    Examples
    --------
    >>> class Veto(abm.Pool):
    ...     agreed = True
    ...     def add(self, ballots):
    ...         self.agreed = self.agreed & (ballots > 0)
    ...     def verdict(self):
    ...         return 1.0 * self.agreed
    >>> pool = Veto(size=2, members=2)
    >>> pool.add(np.array([1, 1]))
    >>> pool.add(np.array([1, -1]))
    >>> pool.verdict().tolist()
    [1.0, 0.0]
    """

    reached_at: Values | None = None
    """When its verdict was reached, if that is known by then. Left out: at the last opinion."""
    graded = False
    """Whether it reads members' confidence for itself, and so must wait for that."""

    def __init__(self, size: int, members: int, threshold: float = 0.0, tie: float = 0.5) -> None:
        self.size = size
        self.threshold = threshold
        self.tie = tie
        self.tolerance = tie_tolerance(members)

    def add(self, ballots: Array) -> None:
        """Take one member's ballot for each replicate group."""
        raise NotImplementedError

    def add_from(self, seat: int, ballots: Array) -> None:
        """The same, for a pool that cares whose they are. A seat is a place in `model.members`."""
        own = type(self)
        if is_built_in(own):
            self.add(ballots)
        elif "add_votes" in overridden(own) and not {"add", "add_from"} & overridden(own):
            raise InputError(f"{own.__name__}: these ballots are not bare votes; define `add` too")
        else:
            self.add(np.array(ballots, dtype=float))  # a copy, which it is free to change

    def add_votes(self, vote: Signs, if_yes: Values, if_no: Values) -> None:
        """A quicker `add`, for a member who has only two ballots to choose from."""
        self.add(np.where(vote > 0, if_yes, if_no))

    def verdict(self) -> Floats:
        """1 for yes and 0 for no; a tie is the share of yes that drawing lots would give."""
        raise NotImplementedError

    def sides(self, if_yes: Floats, if_no: Floats, chances: Floats) -> "Sides":
        """The exact chances of no, a tie and yes, for members who vote independently."""
        raise NotImplementedError


class Sum(Pool):
    """Marshall eq. 6: the ballots add. A subclass may read `total` while they do.

    Parameters
    ----------
    size, members, threshold, tie
        As for `Pool`.

    Examples
    --------
    >>> pool = abm.pools.Sum(size=3, members=1)
    >>> pool.add(np.array([2.0, 0.0, -1.0]))
    >>> pool.verdict().tolist()
    [1.0, 0.5, 0.0]
    """

    def __init__(self, size: int, members: int, threshold: float = 0.0, tie: float = 0.5) -> None:
        super().__init__(size, members, threshold, tie)
        room = np.zeros(size + 8)  # starting on a cache line makes each addition a third faster
        self._total = room[-room.ctypes.data // 8 % 8 :][:size]
        # Members in a row who have the same two ballots are first counted in bytes, which is
        # several times faster than adding each one's floats.
        self._alike, self._balance = 0, np.empty(0, np.int8)
        self._ballots: tuple[Values, Values] = (0.0, 0.0)

    @property
    def total(self) -> Floats:
        """The sum of the ballots in each replicate group."""
        self._empty_count()
        return self._total

    def _empty_count(self) -> None:
        if self._alike == 1:
            _kernels().add_votes(self._total, self._balance, *self._ballots)
        elif self._alike:
            _kernels().add_count(self._total, self._balance, self._alike, *self._ballots)
        self._alike = 0

    def add(self, ballots: Array) -> None:
        # Opposed certainties give NaN, which is a tie. NumPy takes long to be told not to warn.
        if type(ballots) is np.ndarray and (ballots.dtype, ballots.shape) == (float, (self.size,)):
            _kernels().add(self._total, ballots)
        else:
            with np.errstate(invalid="ignore"):
                self._total += ballots

    def add_votes(self, vote: Signs, if_yes: Values, if_no: Values) -> None:
        if type(if_yes) is not float:
            _kernels().add_votes(self._total, vote, if_yes, if_no)
        elif 0 < self._alike < 127 and (if_yes, if_no) == self._ballots:
            # The first balance is that member's own array of votes, which must stay as it is.
            self._balance = np.add(self._balance, vote, self._balance if self._alike > 1 else None)
            self._alike += 1
        else:
            self._empty_count()
            self._alike, self._balance, self._ballots = 1, vote, (if_yes, if_no)

    def verdict(self) -> Floats:
        if np.isinf(self.threshold):
            return np.full(self.size, float(self.threshold < 0))
        return _kernels().settle(self.total, self.threshold, self.tolerance, self.tie)

    def sides(self, if_yes: Floats, if_no: Floats, chances: Floats) -> "Sides":
        from abm.numerics import tails

        if np.isinf(self.threshold):
            if_yes = if_no = np.zeros_like(if_yes)
        return tails.weighted_sum(if_yes, if_no, chances, self.threshold, self.tolerance)


class Strongest(Pool):
    """The ballot that is largest in size decides by its sign; equals draw lots.

    Parameters
    ----------
    size, members
        As for `Pool`.

    Examples
    --------
    >>> pool = abm.pools.Strongest(size=1, members=3)
    >>> for ballot in (1.0, 1.0, -1.5):
    ...     pool.add(np.array([ballot]))
    >>> pool.verdict().tolist()
    [0.0]
    """

    def __init__(self, size: int, members: int) -> None:
        super().__init__(size, members)
        self.strength = np.full(size, -1.0)
        self._yes = np.zeros(size, np.float32)
        self._tied = np.zeros(size, np.float32)

    def add(self, ballots: Array) -> None:
        cast = np.asarray(ballots, dtype=float)
        Strongest.add_votes(self, np.ones(self.size, np.int8), cast, cast)

    def add_votes(self, vote: Signs, if_yes: Values, if_no: Values) -> None:
        counts = self.strength, self._yes, self._tied
        _kernels().keep_strongest(*counts, vote, if_yes, if_no, self.tolerance)

    def verdict(self) -> Floats:
        return np.divide(self._yes, self._tied, dtype=float)

    def sides(self, if_yes: Floats, if_no: Floats, chances: Floats) -> "Sides":
        from abm.numerics import tails

        return tails.strongest(if_yes, if_no, chances, self.tolerance)


class Held(Pool):
    """Keeps every ballot, for a verdict that depends on who cast which."""

    def __init__(self, size: int, members: int, threshold: float = 0.0) -> None:
        super().__init__(size, members, threshold)
        self.ballots = rows_of(members, size, float)
        """By seat and replicate group."""
        self.voters: set[int] = set()
        """The seats that have cast theirs."""

    def add_from(self, seat: int, ballots: Array) -> None:
        self.ballots[seat] = ballots
        self.heard_from(seat)

    def add(self, ballots: Array) -> None:
        self.add_from(len(self.voters), ballots)

    def add_votes(self, vote: Signs, if_yes: Values, if_no: Values) -> None:
        _kernels().add_votes(self.ballots[len(self.voters)], vote, if_yes, if_no)
        self.heard_from(len(self.voters))

    def heard_from(self, seat: int) -> None:
        """Called as each ballot is cast, while the member still holds its opinion."""
        self.voters.add(seat)
