"""One decision: the truth, how each rule's balance tipped, and who put what on it."""

import numpy as np
from markupsafe import Markup

from abm.config.errors import in_words
from abm.experiments.estimates import Stats
from abm.interaction import Learning
from abm.pools import Strongest
from abm.server.live import Live
from abm.server.markup import card, grid, join, side, tag, word
from abm.server.observer import first
from abm.server.tabs.balance import Party, balance, counted, parties, weighing
from abm.server.tabs.base import Tab
from abm.server.tabs.senses import senses
from abm.views.page import Table, number

_GLOSSES = {
    "majority": "every vote weighs the same",
    "log-odds": "a vote weighs more, the more accurate the voter",
    "cost-weighted": "weights allow for what each mistake costs",
    "linear": "weight is accuracy above chance",
    "quorum": "yes if enough members say yes",
    "bayes": "each vote's evidence, against prior and costs",
    "confidence": "a vote weighs as much as the voter is sure",
    "evidence": "yes if the Bayes factor reaches a threshold",
    "most-confident": "only the surest member counts",
    "best-member": "only the best member counts",
    "decorrelated": "confidence, less what members share",
    "race": "the first side to get enough votes",
    "sequential": "confidence, until the odds are long enough",
    "consensus": "the majority after members have talked",
}
_HINT = (
    "Each block is a vote (blue yes, orange no), as heavy as the rule makes it. Loss is the mean "
    "cost of mistakes: lower is better. Try Next disagreement."
)


class ThisDecision(Tab):
    name = "This decision"

    def draw(self, live: Live) -> Markup:
        groups = parties(live.decision)
        stats = live.result.rules
        rules = [_rule(live, label, groups, stats[label]) for label in live.model.rules]
        about = (
            "Accuracy is how often a member is right. A negative weight counts against its vote."
        )
        members = card("The members", about, grid(_members(live, groups)))
        return join(
            [
                banner(live),
                tag("div.rules", rules),
                tag("p.about.hint", _HINT),
                tag("div.pair", senses(live), members),
            ]
        )


def _mark(answer: float, state: int) -> Markup:
    right = answer * state
    return tag("b.right", "✓") if right > 0 else tag("b.wrong", "✗") if right < 0 else tag("b")


def banner(live: Live) -> Markup:
    """The hidden state, and which rules found it."""
    decision, model = live.decision, live.model
    outcomes: dict[float, list[str]] = {1: [], 0: [], 0.5: []}
    for label, verdict in decision.verdicts.items():
        right = verdict if decision.state > 0 else 1 - verdict
        outcomes[right if right in (0, 1) else 0.5].append(label)
    said = "; ".join(_fared(labels, right) for right, labels in outcomes.items() if labels)
    summary = tag("span", tag("b", "The rules disagree: ") if decision.disputed else "", f"{said}.")
    truth = [tag("span", "The truth, hidden from the members, is ", word(decision.state))]
    if model.world.case is not None:
        misleads = ", which misleads everyone" if decision.case.misleading else ""
        truth.append(tag("span", "The case is ", tag("b", decision.case.name), misleads))
    if model.world.cue is not None:
        truth.append(tag("span", "The shared cue says ", word(model.world.cue[0])))
    if live.setup.steps > 1:
        truth.append(tag("span", f"Step {model.age:,} of {live.setup.steps:,}"))
    return tag("div.banner.split" if decision.disputed else "div.banner", truth, summary)


def _fared(labels: list[str], right: float) -> str:
    verb = "are" if len(labels) > 1 else "is"
    outcome = "must draw lots" if right == 0.5 else f"{verb} {'right' if right else 'wrong'}"
    return f"{in_words(labels) if len(labels) <= 3 else f'{len(labels)} rules'} {outcome}"


def _rule(live: Live, label: str, groups: list[Party], stats: Stats) -> Markup:
    decision, rule = live.decision, live.model.rules[label]
    verdict = decision.verdicts[label]
    answer = 1 if verdict == 1 else -1 if verdict == 0 else 0
    gloss = _GLOSSES.get(rule.kind, (rule.__doc__ or "").split("\n")[0])
    if Learning.of(live.setup) and rule.votes_only and rule.uses_skill and not rule.needs:
        gloss = "weights from " + ("true accuracies" if rule.known else "the record so far")
    if not answer and isinstance(live.model.pools[label], Strongest):
        gloss += "; equals draw lots"
    loss = [tag("span", "loss so far ", tag("b", number(stats["loss"], 3)))]
    if stats["exact_loss"] is not None:
        loss.append(tag("span", "in the long run ", tag("b", number(stats["exact_loss"], 3))))
    if live.setup.is_timed:
        loss.append(
            tag("span", "decided at time ", tag("b", number(first(live.model.times[label]), 3)))
        )
    return tag(
        "section.card.rule" + (".erred" if answer * decision.state < 0 else ""),
        tag("header", tag("h3", label), tag("span", word(answer), _mark(answer, decision.state))),
        tag("p.about", gloss),
        balance(live, label, groups, answer),
        tag("footer", loss),
    )


def _weights(ballots: np.ndarray, group: Party) -> float:
    with np.errstate(invalid="ignore"):  # opposed certainties cancel
        total = ballots[group.members].sum() * group.vote
    return 0.0 if np.isnan(total) else float(total)


def _bar(share: float, paint: str, text: str) -> Markup:
    fill = tag("i", style=f"width:{100 * share:.0f}%;background:{paint}")
    return tag("span.meter", tag("span", fill), tag("data", text))


def _members(live: Live, groups: list[Party]) -> Table:
    decision, rules = live.decision, live.model.rules
    ballots = [counted(live, label) for label in rules]
    weights = np.array([[_weights(each, x) for each in ballots] for x in groups])
    sizes = np.abs(weights)
    most = np.where(np.isfinite(sizes), sizes, 0).max(axis=0) + 1e-300
    rows: list[list[str]] = []
    timed = any(member.private.time is not None for member in decision.members)
    for group, own, shares in zip(groups, weights, np.minimum(sizes / most, 1), strict=True):
        accuracy = decision.accuracy[group.members].mean()
        cells: list[str] = [_bar(accuracy, "#7c8b99", f"{accuracy:.0%}")]
        cells.append(join([word(group.vote), _mark(group.vote, decision.state)]))
        for weight, share in zip(own, shares, strict=True):
            shown = weighing(weight)
            cells.append(_bar(share, side(weight * group.vote), shown))
        if timed:
            taken = [decision.members[i].private.time for i in group.members]
            times = [first(time) for time in taken if time is not None]
            cells.insert(2, f"{np.mean(times):.2f}" if times else "–")
        rows.append([group.name, *cells])
    mean, total = ("mean ", "total ") if len(groups) < len(decision.members) else ("", "")
    names = [
        "who",
        f"{mean}accuracy",
        "vote",
    ]
    if timed:
        names.append(f"{mean}time")
    return Table([*names, *(join([tag("small", f"{total}weight"), x]) for x in rules)], rows)
