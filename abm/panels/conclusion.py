"""The recommendation in plain words."""

import numpy as np

from abm.panels.comparison import ENOUGH_CASES, ENOUGH_OF_EACH, SIMPLE, Comparison, enough
from abm.panels.votes import Votes


def conclusion(votes: Votes, comparison: Comparison) -> str:
    """Which rule to use, what it will lose, and whether it beats the simple choices."""
    rule, stats, scorer = comparison.recommended, comparison.recommendation, comparison.scorer
    low, high = stats["loss_interval"]
    expect = f"a loss of {stats['loss']:.3g} per case ({low:.3g} to {high:.3g})"
    own = "Losses are the model's own estimate, too low if members share errors"
    if not votes.known.any():
        return f"There is no truth to test on. {own}. It favours {rule}, with {expect}."
    if not (comparison.cross_validated and enough(votes.truth)):
        counts = f"{np.sum(votes.truth > 0):,} positive and {np.sum(votes.truth < 0):,} negative"
        needed = f"{ENOUGH_CASES} cases are needed, with {ENOUGH_OF_EACH} of each"
        said = f"There is too little truth to tell the rules apart: {counts}, where {needed}."
        said += "" if comparison.cross_validated else f" {own}."
        return f"{said} Until then use {rule}, with {expect}."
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
        return (
            f"Nothing beats the simple choice, {rival} ({theirs}), beyond noise. "
            f"The safest bet is {rule}; expect {expect}."
        )
    return f"Use {rule}. Expect {expect}, which beats the best simple choice, {rival} ({theirs})."
