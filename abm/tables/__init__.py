"""Tables as people save them: CSV with any separator, Excel, or a DataFrame."""

from abm.tables.cells import NO, YES, Column, as_label, as_word
from abm.tables.reading import Table, TableLike, read_table

__all__ = ["NO", "YES", "Column", "Table", "TableLike", "as_label", "as_word", "read_table"]
