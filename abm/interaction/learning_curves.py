"""Loss against step in the life of a learning group: its tally, its table and its plot."""

from typing import TYPE_CHECKING

import numpy as np

from abm.interaction.base import Summary
from abm.numerics.tally import Moments, Tally
from abm.prices import prices_of
from abm.rules import Majority
from abm.task import Task
from abm.views.drawing import COINCIDING, add_legend, draw_curves, figure
from abm.views.page import Table, number
from abm.views.style import looks, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.model import GroupModel


def add_step(model: "GroupModel") -> None:
    """Tally each rule's loss in the last step, and how far that is from majority's."""
    scorecard, losses = model.scorecard, model.scorecard.each_loss()
    majority = next(label for label, rule in model.rules.items() if type(rule) is Majority)
    for rule, loss in losses.items():
        cluster = scorecard.clusters.get(rule, 1)
        scorecard.sums.add(("curve", rule, model.age), Moments.of(loss, cluster))
        scorecard.sums.add(("gap", rule, model.age), Moments.of(loss - losses[majority], cluster))


def summary(task: Task, tally: Tally) -> Summary:
    """Each rule's curve, over as many steps as have been made."""
    steps = range(1, 1 + max(key[2] for key in tally.sums if key[0] == "curve"))
    curves = {rule: _curve(task, tally, rule, steps) for rule in tally.under("loss")}
    return {"steps": len(steps), "rules": curves}


def _curve(task: Task, tally: Tally, rule: str, steps: range) -> Summary:
    losses = [tally["curve", rule, step] for step in steps]
    gaps = [tally["gap", rule, step] for step in steps]
    # Weighting starts to pay at the step from which using it, not majority, saves the most.
    # The sum of the steps' margins is at least the margin of their sum, however they correlate.
    savings = np.cumsum([-gap.mean for gap in reversed(gaps)])
    prices = prices_of(task, tally)
    doubts = np.cumsum([prices.difference_interval(x, 0.99)[1] - x.mean for x in reversed(gaps)])
    best = int(np.argmax(savings >= savings.max() - 1e-12))
    pays = savings[best] > 1e-12 + doubts[best]
    # That is cautious. If majority is the baseline, the saving over a whole life may settle it.
    baseline = next(iter(tally.under("loss")))
    if not any(tally["gap", baseline, step].squares for step in steps):
        pays |= prices.difference_interval(tally["difference", rule], 0.99)[1] < -1e-12
    return {
        "loss": [task.loss_range[0] + loss.mean for loss in losses],
        "loss_se": [loss.standard_error for loss in losses],
        "pays_from_step": len(steps) - best if pays else None,
    }


def table(learning: Summary) -> Table:
    """Where each learning curve starts and ends."""
    rows = [
        [rule, number(each["loss"][0]), number(each["loss"][-1]), number(each["pays_from_step"], 6)]
        for rule, each in learning["rules"].items()
    ]
    caption = (
        "Each rule's loss at the first and last step of a life, and the step from which using it "
        "in place of majority saves most. The losses further up are means over all the steps."
    )
    return Table(["learning", "first loss", "last loss", "beats majority from step"], rows, caption)


@styled
def plot(learning: Summary) -> "Figure":
    """Loss against step, with its 95% interval."""
    caption = f"Each rule's loss as the members learn, with 95% intervals. {COINCIDING}"
    drawn, rules = figure(caption, title="Learning curves"), learning["rules"]
    axes, steps, style = drawn.subplots(), np.arange(1, learning["steps"] + 1), looks(rules)
    lines = draw_curves(axes, {rule: (steps, each["loss"]) for rule, each in rules.items()}, style)
    marks = {}
    for rule, curve in rules.items():
        loss, band = np.array(curve["loss"]), 1.96 * np.array(curve["loss_se"], dtype=float)
        axes.fill_between(steps, loss - band, loss + band, fc=style[rule]["color"], alpha=0.2)
        pays = f" (pays from step {curve['pays_from_step']})" if curve["pays_from_step"] else ""
        marks[rule + pays] = lines[rule]
    axes.set(xlabel="step", ylabel="loss per decision")
    axes.locator_params(axis="x", integer=True)
    add_legend(drawn, marks)
    return drawn
