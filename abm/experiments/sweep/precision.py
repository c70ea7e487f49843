"""How many trials bring every rule's standard error down to a target.

Stopping as soon as the error looks small would favour runs that happened to see few mistakes. So
a pilot with its own draws sets the number, and is then thrown away (two stages, after Stein).
"""

from math import ceil, log2, sqrt

from abm.config.errors import InputError
from abm.engine.sampling import MOST_SHARING, Sampler
from abm.interaction import Deliberation
from abm.numerics.tally import Moments, Tally
from abm.scenario.definition import MOST_TRIALS, Scenario

_FIRST_PILOT = 1000
_MARGIN = 4.5
"""Standard deviations of safety, in the pilot's estimate of the spread and again in the run's."""


def check_reach(scenario: Scenario, precision: float) -> None:
    """Refuse a precision that could take more trials than any run may have."""
    finest = _width(scenario) / 2 / sqrt(MOST_TRIALS)
    if precision < finest:
        cure = f"ask for {finest:.2g} or more, or use --exact"
        raise InputError(f"{scenario.source}: precision: {precision:g} is out of reach; {cure}")


def trials_for(scenario: Scenario, precision: float) -> int:
    """The scenario must be seeded and prepared."""
    talk, pilot, width = Deliberation.of(scenario), Tally(), _width(scenario)
    # The pilot must share each graph among as many groups as the longest run would.
    trials = _FIRST_PILOT * (max(1, talk.graph_reuse(MOST_TRIALS) // 4) if talk else 1)
    if Sampler(scenario).shares_draws:
        trials = 500 * MOST_SHARING
    while True:
        seed = ((scenario.seed or 0) + 2**62 + trials * 2**20) % 2**63
        stage = scenario.model_copy(update={"seed": seed, "trials": trials})
        pilot.merge(Sampler(stage).sample(workers=1))
        losses: list[Moments] = list(pilot.under("loss").values())
        needed = max(_needed(loss, width, precision, _MARGIN) for loss in losses)
        bare = max(_needed(loss, width, precision, 0) for loss in losses)
        if needed <= 8 * losses[0].count or needed <= 1.2 * bare:
            break
        trials *= 2
    # Points share draws within blocks of equal size, so there are few sizes to choose from.
    block = Sampler(stage).block_size
    rounded = 2 ** ceil(log2(needed)) if needed < block else ceil(needed / block) * block
    return min(rounded, MOST_TRIALS)


def _width(scenario: Scenario) -> float:
    least, most = scenario.task.loss_range
    return most - least


def _needed(loss: Moments, width: float, precision: float, margin: float) -> float:
    """The sd of n values in a range w is itself uncertain by at most about w / 2√n."""
    doubt = margin * width / 2
    spread = min(
        (loss.standard_error or 0) * sqrt(loss.units) + doubt / sqrt(loss.units), width / 2
    )
    # Solves (spread + doubt / √n) / √n = precision.
    root = (spread + sqrt(spread**2 + 4 * doubt * precision)) / (2 * precision)
    return float((root**2 + 2) * loss.count / loss.units)
