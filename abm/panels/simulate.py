"""A table of votes from the model, in the form that `abm fit` reads."""

import numpy as np
import pandas as pd
from scipy.special import expit

from abm.config.errors import InputError
from abm.config.traits import Distribution
from abm.model import GroupModel
from abm.scenario.loading import ScenarioLike, load

MOST_VOTES = 20_000_000


def simulate_votes(scenario: ScenarioLike, cases: int) -> pd.DataFrame:
    """One panel's own votes on so many cases, before any deliberation.

    Drawn traits are drawn once, since the same members see every case. Where members know more
    than their vote, `confidence` is the chance that they report of the vote being right.
    """
    scenario = load(scenario).seeded()
    size = sum(scenario.sizes.values())
    if not 1 <= cases <= MOST_VOTES // size:
        raise InputError(f"cases: must be from 1 to {MOST_VOTES // size:,} for {size:,} members")
    if scenario.learning and scenario.learning.drift:
        cure = "a table of votes holds members of constant skill; remove it"
        raise InputError(f"{scenario.source}: learning.drift: {cure}")
    alone = scenario.with_changes({"learning": None, "deliberation": None, "rules": ["majority"]})
    model = GroupModel(alone, replicates=cases)
    rng = np.random.default_rng(scenario.seed)
    members = sorted(model.agents, key=lambda member: (member.cohort, member.index))
    for member in members:
        own = member.description
        member.description = own.replacing(Distribution, lambda x: float(x.draw(rng, 1)[0]))
    model.step()
    model.close()
    votes = np.stack([member.opinion.vote for member in members], axis=1)
    table = {
        "case": np.repeat(np.arange(1, cases + 1), size),
        "member": np.tile(np.array([member.name for member in members], dtype=object), cases),
        "vote": (votes > 0).ravel().astype(int),
        "truth": np.repeat(model.world.state > 0, size).astype(int),
    }
    if any(member.traits.sensor.graded for member in members):
        llr = np.stack([member.report(member.opinion.llr) for member in members], axis=1)
        # At even odds, since an llr never holds the prior.
        table["confidence"] = expit(votes * llr).ravel().round(6)
    return pd.DataFrame(table)
