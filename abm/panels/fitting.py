"""`abm fit`: learn from a table of votes, and say which rule to use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from abm.config.errors import InputError, some
from abm.experiments.estimates import as_row
from abm.experiments.result import Result
from abm.io import files
from abm.panels import diagnostics, sharing, storage
from abm.panels.checking import Checking
from abm.panels.comparison import BASELINE, Comparison, compare
from abm.panels.conclusion import conclusion, findings
from abm.panels.copies import find_copies
from abm.panels.panel import DIGITS, PanelFit
from abm.panels.silence import lacks_quiet_cases, telling_silences, with_silences
from abm.panels.tables import Named, Options, Several, TablesLike, TruthLike, VoteTable, read_votes
from abm.task import Costs, Loss
from abm.views import fit as views
from abm.views.page import Page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def fit(
    votes: TablesLike,
    *,
    truth: TruthLike | None = None,
    changes: Mapping[str, Any] | None = None,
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
) -> "FitResult":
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
        Deals the cases into folds.

    Examples
    --------
    >>> result = abm.fit(abm.simulate_votes("experts-and-novices", 500))
    >>> result.rules["log-odds"]["loss"] < result.rules["majority"]["loss"]
    True
    """
    costs = Costs(Loss()).with_changes(changes)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed: must be a whole number from 0 up, not {seed!r}")
    options = Options.of(
        columns, positive, abstain, repeats, where, members_in, ignore, as_member, sheet
    )
    read = _with_unvoted(read_votes(votes, options, truth))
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
    return FitResult(read, silences, table, panel_fit, comparison, int(seed))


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


@dataclass(frozen=True, repr=False)
class FitResult(Result):
    """What `fit` found. Give it to `decide`, or `save` it with its `panel.json`.

    Parameters
    ----------
    table
        The table, as it was read.
    silences, votes
        By seat, the vote that a member's silence stands for; and the table with those put in.
    panel_fit, comparison
        What was learned from it, and how each rule did.
    seed
        What dealt the cases into folds.

    Examples
    --------
    >>> len(abm.fit(abm.simulate_votes("experts-and-novices", 500)).members)
    5
    """

    table: VoteTable
    silences: Mapping[int, int]
    votes: VoteTable
    panel_fit: PanelFit
    comparison: Comparison
    seed: int

    @property
    def recommended(self) -> str:
        """The rule that `decide` will use."""
        return self.comparison.recommended

    @cached_property
    def fitted(self) -> storage.Fitted:
        """Just what `panel.json` keeps, so that saving it changes no decision."""
        whole = storage.Fitted(
            self.panel_fit.panel,
            self.recommended,
            self.table.meanings,
            self.table.habits,
            self.silences,
        )
        return storage.Fitted.from_dict(whole.to_dict())

    @property
    def rules(self) -> dict[str, dict[str, Any]]:
        """Each rule's figures, from the least loss to the most."""
        return {rule: dict(stats) for rule, stats in self.comparison.ranking.items()}

    @property
    def members(self) -> pd.DataFrame:
        """One row for each member."""
        return diagnostics.members(self.votes, self.panel_fit)

    @cached_property
    def shared_errors(self) -> dict[str, Any]:
        """The correlation between members, and the loss of a majority against its size."""
        panel_fit, panel = self.panel_fit, self.panel_fit.panel
        votes, positive = self.votes.only(panel_fit.trusted), panel_fit.positive[panel_fit.trusted]
        votes = votes if votes.vote.all() else votes.answers(np.flatnonzero(votes.vote))
        found = sharing.correlation(votes, panel.skill, positive)
        rho = found["correlation"] or 0.0
        return found | {
            "against": "truth" if votes.known.all() else "inferred truth",
            "group_sizes": sharing.by_group_size(votes, panel.skill, positive, panel.task, rho),
        }

    def to_dict(self) -> dict[str, Any]:
        votes, panel, comparison = self.votes, self.panel_fit.panel, self.comparison
        rules, happened = self.rules, 1.0 * (votes.truth[votes.known] > 0)
        rules["quorum"] |= {"votes": panel.quorum, "of": panel.size}
        data = {
            "format": files.FORMAT,
            "cases": len(votes.cases),
            "members": len(votes.members),
            "votes": int(np.count_nonzero(self.table.vote)),
            "abstentions": int(np.count_nonzero(self.table.vote == 0)),
            "cases_with_truth": int(votes.known.sum()),
            "seed": self.seed,
            "prevalence": panel.prevalence,
            "prior": panel.task.prior,
            "loss": panel.task.loss.to_dict(resolved=True),
            "basis": comparison.basis,
            "unseen_cases": int(comparison.checking.unseen.sum()),
            "doubt": panel.doubt,
            "baseline": BASELINE,
            "recommended": self.recommended,
            "recommendation": comparison.recommendation,
            "conclusion": conclusion(votes, comparison),
            "rules": rules,
            **self.shared_errors,
            "reliability": {
                rule: diagnostics.reliability(forecast, happened)
                for rule, forecast in comparison.forecasts.items()
            },
            "confidence": diagnostics.stated_confidence(votes, self.panel_fit),
            "panel": self.members.to_dict("records"),
            "copies": panel.named_copies,
            "labels": diagnostics.labels(votes, self.panel_fit),
            "notes": votes.notes + findings(self.table, self.silences, panel),
        }
        return _rounded(data)

    def to_frame(self) -> pd.DataFrame:
        rules = _rounded(self.rules)
        return pd.DataFrame([{"rule": rule} | as_row(each) for rule, each in rules.items()])

    def page(self) -> Page:
        return views.page(self.to_dict())

    def plot(self) -> "Figure":
        """The ranking of the rules."""
        return views.ranking(self.to_dict())

    def plots(self) -> "dict[str, Figure]":
        return views.plots(self.to_dict())

    def _data(self) -> dict[str, str]:
        data, panel = self.to_dict(), self.fitted.panel
        rho = data["correlation"] or 0.0
        return super()._data() | {
            "panel.json": files.to_json(self.fitted.to_dict()),
            "scenario.toml": storage.scenario(panel, rho),
            "recruits.toml": storage.recruits(panel, self.panel_fit.records.prior, rho),
            "members.csv": files.to_csv(pd.DataFrame(data["panel"])),
        }

    def _long_page(self) -> Page:
        return views.page(self.to_dict(), most_members=500)


def _rounded(value: Any) -> Any:
    """So that the order of the rows changes no digit."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    return float(f"{value:.{DIGITS}g}") + 0.0 if isinstance(value, float) else value
