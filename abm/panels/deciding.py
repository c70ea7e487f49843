"""`abm decide`: apply a fitted panel to new cases."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from abm.config.errors import InputError, some, suggest
from abm.config.kinds import as_kind
from abm.panels.evaluation import PanelEvaluation
from abm.panels.fitting import FitResult
from abm.panels.panel import DIGITS, RECALIBRATED
from abm.panels.silence import with_silences
from abm.panels.storage import Fitted
from abm.panels.tables import Known, Named, Options, Several, TablesLike, VoteTable, read_votes
from abm.panels.votes import Votes, by_name
from abm.task import Costs


def decide(
    panel: FitResult | str | Path,
    votes: TablesLike,
    *,
    rule: str | None = None,
    explain: bool = False,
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
    tell: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """A row for each case, in order of id: its `decision` (1 or 0) and `probability` of yes.

    If a DataFrame's index is what names its cases, the result has that index and its order.

    Parameters
    ----------
    panel
        What `fit` returned, or the path of its `panel.json`.
    votes
        The new cases, in any form that `fit` reads.
    rule
        In place of the recommended one.
    explain
        Give each vote a row, with its `ballot` and whether it `carried` the decision.
    changes, columns, positive, abstain, repeats, where, members_in, ignore, as_member, sheet
        As for `fit`. The panel remembers all but `where` and `sheet`.
    tell
        Gets any notes on the table. Without it, those on strangers and missing confidence become
        warnings.

    Examples
    --------
    >>> votes = abm.simulate_votes("experts-and-novices", 500)
    >>> list(abm.decide(abm.fit(votes), votes).columns)
    ['case', 'decision', 'probability']
    """
    if not isinstance(panel, FitResult | str | Path):
        raise InputError("panel: must be what abm.fit returned, or the path of a panel.json")
    fitted = panel.fitted if isinstance(panel, FitResult) else Fitted.read(panel)
    learned, task = fitted.panel, fitted.panel.task
    costs = Costs(task.loss, task.prior).with_changes(changes)
    wanted = costs.task(learned.prevalence)
    # The recommendation was for the costs of the fit; only a probability suits any others.
    name = as_kind(rule) if rule else fitted.recommended if wanted == task else RECALIBRATED
    if name not in learned.rules:
        raise InputError(f"--rule: this panel has no '{rule}'; {suggest(name, learned.rules)}")
    options = Options.of(
        columns, positive, abstain, repeats, where, members_in, ignore, as_member, sheet
    )
    read = read_votes(votes, options, known=Known(fitted.labels, fitted.habits, learned.members))
    if learned.calibration:
        learned.calibration.check_scale(read)
    if tell is None:
        for note in _cautions(fitted, read):
            warnings.warn(note, stacklevel=2)
    elif notes := read.notes + _cautions(fitted, read):
        tell("\n".join(notes))

    table = _heard(fitted, read)
    evaluation = PanelEvaluation(replace(learned, task=wanted), table.seated(learned.members))
    decisions = evaluation.decisions(name).astype(int)
    # Rounding must not turn a near certainty into a claim of one.
    edge = 10.0**-DIGITS * (0 < wanted.prior < 1)
    chance = evaluation.probability.clip(edge, 1 - edge).round(DIGITS)
    found = pd.DataFrame({"case": table.cases, "decision": decisions, "probability": chance})
    if table.index is None:
        found = found.iloc[by_name(table.cases)]
    if explain:
        found = found.join(_explained(table, evaluation, name, decisions))
    if table.index is None:
        return found.reset_index(drop=True)
    return found.set_axis(table.index[found.index].set_names([None] * table.index.nlevels))


def _heard(fitted: Fitted, table: VoteTable) -> VoteTable:
    """With the silence of those whose silence counts, whether or not the table names them."""
    if not fitted.silences:
        return table
    names = fitted.panel.members[list(fitted.silences)]
    members = pd.Index(table.members, dtype=object).append(pd.Index(names, dtype=object)).unique()
    meanings = dict(zip(members.get_indexer(names), fitted.silences.values(), strict=True))
    return with_silences(replace(table, members=members.to_numpy()), meanings)


def _explained(
    table: Votes, evaluation: PanelEvaluation, rule: str, decisions: np.ndarray
) -> pd.DataFrame:
    """A row for each answer, by its case's place, those that did most for the decision first."""
    ballots = evaluation.ballots(rule).round(DIGITS) + 0.0
    towards = ballots * (2 * decisions - 1)[table.case]
    each = pd.DataFrame(
        {
            "member": table.members[table.member],
            "vote": (table.vote > 0).astype(int),
            "ballot": ballots,
            "carried": evaluation.carried(rule).astype(int),
        },
        index=table.case,
    )
    if evaluation.panel.pooling.grades or not table.vote.all():
        each["vote"] = each["vote"].astype("Int64").mask(table.vote == 0)
        each["answer"] = np.array(table.labels, dtype=object)[table.label]
    return each.iloc[np.lexsort([np.argsort(by_name(table.members))[table.member], -towards])]


def _cautions(fitted: Fitted, votes: Votes) -> list[str]:
    panel, notes = fitted.panel, []
    if strangers := sorted(set(votes.members) - set(panel.members)):
        notes.append(f"Not in the panel, so taken to be typical of it: {some(strangers)}.")
    if quiet := sorted(set(panel.members[list(fitted.silences)]) - set(votes.members)):
        notes.append(f"Silent on every case, which counts as evidence: {some(quiet)}.")
    if not fitted.silences and (silent := sorted(np.delete(votes.cases, votes.case))):
        notes.append(f"Decided by the prevalence and costs alone, having no votes: {some(silent)}.")
    if panel.calibration and votes.confidence is None:
        notes.append("There is no confidence here, so each member's usual one is assumed.")
    return notes
