"""`abm fit` and `abm decide`."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import abm
from abm.cli import options as o
from abm.config.errors import InputError


def _reading(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Reading the table")


Votes = Annotated[
    list[Path],
    Argument(metavar="VOTES...", help="Long or wide tables: CSV, TSV, Excel, JSON or JSON Lines."),
]
Costs = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="A cost or the prevalence in use, such as loss.false_negative=5 or world.prior=0.1.",
    ),
]
ReferralCost = Annotated[
    float | None,
    Option(metavar="C", help="What an expert costs for one case, in the units of the losses."),
]
Columns = Annotated[
    list[str] | None,
    _reading(
        "ROLE=HEADER,...",
        "Your headers for case, member, vote, truth, confidence and count, such as member=judge; "
        "or their places, such as case=1.",
    ),
]
Positive = Annotated[
    list[str] | None, _reading("LABEL", "A label that means yes; the others mean no. Repeatable.")
]
Abstain = Annotated[list[str] | None, _reading("LABEL", "A label that means neither. Repeatable.")]
Repeats = Annotated[
    str | None, _reading("HOW", "first, last or mean, if a member answers a case more than once.")
]
Where = Annotated[list[str] | None, _reading("COLUMN=VALUE", "Read only these rows. Repeatable.")]
MembersIn = Annotated[str | None, _reading("WHERE", "rows or columns, in a wide table.")]
Ignore = Annotated[list[str] | None, _reading("HEADER", "Leave a column out. Repeatable.")]
AsMember = Annotated[
    list[str] | None, _reading("HEADER", "A column is a member, whatever it is called. Repeatable.")
]
Sheet = Annotated[list[str] | None, _reading("NAME", "A workbook's sheet of votes. Repeatable.")]


def fit(
    votes: Votes,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="A second table, of each case's truth.")
    ] = None,
    changes: Costs = None,
    keep: Annotated[int | None, Option(metavar="K", help="Keep the best K members.")] = None,
    prices: Annotated[
        Path | None,
        Option(metavar="FILE", help="Each member's price: keep those of least loss plus price."),
    ] = None,
    referral_cost: ReferralCost = None,
    check: Annotated[
        int | None, Option(metavar="N", help="Pick N cases to get the truth for next.")
    ] = None,
    columns: Columns = None,
    positive: Positive = None,
    abstain: Abstain = None,
    repeats: Repeats = None,
    where: Where = None,
    members_in: MembersIn = None,
    ignore: Ignore = None,
    as_member: AsMember = None,
    sheet: Sheet = None,
    seed: Annotated[
        int, Option(min=0, help="Deals the cases into folds, and draws those to check.")
    ] = 0,
    as_json: o.Json = False,
    out: o.Out = None,
    also: o.Also = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Learn from a real panel's votes, and recommend a rule."""
    from abm.io.folder import OF_A_PANEL

    costs, named, rows = o.read_changes(changes), _read_columns(columns), _read_where(where)
    o.claim(out, overwrite, also, OF_A_PANEL)
    result = abm.fit(
        votes,
        truth=truth,
        changes=costs,
        keep=keep,
        prices=prices,
        referral_cost=referral_cost,
        check=check,
        columns=named,
        positive=positive,
        abstain=abstain,
        repeats=repeats,
        where=rows,
        members_in=members_in,
        ignore=ignore,
        as_member=as_member,
        sheet=sheet,
        seed=seed,
    )
    o.show(result, as_json, out, overwrite, also)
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
    referral_cost: ReferralCost = None,
    columns: Columns = None,
    positive: Positive = None,
    abstain: Abstain = None,
    repeats: Repeats = None,
    where: Where = None,
    members_in: MembersIn = None,
    ignore: Ignore = None,
    as_member: AsMember = None,
    sheet: Sheet = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of CSV.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Save decisions.csv here.")] = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Decide new cases with a fitted panel."""
    from abm.io import files
    from abm.io.folder import OF_DECISIONS, Folder

    if out:
        for path in votes:
            files.note_input(path)
        folder = Folder(out, overwrite, OF_DECISIONS)
    table = abm.decide(
        panel,
        votes,
        rule=rule,
        explain=explain,
        changes=o.read_changes(changes),
        referral_cost=referral_cost,
        columns=_read_columns(columns),
        positive=positive,
        abstain=abstain,
        repeats=repeats,
        where=_read_where(where),
        members_in=members_in,
        ignore=ignore,
        as_member=as_member,
        sheet=sheet,
        tell=o.tell,
    )
    if out:
        folder.write({"decisions.csv": files.to_csv(table)})
        o.tell(f"Saved {out / 'decisions.csv'}")
    if as_json:
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        sys.stdout.write(files.to_json({"format": files.FORMAT, **table.attrs, "decisions": rows}))
    else:
        sys.stdout.write(files.to_csv(table))


def _read_columns(given: list[str] | None) -> dict[str, str]:
    """ROLE=HEADER pairs, or bare headers in the order case, member, vote, truth, confidence."""
    # After a role, a comma that starts no other is part of the header.
    parts = (re.split(r",(?=\s*\w+\s*=)" if "=" in each else ",", each) for each in given or ())
    items = [item.strip() for each in parts for item in each]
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


def _read_where(given: list[str] | None) -> dict[str, list[str]]:
    """One column given twice may have either value."""
    wanted: dict[str, list[str]] = {}
    for item in given or ():
        header, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"--where {item}: write COLUMN=VALUE, such as split=test")
        wanted.setdefault(header.strip(), []).append(value)
    return wanted


COMMANDS = (fit, decide)
