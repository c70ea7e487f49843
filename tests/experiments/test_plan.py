import re

import numpy as np
import pytest

import abm
from abm.experiments.sweep.plan import Plan
from abm.scenario.loading import parse

GROUP = "members.a = { count = 3, accuracy = 0.7 }\n[sweep]\n"
PRIOR, COUNT, ACCURACY = "world.prior", "members.a.count", "members.a.accuracy"


def points(table, changes=None, seed=1):
    plan = Plan(parse(GROUP + table, "s.toml"), changes or {})
    found = list(plan.points(seed))
    assert len(found) == plan.size
    return [tuple(point.values()) for point in found]


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ('"world.prior" = { from = 0.1, to = 0.9, steps = 9 }', [x / 10 for x in range(1, 10)]),
        ("world.prior = { From = 0, to = 0.35, step = 0.1 }", [0, 0.1, 0.2, 0.3]),
        ("[sweep.world.prior]\nfrom = 1\nto = 0\nsteps = 3", [1, 0.5, 0]),
        ("loss.true_positive = { from = -0.3, to = 0.1, step = 0.1 }", [-0.3, -0.2, -0.1, 0, 0.1]),
        ('loss.false_negative = { from = 0.1, to = 10, steps = 3, scale = "log" }', [0.1, 1, 10]),
        ("members.a.count = { from = 2, to = 5 }", [2, 3, 4, 5]),
        ("members.a.count = { from = 1, to = 9, step = 4 }", [1, 5, 9]),
        ('members.a.count = { from = 1, to = 4, steps = 7, scale = "log" }', [1, 2, 3, 4]),
        ("world.prior = 0.2", [0.2]),
    ],
)
def test_ways_to_write_an_axis(line, values):
    assert points(line) == [(value,) for value in values]


def test_a_grid_crosses_axes_with_tied_axes_and_listed_points():
    table = f"""
    together = ["{COUNT}", "{ACCURACY}"]
    {COUNT} = [1, 3]
    {ACCURACY} = [0.9, 0.7]
    points = [{{ world.prior = 0.1, trials = 5 }}, {{ "world.prior" = 0.2 }}]
    """
    assert points(table) == [(1, 0.9, 0.1, 5), (1, 0.9, 0.2), (3, 0.7, 0.1, 5), (3, 0.7, 0.2)]
    assert points(table, {ACCURACY: None, "trials": None})[:2] == [(1, 0.1), (1, 0.2)]


def test_changes_replace_add_and_remove_axes():
    table = f'design = "together"\n{PRIOR} = [0.1, 0.2]\n{ACCURACY} = [1]'
    changes = {"World.Prior": np.array([0.3, 0.4]), COUNT: range(1, 3), ACCURACY: None}
    assert points(table, changes) == [(0.3, 1), (0.4, 2)]


@pytest.mark.parametrize("design", ["latin-hypercube", "sobol"])
def test_samples_fill_every_stratum_once(design):
    table = f"""
    design = "{design}"
    samples = 16
    {PRIOR} = {{ from = 0, to = 1 }}
    {COUNT} = {{ from = 1, to = 4 }}
    loss.false_negative = {{ from = 1, to = 65536, scale = "log" }}
    """
    priors, counts, costs = np.transpose(points(table))
    assert sorted(np.floor(16 * priors)) == sorted(np.floor(np.log2(costs))) == list(range(16))
    assert sorted(counts) == sorted([1, 2, 3, 4] * 4)
    assert points(table) == points(table) != points(table, seed=2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "sweep: has no axes"),
        ("world.prior = []", "sweep.world.prior: is an empty list"),
        ("world.prior = { from = 0, to = 1 }", "sweep.world.prior: needs steps"),
        ("world.prior = { from = 0, steps = 3 }", "to: is missing"),
        ('world.prior = { from = "a", to = 1 }', "from: must be a number"),
        ("world.prior = { from = 0, to = 1, stepz = 3 }", "did you mean 'step"),
        ("world.prior = { from = 0, to = 1, steps = 0.1 }", "steps: "),
        ('world.prior = { from = 0, to = 1, steps = 3, scale = "log" }', "must be above 0"),
        ("world.prior = { from = 0, to = 1, step = 1e-9 }", "limit of 1,000,000"),
        ("seed = { from = 1, to = 2000 }\ntrials = { from = 1, to = 2000 }", "4,000,000 points"),
        ('world.prior = [0.1]\n"world.prior" = [0.2]', "is given twice"),
        ('"world.prior" = [0.1]\n"world" = [{ prior = 0.2 }]', "would undo an earlier axis"),
        ('desing = "sobol"', "did you mean 'design'"),
        ('design = "sobol"\nsamples = 100\nworld.prior = [1]', "power of 2"),
        ('design = "sobol"\nworld.prior = [1]', "samples: is missing"),
        ('design = "together"\nworld.prior = [1]\nseed = [1, 2]', "world.prior has 1, seed has 2"),
        ('together = ["world.prior", "sed"]\nworld.prior = [1]', "'sed' is not an axis"),
        ('plot = "powr"\nworld.prior = [1]', "did you mean 'power'"),
        ("exact = true\nprecision = 0.1", "clashes with exact"),
        ("points = [1, 2]", "sweep.points.0: must be a table"),
    ],
)
def test_a_bad_table_is_explained(table, message):
    with pytest.raises(abm.InputError, match=f"^s.toml: .*{re.escape(message)}"):
        points(table)
