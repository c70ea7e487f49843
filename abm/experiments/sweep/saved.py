"""A sweep's folder: writing the table, reading it back, and drawing it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from abm.config.errors import InputError
from abm.experiments import descriptions
from abm.experiments.repeat import SCENARIO, Repeat
from abm.experiments.result import Formats, Result, formats
from abm.experiments.setting import Setting, explained
from abm.experiments.sweep import sensitivity
from abm.experiments.sweep.plan import read_options
from abm.experiments.sweep.store import Store
from abm.io import files
from abm.io.folder import Folder
from abm.views import sweep as views
from abm.views.grid import axis_name
from abm.views.page import Page

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

TABLE, ABOUT, FAILURES = "results.csv", "sweep.json", "failures.csv"
_LARGEST_ABOUT = 2**30
_ROWS_AT_ONCE = 5000
_ALWAYS_DRAWN = (
    *("loss_low", "loss_high", "difference", "difference_low", "difference_high", "trials"),
    *("exact_loss", "exact_error", "exact_regret"),
)


@dataclass(frozen=True, repr=False)
class SweepResult(Result):
    """What `sweep` found. Its table has a row for each point and rule.

    Parameters
    ----------
    about
        What sweep.json holds.
    table
        At least the columns that the plots need. `to_frame` gives them all.
    folder
        Where it is saved, if anywhere.
    sources
        The scenario and plug-ins that repeat it, by the names of their files.

    Examples
    --------
    >>> result = abm.sweep("condorcet-jury", {"members.jurors.count": [1, 3]}, exact=True)
    >>> result.failures, list(result.plots())
    ([], ['loss'])
    """

    about: dict[str, Any]
    table: "pd.DataFrame"
    folder: Path | None
    sources: dict[str, bytes] = field(default_factory=dict)

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The number, the keys and the error of each point that has no rows."""
        return list(self.about["failures"])

    def to_frame(self) -> "pd.DataFrame":
        return _read_table(self.folder) if self.folder else self.table.copy()

    def to_dict(self) -> dict[str, Any]:
        frame = self.to_frame().astype(object)
        about = {key: x for key, x in self.about.items() if key != "origin"}  # a repeat has its own
        return about | {"results": frame.where(frame.notna(), None).to_dict("records")}

    def page(self) -> Page:
        return views.page(self.about, self.table)

    def plots(self) -> "dict[str, Figure]":
        return views.plots(self.about, self.table)

    def draw(self, also: Formats = None) -> Self:
        """Write the plots and the report into the folder; `also` is as for `save`."""
        if self.folder is None:
            raise InputError("this sweep has no folder; give `sweep` one as `out`")
        drawn = self._report(self._repeat(), formats(also))
        Folder(self.folder, True, ["report.html"]).write(drawn)
        return self

    def _report_page(self) -> Page:
        about = self.about
        classes = descriptions.of_all() | about.get("descriptions", {})
        setting = Setting(about["scenario"], about.get("origin", ""), classes)
        values = {
            key: [_as_given(row[place]) for row in axis["values"]]
            for axis in about["axes"]
            for place, key in enumerate(axis["keys"])
        }
        rules = [str(rule).removeprefix("'") for rule in self.table["rule"].unique()]
        varied = views.varied(about, setting.value_of)
        return explained(self.page(), setting.varying(values), rules, varied)

    def _repeat(self) -> Repeat:
        recorded = self.about["repeat"]
        return Repeat(self.sources, recorded["command"], recorded["remark"])

    def _data(self) -> dict[str, str]:
        return {ABOUT: files.to_json(self.about), TABLE: files.to_csv(self.to_frame())}


def redraw(
    folder: str | Path, plot: Sequence[str] | None = None, also: Formats = None
) -> SweepResult:
    """Draw a finished sweep again, with no rerun.

    Parameters
    ----------
    folder
        The `out` of that sweep.
    plot
        The columns to draw. Left out: those that it drew.
    also
        `pdf`, `svg` or a list of both, to save each plot in that format too.

    Examples
    --------
    >>> _ = abm.sweep("condorcet-jury", {"members.jurors.count": [1, 3]}, exact=True, out="jury")
    >>> list(abm.redraw("jury", plot=["power"]).plots())
    ['power']
    """
    folder = Path(folder)
    if not (folder / ABOUT).is_file():
        cure = "give the --out folder of `abm sweep`, or repeat that command to finish it"
        raise InputError(f"{folder}: holds no finished sweep; {cure}")
    chosen = {"plot": read_options({"plot": list(plot)}, str(folder)).plot} if plot else {}
    text = files.read_text(folder / ABOUT, _LARGEST_ABOUT)
    try:
        about = json.loads(text) | chosen
        files.check_format(about["format"], folder)
        result = _read(folder, {"repeat": _unrecorded_repeat(folder, about)} | about)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        cure = "move it away and repeat the `abm sweep` command, which writes it without rerunning"
        raise InputError(f"{folder}: {TABLE} or {ABOUT} was changed ({error}); {cure}") from None
    for column in chosen.get("plot", ()):
        if column not in result.table:
            raise InputError(f"{folder / TABLE}: has no column '{column}'; plot another")
    sources = [folder / Path(name).name for name in result.about["repeat"]["files"]]
    return replace(result, sources={x.name: x.read_bytes() for x in sources if x.is_file()}).draw(
        also
    )


def _as_given(cell: Any) -> Any:
    """A swept table or list is saved as JSON."""
    with suppress(ValueError):
        if isinstance(cell, str) and cell.startswith(("{", "[")):
            return json.loads(cell)
    return cell


def _unrecorded_repeat(folder: Path, about: dict[str, Any]) -> dict[str, Any]:
    """For a sweep.json that does not say how to repeat it."""
    plugins = " --plugin FILE.py" if about["plugins"] else ""
    command = f"abm sweep {SCENARIO} --out again{plugins}" if (folder / SCENARIO).exists() else ""
    return {"command": command, "remark": "", "files": [SCENARIO]}


def write(kept: Store, about: dict[str, Any], failures: list[dict[str, Any]]) -> SweepResult:
    """Turn the finished points into files."""
    import pandas as pd

    folder, failures = kept.folder, sorted(failures, key=lambda each: each["point"])
    folder.write_one(TABLE, _csv_parts(kept, _keys(about)))
    folder.remove(FAILURES)
    if failures:
        folder.write({FAILURES: files.to_csv(pd.DataFrame(failures))})
    result = _read(folder.path, about | {"failures": failures})
    folder.write({ABOUT: files.to_json(result.about)})
    return result


def _keys(about: dict[str, Any]) -> list[str]:
    return [key for axis in about["axes"] for key in axis["keys"]]


def _csv_parts(kept: Store, keys: list[str]) -> Iterator[str]:
    import pandas as pd

    stats = [name for name in kept.columns() if name != "point"]
    columns, rows = list(dict.fromkeys([*keys, "rule", "loss", *stats, "point"])), kept.rows()
    yield (header := files.to_csv(pd.DataFrame(columns=columns)))
    while part := list(islice(rows, _ROWS_AT_ONCE)):
        yield files.to_csv(pd.DataFrame(part, columns=columns)).removeprefix(header)


def _read_table(folder: Path, wanted: Any = None, rule: Any = str) -> "pd.DataFrame":
    import pandas as pd

    return pd.read_csv(
        folder / TABLE,
        usecols=wanted,
        dtype={"rule": rule},
        keep_default_na=False,
        na_values=[""],
    )


def _read(folder: Path, about: dict[str, Any]) -> SweepResult:
    """Reads only what is drawn, so that memory hardly grows with the points."""
    shown = {"point", "rule", "loss", "accuracy", "mean_time", *_ALWAYS_DRAWN, *views.TALK}
    shown |= {name + end for name in about["plot"] for end in ("", "_se")}
    shown |= set(_keys(about) if about["samples"] else ())
    table = _read_table(folder, lambda name: name in shown or name.startswith("time."), "category")
    table = table.sort_values("point", kind="stable", ignore_index=True)
    result = SweepResult(about, table, folder)
    if about["design"] != "sensitivity" or about["failures"]:
        return result
    about = about | {"sensitivity": (found := _indices(about, table))}
    about.pop("samples_needed", None)  # it was for the columns that were plotted then
    if needed := sensitivity.samples_needed(about["samples"], found):
        about["samples_needed"] = needed
    return replace(result, about=about)


def _indices(about: dict[str, Any], table: "pd.DataFrame") -> dict[str, Any]:
    """By figure, rule and axis, for the figures that every point has."""
    axes, found = [axis_name(axis) for axis in about["axes"]], dict[str, Any]()
    for column in (name for name in about["plot"] if name in table):
        for rule, rows in table.groupby("rule", sort=False, observed=True):
            exact = column == "loss" and rows["exact_loss"].notna().all()
            values = rows["exact_loss" if exact else column]
            if values.count() == about["points"]:
                each = sensitivity.indices(values.to_numpy(float), axes, about["seed"])
                found.setdefault(column, {})[rule] = each
    return found
