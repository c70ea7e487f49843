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
from abm.panels.budget import Budget
from abm.panels.evaluation import PanelEvaluation
from abm.panels.panel import DIGITS, RECALIBRATED
from abm.panels.prevalence import of_batch
from abm.panels.referral import referred
from abm.panels.result import FitResult
from abm.panels.silence import with_silences
from abm.panels.storage import Fitted
from abm.panels.tables import Known, Named, Options, Several, TablesLike, VoteTable, read_votes
from abm.panels.votes import Votes, by_name
from abm.task import Costs, Task


def decide(
    panel: FitResult | str | Path,
    votes: TablesLike,
    *,
    rule: str | None = None,
    explain: bool = False,
    changes: Mapping[str, Any] | None = None,
    referral_cost: float | None = None,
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

    If a DataFrame's index is what names its cases, the result has that index and its order. Its
    `attrs` hold the batch's `prevalence`, with its `_interval`, its `_basis` and `_differs`.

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
    referral_cost
        In place of the fit's. With either, a column `refer` marks the cases to send to an expert.
    changes, columns, positive, abstain, repeats, where, members_in, ignore, as_member, sheet
        As for `fit`. The panel remembers all but `where` and `sheet`.
    tell
        Gets any notes on the table. Without it, those on strangers, missing confidence and a
        changed prevalence become warnings.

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
    cost = Budget.of(referral_cost=referral_cost).referral_cost
    cost = fitted.referral_cost if cost is None else cost
    options = Options.of(
        columns, positive, abstain, repeats, where, members_in, ignore, as_member, sheet
    )
    read = read_votes(votes, options, known=Known(fitted.labels, fitted.habits, learned.members))
    if learned.calibration:
        learned.calibration.check_scale(read)
    table, evaluation = evaluate(fitted, read, wanted)
    batch = of_batch(evaluation, fitted.yardstick)
    cautions, about_batch = _cautions(fitted, read, table), _about_batch(batch, wanted.prior)
    if tell is not None:
        tell("\n".join([*table.notes, *cautions, about_batch]))
    else:
        for note in [*cautions, about_batch] if batch["prevalence_differs"] else cautions:
            warnings.warn(note, stacklevel=2)

    decisions = evaluation.decisions(name).astype(int)
    # Rounding must not turn a near certainty into a claim of one.
    edge = 10.0**-DIGITS * (0 < wanted.prior < 1)
    chance = evaluation.probability.clip(edge, 1 - edge).round(DIGITS)
    found = pd.DataFrame({"case": table.cases, "decision": decisions, "probability": chance})
    if cost is not None:
        found["refer"] = referred(decisions, evaluation.llr, wanted, cost).astype(int)
    if table.index is None:
        found = found.iloc[by_name(table.cases)]
    if explain:
        found = found.join(_explained(table, evaluation, name, decisions))
    found.attrs = batch
    if table.index is None:
        return found.reset_index(drop=True)
    return found.set_axis(table.index[found.index].set_names([None] * table.index.nlevels))


def evaluate(fitted: Fitted, read: VoteTable, task: Task) -> tuple[VoteTable, PanelEvaluation]:
    """The answers that count, and the panel meeting them."""
    table, panel = _heard(fitted, _of_kept(fitted, read)), replace(fitted.panel, task=task)
    return table, PanelEvaluation(panel, table.seated(panel.members))


def _of_kept(fitted: Fitted, table: VoteTable) -> VoteTable:
    """Without the answers of members who were dropped, since the rule was fitted to the others."""
    dropped = np.append(pd.Index(table.members, dtype=object).isin(fitted.dropped), False)
    if not dropped.any():
        return table
    note = f"Not kept by the fit, so not counted: {some(table.names(dropped))}."
    return replace(table.cast_by(~dropped), notes=[*table.notes, note])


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


def _cautions(fitted: Fitted, votes: Votes, heard: Votes) -> list[str]:
    panel, notes = fitted.panel, []
    if strangers := sorted(set(votes.members) - set(panel.members)):
        notes.append(f"Not in the panel, so taken to be typical of it: {some(strangers)}.")
    if quiet := sorted(set(panel.members[list(fitted.silences)]) - set(votes.members)):
        notes.append(f"Silent on every case, which counts as evidence: {some(quiet)}.")
    if not fitted.silences and (silent := sorted(np.delete(heard.cases, heard.case))):
        notes.append(f"Decided by the prevalence and costs alone, having no votes: {some(silent)}.")
    if panel.calibration and votes.confidence is None:
        notes.append("There is no confidence here, so each member's usual one is assumed.")
    return notes


def _about_batch(batch: dict[str, Any], prior: float) -> str:
    if batch["prevalence"] is None:
        return "These votes say too little to tell how common positives are."
    share, (low, high) = batch["prevalence"], batch["prevalence_interval"]
    said = f"The prevalence in this batch is {share:.3g} ({low:.3g} to {high:.3g})."
    if batch["prevalence_basis"] == "model":
        said += " That is the model's own estimate, with little truth to test it for these voters."
    if not batch["prevalence_differs"]:
        return said
    # A prior of 0 or 1 would leave the votes no say.
    better = share if 0 < share < 1 else (low + high) / 2
    return (
        f"{said} That plainly differs from the {prior:.3g} assumed, so the probabilities are too "
        f"{'high' if share < prior else 'low'}. If the members err as they did, decide again with "
        f"--set world.prior={better:.3g}."
    )
