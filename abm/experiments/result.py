"""What every command's result can do."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abm.config.errors import InputError
from abm.experiments.repeat import Repeat
from abm.io import files
from abm.io.folder import Folder
from abm.views.page import Page
from abm.views.report import page_as_html, render_report

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


Formats = str | Sequence[str] | None
"""Those to save plots in besides PNG: `pdf`, `svg` or both."""


def formats(also: Formats) -> list[str]:
    """As a checked list."""
    given = [also] if isinstance(also, str) else also or ()
    kinds = [kind.strip(" .").lower() for each in given for kind in str(each).split(",")]
    for kind in kinds:
        if kind not in ("pdf", "svg"):
            raise InputError(f"also: must be pdf or svg, not '{kind}'")
    return kinds


class Result:
    """What a command found. It prints as its tables, and shows as them in a notebook.

    The functions `run`, `sweep`, `design`, `evidence`, `fit` and `figures` each return one. A
    subclass must define `to_dict`, `to_frame`, `page` and `plots`.

    Examples
    --------
    >>> result = abm.run("experts-and-novices", exact=True)
    >>> isinstance(result, abm.Result), list(result.plots())
    (True, ['loss', 'weights'])
    """

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        raise NotImplementedError

    def to_frame(self) -> "pd.DataFrame":
        """What results.csv holds, as a pandas table."""
        raise NotImplementedError

    def page(self) -> Page:
        """The result in words and tables."""
        raise NotImplementedError

    def plots(self) -> "dict[str, Figure]":
        """Every Matplotlib figure of the report, by the name of its file."""
        raise NotImplementedError

    def plot(self) -> "Figure":
        """The first of them."""
        if not (plots := self.plots()):
            raise InputError("there is nothing to plot: no point has the figures asked for")
        return next(iter(plots.values()))

    def save(self, folder: str | Path, overwrite: bool = False, also: Formats = None) -> Path:
        """Write what `--out` does: the table, the JSON, the plots, a report and the scenario.

        Plots are PNG; `also` is `pdf`, `svg` or a list of both.
        """
        kinds, data = formats(also), self._data()
        target = Folder(
            folder, overwrite, [*(x for x in data if not x.endswith(".toml")), "report.html"]
        )
        repeat = self._repeat().placed_in(target)
        target.write({**data, **repeat.files, **self._report(repeat, kinds)}, alone=True)
        return target.path

    def _repeat(self) -> Repeat:
        return Repeat()

    def _data(self) -> dict[str, str]:
        """The files that hold its figures, by name."""
        return {
            "result.json": files.to_json(self.to_dict() | {"versions": files.versions()}),
            "results.csv": files.to_csv(self.to_frame()),
        }

    def _report_page(self) -> Page:
        """For a reader who has nothing else."""
        return self.page()

    def _report(self, repeat: Repeat, also: Sequence[str]) -> dict[str, str | bytes]:
        return render_report(self._report_page(), self.plots(), repeat, also)

    def __repr__(self) -> str:
        return self.page().to_text()

    def _repr_html_(self) -> str:
        return page_as_html(self.page())
