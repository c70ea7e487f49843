"""A table of votes from the model, in the form that `abm fit` reads."""

from contextlib import closing

import numpy as np
import pandas as pd
from scipy.special import expit

from abm.cohort import Cohort
from abm.config.errors import InputError
from abm.engine.sampling import Blocks, Sampler
from abm.interaction import Deliberation, Learning
from abm.model import GroupModel
from abm.opinion import BareVote
from abm.rules import Majority
from abm.scenario.loading import ScenarioLike, load

MOST_VOTES = 20_000_000


def simulate_votes(scenario: ScenarioLike, cases: int) -> pd.DataFrame:
    """One panel's own votes on so many cases, before any deliberation.

    Drawn traits are drawn once, since the same members see every case. Where members know more
    than their vote, `confidence` is the chance that they report of the vote being right.

    Parameters
    ----------
    scenario
        Anything that `abm.load` takes.
    cases
        How many each member votes on.

    Examples
    --------
    >>> abm.simulate_votes("experts-and-novices", 100).shape
    (500, 4)
    """
    scenario = load(scenario).seeded()
    size, learning = scenario.size, Learning.of(scenario)
    if not 1 <= cases <= MOST_VOTES // size:
        raise InputError(f"cases: must be from 1 to {MOST_VOTES // size:,} for {size:,} members")
    alone = scenario.without(Learning.kind, Deliberation.kind)
    if alone.steps > 1 or (learning and learning.drift):
        key = "learning.drift" if alone.steps == 1 else ", ".join(alone.tables)
        cure = "a table of votes holds members of constant skill; remove it"
        raise InputError(f"{scenario.source}: {key}: {cure}")
    rng = np.random.default_rng(scenario.seed)
    members = {name: _drawn_once(cohort, rng) for name, cohort in alone.group.cohorts.items()}
    panel = alone.model_copy(update={"members": members, "rules": (Majority(),)})
    with closing(Blocks(Sampler(panel, balanced=False), observed=True)) as blocks:
        blocks.begin(0, cases)
        blocks.step()
        return _table(blocks.model)


def _drawn_once(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """The cohort with each drawn trait as a list."""
    keys = cohort.drawn_traits
    members = [cohort.drawn(rng, 1).all_traits() for _ in range(cohort.size if keys else 0)]
    return cohort.changed({key: tuple(float(each[key][0]) for each in members) for key in keys})


def _table(model: GroupModel) -> pd.DataFrame:
    members, cases, size = model.members, model.replicates, len(model.members)
    votes = np.stack([member.opinion.vote for member in members], axis=1)
    table = {
        "case": np.repeat(np.arange(1, cases + 1), size),
        "member": np.tile(np.array([member.name for member in members], dtype=object), cases),
        "vote": (votes > 0).ravel().astype(int),
        "truth": np.repeat(model.world.state > 0, size).astype(int),
    }
    if not all(isinstance(member.opinion, BareVote) for member in members):
        llr = np.stack([member.report(member.opinion.llr) for member in members], axis=1)
        # At even odds, since an llr never holds the prior.
        table["confidence"] = expit(votes * llr).ravel().round(6)
    return pd.DataFrame(table)
