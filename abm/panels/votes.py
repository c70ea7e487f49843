"""A table of votes as arrays."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array


def by_name(names: np.ndarray) -> np.ndarray:
    """The order that sorts some ids, shortest first so that m9 comes before m10."""
    texts = names.tolist()
    order = np.array(sorted(range(len(texts)), key=texts.__getitem__), dtype=int)
    return order[np.argsort(np.fromiter(map(len, texts), int)[order], kind="stable")]


@dataclass(frozen=True)
class Votes:
    """`case`, `member`, `vote` and `confidence` have one entry for each vote.

    Arrays over members have one more seat than there are names. It stands for any newcomer.
    """

    source: str
    cases: np.ndarray
    members: np.ndarray
    truth: np.ndarray
    """For each case +1, -1, or 0 if it is not known."""
    case: np.ndarray
    member: np.ndarray
    vote: np.ndarray
    confidence: np.ndarray | None = None
    """NaN where a member gave none."""
    labels: tuple[str, str | None] | None = None
    """The words for yes and no, if they are not the usual ones."""
    notes: list[str] = field(default_factory=list)
    """Whatever was left out or assumed in reading the table."""

    @property
    def seats(self) -> int:
        """The members and the newcomer."""
        return len(self.members) + 1

    @cached_property
    def known(self) -> np.ndarray:
        """Which cases have their truth."""
        return self.truth != 0

    @cached_property
    def choice(self) -> np.ndarray:
        """Each vote's place in a flattened (2, seats) array whose rows are for yes and for no."""
        return self.member.astype(np.int32) + np.int32(self.seats) * (self.vote < 0)

    @cached_property
    def _matrix(self) -> csr_array:
        shape = (len(self.cases), 2 * self.seats)
        return coo_array(
            (np.ones(self.case.size), (self.case.astype(np.int32), self.choice)), shape
        ).tocsr()

    def add_up(self, ballots: np.ndarray) -> np.ndarray:
        """Each case's total of (2, seats) ballots for yes and no, or of (seats,) for either."""
        return self._matrix @ np.broadcast_to(ballots, (2, self.seats)).ravel()

    def by_case(self, values: np.ndarray) -> np.ndarray:
        """Each case's total of values that have one entry for each vote."""
        return np.bincount(self.case, values, len(self.cases))

    def by_choice(self, weights: np.ndarray) -> np.ndarray:
        """The total weight of the cases on which each member said yes and no, (2, seats)."""
        return (self._matrix.T @ weights).reshape(2, -1)

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many voted on each case."""
        return self.add_up(np.ones(1)).astype(int)

    @cached_property
    def yeses(self) -> np.ndarray:
        """How many said yes to each case."""
        return self.add_up(np.array([[1.0], [0.0]])).astype(int)

    @cached_property
    def usual_size(self) -> int:
        """The median number of votes on a case."""
        return int(np.quantile(self.sizes, 0.5, method="higher"))

    def yeses_out_of(self, size: int) -> np.ndarray:
        """As if so many had voted on every case, to the nearest whole vote."""
        return (self.yeses * size / np.maximum(self.sizes, 1) + 0.5).astype(int)

    def in_order(self, chosen: np.ndarray) -> np.ndarray:
        """The places of the chosen cases, by id, so that row order changes nothing."""
        places = np.flatnonzero(chosen)
        return places[by_name(self.cases[places])]

    def only(self, kept: np.ndarray) -> Self:
        """The votes on some of the cases."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept[self.case])
        return replace(
            self,
            cases=self.cases[kept],
            truth=self.truth[kept],
            case=(np.cumsum(kept) - 1)[self.case[rows]],
            member=self.member[rows],
            vote=self.vote[rows],
            confidence=None if self.confidence is None else self.confidence[rows],
        )

    def seated(self, members: np.ndarray) -> Self:
        """These votes as cast by another panel's members; anyone else takes the newcomer's seat."""
        seats = pd.Index(members, dtype=object).get_indexer(self.members) % (len(members) + 1)
        return replace(self, members=members, member=seats[self.member])
