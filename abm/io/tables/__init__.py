"""Tables as people save them: CSV with any separator, Excel, JSON, or a DataFrame."""

from abm.io.tables.cells import NO, YES, Column, as_label, as_text, as_word
from abm.io.tables.reading import InputTable, TableLike, read_rows, read_table, whole_frame

__all__ = [
    "NO",
    "YES",
    "Column",
    "InputTable",
    "TableLike",
    "as_label",
    "as_text",
    "as_word",
    "read_rows",
    "read_table",
    "whole_frame",
]
