"""How the table of a fit was laid out. New tables are read alike, where they allow it."""

from dataclasses import replace
from typing import Literal, Self

from pydantic import Field

from abm.config.settings import Settings
from abm.io.tables import InputTable
from abm.panels.tables import headers
from abm.panels.tables.layout import Layout
from abm.panels.tables.options import Options


class Habits(Settings):
    """What `panel.json` remembers of the options, and of what was worked out without them."""

    columns: dict[str, str] = Field(default_factory=dict)
    width: int | None = None
    """The number of columns, if they had no header."""
    ignore: tuple[str, ...] = ()
    members_in: Literal["columns", "rows"] | None = None
    repeats: Literal["first", "last", "mean"] | None = None
    where: tuple[str, ...] = ()
    """The columns by which rows were chosen. New rows are not, as those were for the fit."""

    @classmethod
    def of(cls, layout: Layout, options: Options) -> Self:
        """From how a table was read."""
        columns, table = dict(options.columns), layout.table
        if not headers.by_place(columns):
            found = layout.headers.items()
            columns = {role: x for role, x in found if x in table.names or "+" in x} | columns
        return cls.model_validate(
            {
                "columns": dict(sorted(columns.items())),
                "width": None if any(table.names) else _width(table),
                "ignore": sorted({*options.ignore, *layout.remarks}),
                "members_in": options.members_in,
                "repeats": options.repeats,
                "where": tuple(options.where),
            }
        )

    def applied(self, table: InputTable, options: Options) -> Options:
        """The options, and as many of these habits as suit the table."""
        columns = {} if headers.by_place(options.columns) else self._columns_of(table)
        columns = {x: y for x, y in columns.items() if not y or y not in options.columns.values()}
        idle = {*self.ignore, *self.where, columns.pop("count", "")} - {"", *options.as_member}
        in_columns = any(name in options.as_member for name in table.names)
        return replace(
            options,
            columns=columns | dict(options.columns),
            ignore=(
                *options.ignore,
                *(
                    x
                    for x in idle
                    if x in table.names or (x.isdecimal() and headers.locate(table, x))
                ),
            ),
            members_in=options.members_in or (None if in_columns else self.members_in),
        )

    def _columns_of(self, table: InputTable) -> dict[str, str]:
        counted = headers.by_place(self.columns)
        has_case = bool(headers.candidates(table, "case", set(range(len(table.names)))))
        if counted and has_case:
            return {}
        columns = {
            role: header
            for role, header in self.columns.items()
            if (
                headers.locate(table, header, counted)
                if header
                else not (role == "case" and has_case)
            )
        }
        if "vote" in self.columns and "vote" not in columns:
            columns.pop("member", None)  # in a wide table that may be a member's name
        truth = int(columns["truth"]) if counted and columns.get("truth") else None
        narrower = truth and truth <= _width(table) < (self.width or 0)
        if truth and narrower and not table.peek(truth - 1).empty.all():
            table.refuse(
                f"has fewer columns than the fit's {self.width}, of which number {truth} was the "
                "truth; leave an empty column in its place"
            )
        return columns

    def cautions(self, table: InputTable, options: Options) -> list[str]:
        """Where rows that the fit kept apart are now read together."""
        found = ((x, headers.locate(table, x)) for x in self.where if x not in options.where)
        mixed = [
            header for header, places in found if places and table.peek(places[0]).texts[1:].size
        ]
        return [f"The fit chose its rows by '{x}', but all of these were read." for x in mixed]


def _width(table: InputTable) -> int:
    return max(x + 1 for x in range(len(table.names)) if not table.peek(x).empty.all())
