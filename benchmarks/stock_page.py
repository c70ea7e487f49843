"""The rival of benchmarks/server.py: Mesa's stock page, with four Matplotlib figures.

The figures are as light as they can be: small PNGs, with no layout engine and few marks.
Its arguments are a scenario and the milliseconds between steps.
"""

import sys

import numpy as np
import solara
from matplotlib.figure import Figure
from mesa.visualization import SolaraViz
from mesa.visualization.utils import update_counter

import abm


class Group(abm.GroupModel):
    """SolaraViz wants a model that needs no arguments."""

    def __init__(self):
        super().__init__(sys.argv[1], replicates=1, seed=1)
        self.step()


def _votes(axes, model):
    axes.bar(range(len(model.agents)), [member.opinion.vote[0] for member in model.agents])


def _weights(axes, model):
    for rule in model.rules:
        axes.plot([member.ballots[rule][0] for member in model.agents], "o")


def _verdicts(axes, model):
    axes.bar(range(len(model.rules)), [verdict[0] for verdict in model.verdicts.values()])


def _losses(axes, model):
    for losses in model.datacollector.model_vars.values():
        totals = np.cumsum(losses)
        axes.plot(totals / np.arange(1, totals.size + 1))


def _component(draw):
    @solara.component
    def Plot(model):
        update_counter.get()
        figure = Figure(figsize=(4.5, 3), dpi=100)
        draw(figure.subplots(), model)
        # Each image then differs from the last, so that every redraw can be counted.
        figure.suptitle(f"decision {model.steps}")
        solara.FigureMatplotlib(figure, format="png")

    return Plot


@solara.component
def Page():
    plots = [_component(draw) for draw in (_votes, _weights, _verdicts, _losses)]
    SolaraViz(solara.use_memo(Group, []), components=plots, play_interval=int(sys.argv[2]))


if __name__ == "__main__":
    import uvicorn

    from abm.server.hosting import offline_solara
    from abm.server.launch import listen

    app = offline_solara("benchmarks.stock_page")
    with listen("127.0.0.1", 0) as listener:
        print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
