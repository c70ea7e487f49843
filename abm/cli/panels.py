"""`abm fit` and `abm decide`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import abm
from abm.cli import options as o
from abm.config.errors import InputError

Votes = Annotated[Path, Argument(metavar="VOTES", help="A long or wide table: CSV, TSV or Excel.")]
Costs = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="A cost or the prevalence in use, such as loss.false_negative=5 or world.prior=0.1.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(
        metavar="ROLE=HEADER,...",
        help="Your headers for case, member, vote, truth and confidence, such as member=judge.",
    ),
]
Positive = Annotated[str | None, Option(metavar="LABEL", help="The label that means yes.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet with the votes.")]


def fit(
    votes: Votes,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="A second table, of each case's truth.")
    ] = None,
    changes: Costs = None,
    columns: Columns = None,
    positive: Positive = None,
    sheet: Sheet = None,
    seed: Annotated[int, Option(min=0, help="Deals the cases into folds.")] = 0,
    as_json: o.Json = False,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Learn from a real panel's votes, and recommend a rule."""
    from abm.io.folder import OF_A_PANEL

    costs, named = o.read_changes(changes), _read_columns(columns)
    o.claim(out, overwrite, OF_A_PANEL)
    result = abm.fit(
        votes, truth=truth, changes=costs, columns=named, positive=positive, sheet=sheet, seed=seed
    )
    o.show(result, as_json, out, overwrite)
    if out:
        o.tell(f"Saved {out / 'panel.json'}")


def decide(
    panel: Annotated[Path, Argument(metavar="PANEL", help="The panel.json from `abm fit --out`.")],
    votes: Votes,
    rule: Annotated[
        str | None, Option(metavar="NAME", help="Use this rule, not the recommended one.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Give each vote a row, with its part in the decision.")
    ] = False,
    changes: Costs = None,
    columns: Columns = None,
    positive: Positive = None,
    sheet: Sheet = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of CSV.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Save decisions.csv here.")] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Decide new cases with a fitted panel."""
    from abm.io import files
    from abm.io.folder import OF_DECISIONS, Folder

    if out:
        files.note_input(votes)
        folder = Folder(out, overwrite, OF_DECISIONS)
    table = abm.decide(
        panel,
        votes,
        rule=rule,
        explain=explain,
        changes=o.read_changes(changes),
        columns=_read_columns(columns),
        positive=positive,
        sheet=sheet,
        tell=o.tell,
    )
    if out:
        folder.write({"decisions.csv": files.to_csv(table)})
        o.tell(f"Saved {out / 'decisions.csv'}")
    if as_json:
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        sys.stdout.write(files.to_json({"format": files.FORMAT, "decisions": rows}))
    else:
        sys.stdout.write(files.to_csv(table))


def _read_columns(given: list[str] | None) -> dict[str, str]:
    """ROLE=HEADER pairs, or bare headers in the order case, member, vote, truth, confidence."""
    items = [item.strip() for each in given or () for item in each.split(",")]
    roles = ("case", "member", "vote", "truth", "confidence")
    if 3 <= len(items) <= len(roles) and not any("=" in item for item in items):
        return dict(zip(roles, items, strict=False))
    named = {}
    for item in items:
        role, equals, header = item.partition("=")
        if not equals:
            raise InputError(f"--columns {item}: write ROLE=HEADER, such as member=judge")
        named[role.strip().lower()] = header.strip()
    return named


COMMANDS = (fit, decide)
