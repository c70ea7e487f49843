"""`abm decide`: apply a fitted panel to new cases."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from abm.config.errors import InputError, suggest
from abm.config.kinds import as_kind
from abm.io.tables import TableLike
from abm.panels.evaluation import PanelEvaluation
from abm.panels.fitting import FitResult
from abm.panels.layout import Named, some
from abm.panels.panel import DIGITS, RECALIBRATED, Panel
from abm.panels.reading import read_votes
from abm.panels.storage import Fitted
from abm.panels.votes import Votes, by_name
from abm.task import Costs


def decide(
    panel: FitResult | str | Path,
    votes: TableLike,
    *,
    rule: str | None = None,
    explain: bool = False,
    changes: Mapping[str, Any] | None = None,
    columns: Named | None = None,
    positive: object = None,
    sheet: str | None = None,
    tell: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """A row for each case, in order of id: its `decision` (1 or 0) and `probability` of yes.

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
    changes, columns, positive, sheet
        As for `fit`.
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
    table = read_votes(
        votes,
        columns=columns,
        positive=positive,
        sheet=sheet,
        fitted=fitted.labels,
        read_truth=False,
    )
    if learned.calibration:
        learned.calibration.check_scale(table)
    if tell is None:
        for note in _cautions(learned, table):
            warnings.warn(note, stacklevel=2)
    elif notes := table.notes + _cautions(learned, table):
        tell("\n".join(notes))

    evaluation = PanelEvaluation(replace(learned, task=wanted), table.seated(learned.members))
    decisions = evaluation.decisions(name).astype(int)
    # Rounding must not turn a near certainty into a claim of one.
    edge = 10.0**-DIGITS * (0 < wanted.prior < 1)
    chance = evaluation.probability.clip(edge, 1 - edge).round(DIGITS)
    cases = pd.DataFrame({"case": table.cases, "decision": decisions, "probability": chance})
    order = by_name(table.cases)
    if not explain:
        return cases.iloc[order].reset_index(drop=True)
    ballots = evaluation.ballots(name).round(DIGITS) + 0.0
    towards = ballots * (2 * decisions - 1)[table.case]
    each = pd.DataFrame(
        {
            "member": table.members[table.member],
            "vote": (table.vote > 0).astype(int),
            "ballot": ballots,
            "carried": evaluation.carried(name).astype(int),
        },
        index=table.case,
    )
    each = each.iloc[np.lexsort([np.argsort(by_name(table.members))[table.member], -towards])]
    return cases.iloc[order].join(each).reset_index(drop=True)


def _cautions(panel: Panel, votes: Votes) -> list[str]:
    notes = []
    if strangers := sorted(set(votes.members) - set(panel.members)):
        notes.append(f"Not in the panel, so taken to be typical of it: {some(strangers)}.")
    if silent := sorted(votes.cases[votes.sizes == 0]):
        notes.append(f"Decided by the prevalence and costs alone, having no votes: {some(silent)}.")
    if panel.calibration and votes.confidence is None:
        notes.append("There is no confidence here, so each member's usual one is assumed.")
    return notes
