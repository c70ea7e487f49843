"""What the members saw, for the sensors that have something to show."""

from typing import Any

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


def trace(live: Live, member: ObservedMember) -> list[tuple[np.ndarray, np.ndarray]]:
    """The times and evidence of one member's path, the same at every redraw.

    The first part runs to its vote, and a second on to when its confidence is read.
    """
    opinion, model, own = member.private, live.model, _traits(member)
    assert isinstance(opinion, Passage)
    rng = np.random.default_rng(
        [live.setup.seed or 0, model.streams.block, model.age, member.agent.unique_id]
    )
    end, voted, began = opinion.position[0], first(opinion.time), own["non_decision_time"]
    shape = (own[key] for key in ("noise", "bound", "start", "collapse"))
    evidence = brownian_bridge.path(rng, end, max(voted - began, 0), *shape)
    parts = [(np.linspace(began, voted, evidence.size), evidence)]
    if delay := own["confidence_delay"]:
        last = opinion.last_position[0]
        evidence = brownian_bridge.path(rng, last, delay, own["noise"], None, end, halvings=5)
        parts.append((np.linspace(voted, voted + delay, evidence.size), evidence))
    return parts


def _traits(member: ObservedMember) -> dict[str, Any]:
    assert isinstance(member.sensor, Diffusion)
    return {key: first(value) for key, value in member.sensor.traits().items()}


def _paths(live: Live, members: list[ObservedMember]) -> Markup:
    members, remark = _spaced(live, members, MOST_PATHS)
    paths, traits = [trace(live, member) for member in members], list(map(_traits, members))
    bounds = {(x["bound"], x["collapse"], x["non_decision_time"]) for x in traits if x["bound"]}
    highest = max(np.abs(evidence).max() for parts in paths for _, evidence in parts)
    reach = 1.18 * max([highest, *(bound for bound, _, _ in bounds)])
    longest = 1.03 * max(parts[-1][0][-1] for parts in paths)
    chart = Chart(ChartAxis("time", [0, longest]), ChartAxis("evidence", [-reach, reach]), 400, 215)
    for bound, collapse, began in sorted(bounds) if len(bounds) <= 4 else ():
        times = np.linspace(began, longest, 60)
        for sign, paint in ((1, YES), (-1, NO)):
            chart.line(times, sign * bound * np.exp(-collapse * (times - began)), paint, True)
    for member, parts in zip(members, paths, strict=True):
        for part, opacity in zip(parts, (0.65, 0.25), strict=False):
            chart.line(*part, side(member.private.vote[0]), stroke_width=1.1, opacity=opacity)
    for member, ((times, evidence), *_) in zip(members, paths, strict=True):
        chart.dots(times[-1], evidence[-1], side(member.private.vote[0]), 4.5)
    about = "Each gathers evidence alone, until a bound or a deadline."
    if any(len(parts) > 1 for parts in paths):
        about += " The faint ends run on until confidence is read."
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
