"""Text with a separator between its cells."""

import csv
import re
from io import StringIO
from itertools import islice
from pathlib import Path

import pandas as pd

from abm.config.errors import InputError
from abm.io.tables.grid import HEADER_WITHIN, check_size, find_header

_LOOKED_AT = 2**22


def read_separated(path: Path, text: str, words: set[str]) -> pd.DataFrame:
    """Every cell as text. The separator is the one that shows the most of these header `words`."""
    if "\0" in text:
        raise InputError(f"{path}: is not text; save it as CSV, or name it .xlsx if it is that")
    start = text[:_LOOKED_AT]
    csv.field_size_limit(max(csv.field_size_limit(), _LOOKED_AT))  # a cell may hold a transcript

    def top(separator: str) -> list[list[str]]:
        lines = csv.reader(StringIO(start, None), delimiter=separator, skipinitialspace=True)
        return list(islice(lines, HEADER_WITHIN))

    def fit(separator: str) -> tuple[int, int]:
        rows = top(separator)
        return find_header(rows, words)[1], sum(len(row) > 1 for row in rows)

    try:
        # A comma may be a decimal mark and a space part of a name, so they lose a tie.
        separator = max("\t;|,", key=fit)
        (known, split), (spaced, rows) = fit(separator), fit(" ")
        # Sentences hold spaces and known words too, so spaces must part more rows.
        if not known and split < rows and (spaced > 1 or not split):
            separator = " "
        width = max(map(len, top(separator)), default=0) + 1
        check_size(path, text.count("\n"), width)
        return pd.read_csv(
            StringIO(text, None),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{path}: {cause}; look for a stray quote or separator") from None


def as_tabbed(text: str) -> str:
    """A list typed by hand may have comments, and another separator on each line."""
    lines = (re.sub(r"#(\s.*|$)", "", line) for line in text.splitlines())  # but not a #N/A
    return "\n".join(
        re.sub(r"[,;\t]" if re.search(r"[,;\t]", x) else r"\s+", "\t", x) for x in lines
    )
