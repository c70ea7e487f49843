"""Short ways to state a scenario and to compare a sample with a known answer."""

import numpy as np

import abm

SIGMAS = 4.5
"""A right answer is this many standard errors out once in 150,000 comparisons."""


def group(rules=None, *, prior=0.5, loss=None, world=None, tables=None, **cohort):
    """A scenario of one cohort."""
    table = {"seed": 1, "world": {"prior": prior, **(world or {})}, "members": {"all": cohort}}
    table |= {"loss": loss or {}, **({"rules": rules} if rules else {}), **(tables or {})}
    return abm.load(table)


def exact_losses(scenario):
    return {rule: each["loss"] for rule, each in abm.run(scenario, exact=True).rules.items()}


def sampled(scenario, trials=200_000):
    return abm.run(scenario, trials=trials, workers=1).to_dict()


def agrees(figures, expected, slack=0.0):
    """Whether a rule's sampled loss is within noise of the answer."""
    return abs(figures["loss"] - expected) <= SIGMAS * figures["loss_se"] + slack + 1e-12


def mean_is(values, expected, slack=1e-12):
    values = np.asarray(values, dtype=float)
    return abs(values.mean() - expected) <= SIGMAS * values.std() / np.sqrt(values.size) + slack


def stepped(scenario, replicates=200_000):
    model = abm.GroupModel(scenario, replicates=replicates, seed=scenario.seed)
    model.step()
    model.close()
    return model


class Unsolved(abm.GroupModel):
    """A user's model, which is sampled since it may do anything."""


def line(axes, label):
    """The (x, y) rows of the one line that has this label, or whose label begins with it."""
    lines = {each.get_label(): each for each in axes.lines}
    (name,) = [label] if label in lines else [x for x in lines if x.startswith(label)]
    return lines[name].get_xydata()
