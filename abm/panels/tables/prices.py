"""Each member's price, from a table of its own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from abm.config.errors import InputError, some
from abm.io.tables import Column, InputTable, TableLike, as_label, read_table
from abm.panels.tables import headers, ids
from abm.task import LARGEST_LOSS

PricesLike: TypeAlias = TableLike | pd.Series | Mapping[Any, Any]
_NAMES = (*headers.header_words({}, ["member"]), "name")
_PRICES = ("price", "cost", "fee")


def read_prices(source: PricesLike, members: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """In the order of `members`, and any notes."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["member", "price"], dtype=object)
    elif not isinstance(source, str | Path | pd.DataFrame):
        cure = "a file, a DataFrame, or a dictionary or Series by member"
        raise InputError(f"prices: must be {cure}, not {source!r:.60}")
    names, column = _columns(source, members)
    prices, places = column.numbers(), ids.places(names.texts, members)[names.codes]
    ours = places >= 0
    column.refuse(ours & np.isnan(prices), "is empty; give a price, or 0 if the member is free")
    wrong = ours & ((prices < 0) | (prices > LARGEST_LOSS))
    column.refuse(wrong, f"{{}} is not a price; give one from 0 to {LARGEST_LOSS:g}")
    again = ours & pd.Index(places).duplicated(keep=False)
    names.refuse(again, "{} is given more than once; give each member one price")
    strangers = sorted(set(names.cells[~ours]) - {""})
    if missing := sorted(np.delete(members, places[ours])):
        cure = f"correct {some(strangers)}, or add" if strangers else "add"
        raise InputError(f"{names.source}: has no price for {some(missing)}; {cure} a row for each")
    notes = [f"Prices not used, for names that cast no vote: {some(strangers)}."]
    return prices[ours][np.argsort(places[ours])], notes if strangers else []


def _columns(source: TableLike, members: np.ndarray) -> tuple[Column, Column]:
    """The names and the prices."""
    table = read_table(source, (*_NAMES, *_PRICES), name="prices")
    headed = ids.places(np.array(table.names, dtype=object), members) >= 0
    if headed.sum() > 1 and len(table.rows) == 1:  # a column for each member, as in a JSON object
        cells = {"member": table.names, "price": table.frame.iloc[0].tolist()}
        table = InputTable(
            table.source, [*cells], table.rows.repeat(headed.size), pd.DataFrame(cells)
        )
    elif headed.any() and table.given is None and table.find(*_PRICES) is None:  # no header
        table = read_table(source, labels={as_label(name) for name in members})
    filled = [x for x in range(len(table.names)) if not table.peek(x).empty.all()]
    price = table.find(*_PRICES)
    named = [
        x for x in filled if x != price and (ids.places(table.peek(x).texts, members) >= 0).any()
    ]
    name = table.find(*_NAMES)
    if name is None or (named and name not in named):
        name = next(iter(named), None)
    if price is None and len(filled) == 2 and name in filled:
        (price,) = set(filled) - {name}
    if name is None or price is None:
        table.refuse("needs a column of the members' names and one headed price; rename them")
    return table[name], table[price]
