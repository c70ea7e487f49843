"""The figures of Marshall, Brown & Radford's supplement and of Jenkins, drawn for print."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.views.drawing import figure
from abm.views.evidence import THRESHOLD, Data, draw_histogram, draw_roc, mark_categories
from abm.views.page import Aside, Heading, Page, Plot, Table, number, share
from abm.views.style import COLOURS, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.task import Task

_SIZE = (5.2, 3.6)
_BLUE, _YELLOW = COLOURS[0], COLOURS[4]
_MATH: Any = {"parse_math": True}
_CAPTIONS = {
    "marshall-1": "After Marshall's Figure 1. The loss from a wrong answer, and the smooth bound "
    "on it (eq. A.1) from which the weights are derived.",
    "marshall-2": "After Marshall's Figure 2. The same where each outcome has its own loss W "
    "(eq. A.2), with a section for each true state. The four losses are our stand-ins.",
    "marshall-3": "After Marshall's Figure 3. The weight that eq. A.8 gives a member, by its "
    "accuracy in each state. The losses and the prior are our stand-ins.",
    "jenkins-1": "After Jenkins' Figure 1. A noisy Lorentzian line with both best fits. As a "
    "stand-in for his, it is the one of 1,000 simulated spectra whose B is nearest to his 335.",
    "jenkins-2": "After Jenkins' Figure 2. The spread of the weight of evidence for a line that "
    "really is Lorentzian, across Jeffreys' categories.",
    "jenkins-3": "After Jenkins' Figure 3. The ROC curve: power against false alarms, as the "
    "threshold on B moves.",
    "jenkins-4": "After Jenkins' Figure 4. The PPP at each threshold, for two prior odds.",
    "jenkins-5": "After Jenkins' Figure 5. The benefit of saying yes at each threshold, for three "
    "ratios of loss/gain.",
}
_SOURCES = (
    "These figures are redrawn from our own computation, and none is copied. Marshall is the "
    "supplement to J. A. R. Marshall, G. Brown & A. N. Radford (2017), Individual "
    "confidence-weighting and group decision-making, Trends in Ecology and Evolution 32:636–645. "
    "Jenkins is C. Jenkins, Using evidence to make decisions. Neither gives every number behind "
    "its figures, so we chose stand-ins, and ours may differ from theirs in detail."
)


def page(data: Data, stand_in: "Task") -> Page:
    """Marshall's figures, Jenkins' example, and the set-ups that test his remarks."""
    loss = stand_in.loss
    rows = []
    for name, each in data["variations"].items():
        lorentzian, (even, *_, decisive) = each["positive"], each["thresholds"]
        rows.append(
            [
                name,
                number(lorentzian["mean"], 3),
                number(lorentzian["variance"], 3),
                number(np.exp(lorentzian["mean"]), 3),
                number(each["negative"]["mean"], 3),
                number(even["loss"], 3),
                share(decisive["power"]),
                share(decisive["false_alarm_rate"]),
            ]
        )
    columns = ["mean ln B", "variance", "odds", "mean if Gaussian", "errors at 1"]
    caption = (
        "The mean, variance and odds (e to the mean) of ln B for a Lorentzian line; its mean for a "
        "Gaussian one; the share of errors at B = 1; and the rates at B = 100. A set-up may add a "
        "polynomial under the line, or find B by quadrature or BIC in place of Laplace's method."
    )
    lorentzian, (even, *_, decisive) = (data["spectrum"][x] for x in ("positive", "thresholds"))
    return Page(
        "The figures of Marshall, Brown & Radford (2017) and of Jenkins",
        [
            Aside(_SOURCES),
            Heading("Marshall: how much should a vote weigh?"),
            f"Stand-ins for Marshall: a prior of {stand_in.prior:g}, and a loss of "
            f"{loss.false_negative:g} for a miss (FN), {loss.false_positive:g} for a false alarm "
            f"(FP), {loss.true_positive:g} for a right yes (TP) and {loss.true_negative:g} for a "
            "right no (TN).",
            *(Plot(f"marshall-{x}") for x in (1, 2, 3)),
            Heading("Jenkins: how far can a Bayes factor be trusted?"),
            Aside(
                "One observer sees a noisy spectral line, and asks whether its shape is Lorentzian "
                "(a positive case) or Gaussian (a negative one). Half of the lines are of each."
            ),
            "Stand-ins for Jenkins, who gives only a signal-to-noise ratio of 10: the range, the "
            "priors of the fits and the 20 points, which we chose to give about his mean odds.",
            f"{data['trials']:,} spectra, seed {data['seed']}",
            f"For a Lorentzian line, ln B has mean {number(lorentzian['mean'], 3)} and variance "
            f"{number(lorentzian['variance'], 3)}.",
            f"Power at B = 100 is {share(decisive['power'])}, and PPP at B = 1 and even odds is "
            f"{share(even['ppp'])}.",
            *(Plot(f"jenkins-{x}") for x in (1, 2, 3, 4, 5)),
            Heading("Jenkins' remarks, tested"),
            f"Other set-ups, each from {data['variations']['default']['trials']:,} spectra:",
            Table(["set-up", *columns, "power at 100", "false alarms at 100"], rows, caption),
        ],
    )


@styled
def zero_one_bound(margin: np.ndarray, loss: np.ndarray, bound: np.ndarray) -> "Figure":
    """Marshall's Figure 1."""
    plot = figure(_CAPTIONS["marshall-1"], *_SIZE)
    axes = plot.subplots()
    axes.plot(margin, loss, color=_BLUE, linewidth=2, label="zero-one loss")
    axes.plot(margin, bound, "--", color=COLOURS[1], label="exponential bound (eq. A.1)")
    axes.set_xlabel("$c(x)\\,h(x)$: wrong below 0, right above", **_MATH)
    axes.set(ylabel="loss", xlim=(margin[0], margin[-1]), ylim=(-0.1, 4))
    axes.legend()
    return plot


@styled
def general_bound(h: np.ndarray, by_state: dict[int, Any]) -> "Figure":
    """Marshall's Figure 2 and its two sections, from the loss and its bound in each state."""
    plot = figure(_CAPTIONS["marshall-2"], 9, 4.1)
    grid = plot.add_gridspec(2, 2, width_ratios=(5, 4))
    solid: Any = plot.add_subplot(grid[:, 0], projection="3d", computed_zorder=False)
    for row, (state, names) in enumerate(((1, ("FN", "TP")), (-1, ("TN", "FP")))):
        (realised, bound), flat = by_state[state], plot.add_subplot(grid[row, 1])
        depth = state + np.array([[-0.45], [0.45]])
        for part, name in zip((h < 0, h > 0), names, strict=True):
            level = realised[part][0]
            plane = np.broadcast_arrays(h[part][[0, -1]], depth, level)
            solid.plot_surface(*plane, color=_BLUE, alpha=0.8, shade=False)
            label = f"$W_\\mathrm{{{name}}}$ = {level:g}"
            flat.text(h[part].mean(), level - 0.4, label, ha="center", va="top", size=9, **_MATH)
        sheet = np.broadcast_arrays(h, depth, bound)
        solid.plot_surface(
            *sheet, color=_YELLOW, alpha=0.6, shade=False, ccount=15, ec="0.5", lw=0.2
        )
        flat.plot(h, realised, color=_BLUE, linewidth=2, label="realised loss")
        flat.plot(h, bound, "--", color=_YELLOW, label="exponential bound (eq. A.2)")
        flat.text(0.98, 0.88, f"$c(x) = {state:+}$", ha="right", transform=flat.transAxes, **_MATH)
        flat.set(ylabel="loss", xticks=[-1, 0, 1], xlim=(-1, 1), ylim=(-2.5, 12.5))
    for axes in (solid, flat):
        axes.set_xlabel("hypothesis $h(x)$", **_MATH)
    solid.set_ylabel("true state $c(x)$", labelpad=10, **_MATH)
    solid.set(zlabel="loss", xticks=[-1, 0, 1], yticks=[-1, 1])
    solid.view_init(30, -66)
    solid.set_box_aspect((4, 6, 3), zoom=0.95)
    plot.legend(handles=flat.get_lines(), loc="outside upper center", ncols=2)
    return plot


@styled
def best_weights(accuracy: np.ndarray, weights: np.ndarray) -> "Figure":
    """Marshall's Figure 3, and the same from above. Rows of `weights` share a specificity."""
    plot = figure(_CAPTIONS["marshall-3"], 9, 4.1)
    grid = plot.add_gridspec(1, 3, width_ratios=(10, 1, 9))  # a 3D label needs the gap
    surface: Any = plot.add_subplot(grid[0], projection="3d")
    flat = plot.add_subplot(grid[2])
    x, y = np.meshgrid(accuracy, accuracy)
    colours: Any = {"cmap": "RdBu", "vmin": -2.5, "vmax": 2.5}
    surface.plot_surface(x, y, weights, rstride=7, cstride=7, edgecolor="0.3", lw=0.3, **colours)
    surface.set_zlabel("weight $\\alpha^*$", **_MATH)
    surface.view_init(24, -55)
    surface.set_box_aspect(None, zoom=0.95)
    filled = flat.contourf(x, y, weights, np.linspace(-2.5, 2.5, 21), **colours)
    plot.colorbar(filled, ticks=[-2, -1, 0, 1, 2]).set_label(
        "weight $\\alpha^*$ (eq. A.8)", **_MATH
    )
    flat.contour(x, y, weights, [0], colors="k", linewidths=1.2)
    flat.contourf(x, y, np.minimum(x + y - 1, -weights), [0, 9], colors="none", hatches=["////"])
    flat.plot(accuracy, 1 - accuracy, "k--", linewidth=1)
    flat.text(0.52, 0.06, "$\\alpha^* = 0$", size=9, **_MATH)
    flat.text(0.73, 0.33, "$a_P + a_N = 1$", size=9, **_MATH)
    flat.set_title("hatched: $a_P + a_N > 1$, yet the weight is negative", size=9, **_MATH)
    for axes in (surface, flat):
        axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.set_xlabel("accuracy if positive, $a_P$", **_MATH)
        axes.set_ylabel("accuracy if negative, $a_N$", **_MATH)
    return plot


@styled
def spectrum(example: Data) -> "Figure":
    """Jenkins' Figure 1."""
    plot = figure(_CAPTIONS["jenkins-1"], *_SIZE)
    axes = plot.subplots()
    axes.plot(example["x"], example["data"], "ko", markersize=4, label="data", zorder=3)
    axes.plot(example["fine_x"], example["lorentzian"], color=_BLUE, label="Lorentzian fit")
    axes.plot(example["fine_x"], example["gaussian"], "--", color=COLOURS[1], label="Gaussian fit")
    axes.text(0.03, 0.93, f"B = {example['bayes_factor']:.0f}", transform=axes.transAxes)
    axes.set(xlabel="offset from the centre (full widths)", ylabel="intensity (noise sd)")
    axes.legend(loc="upper right")
    return plot


@styled
def histogram(data: Data) -> "Figure":
    """Jenkins' Figure 2."""
    plot = figure(_CAPTIONS["jenkins-2"], *_SIZE)
    axes = plot.subplots()
    draw_histogram(axes, data["histogram"], {"positive": "Lorentzian line"})
    axes.set(xlim=(-6, 13), ylim=(0, 1.4 * axes.get_ylim()[1]))
    axes.set_xlabel("weight of evidence for a Lorentzian line, ln B (natural bans)")
    mark_categories(axes, "top")
    return plot


@styled
def roc(data: Data) -> "Figure":
    """Jenkins' Figure 3."""
    plot = figure(_CAPTIONS["jenkins-3"], *_SIZE)
    draw_roc(axes := plot.subplots(), data)
    axes.set_xlim(-0.005, 0.3)
    return plot


@styled
def by_threshold(name: str, levels: list[float], curves: dict[str, Any], quantity: str) -> "Figure":
    """Jenkins' Figures 4 and 5, from each curve's values and line style."""
    plot = figure(_CAPTIONS[name], *_SIZE)
    axes, shown = plot.subplots(), np.abs(np.array(levels) - 2.5) < 4.5
    for label, (values, style) in curves.items():
        axes.plot(np.array(levels)[shown], values[shown], style, label=label)
    axes.set(xlabel=THRESHOLD, ylabel=quantity, xlim=(-1, 6.5))
    mark_categories(axes, "bottom")
    plot.legend(loc="outside upper center", ncols=len(curves))
    return plot
