"""Real and simulated panels with the truth that people have, now and at the last release.

A real panel is fitted on a random 60% of its cases and scored on the rest. A simulated one is
fitted on 400 cases and scored on 10,000 more. Truth is given for a random quarter of the fitted
cases, for the quarter whose votes are closest to even, or for none. Each is repeated with a false
negative costing 1 and 5.

Graded panels: five folds with all the truth, against the same fit to labels that were merged first.
"""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedKFold

import abm
from benchmarks.harness import Row, released

REPEATS = 20
TRUTHS = ("random", "disputed", "no")
SPREAD = {"distribution": "uniform", "low": 0.6, "high": 0.9}
SIMULATED = {
    "unlike": ({"count": 5, "sensitivity": SPREAD, "specificity": SPREAD}, {"prior": 0.3}),
    "three": ({"accuracy": [0.9, 0.8, 0.7]}, {"prior": 0.4}),
    "correlated": ({"count": 9, "accuracy": SPREAD}, {"prior": 0.3, "correlation": 0.3}),
    "rare": ({"count": 7, "accuracy": SPREAD}, {"prior": 0.1}),
    "good": ({"count": 5, "accuracy": 0.92}, {"prior": 0.3}),
}
GRADED = {"cf_amt": [0], "face": [2], "adult": [2, 3]}
"""The labels that mean yes."""


def losses(fitted: abm.FitResult, new: pd.DataFrame, miss: float) -> pd.DataFrame:
    """Each new case's truth, probability and loss."""
    found = abm.decide(fitted, new.drop(columns="truth"), tell=lambda _: None).set_index("case")
    truth = new.groupby(new["case"].astype(str))["truth"].first().loc[found.index]
    return found.assign(truth=truth, loss=np.where(found["decision"], 1 - truth, miss * truth))


def trials(votes: pd.DataFrame, fitted_cases: int, seed: int) -> Iterator[dict]:
    rng, share = np.random.default_rng(seed), votes.groupby("case")["vote"].mean()
    share = share.iloc[rng.permutation(share.size)[:fitted_cases]]
    seen, quarter = votes["case"].isin(share.index), fitted_cases // 4
    disputed = (share - 0.5).abs().sort_values(kind="stable")
    checked = {"random": share.index[:quarter], "disputed": disputed.index[:quarter], "no": []}
    for truth, miss in product(TRUTHS, (1, 5)):
        table = votes[seen]
        table = table.assign(truth=table["truth"].where(table["case"].isin(checked[truth])))
        fitted = abm.fit(table, changes={"loss.false_negative": miss})
        found, quoted = losses(fitted, votes[~seen], miss), fitted.comparison.recommendation
        (low, high), loss = quoted["loss_interval"], found["loss"].mean()
        sure = (found["probability"] - 0.5).abs() >= 0.49
        wrong = sure & ((found["probability"] > 0.5) != found["truth"])
        yield {"truth": truth, "miss": miss, "loss": loss, "quoted": quoted["loss"]} | {
            "held": low <= loss <= high,
            "width": high - low,
            "sure": sure.mean(),
            "wrong": wrong.mean(),
        }


def scores(folder: Path | None) -> pd.DataFrame:
    rows = []
    for (name, (cohort, world)), seed in product(SIMULATED.items(), range(REPEATS)):
        votes = abm.simulate_votes({"seed": seed, "world": world, "members": {"m": cohort}}, 10_400)
        rows += [x | {"kind": "simulated", "panel": name} for x in trials(votes, 400, seed)]
    for file in sorted(folder.glob("*.csv")) if folder else ():
        votes = pd.read_csv(file, dtype={"case": str})
        for seed in range(REPEATS):
            each = trials(votes, int(0.6 * votes["case"].nunique()), seed)
            rows += [x | {"kind": "real", "panel": file.stem} for x in each]
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> dict[str, tuple[float, str]]:
    """Each figure and its target."""
    means, found = table.drop(columns=["kind", "panel"]).groupby("truth").mean(), {}
    for truth, each in means.loc[list(TRUTHS)].iterrows():
        wrong = each["wrong"] / each["sure"] if each["sure"] else 0
        found |= {
            f"{truth} truth: loss": (each["loss"], ""),
            f"{truth} truth: quoted loss": (each["quoted"], ""),
            f"{truth} truth: intervals that hold the loss": (each["held"], "0.9 or more"),
            f"{truth} truth: cases given 99% or more": (each["sure"], ""),
            f"{truth} truth: share of those that are wrong": (wrong, "0.03 at most"),
        }
    loss = table.groupby(["truth", "panel", "miss"])["loss"].mean()
    return found | {
        "random truth: width of the interval": (means.loc["random", "width"], "no wider"),
        "loss with disputed truth over random": ((loss["disputed"] / loss["random"]).mean(), "1.1"),
    }


def graded(folder: Path) -> Iterator[Row]:
    ratios = []
    for name, positive in GRADED.items():
        votes = pd.read_csv(folder / f"{name}.csv")
        merged = votes.assign(**{x: 1 * votes[x].isin(positive) for x in ("vote", "truth")})
        cases, found = votes["case"].unique(), []
        for train, _ in RepeatedKFold(n_splits=5, n_repeats=5, random_state=0).split(cases):
            seen, costs = votes["case"].isin(cases[train]), {"loss.false_negative": 5}
            ours = abm.fit(votes[seen], positive=positive, changes=costs)
            theirs = abm.fit(merged[seen], changes=costs)
            new = votes[~seen].assign(truth=merged["truth"])
            pair = losses(ours, new, 5)["loss"], losses(theirs, merged[~seen], 5)["loss"]
            found.append(pd.concat(pair, axis=1))
        by_case = pd.concat(found).groupby("case").mean()
        (ours, theirs), error = by_case.mean(), by_case.diff(axis=1).iloc[:, 1].sem()
        ratios.append(theirs / ours)
        work = f"loss, {name} (standard error of the difference {error:.3f})"
        yield Row(work, "labels merged", f"{ours:.3f}", f"{theirs:.3f}", ratios[-1], "")
    yield Row("mean of those ratios", "labels merged", "", "", np.mean(ratios), "1.05×")


def measure(options: Namespace) -> Iterator[Row]:
    folder = options.panels and options.panels.resolve()
    with warnings.catch_warnings(action="ignore"):
        now, before = scores(folder), released(scores, folder)
    for kind in now["kind"].unique():
        theirs = summary(before[before["kind"] == kind])
        for name, (ours, target) in summary(now[now["kind"] == kind]).items():
            yield Row(
                f"{kind}, {name}", "release", f"{ours:.3f}", f"{theirs[name][0]:.3f}", None, target
            )
    if folder and (folder / "graded").is_dir():
        yield from graded(folder / "graded")
