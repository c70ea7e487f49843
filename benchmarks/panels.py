"""Real panels: `abm.fit` then `abm.decide` at default settings, against crowd-kit's Dawid-Skene.

Both get the same five repeats of five folds over cases, and the training truth. crowd-kit cannot
apply a fit, so it also sees the held-out votes without their truth, and decides at the threshold
that the costs imply. Loss is (FP + 5 FN) per case; accuracy comes from a fit at equal costs.

Shared errors: majorities of members picked at random from the fitted scenario are simulated by
`abm.run`, and set beside majorities of each case's real voters, picked at random.

Speed: a million simulated votes with no truth, as a DataFrame. Our time is for the fit and the
ranking of the rules. The report's diagnostics are left until they are asked for.
"""

import tomllib
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene
from scipy.stats import hypergeom
from sklearn.model_selection import RepeatedKFold

import abm
from abm.panels.simulate import simulate_votes
from benchmarks.harness import Row, in_turns, race

RIVAL = "crowd-kit Dawid-Skene"
MISS = 5
CROWD_KIT = {"case": "task", "member": "worker", "vote": "label"}


def dawid_skene(votes: pd.DataFrame, truth: pd.Series | None = None) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return DawidSkene().fit_predict_proba(votes.rename(columns=CROWD_KIT), truth)[1]


def held_out_scores(votes: pd.DataFrame) -> np.ndarray:
    """Loss, Brier score and accuracy: ours, then the rival's."""
    truth, scores = votes.groupby("case")["truth"].first(), []
    for train, test in RepeatedKFold(n_splits=5, n_repeats=5, random_state=0).split(truth):
        seen, real = votes["case"].isin(truth.index[train]), truth.iloc[test]
        new = votes[~seen].drop(columns="truth")
        costly, equal = (
            abm.decide(fitted, new, tell=lambda _: None).set_index("case").loc[real.index]
            for cost in (MISS, 1)
            for fitted in [abm.fit(votes[seen], changes={"loss.false_negative": cost})]
        )
        theirs = dawid_skene(votes, truth.iloc[train]).loc[real.index]
        scores.append(
            [
                _scores(real, costly["decision"], costly["probability"], equal["decision"]),
                _scores(real, theirs > 1 / (1 + MISS), theirs, theirs > 0.5),
            ]
        )
    return np.mean(scores, axis=0)


def _scores(truth: pd.Series, costly: pd.Series, chance: pd.Series, equal: pd.Series) -> list:
    loss = np.where(costly, 1 - truth, MISS * truth).mean()
    return [loss, ((chance - truth) ** 2).mean(), (equal == truth).mean()]


def quality(panels: dict[str, pd.DataFrame]) -> Iterator[Row]:
    scores = {name: held_out_scores(votes) for name, votes in panels.items()}
    scores[f"mean of {len(panels)} panels"] = np.mean(list(scores.values()), axis=0)
    targets = {"loss": "1.18× (15% lower)", "Brier score": "1.18× (15% lower)", "accuracy": "1×"}
    for place, (measure, target) in enumerate(targets.items()):
        for name, (ours, theirs) in ((name, each[:, place]) for name, each in scores.items()):
            ratio = ours / theirs if measure == "accuracy" else theirs / ours
            aim = "" if name in panels else target
            yield Row(f"{measure}, {name}", RIVAL, f"{ours:.3f}", f"{theirs:.3f}", ratio, aim)


def shared_errors(name: str, votes: pd.DataFrame) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        scenario = tomllib.loads((abm.fit(votes).save(folder) / "scenario.toml").read_text())
    members, rng = pd.DataFrame(scenario["members"]["panel"]), np.random.default_rng(0)
    right = (votes["vote"] == votes["truth"]).groupby(votes["case"])
    for size in (3, 9, 19):
        observed = hypergeom.sf(size // 2, right.size(), right.sum(), size).mean()
        groups = (members.sample(size, random_state=rng).to_dict("list") for _ in range(300))
        runs = (
            abm.run(
                scenario | {"members": {"some": group}, "rules": ["majority"]},
                trials=2000,
                seed=seed,
                workers=1,
            )
            for seed, group in enumerate(groups)
        )
        simulated = np.mean([run.rules["majority"]["accuracy"] for run in runs])
        work = f"accuracy of a majority of {size}, {name}: fitted scenario"
        yield Row(work, "observed", f"{simulated:.3f}", f"{observed:.3f}", None, "within 0.02")


def million(members: int, voters: int) -> Row:
    """The members work in teams of `voters`, and each team has its own cases."""
    spread = {"distribution": "uniform", "low": 0.55, "high": 0.9}
    cohort = {"count": voters, "sensitivity": spread, "specificity": spread}
    cases, parts = 10**6 // members, []
    for team in range(members // voters):
        scenario = {"seed": team, "world": {"prior": 0.4}, "members": {f"team{team}": cohort}}
        part = simulate_votes(scenario, cases)
        parts.append(part.assign(case=part["case"] + team * cases))
    votes = pd.concat(parts, ignore_index=True)
    votes["member"] = pd.factorize(votes["member"])[0]
    truth = votes.groupby("case")["truth"].first()
    votes = votes.drop(columns="truth")
    ours = abm.decide(abm.fit(votes), votes)["decision"].to_numpy() == truth
    theirs = (dawid_skene(votes) > 0.5).sort_index() == truth
    work = (
        f"a million votes without truth, {voters} a case from {members:,} members "
        f"(accuracy {ours.mean():.4f} against {theirs.mean():.4f})"
    )
    times = in_turns((lambda: abm.fit(votes).rules, 1), (lambda: dawid_skene(votes), 1), rounds=3)
    return race(work, RIVAL, *times, "10×")


def measure(options: Namespace) -> Iterator[Row]:
    for members, voters in ((1000, 5), (100, 10), (20, 20)):
        yield million(members, voters)
    if options.panels is None:
        return
    files = sorted(Path(options.panels).glob("*.csv"))
    panels = {file.stem: pd.read_csv(file, dtype={"case": str}) for file in files}
    yield from quality(panels)
    for name in sorted(panels.keys() & {"sp_amt", "duck"}):
        yield from shared_errors(name, panels[name])
