"""`abm fit`: learn from a table of votes, and say which rule to use."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from abm.config.errors import InputError, in_words, some
from abm.experiments.repeat import Repeat, table_name
from abm.panels import keeping
from abm.panels.budget import Budget, whole_number
from abm.panels.checking import Checking
from abm.panels.comparison import compare
from abm.panels.copies import find_copies
from abm.panels.panel import PanelFit
from abm.panels.result import FitResult
from abm.panels.silence import lacks_quiet_cases, telling_silences, with_silences
from abm.panels.tables import (
    Named,
    Options,
    PricesLike,
    Several,
    TablesLike,
    TruthLike,
    VoteTable,
    read_prices,
    read_votes,
)
from abm.task import Costs, Loss


def fit(
    votes: TablesLike,
    *,
    truth: TruthLike | None = None,
    changes: Mapping[str, Any] | None = None,
    keep: int | None = None,
    prices: PricesLike | None = None,
    referral_cost: float | None = None,
    check: int | None = None,
    columns: Named | None = None,
    positive: Several = None,
    abstain: Several = None,
    repeats: str | None = None,
    where: Mapping[str, Several] | None = None,
    members_in: str | None = None,
    ignore: Several = None,
    as_member: Several = None,
    sheet: Several = None,
    seed: int = 0,
) -> FitResult:
    """Estimate each member's skill, rank the rules by their loss, and recommend one.

    Parameters
    ----------
    votes
        A long or wide table: a DataFrame, an array, or the path of a CSV, TSV, Excel or JSON file.
        Or a list of tables, or a dictionary of each member's own.
    truth
        Each case's truth, if `votes` has no column of it: a table, or values by case or by row.
    changes
        The costs and the prevalence, as in {"loss.false_negative": 5, "world.prior": 0.1}.
    keep
        Keep the best so many members, and fit the rule to them alone.
    prices
        The price of one answer from each member, in the units of the losses: a table or a
        dictionary. Keeps the set with the least loss plus price, of at most `keep` members.
    referral_cost
        The cost of having an expert settle a case. `decide` then marks those to refer.
    check
        Pick so many cases to get the truth for next.
    columns
        Your headers by their role, as in {"member": "judge"}, or their places from 1.
    positive
        The label or labels that mean yes. The others mean no.
    abstain
        The label or labels that mean neither.
    repeats
        "first", "last" or "mean", for a member who answers a case more than once.
    where
        Read only the rows with these values, as in {"split": "test"}.
    members_in
        "rows" for a wide table with a row for each member, or "columns".
    ignore, as_member
        Headers of columns to leave out, and of those that are members whatever they are called.
    sheet
        The sheet of a workbook, or several.
    seed
        Deals the cases into folds, and draws those to check.

    Examples
    --------
    >>> result = abm.fit(abm.simulate_votes("experts-and-novices", 500))
    >>> result.rules["log-odds"]["loss"] < result.rules["majority"]["loss"]
    True
    """
    costs = Costs(Loss()).with_changes(changes)
    budget = Budget.of(keep, referral_cost, check)
    options = Options.of(
        columns, positive, abstain, repeats, where, members_in, ignore, as_member, sheet
    )
    read = _with_unvoted(read_votes(votes, options, truth))
    if budget.check is not None and not read.has_ids:
        problem = "has no ids by which to match the truth that --check asks for"
        raise InputError(f"{read.source}: {problem}; add a column of ids to it")
    if prices is not None:
        each, notes = read_prices(prices, read.members)
        budget, read = replace(budget, prices=each), replace(read, notes=read.notes + notes)
    asked: dict[str, Any] = {
        "changes": changes or None,
        "keep": keep,
        "referral_cost": referral_cost,
    }
    asked |= {"check": check, "seed": seed or None}
    asked |= {name: value for name, value in vars(options).items() if value}
    tables = {"votes": votes, "truth": truth, "prices": prices}
    repeat = Repeat.of_tables("fit", tables, **asked)
    found = fit_table(read, costs, budget, seed)
    return replace(found, origin=_origin(tables, options), repeat=repeat)


def _origin(tables: Mapping[str, Any], options: Options) -> str:
    read = [f"the {name} from {table_name(x)}" for name, x in tables.items() if x is not None]
    said = f"The fit read {in_words(read)}."
    for header, values in options.where.items():
        said += f" Only rows whose {header} is {' or '.join(values)} were read."
    return said


def fit_table(read: VoteTable, costs: Costs, budget: Budget, seed: int) -> FitResult:
    """The same, from a table that has been read."""
    seed = whole_number("seed", seed, 0)
    budget.refuse_beyond(read)
    silences = telling_silences(read)
    table = with_silences(read, silences)
    if not table.known.any() and (len(table.members) < 3 or table.sizes.max() < 2):
        raise InputError(
            f"{table.source}: without any truth, skill can be told only from 3 or more members "
            "who vote on the same cases; add a truth column, or give --truth FILE"
        )
    checking = Checking.of(table)
    panel_fit = PanelFit.of(table, costs, checking, find_copies(table, table.known & checking.fair))
    comparison = compare(table, panel_fit, costs, checking, seed)
    kept = None
    if budget.chooses:
        kept = keeping.keep(table, panel_fit.panel, comparison, costs, budget, seed)
    return FitResult(read, silences, table, panel_fit, comparison, seed, budget, kept)


def _with_unvoted(table: VoteTable) -> VoteTable:
    """Where members only speak up or keep quiet, a long table has no row for a quiet case."""
    if lacks_quiet_cases(table):
        if not table.known.all():
            raise InputError(
                f"{table.source}: members give only one answer or none, but no case has none from "
                "all; add a row with an empty vote for each such case, or give every case's truth"
            )
        cases = np.append(table.cases, np.array(list(table.unvoted), dtype=object))
        truth = np.append(table.truth, np.array(list(table.unvoted.values()), np.int8))
        return replace(table, cases=cases, truth=truth)
    if not table.unvoted:
        return table
    note = f"Truth not used, for cases that are not in the table: {some(sorted(table.unvoted))}."
    return replace(table, notes=[*table.notes, note])
