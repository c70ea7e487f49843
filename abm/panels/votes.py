"""A table of votes as arrays."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

_BY_ANSWER = ("case", "member", "vote", "confidence", "answer", "weight")


def by_name(names: np.ndarray) -> np.ndarray:
    """The order that sorts some ids, shortest first so that m9 comes before m10."""
    texts = names.tolist()
    order = np.array(sorted(range(len(texts)), key=texts.__getitem__), dtype=int)
    return order[np.argsort(np.fromiter(map(len, texts), int)[order], kind="stable")]


@dataclass(frozen=True)
class Votes:
    """`case`, `member`, `vote`, `confidence`, `answer` and `weight` have an entry for each answer.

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
    """+1 for yes, -1 for no, and 0 for an abstention."""
    confidence: np.ndarray | None = None
    """NaN where a member gave none."""
    answer: np.ndarray | None = None
    """The place in `labels` of what was said, if that tells more than the vote does."""
    labels: tuple[str, ...] = ("yes", "no")
    weight: np.ndarray | None = None
    """How much each answer counts in a total, if not once."""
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

    @property
    def has_both_classes(self) -> bool:
        """Whether some case is known to be positive, and some to be negative."""
        return bool(np.ptp(self.truth) == 2)

    @property
    def label(self) -> np.ndarray:
        """Each answer's place in `labels`."""
        return (self.vote < 0).astype(np.intp) if self.answer is None else self.answer

    @cached_property
    def choice(self) -> np.ndarray:
        """Each answer's place in a flattened (3, seats) array with rows for yes, no and neither."""
        row = (self.vote <= 0).view(np.int8) + (self.vote == 0)
        return self.member.astype(np.int32) + np.int32(self.seats) * row

    @cached_property
    def matrix(self) -> csr_array:
        """A row for each case, and a column for each `choice`."""
        weights = np.ones(self.case.size) if self.weight is None else self.weight
        shape = (len(self.cases), 3 * self.seats)
        cells = coo_array((weights, (self.case.astype(np.int32), self.choice)), shape)
        cells.has_canonical_format = True  # no cell comes twice, and sorting them is slow
        return cells.tocsr()

    def for_choices(self, ballots: np.ndarray) -> np.ndarray:
        """(2, seats) ballots for yes and no, or (seats,) for either, with nothing for neither."""
        return np.append(np.broadcast_to(ballots, (2, self.seats)), np.zeros(self.seats))

    def add_up(self, ballots: np.ndarray) -> np.ndarray:
        """Each case's total of such ballots."""
        return self.matrix @ self.for_choices(ballots)

    def by_case(self, values: np.ndarray) -> np.ndarray:
        """Each case's total of values that have one entry for each answer."""
        return np.bincount(self.case, self.weighted(values), len(self.cases))

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """Values for each answer, as they count in a total."""
        return values if self.weight is None else values * self.weight

    def by_choice(self, weights: np.ndarray) -> np.ndarray:
        """The total weight of the cases on which each member said yes and no, (2, seats)."""
        return (self.matrix.T @ weights).reshape(3, -1)[:2]

    @cached_property
    def said(self) -> np.ndarray:
        """How often each member said yes and no, (2, seats)."""
        return self.by_choice(np.ones(len(self.cases)))

    @cached_property
    def answered(self) -> np.ndarray:
        """Which cases have any answer, if only an abstention."""
        return np.diff(self.matrix.indptr) > 0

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
        """The median number of votes on a case that has any."""
        sizes = self.sizes[self.sizes > 0]
        return int(np.quantile(sizes, 0.5, method="higher")) if sizes.size else 1

    def yeses_out_of(self, size: int) -> np.ndarray:
        """As if so many had voted on every case, to the nearest whole vote."""
        return (self.yeses * size / np.maximum(self.sizes, 1) + 0.5).astype(int)

    def in_order(self, chosen: np.ndarray) -> np.ndarray:
        """The places of the chosen cases, by id, so that row order changes nothing."""
        places = np.flatnonzero(chosen)
        return places[by_name(self.cases[places])]

    def names(self, seats: np.ndarray) -> list[str]:
        """Of the members in the marked seats, in order."""
        names = self.members[seats[:-1]]
        return names[by_name(names)].tolist()

    def every(self, step: int) -> np.ndarray:
        """Marks one case in so many, by id."""
        marked = np.zeros(len(self.cases), bool)
        marked[by_name(self.cases)[::step]] = True
        return marked

    def only(self, kept: np.ndarray) -> Self:
        """The votes on some of the cases."""
        if kept.all():
            return self
        some = self.answers(np.flatnonzero(kept[self.case]))
        case = (np.cumsum(kept) - 1)[some.case]
        return replace(some, cases=self.cases[kept], truth=self.truth[kept], case=case)

    def answers(self, rows: np.ndarray) -> Self:
        """Some of the answers, and every case."""
        arrays = {name: getattr(self, name) for name in _BY_ANSWER}
        return replace(self, **{name: x[rows] for name, x in arrays.items() if x is not None})

    def cast_by(self, heard: np.ndarray) -> Self:
        """The answers from the seats that are `heard`, and every case."""
        return self if heard.all() else self.answers(np.flatnonzero(heard[self.member]))

    def seated(self, members: np.ndarray) -> Self:
        """These votes as cast by another panel's members; anyone else takes the newcomer's seat."""
        seats = pd.Index(members, dtype=object).get_indexer(self.members) % (len(members) + 1)
        return replace(self, members=members, member=seats[self.member])


AnyVotes = TypeVar("AnyVotes", bound=Votes)
