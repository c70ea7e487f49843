"""Whom to keep, what to refer, what to check, and how common positives are.

Keeping: two repeats of five folds over each real panel's cases. The rival keeps the members who
were right most often in training, by Laplace's rule, and is then fitted by `abm.fit`. A kept member
votes only where it did. The standard error is of the paired difference, over cases.

The rest use the panels of `truth`: a real one is fitted on 60% of its cases and a simulated one on
1,000, and each is scored on the others, with a false negative costing 1 and 5.

Checking: from no truth, or that of 80 random or disputed cases, 80 more are picked by `check` or at
random, and the fit is repeated. A small panel has a third of its cases in place of 80.

Prevalence: a table's interval should hold the share of positives in the whole panel. A batch is
drawn from the unseen cases, with replacement, at a set prevalence.
"""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedKFold

import abm
from benchmarks.harness import Row, duration, seconds
from benchmarks.truth import SIMULATED, losses

REPEATS = 10
MISSES = (1, 5)
CHECKED, BATCH, EXPERT = 80, 500, 0.15


def fitted(votes: pd.DataFrame, miss: float, **options: object) -> abm.FitResult:
    return abm.fit(votes, changes={"loss.false_negative": miss}, **options)


def cast_by(votes: pd.DataFrame, members: pd.Index) -> pd.DataFrame:
    """A case on which none of them voted keeps its rows, with empty votes."""
    return votes.assign(vote=votes["vote"].where(votes["member"].isin(members)))


def keeping(name: str, votes: pd.DataFrame) -> Iterator[Row]:
    cases = votes["case"].unique()
    for size, miss in product((3, 5, 10), MISSES):
        if size >= votes["member"].nunique():
            continue
        found, quoted = [], []
        for train, _ in RepeatedKFold(n_splits=5, n_repeats=2, random_state=0).split(cases):
            seen = votes["case"].isin(cases[train])
            old, new = votes[seen], votes[~seen]
            right = (old["vote"] == old["truth"]).groupby(old["member"])
            best = ((right.sum() + 1) / (right.size() + 2)).nlargest(size).index
            ours, theirs = fitted(old, miss, keep=size), fitted(cast_by(old, best), miss)
            pair = losses(ours, new, miss), losses(theirs, cast_by(new, best), miss)
            found.append(pd.concat([each["loss"] for each in pair], axis=1))
            quoted.append(ours.comparison.recommendation["loss"])
        by_case = pd.concat(found).groupby("case").mean()
        (ours, theirs), error = by_case.mean(), by_case.diff(axis=1).iloc[:, 1].sem()
        work = f"keep {size}, {name}, miss {miss} (quoted {np.mean(quoted):.3f}, s.e. {error:.3f})"
        yield Row(work, "most accurate", f"{ours:.3f}", f"{theirs:.3f}", theirs / ours, "")


def with_truth(votes: pd.DataFrame, cases: object) -> pd.DataFrame:
    return votes.assign(truth=votes["truth"].where(votes["case"].isin(cases)))


def judged(quoted: dict, loss: float) -> dict:
    low, high = quoted["loss_interval"]
    held = {"interval's width": high - low, "intervals that hold": low <= loss <= high}
    return {"loss": loss, "quoted": quoted["loss"], **held}


def measured(found: dict, share: float) -> dict:
    low, high = found["prevalence_interval"]
    return {"interval's width": high - low, "intervals that hold": low <= share <= high}


def batch(votes: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    truth = votes.groupby("case")["truth"].first()
    chances = np.where(truth, share / truth.sum(), (1 - share) / (1 - truth).sum())
    drawn = pd.DataFrame({"case": rng.choice(truth.index, BATCH, p=chances)}).reset_index()
    return drawn.merge(votes).drop(columns=["case", "truth"]).rename(columns={"index": "case"})


def trials(votes: pd.DataFrame, seed: int) -> Iterator[tuple[str, dict]]:
    rng, by_case = np.random.default_rng(seed), votes.groupby("case")[["vote", "truth"]].mean()
    cases = by_case.iloc[rng.permutation(len(by_case))[: min(int(0.6 * len(by_case)), 1000)]]
    seen, quarter = votes["case"].isin(cases.index), len(cases) // 4
    old, new, checked = votes[seen], votes[~seen], min(CHECKED, len(cases) // 3)
    disputed = (cases["vote"] - 0.5).abs().sort_values(kind="stable").index
    starts = {"random": cases.index[:checked], "disputed": disputed[:checked], "no": disputed[:0]}
    for (start, known), miss in product(starts.items(), MISSES):
        picks = fitted(with_truth(old, known), miss, check=checked, seed=seed).check
        others = rng.permutation(cases.index.difference(known))[:checked]
        for name, some in {"picked": picks, "random": others}.items():
            again = fitted(with_truth(old, [*known, *some]), miss)
            loss = losses(again, new, miss)["loss"].mean()
            yield (
                f"{name} checks after {start} truth",
                judged(again.comparison.recommendation, loss),
            )

    balanced = cases.groupby("truth").head(min(quarter // 2, int(cases["truth"].sum()) // 2))
    truths = {
        "full": cases.index,
        "random": cases.index[:quarter],
        "balanced": balanced.index,
        "disputed": disputed[:quarter],
        "picked": picks,
        "no": [],
    }
    few = rng.permutation(votes["member"].unique())[::2]
    for name, some in truths.items():
        miss = MISSES[seed % 2]
        result = fitted(with_truth(old, some), miss, referral_cost=EXPERT)
        data, found = result.to_dict(), losses(result, new, miss)
        total = found["loss"].mask(found["refer"] == 1, EXPERT).mean()
        referred = {"without an expert": found["loss"].mean(), "referred": found["refer"].mean()}
        referred |= {"quoted share": data["referral"]["share"]}
        yield f"referral, {name} truth", judged(data["referral"], total) | referred
        yield f"table's prevalence, {name} truth", measured(data, by_case["truth"].mean())
        batches = {
            "as the table": (new, by_case["truth"].mean()),
            "at 6%": (new, 0.06),
            "at 6% from half the members": (cast_by(new, few), 0.06),
        }
        for kind, (source, share) in batches.items():
            told = abm.decide(result, batch(source, share, rng)).attrs
            differs = {"said to differ": told["prevalence_differs"]}
            yield f"batch {kind}, {name} truth", measured(told, share) | differs


def means(kind: str, found: list[tuple[str, dict]]) -> Iterator[Row]:
    def table(name: str) -> pd.DataFrame:
        return pd.DataFrame([each for key, each in found if key == name])

    for name in dict(found):
        figures = table(name).mean()
        listed = ", ".join(f"{key} {value:.3f}" for key, value in figures.items())
        yield Row(f"{kind}, {name}", "", listed, "", None, "")
        if name.startswith("random checks"):
            ours, theirs = (table(x)["loss"] for x in (name.replace("random", "picked", 1), name))
            work = f"{kind}, loss saved by picking them (s.e. {(ours - theirs).sem():.4f})"
            ratio = theirs.mean() / ours.mean()
            yield Row(work, "random", f"{ours.mean():.4f}", f"{theirs.mean():.4f}", ratio, "1×")


def simulated(seed: int) -> Iterator[pd.DataFrame]:
    for cohort, world in SIMULATED.values():
        votes = abm.simulate_votes({"seed": seed, "world": world, "members": {"m": cohort}}, 11_000)
        yield votes.astype({"case": str})


def measure(options: Namespace) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    files = sorted(options.panels.glob("*.csv")) if options.panels else []
    panels = {file.stem: pd.read_csv(file, dtype={"case": str}) for file in files}
    found = [
        x for seed in range(2 * REPEATS) for votes in simulated(seed) for x in trials(votes, seed)
    ]
    yield from means("simulated", found)
    if not panels:
        return
    pairs = product(panels.values(), range(REPEATS))
    yield from means("real", [x for votes, seed in pairs for x in trials(votes, seed)])
    rows = [row for name, votes in panels.items() for row in keeping(name, votes)]
    yield from rows
    ours, theirs = (np.mean([float(getattr(x, side)) for x in rows]) for side in ("ours", "theirs"))
    yield Row("mean of those", "most accurate", f"{ours:.3f}", f"{theirs:.3f}", theirs / ours, "1×")
    largest = max(panels.values(), key=lambda votes: votes["member"].nunique())
    time = seconds(lambda: abm.fit(largest, keep=10).to_dict())
    yield Row(f"keep 10 of {largest['member'].nunique()}", "", duration(time), "", None, "seconds")
