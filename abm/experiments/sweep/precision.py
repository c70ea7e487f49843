"""How many trials bring every rule's standard error down to a target.

Stopping as soon as the error looks small would favour runs that happened to see few mistakes. So
the exact error rates set the number or, failing those, a pilot with its own draws that is then
thrown away (two stages, after Stein).
"""

from math import ceil, log2, sqrt

from abm import exact
from abm.config.errors import InputError
from abm.engine import workload
from abm.engine.sampling import MOST_SHARING, Sampler, is_balanced
from abm.interaction import Deliberation
from abm.numerics.tally import Moments, Tally
from abm.prices import Prices, prices_for, prices_of
from abm.scenario.definition import MOST_TRIALS, Scenario

_FIRST_PILOT = 1000
_MARGIN = 4.5
"""Standard deviations of safety, in the pilot's estimate of the spread and again in the run's."""


def check_reach(scenario: Scenario, precision: float) -> None:
    """Refuse a precision that could take more trials than any run may have."""
    finest = _prices(scenario).width / 2 / sqrt(MOST_TRIALS)
    if precision < finest:
        cure = f"ask for {finest:.2g} or more, or use --exact"
        raise InputError(f"{scenario.source}: precision: {precision:g} is out of reach; {cure}")


def trials_for(scenario: Scenario, precision: float) -> int:
    """The scenario must be seeded and prepared."""
    sampler, prices = Sampler(scenario), _prices(scenario)
    # An exact loss gives the spread too, unless decisions depend on each other or time adds to it.
    simple = scenario.steps == 1 and not (sampler.shares_draws or scenario.loss.time)
    solved = exact.solve(scenario) if simple else {}
    needed = 2.0
    for each in solved.values():
        spread = _spread(prices, 0.5 if sampler.balanced else scenario.world.prior, each)
        needed = max(needed, _trials(spread, prices.width, precision, _MARGIN))
    if len(solved) < len(scenario.all_rules):
        needed = max(needed, _from_a_pilot(sampler, set(solved), precision))
    # Points share draws within blocks of equal size, so there are few sizes to choose from.
    block = workload.block_size(scenario)
    rounded = 2 ** ceil(log2(needed)) if needed < block else ceil(needed / block) * block
    return min(rounded, MOST_TRIALS)


def _prices(scenario: Scenario) -> Prices:
    return prices_for(scenario.task, is_balanced(scenario))


def _spread(prices: Prices, positives: float, solved: exact.Exact) -> float:
    """The sd of one decision's loss, or a little more if there are ties."""
    cases = positives, 1 - positives
    errors = cases[0] * solved.miss_rate, cases[1] * solved.false_alarm_rate
    moments = prices.loss(1, cases, errors, errors)
    return sqrt(max(moments.squares - moments.total**2, 0))


def _from_a_pilot(sampler: Sampler, solved: set[str], precision: float) -> float:
    scenario, pilot = sampler.scenario, Tally()
    talk = Deliberation.of(scenario)
    # The pilot must share each graph or draw among as many groups as the longest run would.
    trials = _FIRST_PILOT * (max(1, talk.graph_reuse(MOST_TRIALS) // 4) if talk else 1)
    if sampler.shares_draws:
        trials = 500 * MOST_SHARING
    while True:
        seed = ((scenario.seed or 0) + 2**62 + trials * 2**20) % 2**63
        stage = scenario.model_copy(update={"seed": seed, "trials": trials})
        pilot.merge(Sampler(stage).sample(workers=1))
        losses: list[Moments] = [x for rule, x in pilot.under("loss").items() if rule not in solved]
        width = prices_of(scenario.task, pilot).width
        needed = max(_needed(loss, width, precision, _MARGIN) for loss in losses)
        bare = max(_needed(loss, width, precision, 0) for loss in losses)
        if needed <= 8 * losses[0].count or needed <= 1.2 * bare:
            return needed
        trials *= 2


def _needed(loss: Moments, width: float, precision: float, margin: float) -> float:
    """The sd of n values in a range w is itself uncertain by at most about w / 2√n."""
    spread = (loss.standard_error or 0) * sqrt(loss.units) + margin * width / 2 / sqrt(loss.units)
    return _trials(min(spread, width / 2), width, precision, margin) * loss.count / loss.units


def _trials(spread: float, width: float, precision: float, margin: float) -> float:
    """Solves (spread + doubt / √n) / √n = precision, which covers a mistake too rare to be seen."""
    doubt = margin * width / 2
    return ((spread + sqrt(spread**2 + 4 * doubt * precision)) / (2 * precision)) ** 2 + 2
