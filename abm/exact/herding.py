"""The errors of a herd of like members with bare votes.

Votes reveal their voters' evidence until the public llr outweighs it. All the rest then follow.
"""

from collections import defaultdict

import numpy as np

from abm.group import Group
from abm.numerics.arrays import Floats, Values
from abm.pools import tie_tolerance


def solve(group: Group) -> tuple[Floats, Floats]:
    """The chances of a miss and of a false alarm, and the error in each."""
    if_yes, if_no = (float(group.skill.llr(np.array(vote))[0]) for vote in (1, -1))
    low, high, size = min(if_yes, if_no), max(if_yes, if_no), group.size

    def outcome(wrong_votes: Floats) -> Floats:
        wrong, states = wrong_votes[:, 0], np.resize([1, -1], len(wrong_votes))
        # One who is worse than chance knows it, and goes against what it sensed.
        for_yes = states * (1 if if_yes >= if_no else -1) > 0
        ups, downs = np.where(for_yes, 1 - wrong, wrong), np.where(for_yes, wrong, 1 - wrong)
        errors: Values = 0.0
        going: dict[int, Values] = {0: 1.0}  # by the yes votes so far
        for turn in range(size + 1):
            onward: dict[int, Values] = defaultdict(float)
            for yes, chance in going.items():
                public = (yes * high if yes else 0.0) + ((turn - yes) * low if turn > yes else 0.0)
                follows = _follows(public + group.task.bias, low, high, tie_tolerance(size))
                if follows or turn == size:
                    balance = 2 * yes - turn + follows * (size - turn)
                    errors = errors + chance * (1 - np.sign(balance) * states) / 2
                else:
                    onward[yes + 1] += chance * ups
                    onward[yes] += chance * downs
            going = onward
        return np.reshape(errors, (-1, 1))

    means, errors = group.average(outcome, 1e-10)
    return means[:, 0], np.where(errors > 1e-9 * means, errors, 0)[:, 0]


def _follows(leaning: float, low: float, high: float, tolerance: float) -> int:
    """The vote that a member casts whatever it sensed, or 0 if that still counts."""
    if leaning == np.inf or leaning + low > tolerance:
        return 1
    return -1 if leaning == -np.inf or leaning + high < -tolerance else 0
