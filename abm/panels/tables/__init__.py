"""From a table as people have it to `Votes`. Nothing is dropped or guessed without a word."""

from abm.panels.tables.habits import Habits
from abm.panels.tables.labels import Labels
from abm.panels.tables.options import Named, Options, Several
from abm.panels.tables.prices import PricesLike, read_prices
from abm.panels.tables.reading import Known, TablesLike, VoteTable, read_votes
from abm.panels.tables.truth import TruthLike

__all__ = [
    "Habits",
    "Known",
    "Labels",
    "Named",
    "Options",
    "PricesLike",
    "Several",
    "TablesLike",
    "TruthLike",
    "VoteTable",
    "read_prices",
    "read_votes",
]
