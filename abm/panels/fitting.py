"""`abm fit`: learn from a table of votes, and say which rule to use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from abm.config.errors import InputError
from abm.experiments.estimates import as_row
from abm.experiments.result import Result
from abm.io import files
from abm.io.tables import TableLike
from abm.panels import diagnostics, sharing, storage
from abm.panels.comparison import BASELINE, Comparison, compare
from abm.panels.conclusion import conclusion
from abm.panels.layout import Named, some
from abm.panels.panel import DIGITS, PanelFit
from abm.panels.reading import TruthLike, read_votes
from abm.panels.votes import Votes
from abm.task import Costs, Loss
from abm.views import fit as views
from abm.views.page import Page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def fit(
    votes: TableLike,
    *,
    truth: TruthLike | None = None,
    changes: Mapping[str, Any] | None = None,
    columns: Named | None = None,
    positive: object = None,
    sheet: str | None = None,
    seed: int = 0,
) -> "FitResult":
    """Estimate each member's skill, rank the rules by their loss, and recommend one.

    Parameters
    ----------
    votes
        A long or wide table: a pandas table, or the path of a CSV, TSV or Excel file.
    truth
        Each case's truth, if `votes` has no column of it.
    changes
        The costs and the prevalence, as in {"loss.false_negative": 5, "world.prior": 0.1}.
    columns
        Your headers by their role, as in {"member": "judge"}.
    positive
        The label that means yes.
    sheet
        The sheet of a workbook.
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
    table = read_votes(votes, truth=truth, columns=columns, positive=positive, sheet=sheet)
    if silent := sorted(table.cases[table.sizes == 0]):
        notes = [*table.notes, f"Cases left out, having no votes: {some(silent)}."]
        table = replace(table.only(table.sizes > 0), notes=notes)
    if not table.known.any() and (len(table.members) < 3 or table.sizes.max() < 2):
        raise InputError(
            f"{table.source}: without any truth, skill can be told only from 3 or more members "
            "who vote on the same cases; add a truth column, or give --truth FILE"
        )
    panel_fit = PanelFit.of(table, costs)
    return FitResult(table, panel_fit, compare(table, panel_fit.panel, costs, seed), int(seed))


@dataclass(frozen=True, repr=False)
class FitResult(Result):
    """What `fit` found. Give it to `decide`, or `save` it with its `panel.json`.

    Parameters
    ----------
    votes
        The table, as it was read.
    panel_fit, comparison
        What was learned from it, and how each rule did.
    seed
        What dealt the cases into folds.

    Examples
    --------
    >>> len(abm.fit(abm.simulate_votes("experts-and-novices", 500)).members)
    5
    """

    votes: Votes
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
        whole = storage.Fitted(self.panel_fit.panel, self.recommended, self.votes.labels)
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
            "votes": votes.vote.size,
            "cases_with_truth": int(votes.known.sum()),
            "seed": self.seed,
            "prevalence": panel.prevalence,
            "prior": panel.task.prior,
            "loss": panel.task.loss.to_dict(resolved=True),
            "basis": "cross-validation" if comparison.cross_validated else "model",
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
            "notes": votes.notes,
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
