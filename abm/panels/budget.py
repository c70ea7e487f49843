"""How a panel's owner may spend money: on members, on an expert, and on truth."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from abm.config.errors import InputError, counted
from abm.panels.selection import MOST_KEPT
from abm.panels.votes import Votes
from abm.task import LARGEST_LOSS

FEWEST_TO_CHOOSE_ON = 10


@dataclass(frozen=True)
class Budget:
    """The questions that were asked of `fit`."""

    keep: int | None = None
    prices: np.ndarray | None = None
    """For each member, the price of one answer."""
    referral_cost: float | None = None
    check: int | None = None

    @classmethod
    def of(cls, keep: Any = None, referral_cost: Any = None, check: Any = None) -> Self:
        """From what a user gave."""
        keep = None if keep is None else whole_number("--keep", keep, 1)
        check = None if check is None else whole_number("--check", check, 1)
        if keep is not None and keep > MOST_KEPT:
            raise InputError(f"--keep: at most {MOST_KEPT} members can be chosen, not {keep:,}")
        if referral_cost is None:
            return cls(keep, check=check)
        a_number = isinstance(referral_cost, Real) and not isinstance(referral_cost, bool)
        if not (a_number and 0 <= referral_cost <= LARGEST_LOSS):
            raise InputError(
                f"--referral-cost: must be a number from 0 to {LARGEST_LOSS:g}, in the units of "
                f"the losses, not {referral_cost!r:.60}"
            )
        return cls(keep, None, float(referral_cost), check)

    @property
    def chooses(self) -> bool:
        """Whether some members may be dropped."""
        return self.keep is not None or self.prices is not None

    def refuse_beyond(self, votes: Votes) -> None:
        """Refuse a choice of members that this table cannot make."""
        if self.keep is not None and self.keep > len(votes.members):
            has = counted(len(votes.members), "member")
            raise InputError(f"{votes.source}: has only {has}; give --keep no more than that")
        if self.chooses and len(votes.cases) < FEWEST_TO_CHOOSE_ON:
            cure = f"choosing members takes at least {FEWEST_TO_CHOOSE_ON}"
            raise InputError(
                f"{votes.source}: has only {counted(len(votes.cases), 'case')}; {cure}"
            )


def whole_number(name: str, given: Any, least: int) -> int:
    """As an `int`."""
    if isinstance(given, bool) or not isinstance(given, Integral) or int(given) < least:
        raise InputError(f"{name}: must be a whole number from {least} up, not {given!r:.60}")
    return int(given)
