"""`abm figures`: the figures of both papers, and Jenkins' claims, from our own computation."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.engine.parallel import Progress
from abm.experiments.estimates import as_row
from abm.experiments.evidence.analysis import evidence
from abm.experiments.evidence.thresholds import benefit, positive_predictive_power
from abm.experiments.repeat import Repeat, in_a_shell
from abm.experiments.result import Formats, Result, formats
from abm.io import files
from abm.io.folder import OF_A_RESULT, Folder
from abm.numerics.arrays import Floats
from abm.opinion import Skill
from abm.rules import CostWeighted, ballots_for_votes
from abm.scenario.definition import Scenario
from abm.scenario.loading import load
from abm.sensors import Spectrum
from abm.task import Loss, Task
from abm.views import papers as views
from abm.views.page import Page

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

STAND_IN = Task(0.5, Loss(false_positive=2, false_negative=5, true_positive=1, true_negative=0))
"""Marshall's supplement does not give the prior or the losses behind its figures."""
VARIATIONS: dict[str, dict[str, Any]] = {
    "default": {},
    **{f"baseline of order {order}": {"baseline": order} for order in (0, 1, 2)},
    **{f"signal-to-noise {snr}": {"snr": snr} for snr in (2, 5, 20, 40)},
    "quadrature": {"method": "quadrature"},
    "BIC": {"method": "bic"},
    "BIC, baseline of order 2": {"method": "bic", "baseline": 2},
    "noise correlation 0.5": {"noise_correlation": 0.5},
}
"""The set-ups that test Jenkins' remarks. All see the same noise."""
_TRIALS = 400_000
_JENKINS_ODDS = 335


def figures(
    out: str | Path | None = None,
    *,
    trials: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    also: Formats = None,
    progress: Progress | None = None,
) -> "FiguresResult":
    """Compute Marshall's Figures 1 to 3 and Jenkins' 1 to 5.

    Parameters
    ----------
    out, overwrite
        A folder to save them in, as PNG and PDF, and whether it may already hold files.
    also
        `svg`, to save them in that format too.
    trials
        The spectra behind Jenkins' figures. Each test of his remarks has a tenth as many.
    seed, workers, progress
        As for `run`.

    Examples
    --------
    >>> abm.figures(trials=200).to_dict()["trials"]
    200
    """
    given = {"trials": _TRIALS if trials is None else trials} | (
        {} if seed is None else {"seed": seed}
    )
    scenario = Scenario.from_dict(
        {"seed": 1, "members": {"observer": {"sensor": "spectrum"}}} | given, "figures"
    )
    also = formats(also)
    if out is not None:
        Folder(out, overwrite, OF_A_RESULT)
    spread, variations = evidence(scenario, workers=workers).to_dict(), {}
    for done, (name, keys) in enumerate(VARIATIONS.items(), 1):
        if progress:
            progress(done, len(VARIATIONS) + 1)
        changed = load(scenario, {f"members.observer.{key}": x for key, x in keys.items()})
        found = evidence(changed, trials=max(scenario.trials // 10, 100), workers=workers).stats
        kept = ("trials", "positive", "negative", "thresholds")
        variations[name] = {"keys": keys} | {key: found[key] for key in kept}
    result = FiguresResult(spread, variations, _example(scenario))
    if out is not None:
        result.save(out, overwrite, also)
    return result


def loss_bound(loss: Loss, state: int, hypothesis: Floats) -> tuple[Floats, Floats]:
    """The loss from deciding by the sign of h, and its bound (Marshall eq. A.2; A.1 if 0-1)."""
    right, stake = (
        (loss.true_positive, loss.miss) if state > 0 else (loss.true_negative, loss.false_alarm)
    )
    return right + stake * (state * hypothesis < 0), right + stake * np.exp(-state * hypothesis)


def _example(scenario: Scenario) -> dict[str, Any]:
    """Of a thousand spectra, the Lorentzian one whose odds are nearest to those of his example."""
    from abm.model import GroupModel

    with closing(GroupModel(scenario, replicates=1000, seed=scenario.seed)) as model:
        model.step()
        (observer,) = model.members
    llr = observer.opinion.llr
    best = int(np.where(model.world.state > 0, abs(llr - np.log(_JENKINS_ODDS)), np.inf).argmin())
    curves = Spectrum().curves(observer.opinion, best)
    return {"bayes_factor": float(np.exp(llr[best]))} | {k: x.tolist() for k, x in curves.items()}


@dataclass(frozen=True, repr=False)
class FiguresResult(Result):
    """What `figures` found. Its table has a row for each set-up and threshold.

    Parameters
    ----------
    spread
        What `evidence` gives for the default spectrum.
    variations
        The same in brief, for each set-up that tests one of Jenkins' remarks.
    example
        The spectrum of his Figure 1, with both fits.

    Examples
    --------
    >>> list(abm.figures(trials=200).plots())[:4]
    ['marshall-1', 'marshall-2', 'marshall-3', 'jenkins-1']
    """

    spread: dict[str, Any]
    variations: dict[str, Any]
    example: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": files.FORMAT,
            "seed": self.spread["seed"],
            "trials": self.spread["trials"],
            "spectrum": self.spread,
            "variations": self.variations,
            "example": self.example,
        }

    def plots(self) -> "dict[str, Figure]":
        curve, loss = self.spread["curve"], STAND_IN.loss
        rates = np.array([curve["power"], curve["false_alarm_rate"]])
        even, sceptical = (positive_predictive_power(p, *rates) for p in (1 / 2, 1 / 11))
        ratios = {"1/10": 0.1, "1": 1, "10": 10}
        # The two sides of 0 give the step its upright edge.
        h = np.sort([*np.linspace(-1, 1, 100), -1e-9, 1e-9])
        accuracy = np.linspace(0.01, 0.99, 99)
        across, up = np.meshgrid(accuracy, accuracy)
        skill = Skill(across.ravel(), up.ravel())
        weights = ballots_for_votes(CostWeighted(), skill, STAND_IN, accuracy.size**2)[0]
        return {
            "marshall-1": views.zero_one_bound(2 * h, *loss_bound(Loss(), 1, 2 * h)),
            "marshall-2": views.general_bound(h, {c: loss_bound(loss, c, h) for c in (-1, 1)}),
            "marshall-3": views.best_weights(accuracy, weights.reshape(accuracy.size, -1)),
            "jenkins-1": views.spectrum(self.example),
            "jenkins-2": views.histogram(self.spread),
            "jenkins-3": views.roc(self.spread),
            "jenkins-4": views.by_threshold(
                "jenkins-4",
                curve["ln_threshold"],
                {"prior odds 1": (even, "-"), "prior odds 1/10": (sceptical, "--")},
                "positive predictive power",
            ),
            "jenkins-5": views.by_threshold(
                "jenkins-5",
                curve["ln_threshold"],
                {
                    f"loss/gain {name}": (benefit(sceptical, ratio), style)
                    for (name, ratio), style in zip(ratios.items(), ("-", ":", "--"), strict=True)
                },
                "normalised benefit at prior odds 1/10",
            ),
        }

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            {"set_up": name} | as_row(threshold)
            for name, each in self.variations.items()
            for threshold in each["thresholds"]
        )

    def page(self) -> Page:
        return views.page(self.to_dict(), STAND_IN)

    def _repeat(self) -> Repeat:
        trials, seed = self.spread["trials"], self.spread["seed"]
        return Repeat(command=in_a_shell("figures", trials=trials, seed=seed, out="again"))

    def _report(self, repeat: Repeat, also: Sequence[str]) -> dict[str, str | bytes]:
        return super()._report(repeat, ["pdf", *also])
