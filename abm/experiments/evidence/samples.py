"""Bayes factors that users computed elsewhere: a table of the true state and the value."""

import numpy as np

from abm.config.errors import InputError, suggest
from abm.io.tables import InputTable, TableLike, as_word, read_table

_STATES = ("state", "true state", "truth", "true model", "true hypothesis", "hypothesis", "world")
_FACTORS = ("b", "bf", "bayes factor", "b10", "bf10")
_PREFIXES = {"ln": ("ln", "loge"), "log10": ("log10",), "B": ("",)}
_HEADERS = {
    scale: [as_word(prefix + factor) for prefix in prefixes for factor in _FACTORS]
    for scale, prefixes in _PREFIXES.items()
}
"""The headers that say their scale. `log B` does not: fields differ on what it means."""
_UNSCALED = [*(f"log {factor}" for factor in _FACTORS), "value", "llr", "evidence"]
_CURE = "head it B, ln_B or log10_B, or pass --scale B, ln or log10"
_LARGEST = 1e100


def read_samples(
    source: TableLike,
    scale: str | None = None,
    column: str | None = None,
    positive: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's state (±1) and ln B. No row is dropped, and no scale is guessed."""
    scale = _scale_named(scale) if scale is not None else None
    known = [*_STATES, *_UNSCALED, *(word for words in _HEADERS.values() for word in words)]
    table = read_table(source, [*known, column] if column else known, name="samples")
    if (state_place := table.find(*_STATES)) is None:
        table.refuse("has no column of true states; head one 'state' or 'truth'")
    states, values = table[state_place], table[_value_place(table, state_place, column, scale)]

    word = as_word(values.name)
    if word.endswith("01") or values.name.startswith(("-", "−")):
        table.refuse(f"{values.name}: favours the negative state; give B for the positive one")
    headed = next((each for each, words in _HEADERS.items() if word in words), None)
    if headed and scale and headed != scale:
        table.refuse(f"{values.name}: is headed as {headed}, but --scale says {scale}; drop one")
    if not (scale := scale or headed):
        table.refuse(f"{values.name}: does not say its scale; {_CURE}")

    state, numbers = states.yes_no(positive), values.numbers()
    states.refuse(state == 0, "is missing; fill it in, or remove the row")
    values.refuse(np.isnan(numbers), "is missing; fill it in, or remove the row")
    for sign, name in ((1, "positive"), (-1, "negative")):
        if sign not in state:
            table.refuse(f"{states.name}: no row is {name}; give cases of both states")
    if scale == "B":
        values.refuse(numbers < 0, "{} is negative; if it is a logarithm, head it ln_B or log10_B")
        with np.errstate(divide="ignore"):
            return state, np.log(numbers)
    too_large = np.isfinite(numbers) & (np.abs(numbers) > _LARGEST)
    values.refuse(too_large, "{} is too large for a logarithm; is it B itself?")
    return state, numbers * (np.log(10) if scale == "log10" else 1)


def _scale_named(typed: str) -> str:
    for scale, words in _HEADERS.items():
        if as_word(typed) in (as_word(scale), *words):
            return scale
    raise InputError(f"scale: must be B, ln or log10, not '{typed}'")


def _value_place(table: InputTable, state_place: int, column: str | None, scale: str | None) -> int:
    if column is not None:
        if (place := table.find(column)) is None:
            table.refuse(f"has no column '{column}'; {suggest(column, table.names)}")
        return place
    # Where a table gives several scales, a logarithm has not overflowed.
    headers = [word for each in (scale, *_HEADERS) if each for word in _HEADERS[each]]
    if (place := table.find(*headers, *_UNSCALED)) is not None:
        return place
    others = [place for place, name in enumerate(table.names) if name and place != state_place]
    if len(others) != 1:
        table.refuse("has no column headed B, ln_B or log10_B; name the values' with --column")
    return others[0]
