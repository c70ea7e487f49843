"""Whatever the names and the number of rules, a plot can be read."""

import re
from io import BytesIO
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from support import group

import abm
from abm.config.errors import Remark, shortened
from abm.views import fonts
from abm.views.grid import labels
from abm.views.names import key_in_words
from abm.views.style import looks

LONG = "the standing committee on radiological protection, in its {} year of meeting together"
COHORT = "trainees_in_the_second_year_of_the_programme"
WORDY = {
    "title": "A title that goes on and on, to explain every detail of the design. " * 3,
    "seed": 1,
    "trials": 200,
    "rules": ["majority", *({"rule": "linear", "name": LONG.format(x)} for x in ("1st", "2nd"))],
    "members": {"doctors": {"accuracy": 0.9}, COHORT: {"count": 2, "accuracy": 0.6}},
}
ACCURACY = f"members.{COHORT}.accuracy"
SEVEN = {"from": 0.0125, "to": 0.9, "steps": 7}
BOTH = {ACCURACY: SEVEN, "world.prior": SEVEN}


def copies():
    votes = abm.simulate_votes("experts-and-novices", 200)
    copied = votes[votes["member"] == "experts.1"]
    return abm.fit(pd.concat([votes, *(copied.assign(member=LONG.format(x)) for x in "abc")]))


RESULTS = {
    "run": lambda: abm.run(WORDY | {"learning": {"steps": 3}}),
    "cases": lambda: abm.run(WORDY | {"cases": {LONG: {"share": 0.2, "misleading": True}}}),
    "curves": lambda: abm.sweep(WORDY, {ACCURACY: [0.61231, 0.61232], "world.prior": [0.2, 0.5]}),
    "maps": lambda: abm.sweep(WORDY, BOTH, exact=True),
    "lists": lambda: abm.sweep(WORDY, {ACCURACY: [[0.61, 0.7 + x / 100] for x in range(9)]}),
    "sobol": lambda: abm.sweep(WORDY, BOTH | {"design": "sensitivity", "samples": 4}),
    "design": lambda: abm.design(WORDY, f"members.{COHORT}.count", [1, 3], loss=0.2, power=0.99),
    "evidence": lambda: abm.evidence(WORDY),
    "fit": copies,
}


def texts_of(plot, renderer):
    """Each text that is drawn, with the box that it takes."""
    texts = [*plot.texts, *(text for legend in plot.legends for text in legend.get_texts())]
    for axes in plot.axes:
        texts += [axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts]
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = axis.get_major_ticks(len(axis.get_majorticklocs()))
            texts += [tick.label1 for tick in ticks if low <= tick.get_loc() <= high]
    for text in (each for each in texts if each.get_visible() and each.get_text()):
        box = Text.get_window_extent(text, renderer)  # without an annotation's line
        if text.get_rotation() == 45:  # the boxes of slanted words overlap, though they do not
            box = Bbox([[box.x1 - 12, box.y0], [box.x1, box.y1]])
        yield text.get_text(), box


@pytest.mark.parametrize("name", RESULTS)
def test_no_text_is_cut_overprinted_or_a_dotted_key(name):
    for plot in RESULTS[name]().plots().values():
        (canvas := FigureCanvasAgg(plot)).draw()
        found = list(texts_of(plot, canvas.get_renderer()))
        for text, box in found:
            assert plot.bbox.padded(1).contains(*box.p0) and plot.bbox.padded(1).contains(
                *box.p1
            ), text
            assert not re.search(r"(members|world)\.\w", text)
        touching = [(a, b) for (a, x), (b, y) in combinations(found, 2) if x.padded(-1).overlaps(y)]
        assert touching == []
        assert min(axes.bbox.height for axes in plot.axes) > 0.3 * plot.dpi
        assert plot.get_label(), "it needs a caption"


@given(st.lists(st.text("ab", max_size=4), min_size=1, max_size=8), st.integers(0, 40))
def test_names_that_differ_still_do_when_shortened(middles, before):
    names = ["x" * before + middle + "y" * 30 + middle[::-1] + "z" * 20 for middle in middles]
    short = shortened(names, 24)
    assert len(set(short)) == len(set(names)) and max(map(len, short)) <= 28


def test_close_values_get_more_digits():
    assert labels([0.1000001, 0.1000002, 0.5]) == ["0.1000001", "0.1000002", "0.5"]


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("members.jurors.count", "number of jurors"),
        ("members.dr.who.accuracy", "accuracy of dr.who"),
        ("members.crowd.accuracy.sd", "spread (sd) of accuracy of crowd"),
        ("members.crowd.sensitivity.2", "sensitivity of member 2 of crowd"),
        ("cases.hard.members.crowd.accuracy", "accuracy of crowd in hard cases"),
        ("Loss.False-Negative", "cost of a miss"),
    ],
)
def test_keys_become_words(key, words):
    assert key_in_words(key) == words


def test_no_two_rules_share_a_colour():
    rules = ["mine", "bayes", *map(str, range(197)), "majority"]
    assert len({look["color"] for look in looks(rules).values()}) == 200


def test_a_rule_has_one_colour_in_every_plot_and_a_tie_has_another():
    scenario = group(["best-member", "majority"], accuracy=[0.9, 0.7, 0.7])
    axes = {"members.all.accuracy.1": [0.7, 0.99], "world.prior": [0.4, 0.5]}
    plots = abm.sweep(scenario, axes, exact=True).plots()
    colours = {}
    for name, colour in (("loss", "get_color"), ("winner", "get_facecolor")):
        (legend,) = plots[name].legends
        pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
        colours[name] = {x.get_text(): to_hex(getattr(mark, colour)()) for x, mark in pairs}
    assert colours["loss"] == colours["winner"] and len(colours["loss"]) == 2


def test_every_one_of_some_coinciding_curves_shows():
    rules = ["majority", "log-odds", "linear", "bayes", "cost-weighted"]
    axes = {"members.all.accuracy": [0.6, 0.9]}
    plot = abm.sweep(group(rules, count=3, accuracy=0.7), axes, exact=True).plot()
    plot.set_dpi(200)
    (canvas := FigureCanvasAgg(plot)).draw()
    box, pixels = plot.axes[0].bbox, np.asarray(canvas.buffer_rgba())[::-1, :, :3] / 255
    middle = pixels[int(box.y0) : int(box.y1), int(box.x0) + 200 : int(box.x1) - 200]
    for look in looks(rules).values():
        assert (np.abs(middle - to_rgb(look["color"])).max(axis=2) < 0.02).sum() > 50


@pytest.fixture
def installed(monkeypatch):
    """Lets a test say which fonts this system has."""
    paths = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    fonts._families_for.cache_clear()
    yield paths
    fonts._families_for.cache_clear()


def font_of(letters, path):
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    font, pen = FontBuilder(1000), TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((450, 800))
    pen.lineTo((900, 0))
    pen.closePath()
    font.setupGlyphOrder(names := [".notdef", "wedge"])
    font.setupCharacterMap(dict.fromkeys(map(ord, letters), "wedge"))
    font.setupGlyf(dict.fromkeys(names, pen.glyph()))
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Wedges", "styleName": "Regular", "psName": "Wedges"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


CHINESE = group([{"rule": "majority", "name": "多数決"}], accuracy=0.7)


@pytest.mark.filterwarnings("error:Glyph")
def test_an_installed_font_supplies_chinese_letters(installed, tmp_path):
    installed.append(font_of("多数決", tmp_path / "wedges.ttf"))
    for plot in abm.run(CHINESE, exact=True).plots().values():
        plot.savefig(BytesIO())


def test_with_no_such_font_the_report_leaves_the_letters_to_the_browser(installed, tmp_path):
    with pytest.warns(Remark, match="No font here has"):
        abm.run(CHINESE, exact=True).save(tmp_path, also="svg")
    assert "data:image/svg+xml" in (tmp_path / "report.html").read_text("utf-8")
    assert "多数決" in (tmp_path / "loss.svg").read_text("utf-8")


def test_a_figure_that_a_user_saves_has_no_type_3_font():
    abm.run("condorcet-jury", exact=True).plot().savefig(pdf := BytesIO(), format="pdf")
    assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()
