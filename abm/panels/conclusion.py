"""The recommendation, and what else the fit found, in plain words."""

from collections.abc import Mapping

import numpy as np

from abm.config.errors import some
from abm.panels.comparison import ENOUGH_CASES, ENOUGH_OF_EACH, SIMPLE, Comparison, enough
from abm.panels.panel import Panel
from abm.panels.votes import Votes


def conclusion(votes: Votes, comparison: Comparison) -> str:
    """Which rule to use, what it will lose, and whether it beats the simple choices."""
    rule, stats, scorer = comparison.recommended, comparison.recommendation, comparison.scorer
    low, high = stats["loss_interval"]
    expect = f"a loss of {stats['loss']:.3g} per case ({low:.3g} to {high:.3g})"
    checking, floor = comparison.checking, f"a loss of at least {stats['loss']:.3g} per case"
    cure = "Truth for a few dozen cases picked at random would show how much more."
    if checking.by_votes:
        said = "The cases with truth are unlike the others, so each stands only for those like it."
        said += f" Use {rule}."
        if not (unseen := checking.unseen.sum()):
            return f"{said} Expect {expect}."
        return (
            f"{said} Expect {floor} ({low:.3g} to {high:.3g}). That is a floor, since nothing was "
            f"checked that is like {unseen:,} of the cases, where members may share errors. {cure}"
        )
    if not (checking.fair and enough(votes.truth)):
        counts = f"{np.sum(votes.truth > 0):,} positive and {np.sum(votes.truth < 0):,} negative"
        needed = f"{ENOUGH_CASES} cases are needed, with {ENOUGH_OF_EACH} of each"
        said = f"There is too little truth to tell the rules apart: {counts}, where {needed}."
        if checking.fair:
            return f"{said} Until then use {rule}, with {expect}."
        return (
            f"{said if votes.known.any() else 'There is no truth to test on.'} Use {rule}, and "
            f"expect {floor}. That is a floor: it is the model's own estimate, which cannot see "
            f"errors that members share. {cure}"
        )
    if rule in SIMPLE:
        return f"Nothing beats the simple choice, so use {rule}. Expect {expect}."
    # To beat the best of the simple choices it must beat each, so no allowance is due for many.
    gaps = {each: scorer.gap(comparison.followed, comparison.verdicts[each]) for each in SIMPLE}
    unbeaten = [
        each for each, gap in gaps.items() if scorer.prices.difference_interval(gap)[1] >= 0
    ]
    rival = max(unbeaten or SIMPLE, key=lambda each: round(gaps[each].mean, 12))
    theirs = f"{comparison.ranking[rival]['loss']:.3g}"
    if unbeaten:
        said = f"Nothing beats the simple choice, {rival} ({theirs}), beyond noise."
        if stats["loss"] <= comparison.ranking[rival]["loss"]:
            return f"{said} The safest bet is {rule}; expect {expect}."
        return (
            f"{said} On these cases {rule} did worse, but not so clearly as to overturn it as the "
            f"default; with it, expect {expect}."
        )
    return f"Use {rule}. Expect {expect}, which beats the best simple choice, {rival} ({theirs})."


def findings(table: Votes, silences: Mapping[int, int], panel: Panel) -> list[str]:
    """How silence and copies were counted."""
    notes = []
    for vote, meaning in {1: "a yes", -1: "a no", 0: "evidence of its own"}.items():
        if names := sorted(table.members[seat] for seat, each in silences.items() if each == vote):
            notes.append(
                f"Silence goes with the truth, so it counts as {meaning} from {some(names)}."
            )
    if not silences and (silent := sorted(table.cases[~table.answered])):
        notes.append(f"Decided by the prevalence and costs alone, having no votes: {some(silent)}.")
    for group in panel.named_copies:
        size, overlap = len(group["members"]), group["overlap"]
        kind, worth = (
            "Copies" if overlap > 0.99 else "Near-copies",
            size / (1 + overlap * (size - 1)),
        )
        notes.append(
            f"{kind} of each other, who together count as {worth:.2g}: {some(group['members'])}."
        )
    return notes
