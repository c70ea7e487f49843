"""How each rule fares in each kind of case: the tally, the tables and the plot."""

from typing import TYPE_CHECKING

import numpy as np

from abm.interaction.base import Summary
from abm.numerics.arrays import Floats
from abm.views.drawing import add_legend, figure, name_rows
from abm.views.page import Table, number, share
from abm.views.style import looks, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.experiments.run import RunResult
    from abm.model import GroupModel

_MOST_COLUMNS = 6


def add_step(model: "GroupModel", kinds: int) -> None:
    """Tally each rule's mistakes and their cost, by kind and state."""
    from abm.numerics.kernels import score_by_kind

    world, loss = model.world, model.setup.loss
    case = np.zeros(world.size, np.int8) if world.case is None else world.case
    for rule, verdict in model.verdicts.items():
        delay = loss.time * model.times[rule] if loss.time else 0.0
        sums = score_by_kind(case, kinds, world.state, verdict, loss.miss, loss.false_alarm, delay)
        model.scorecard.sums.add(("cases", rule), sums)


def summary(result: "RunResult", shares: dict[str, float]) -> Summary:
    """Each kind's share, and each rule's figures in it. They are None if it never came up."""
    found = {}
    for place, (name, part) in enumerate(shares.items()):
        rules = {rule: _figures(result, rule, name, place) for rule in result.rules}
        found[name] = {"share": part, "rules": rules}
    return found


def _figures(result: "RunResult", rule: str, name: str, place: int) -> Summary:
    task, tally = result.scenario.task, result.tally
    exact = result.exact[rule].cases.get(name) if rule in result.exact else None
    figures = dict.fromkeys(("loss", "loss_se", "accuracy")) | {"exact_loss": exact and exact.loss}
    states = np.array([task.prior, 1 - task.prior])
    if tally is None:
        if exact:
            accuracy = 1 - states @ [exact.miss_rate, exact.false_alarm_rate]
            figures |= {"loss": exact.loss, "loss_se": 0.0, "accuracy": accuracy}
        return figures
    counts, *sums = tally["cases", rule][place].T
    if np.any((counts == 0) & (states > 0)):
        return figures
    errors, costs, squares = (each / np.maximum(counts, 1) for each in sums)
    figures |= {"loss": task.floor + states @ costs, "accuracy": 1 - states @ errors}
    # Decisions that share a history or a graph count as one, which errs on the safe side.
    units: Floats = (counts * tally["loss", rule].units / tally["decisions"])[states > 0]
    if units.min() > 1:
        spreads = (states**2 * np.maximum(squares - costs**2, 0))[states > 0]
        figures["loss_se"] = np.sqrt(np.sum(spreads / (units - 1)))
    return figures


def _heading(name: str, kind: Summary) -> str:
    return f"{name} ({100 * kind['share']:.3g}%)"


def tables(cases: Summary) -> list[Table]:
    """Loss and then accuracy, with a column for each kind that occurs."""
    kinds, found = [(name, each) for name, each in cases.items() if each["share"]], []
    for key, shown in (("loss", number), ("accuracy", share)):
        for first in range(0, len(kinds), _MOST_COLUMNS):
            some = kinds[first : first + _MOST_COLUMNS]
            rows = [
                [rule, *(shown(each["rules"][rule][key]) for _, each in some)]
                for rule in some[0][1]["rules"]
            ]
            columns = [f"{key} by case", *(_heading(*each) for each in some)]
            caption = f"The {key} in each kind of case, whose share of all cases is in brackets."
            found.append(Table(columns, rows, caption))
    return found


@styled
def plot(cases: Summary) -> "Figure":
    """Each rule's accuracy, with a row for each kind."""
    kinds = {name: each for name, each in cases.items() if each["share"]}
    rules = list(next(iter(kinds.values()))["rules"])
    caption = "How often each rule is right in each kind of case. The dotted line is a coin toss."
    drawn, marks = figure(caption, 7, 1.6, "Accuracy by kind of case"), {}
    axes, rows, height = drawn.subplots(), np.arange(len(kinds)), 0.8 / len(rules)
    for place, (rule, look) in enumerate(looks(rules).items()):
        right = np.array([each["rules"][rule]["accuracy"] for each in kinds.values()], float)
        middles = rows - 0.4 + (place + 0.5) * height
        marks[rule] = axes.barh(middles, right, 0.9 * height, color=look["color"], label=rule)
    axes.axvline(0.5, color="0.4", linestyle=":")
    each_kind = min(0.2 + 0.18 * len(rules), 18 / len(kinds))
    name_rows(axes, [_heading(*each) for each in kinds.items()], each_kind)
    axes.set(xlabel="share of verdicts that are right", xlim=(0, 1))
    add_legend(drawn, marks)
    return drawn
