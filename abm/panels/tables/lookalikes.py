"""What a wide table may be mistaken for, and the columns in it that only look like members."""

import re
from collections.abc import Mapping
from itertools import takewhile

import numpy as np

from abm.config.errors import some
from abm.io.tables import NO, YES, Column, InputTable, as_label, as_word
from abm.panels.tables.headers import CASES, HEADERS, MEMBERS, words_of
from abm.panels.tables.options import Options, option

_HELPERS = {
    "majority", "consensus", "unanimous", "unanimity", "agree", "agreed", "agrees", "agreement",
    "disagree", "disagreement", "correct", "incorrect", "wrong", "error", "match", "matches",
    "sum", "mean", "average", "adjudicated", "checked", "complete",
}  # fmt: skip
_TRUTHS = {"label", "labels", "target", "y", "class"}
_MAYBE_TRUTHS = {
    "truth", "gold", "golden", "true", "actual", "real", "gt", "expected", "key", "target",
    "diagnosis", "pathology", "histology", "biopsy", "final", "result",
}  # fmt: skip
_VOTES = {word for rank in HEADERS["vote"][:2] for word in rank} - _TRUTHS
_COUNTS = {"n", "count", "counts", "freq", "frequency", "tally", "cases", "total", "weight"}
_OF_PEOPLE = {"timestamp", "respondent", "participant", "email", *MEMBERS.split()}
_A_CASE = re.compile(rf"(?i).+\?.*|(q|picture|{CASES.replace(' ', '|')})[\W_]*\d.*|.+\.(png|jpe?g)")
OF_A_FORM = {"progress", "finished", "status", "durationinseconds", "score"}
_TOTALS = {"total", "totals", "sum", "mean", "average", "count", "accuracy"}
_CLOSE_VOTES = 40


def refuse_headless(table: InputTable) -> None:
    """A first row whose cells come again below it, or are votes, is no header."""
    names = [name for name in table.names if name]
    numbers = [name for name in names if name.isdecimal()]
    counting = numbers[1:] and numbers == [str(int(numbers[0]) + x) for x in range(len(numbers))]
    if not names or counting or table.given is not None or as_word(names[0]) in ("case", "id"):
        return
    top = table.take(np.arange(min(len(table.rows), 1000)))
    data = [
        (as_label(name) in YES | NO and not (len(name) == 1 and name.isalpha()))
        or name in top.peek(place).texts
        for place, name in enumerate(table.names)
        if name
    ]
    if sum(data) < max(2, len(names) / 2):
        return
    first = top.peek(0)
    if len(first.counts) == len(top.rows) and not first.counts.keys() <= YES | NO:
        roles = "case=1"
    else:
        # There are usually fewer members than cases.
        swapped = len(table.peek(0).texts) < len(table.peek(1).texts)
        roles = "case=2,member=1,vote=3" if swapped else "case=1,member=2,vote=3"
        roles = "case=" if first.counts.keys() <= YES | NO else roles
    table.refuse(
        f"needs a header, but its first row is {some(names)}; add one, or give the columns' "
        f"places, as in {option('columns', roles)}"
    )


def helpers(table: InputTable, free: set[int], options: Options) -> set[int]:
    """Columns that are named as if worked out from the votes."""
    names = {x: table.names[x] for x in free if table.names[x] not in options.as_member}
    return {
        x
        for x, name in names.items()
        if words_of(name) & _HELPERS or as_word(name) in ("yes", "no")
    }


def refuse_lone_correct(table: InputTable, helpers: set[int]) -> None:
    """With no truth beside it, `correct` may be the truth."""
    for name in (table.names[place] for place in helpers):
        if as_word(name) in ("correct", "adjudicated"):
            table.refuse(f"'{name}' may be the truth; {_either(name)}")


def find_truth(table: InputTable, members: Mapping[int, Column], options: Options) -> int | None:
    """The one column that is named as truth is in machine learning."""
    found = [x for x, each in members.items() if as_word(each.name) in _TRUTHS]
    found = [x for x in found if table.names[x] not in options.as_member and table.names[x] != "Y"]
    lettered = {"x", "z"} & {each.name for each in members.values()}
    return found[0] if len(found) == 1 and len(members) > 2 and not lettered else None


def refuse_other_columns(
    table: InputTable, members: Mapping[int, Column], truth: Column | None, options: Options
) -> None:
    """Columns that may be the truth, or the panel's own decision."""
    doubtful = {x: each for x, each in members.items() if each.name not in options.as_member}
    # A word that most members' names have, as in `Ann result`, marks none of them out.
    words = [words_of(each.name) for each in members.values()]
    common = {x for x in _MAYBE_TRUTHS if sum(x in each for each in words) > len(words) / 2}
    for name in (each.name for each in doubtful.values()):
        marked = words_of(name) & _MAYBE_TRUTHS - common
        if (marked or as_word(name) in _VOTES) and options.columns.get("truth") != "":
            table.refuse(f"'{name}' does not look like a member; {_either(name, truth is None)}")
    if not 3 < len(members) <= 50 or options.positive:
        return
    votes = np.array([each.signs(YES, NO) for each in members.values()])
    total, right = votes.sum(axis=0, dtype=np.int8), 0 if truth is None else truth.signs(YES, NO)
    for (place, column), own in zip(members.items(), votes, strict=True):
        lead = total - own
        # No member sides with the others on so many narrow votes, or shares each of their errors.
        telling = np.sum(np.abs(lead) == 1) >= _CLOSE_VOTES or np.sum(lead * right < 0) >= 5
        follows = place in doubtful and telling and (own == np.sign(lead))[lead != 0].all()
        if follows and np.sum((votes == own).mean(axis=1) > 0.95) == 1:
            cure = _either(column.name, False)
            table.refuse(f"'{column.name}' is always the majority of the other columns; {cure}")


def _either(name: str, truth: bool = True) -> str:
    cure = f"{option('ignore', name)} to leave it out, or {option('as-member', name)} if it is one"
    return (
        f"give {option('columns', f'truth={name}')} if it is the truth, {cure}"
        if truth
        else f"give {cure}"
    )


def refuse_other_coding(
    table: InputTable, members: Mapping[int, Column], others: list[Column], options: Options
) -> None:
    """A column of two labels that goes with the votes is no mere remark."""
    pairs = [each for each in others if len(each.counts) == 2]
    lean = sum(each.has(options.positive or YES) for each in members.values()) if pairs else 0
    for column in pairs:
        side = column.signs(*({label} for label in column.counts))
        side, votes = side[side != 0], np.asarray(lean)[side != 0]
        alike = abs(np.corrcoef(side, votes)[0, 1]) if np.ptp(votes) else 0
        if alike > max(0.35, 3 / np.sqrt(side.size)):
            table.refuse(
                f"'{column.name}' goes with the votes, but says {some(list(column.counts))}; "
                f"write its labels as the others are, or give {option('ignore', column.name)}"
            )


def without_totals(table: InputTable) -> tuple[InputTable, list[str]]:
    """Less any last rows that sum up the others, and a note if there were some."""
    last = table.take(np.arange(len(table.rows))[1:][-5:]).peek(0).cells
    totals = list(takewhile(lambda name: as_word(name) in _TOTALS, last[::-1]))
    if not totals:
        return table, []
    return table.take(np.arange(len(table.rows) - len(totals))), [f"Rows not used: {some(totals)}."]


def refuse_tally(
    table: InputTable,
    members: Mapping[int, Column],
    others: Mapping[int, Column],
    truth: Column | None,
) -> None:
    """A row for each pattern of votes, with the number of cases that had it."""
    columns = {**members, **others}
    for place, column in columns.items():
        named = as_word(column.name) in _COUNTS
        if not (named or (place in others and place > 0)) or len(columns) < 3:
            continue
        if column.counts.keys() <= YES | NO or not all(map(str.isdecimal, column.labels)):
            continue
        votes = [each.codes for x, each in members.items() if x != place]
        votes += [truth.codes] if truth else []
        crowded = named or 2 ** min(len(votes), 60) <= 2 * len(table.rows)
        if votes and crowded and np.unique(votes, axis=1).shape[1] == len(table.rows) > 2:
            table.refuse(
                f"each row has another pattern of votes, so '{column.name}' may count cases; give "
                f"{option('columns', f'count={column.name}')} if it does, or else "
                f"{option('columns', f'case={column.name}')}"
            )


def refuse_transposed(
    table: InputTable, names: list[str], ids: Column | None, options: Options
) -> None:
    """A form's export has a row for each member."""
    if any(name in options.as_member for name in names):
        return
    people = False
    if ids is not None:
        headed = words_of(ids.name) & (
            _OF_PEOPLE | ({"name"} if len(names) > len(ids.texts) else set())
        )
        people = (
            bool(headed and "case" not in options.columns)
            or np.isin(ids.texts, list(options.as_member)).mean() > 0.5
        )
    named = sum(bool(words_of(name) & set(MEMBERS.split())) for name in names) > len(names) / 2
    if not named and (people or sum(bool(_A_CASE.fullmatch(x)) for x in names) > len(names) / 2):
        table.refuse(
            f"seems to have a row for each member, and cases such as {some(names[:2])}; give "
            "--members-in rows if so, or else --members-in columns"
        )
