"""Tables as people save them: CSV with any separator, Excel, or a DataFrame."""

from abm.io.tables.cells import NO, YES, Column, as_label, as_word
from abm.io.tables.reading import InputTable, TableLike, read_rows, read_table

__all__ = [
    "NO",
    "YES",
    "Column",
    "InputTable",
    "TableLike",
    "as_label",
    "as_word",
    "read_rows",
    "read_table",
]
