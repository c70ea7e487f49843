"""The types of the model's quantities. An array has one entry for each replicate group."""

from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Signs: TypeAlias = NDArray[np.signedinteger]
"""+1 for yes and -1 for no."""
Array: TypeAlias = NDArray[np.floating | np.integer | np.bool_]
Values: TypeAlias = float | Floats
"""One number for all the replicate groups, or one for each. Formulas take either."""
Alike = TypeVar("Alike", float, Floats)
"""For a formula that gives a number for numbers, and an array for arrays."""


def sign(yes: Array) -> Signs:
    """Truth values as votes, a byte each."""
    return np.asarray(yes, dtype=bool).view(np.int8) * np.int8(2) - np.int8(1)


def is_always(values: Values, number: float) -> bool:
    """Whether every value is this number. It is much quicker than NumPy on a lone float."""
    return values == number if isinstance(values, float) else bool(np.all(values == number))


def rows_of(rows: int, size: int, dtype: type) -> np.ndarray:
    """Zeros to be read across rows. Rows that are a power of two apart would share cache slots."""
    return np.zeros((rows, size + 72), dtype)[:, :size]
