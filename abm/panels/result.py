"""What `abm fit` found, as data, tables and files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from abm.experiments.estimates import as_row
from abm.experiments.repeat import Repeat
from abm.experiments.result import Result
from abm.experiments.setting import costs_in_words
from abm.io import files
from abm.panels import diagnostics, sharing, storage
from abm.panels.auditing import next_checks
from abm.panels.budget import Budget
from abm.panels.comparison import BASELINE, Comparison
from abm.panels.conclusion import conclusion, findings
from abm.panels.keeping import Kept
from abm.panels.panel import DIGITS, Panel, PanelFit
from abm.panels.prevalence import Yardstick, table_interval
from abm.panels.referral import referral, total_loss
from abm.panels.tables import VoteTable
from abm.panels.votes import Votes, by_name
from abm.rules import BestMember, ballots_for_votes
from abm.views import fit as views
from abm.views import fit_plots, spending
from abm.views.page import Page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class FitResult(Result):
    """What `fit` found. Give it to `decide`, or `save` it with its `panel.json`.

    Parameters
    ----------
    table
        The table, as it was read.
    silences, votes
        By seat, the vote that a member's silence stands for; and the table with those put in.
    panel_fit, of_all
        What was learned from it, and how each rule did with every member.
    seed
        What dealt the cases into folds.
    budget, choice
        What was asked about money, and the members chosen, if any were to be.
    origin, repeat
        What was read, in words, and the command that gets this again.

    Examples
    --------
    >>> len(abm.fit(abm.simulate_votes("experts-and-novices", 500)).members)
    5
    """

    table: VoteTable
    silences: Mapping[int, int]
    votes: VoteTable
    panel_fit: PanelFit
    of_all: Comparison
    seed: int
    budget: Budget
    choice: Kept | None
    origin: str = ""
    repeat: Repeat = field(default_factory=Repeat)

    @property
    def comparison(self) -> Comparison:
        return self.choice.comparison if self.choice else self.of_all

    @property
    def _panel(self) -> Panel:
        """The one that decides."""
        return (self.choice or self.panel_fit).panel

    @property
    def _heard(self) -> np.ndarray:
        return self.choice.heard if self.choice else np.ones(self.votes.seats, bool)

    @property
    def kept(self) -> list[str]:
        """The members who will decide: all, unless `keep` or `prices` was given."""
        return self.votes.names(self._heard)

    @property
    def best_members(self) -> list[str]:
        """Of those, the one that `best-member` follows, or all that tie."""
        panel, voting = self._panel, self._heard & (self.votes.said.sum(axis=0) > 0)
        merit = ballots_for_votes(BestMember(), panel.skill, panel.task, self.votes.seats)[0]
        return self.votes.names(voting & (merit >= merit[voting].max(initial=-np.inf) - 1e-9))

    @cached_property
    def check(self) -> list[str]:
        """The cases to get the truth for next: none, unless `check` was given."""
        if self.budget.check is None:
            return []
        return next_checks(self.votes, self.panel_fit.panel, self.budget.check, self.seed)

    @property
    def recommended(self) -> str:
        """The rule that `decide` will use."""
        return self.comparison.recommended

    @cached_property
    def fitted(self) -> storage.Fitted:
        """Just what `panel.json` keeps, so that saving it changes no decision."""
        heard = self._heard
        whole = storage.Fitted(
            self._panel,
            self.recommended,
            self.table.meanings,
            self.table.habits,
            {seat: vote for seat, vote in self.silences.items() if heard[seat]},
            tuple(self.votes.names(~heard)),
            self.budget.referral_cost,
            Yardstick.held_out(self.votes.cast_by(heard), self._panel, self.comparison),
        )
        return storage.Fitted.from_dict(whole.to_dict())

    @property
    def rules(self) -> dict[str, dict[str, Any]]:
        """Each rule's figures, from the least loss to the most."""
        return {rule: dict(stats) for rule, stats in self.comparison.ranking.items()}

    @property
    def members(self) -> pd.DataFrame:
        """One row for each member."""
        table = diagnostics.members(self.votes, self.panel_fit)
        if self.choice is None:
            return table
        order = by_name(self.votes.members)
        yes, no = (self._panel.pooling.ballots * self._heard)[:, order]
        table = table.assign(weight_yes=yes, weight_no=no, kept=1 * self._heard[order])
        if self.budget.prices is not None:
            table["price"] = self.budget.prices[order]
        return table.assign(adds=self.choice.adds[order])

    @cached_property
    def _trusted(self) -> tuple[Votes, np.ndarray]:
        """The yeses and noes on the cases that calibration rests on, and those cases' truth."""
        trusted = self.panel_fit.trusted
        votes = self.votes.only(trusted)
        votes = votes if votes.vote.all() else votes.answers(np.flatnonzero(votes.vote))
        return votes, self.panel_fit.positive[trusted]

    @cached_property
    def shared_errors(self) -> dict[str, Any]:
        """The correlation between members, and the loss of a majority against its size."""
        panel, (votes, positive) = self.panel_fit.panel, self._trusted
        found = sharing.correlation(votes, panel.skill, positive)
        rho = found["correlation"] or 0.0
        return found | {
            "against": "truth" if votes.known.all() else "inferred truth",
            "group_sizes": sharing.by_group_size(votes, panel.skill, positive, panel.task, rho),
        }

    def to_dict(self) -> dict[str, Any]:
        votes, panel, comparison = self.votes, self._panel, self.comparison
        whole = self.panel_fit.panel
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
            "prevalence_interval": table_interval(votes, whole, self.of_all),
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
            "independent_members": sharing.independent_members(votes, whole),
            "krippendorff_alpha": sharing.krippendorff_alpha(votes),
            "reliability": {
                rule: diagnostics.reliability(forecast, happened)
                for rule, forecast in comparison.forecasts.items()
            },
            "confidence": diagnostics.stated_confidence(votes, self.panel_fit),
            "panel": files.as_json_data(self.members.to_dict("records")),
            "best_members": self.best_members,
            "copies": panel.named_copies,
            "labels": diagnostics.labels(votes, self.panel_fit),
            "notes": votes.notes + findings(self.table, self.silences, panel),
        }
        data = _rounded(data | self._spending)
        return data | {"conclusion": " ".join(spending.conclusion(data))}

    @cached_property
    def _spending(self) -> dict[str, Any]:
        """The answers to what the budget asked."""
        found, cost, task = dict[str, Any](), self.budget.referral_cost, self._panel.task
        if self.choice:
            theirs, of_all = self.votes.cast_by(self._heard), self.of_all
            everyone = total_loss(of_all.followed, of_all.llr, task, cost, of_all.scorer)
            found["kept"] = self.kept
            found["keeping"] = {
                "price": None if self.budget.prices is None else self.choice.price,
                "independent_members": sharing.independent_members(theirs, self._panel),
                "curve": self.choice.curve,
                "everyone": everyone,
            }
        if cost is not None:
            held = self.comparison
            found["referral"] = referral(held.followed, held.llr, task, cost, held.scorer)
        if self.budget.check is not None:
            found["check"] = self.check
        return found

    def to_frame(self) -> pd.DataFrame:
        rules = _rounded(self.rules)
        return pd.DataFrame([{"rule": rule} | as_row(each) for rule, each in rules.items()])

    def page(self) -> Page:
        return views.page(self.to_dict())

    def plot(self) -> "Figure":
        """The ranking of the rules."""
        return fit_plots.ranking(self.to_dict())

    def plots(self) -> "dict[str, Figure]":
        return fit_plots.plots(self.to_dict())

    def _data(self) -> dict[str, str]:
        data, panel = self.to_dict(), self.fitted.panel
        rho = data["correlation"] or 0.0
        saved = super()._data() | {
            "panel.json": files.to_json(self.fitted.to_dict()),
            "recruits.toml": storage.recruits(panel, self.panel_fit.records.prior, rho),
            "members.csv": files.to_csv(pd.DataFrame(data["panel"])),
        }
        if self.kept:
            votes, positive = self._trusted
            theirs = sharing.correlation(votes.cast_by(self._heard), self._panel.skill, positive)
            saved["scenario.toml"] = storage.scenario(panel, self.kept, theirs["correlation"] or 0)
        if self.check:
            saved["check.csv"] = files.to_csv(pd.DataFrame({"case": self.check, "truth": ""}))
        return saved

    def _report_page(self) -> Page:
        data = self.to_dict()
        return views.report(data, self.origin, costs_in_words(data["loss"]))

    def _repeat(self) -> Repeat:
        return self.repeat


def _rounded(value: Any) -> Any:
    """So that the order of the rows changes no digit."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    return float(f"{value:.{DIGITS}g}") + 0.0 if isinstance(value, float) else value
