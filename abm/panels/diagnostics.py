"""What the report says about each member, and about how far probabilities can be believed."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, expit, logit

from abm.numerics.tally import Moments
from abm.panels.confidence import are_probabilities
from abm.panels.evaluation import PanelEvaluation
from abm.panels.panel import DIGITS, PanelFit
from abm.panels.records import count
from abm.panels.votes import Votes, by_name

BINS = 8


def members(votes: Votes, panel_fit: PanelFit) -> pd.DataFrame:
    """Each member's estimates with 95% credible intervals, any flag, and its score on the truth."""
    records, positive = panel_fit.records, panel_fit.positive
    # A case that is positive with chance p tells p² as much about a sensitivity as a sure one.
    worth = count(votes, positive**2, (1 - positive) ** 2).sum(axis=1)
    said = votes.said
    table = {"votes": said.sum(axis=0).astype(int)}
    for state, name in enumerate(("sensitivity", "specificity")):
        mean, size = getattr(records.skill, name), worth[state] + records.prior[state].sum()
        low, high = (betaincinv(mean * size, (1 - mean) * size, end) for end in (0.025, 0.975))
        table |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    table |= dict(zip(("weight_yes", "weight_no"), panel_fit.panel.pooling.ballots, strict=True))

    # Flags rest on the member's own record, since shrinkage would hide an odd one out.
    own = (records.counts[:, 0] + 0.5) / (records.counts.sum(axis=1) + 1)
    doubt = np.sqrt(np.sum(own * (1 - own) / (worth + 2), axis=0))
    below_chance = own.sum(axis=0) + 1.645 * doubt < 1
    usual = said.sum(axis=1, keepdims=True) / said.sum()
    always = (said[::-1] == 0) & (said >= 5) & ((usual**said < 0.05) | (said >= 30))
    copy = np.isin(
        np.arange(votes.seats), [x for each in panel_fit.panel.copies for x in each.seats]
    )
    flags = ["always yes", "always no", "below chance", "copy"]
    table["flag"] = np.select([*always, below_chance, copy], flags, "")
    observed = count(votes, 1.0 * (votes.truth > 0), 1.0 * (votes.truth < 0)).round().astype(int)
    for name, (right, wrong) in zip(("positives", "negatives"), observed, strict=True):
        table |= {name: right + wrong, f"right_on_{name}": right}
    frame = pd.DataFrame(table)[:-1]
    frame.insert(0, "member", votes.members)
    return frame.iloc[by_name(votes.members)].reset_index(drop=True)


def labels(votes: Votes, panel_fit: PanelFit) -> list[dict[str, Any]]:
    """Where there are more than two, how often each label was given and its mean weight."""
    pooling = panel_fit.panel.pooling
    if pooling.grades is None or votes.answer is None:
        return []
    weight = votes.for_choices(pooling.ballots)[votes.choice] + pooling.grades.of(votes)
    counts, weights, sides = (np.bincount(votes.answer, x) for x in (None, weight, votes.vote))
    return [
        {"label": votes.labels[x], "vote": int(np.sign(sides[x])), "count": int(counts[x])}
        | {"weight": weights[x] / counts[x]}
        for x in np.flatnonzero(counts)
    ]


def _in_bins(by: np.ndarray, happened: np.ndarray, **means: np.ndarray) -> list[dict[str, Any]]:
    """Bins of about equal counts that never part equal values."""
    by = by.round(DIGITS)
    values, place, counts = np.unique(by, return_inverse=True, return_counts=True)
    middles = (counts.cumsum() - counts / 2) / by.size
    wanted = np.clip(by.size // 15, 2, BINS)
    bins = place if values.size <= wanted else (middles * wanted).astype(int)[place]
    return [
        {name: float(each[rows].mean()) for name, each in means.items()}
        | {"observed": seen.mean, "interval": list(seen.interval(0, 1)), "count": seen.count}
        for rows in (bins == number for number in np.unique(bins))
        for seen in [Moments.of(happened[rows])]
    ]


def reliability(forecast: np.ndarray, positive: np.ndarray) -> dict[str, Any]:
    """The Brier score of some forecasts, and how often each level of them came true."""
    brier = float(np.mean((forecast - positive) ** 2))
    return {"brier": brier, "bins": _in_bins(forecast, positive, forecast=forecast)}


def stated_confidence(votes: Votes, panel_fit: PanelFit) -> dict[str, Any] | None:
    """How often votes were right at each level of stated confidence, beside the calibration."""
    panel = panel_fit.panel
    if panel.calibration is None or votes.confidence is None:
        return None
    rows = panel_fit.trusted[votes.case] & ~np.isnan(votes.confidence)
    if not rows.any():
        return None
    llr = PanelEvaluation(panel, votes).ballots("confidence")
    calibrated = expit(votes.vote * (llr + logit(panel.prevalence)))[rows]
    right = np.where(
        votes.vote > 0, panel_fit.positive[votes.case], 1 - panel_fit.positive[votes.case]
    )
    stated = votes.confidence[rows]
    return {
        "scale": "probability" if are_probabilities(panel.calibration.stated) else "ordinal",
        "bins": _in_bins(stated, right[rows], stated=stated, calibrated=calibrated),
    }
