"""What the members saw, for the sensors that have something to show."""

import numpy as np
from markupsafe import Markup

from abm.sensors.diffusion import Diffusion, Passage
from abm.sensors.spectrum import Observation, Spectrum
from abm.server import brownian_bridge
from abm.server.chart import Chart, ChartAxis, padded
from abm.server.live import Live
from abm.server.markup import INK, NO, YES, card, legend, side, tag, word
from abm.server.observer import ObservedMember, first

MOST_PATHS = 21
MOST_SPECTRA = 6


def senses(live: Live) -> list[Markup]:
    """A card for each kind of member that has one."""
    members = live.decision.members
    gatherers = [member for member in members if isinstance(member.private, Passage)]
    observers = [member for member in members if isinstance(member.private, Observation)]
    cards = [_paths(live, gatherers)] if gatherers else []
    return cards + ([_spectra(live, observers)] if observers else [])


def _spaced(
    live: Live, members: list[ObservedMember], most: int
) -> tuple[list[ObservedMember], str]:
    """Members from all through the group, and a remark on what is left out."""
    shown = members[:: -(-len(members) // most)]
    remark = f" {len(shown)} of {len(members):,} are drawn." if len(shown) < len(members) else ""
    if live.model.world.cue is not None:
        remark += " One who follows the shared cue may vote otherwise."
    return shown, remark


def trace(live: Live, member: ObservedMember) -> tuple[np.ndarray, np.ndarray]:
    """The times and the evidence of one member's path, the same at every redraw."""
    sensor, opinion, model = member.sensor, member.private, live.model
    assert isinstance(sensor, Diffusion) and isinstance(opinion, Passage)
    rng = np.random.default_rng(
        [live.setup.seed or 0, model.streams.block, model.age, member.agent.unique_id]
    )
    end, time = opinion.position[0], first(opinion.time)
    evidence = brownian_bridge.path(rng, end, time, first(sensor.noise), first(sensor.bound))
    return np.linspace(0, time, evidence.size), evidence


def _paths(live: Live, members: list[ObservedMember]) -> Markup:
    members, remark = _spaced(live, members, MOST_PATHS)
    paths = [trace(live, member) for member in members]
    bounds = {first(vars(member.sensor)["bound"]) for member in members} - {None}
    reach = 1.18 * max(*bounds, 0, *(np.abs(evidence).max() for _, evidence in paths))
    longest = 1.03 * max(times[-1] for times, _ in paths)
    chart = Chart(ChartAxis("time", [0, longest]), ChartAxis("evidence", [-reach, reach]), 400, 215)
    if len(bounds) <= 4:
        for bound in sorted(bounds):
            chart.level(bound, YES)
            chart.level(-bound, NO)
    for member, (times, evidence) in zip(members, paths, strict=True):
        chart.line(times, evidence, side(member.private.vote[0]), stroke_width=1.1, opacity=0.65)
    for member, (times, evidence) in zip(members, paths, strict=True):
        chart.dots(times[-1], evidence[-1], side(member.private.vote[0]), 4.5)
    about = "Each gathers evidence alone, until a bound or a deadline."
    return card(
        "Evidence paths", about + remark, chart, legend(["ends in yes", "ends in no"], [YES, NO])
    )


def _spectra(live: Live, members: list[ObservedMember]) -> Markup:
    members, remark = _spaced(live, members, MOST_SPECTRA)
    figures = []
    for member in members:
        assert isinstance(member.sensor, Spectrum)
        curves = member.sensor.curves(opinion := member.private, 0)
        heights = np.concatenate([curves[name] for name in ("data", "gaussian", "lorentzian")])
        axes = ChartAxis("line widths", padded(curves["x"])), ChartAxis("flux", padded(heights))
        chart = Chart(*axes, *((480, 215) if len(members) == 1 else (250, 170)))
        chart.line(curves["fine_x"], curves["gaussian"], NO)
        chart.line(curves["fine_x"], curves["lorentzian"], YES)
        every = slice(None, None, -(-curves["x"].size // 500))
        chart.dots(curves["x"][every], curves["data"][every], INK, 2.5)
        said = f"{member.agent.name}: ln B = {opinion.llr[0]:.2f} "
        figures.append(tag("figure", tag("figcaption", said, word(opinion.vote[0])), chart))
    about = "Is the line Lorentzian (yes) or Gaussian (no)?"
    key = legend(["data", "Lorentzian fit", "Gaussian fit"], [INK, YES, NO])
    return card("Spectra", about + remark, tag("div.spectra", figures), key)
