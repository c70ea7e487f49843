"""The closing sentence of a run: which rule lost least, by how much, and how sure that is."""

import numpy as np

from abm.config.errors import counted, in_words
from abm.experiments.estimates import Stats, as_row
from abm.numerics.standings import Standings
from abm.views.page import digits_for, number


def conclusion(rules: dict[str, Stats], decisions: int) -> str:
    """The intervals must allow for every comparison, as the winner is picked from many."""
    names, rows = list(rules), [as_row(each) for each in rules.values()]
    found = Standings(lambda column: np.array([[row[column]] for row in rows], dtype=float))
    exact, loss, gap = found.exact[:, 0], found.loss[0, :, 0], found.gap[0, :, 0]
    best = np.flatnonzero(found.best)
    winner, beaten = best[0], found.beaten[:, 0]
    lost = "would lose" if exact[best].all() else "lost"
    amount = f"{number(loss[winner], digits_for(found.loss.ravel()))} per decision"
    if exact[winner] and rows[winner]["exact_error"]:
        amount = f"≈{amount}"
    if len(names) == 1:
        return f"{names[0]} {lost} {amount}."
    if best.size == len(names):
        limit = (
            "" if exact.all() else f", so {counted(decisions, 'decision')} cannot tell them apart"
        )
        return f"Every rule {lost} {amount}{limit}."

    others = np.flatnonzero(~found.best)
    rival = 0 if winner else min(others, key=lambda x: (gap[x], loss[x]))
    both_exact = exact[winner] and exact[rival]
    behind = found.regret[:, 0] if both_exact else gap
    saving = behind[rival] - behind[winner]
    whole = loss[winner] + saving
    share = f" ({saving / whole:.0%})" if 0.01 * whole <= saving < 0.995 * whole else ""
    said = f"{in_words([names[x] for x in best])} {lost} least: {amount}, "
    said += f"{saving:.3g}{share} less than {names[rival]}"
    if not decisions:
        return f"{said}; there is no sampling noise."
    if not beaten[rival]:
        return f"{said}, a difference within noise; more trials may settle it."
    how = "calculated" if any(rows[x]["exact_error"] for x in (winner, rival)) else "exact"
    said += f"; both losses are {how}." if both_exact else ", a difference beyond noise."
    if close := [names[x] for x in others if not beaten[x]]:
        said += f" Its lead over {in_words(close)} is within noise."
    return said
