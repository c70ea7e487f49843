"""One decision: the truth, how each rule's balance tipped, and who put what on it."""

import numpy as np
from markupsafe import Markup

from abm.config.errors import in_words
from abm.config.kinds import is_built_in
from abm.experiments.estimates import Stats
from abm.interaction import Learning
from abm.interaction.cascade import CascadePool
from abm.pools import Strongest
from abm.server.live import Live
from abm.server.markup import calculated, join, mark, tag, word
from abm.server.observer import first
from abm.server.tabs.balance import Block, balance, loads, parties
from abm.server.tabs.base import Tab
from abm.server.tabs.members import members
from abm.server.tabs.senses import senses
from abm.views.page import number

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
_SEPARATE_DRAWS = (
    "The cascade gathers evidence of its own. The other rules use separate draws in the same "
    "world, so a member's vote there need not be its view in the cascade."
)


class ThisDecision(Tab):
    name = "This decision"

    def draw(self, live: Live) -> Markup:
        groups = parties(live.decision)
        stats = live.result.rules
        laid = {label: loads(live, label, groups) for label in live.model.rules}
        rules = [_rule(live, label, laid[label], stats[label]) for label in laid]
        return join(
            [
                banner(live),
                tag("div.rules", rules),
                tag("p.about.hint", _HINT),
                tag("div.pair", senses(live), members(live, groups, laid)),
            ]
        )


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
    notes = []
    if any(isinstance(pool, CascadePool) for pool in model.pools.values()):
        notes.append(tag("span.about", _SEPARATE_DRAWS))
    return tag("div.banner.split" if decision.disputed else "div.banner", truth, summary, notes)


def _fared(labels: list[str], right: float) -> str:
    verb = "are" if len(labels) > 1 else "is"
    outcome = "must draw lots" if right == 0.5 else f"{verb} {'right' if right else 'wrong'}"
    return f"{in_words(labels) if len(labels) <= 3 else f'{len(labels)} rules'} {outcome}"


def _rule(live: Live, label: str, laid: list[list[Block]], stats: Stats) -> Markup:
    decision, rule = live.decision, live.model.rules[label]
    verdict = decision.verdicts[label]
    leaning = int(np.sign(verdict - 0.5))
    answer = leaning if verdict in (0, 1) else 0
    said = word(answer) if answer or not leaning else tag("span.lots", f"{100 * verdict:.3g}% yes")
    gloss = _GLOSSES.get(rule.kind, (rule.__doc__ or "").split("\n")[0])
    if Learning.of(live.setup) and rule.votes_only and rule.uses_skill and not rule.needs:
        gloss = "weights from " + ("true accuracies" if rule.known else "the record so far")
    if not answer and isinstance(live.model.pools[label], Strongest):
        gloss += "; equals draw lots"
    if not is_built_in(type(live.model.pools[label])):
        gloss += " (its own pool decides, so the ballots here need not add up to the verdict)"
    loss = [tag("span", "loss so far ", tag("b", number(stats["loss"], 3)))]
    if stats["exact_loss"] is not None:
        exact = calculated(stats["exact_loss"], stats["exact_approximate"], 3)
        loss.append(tag("span", "in the long run ", tag("b", exact)))
    if live.setup.is_timed:
        loss.append(
            tag("span", "decided at time ", tag("b", number(first(live.model.times[label]), 3)))
        )
    return tag(
        "section.card.rule" + (".erred" if answer * decision.state < 0 else ""),
        tag("header", tag("h3", label), tag("span", said, mark(answer, decision.state))),
        tag("p.about", gloss),
        balance(laid, leaning),
        tag("footer", loss),
    )
