"""`abm sweep`: run a scenario at many points, and keep each as it finishes."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from abm.config.errors import InputError, remark
from abm.config.settings import Settings, fields_of
from abm.engine.parallel import Progress, as_finished
from abm.experiments import descriptions
from abm.experiments.repeat import Repeat
from abm.experiments.result import Formats, formats
from abm.experiments.run import remark_on_sampling
from abm.experiments.setting import origin
from abm.experiments.sweep import saved, store
from abm.experiments.sweep.fingerprint import UNKNOWN, fingerprint, of_this_package
from abm.experiments.sweep.plan import Plan, Point, cell
from abm.experiments.sweep.points import Outcome, PointRunner, describe
from abm.experiments.sweep.saved import SweepResult
from abm.io import files
from abm.scenario.loading import ScenarioLike, load
from abm.scenario.plugins import classes_named

if TYPE_CHECKING:
    from abm.model import GroupModel

_QUICKEST_POINT = 0.002
"""Seconds; a first guess of whether workers will pay."""
_FRUITLESS_TRIES = 3


def sweep(
    scenario: ScenarioLike,
    axes: Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    trials: int | None = None,
    seed: int | None = None,
    exact: bool = False,
    precision: float | None = None,
    plot: Sequence[str] | None = None,
    also: Formats = None,
    workers: int | None = None,
    executor: Executor | None = None,
    model: "type[GroupModel] | None" = None,
    progress: Progress | None = None,
) -> SweepResult:
    """Run every point of a scenario's [sweep] table.

    Parameters
    ----------
    scenario
        Anything that `abm.load` takes.
    axes
        Entries to add to [sweep], or to replace there. None removes one.
    out, overwrite
        A folder in which each point is saved as it finishes, so that the same call goes on from
        there; and whether to replace another sweep in it, or to redo this one if it is finished.
    precision
        The standard error to bring each loss down to, in place of `trials`.
    plot
        The columns to draw. Left out: loss.
    also
        `pdf`, `svg` or a list of both, to save each plot in `out` in that format too.
    trials, seed, exact, workers, executor, model, progress
        As for `run`.

    Examples
    --------
    >>> table = abm.sweep("condorcet-jury", {"members.jurors.count": [1, 3]}, exact=True).to_frame()
    >>> table.query("rule == 'majority'")["loss"].round(3).tolist()
    [0.25, 0.156]
    """
    scenario, also = load(scenario).using(model), formats(also)
    if trials is not None and precision is not None:
        raise InputError("trials: clashes with precision, which sets them; give only one")
    # What the caller fixes overrides the file.
    changes: dict[str, Any] = {} if seed is None else {"seed": None}
    changes |= {} if trials is None else dict.fromkeys(("trials", "exact", "precision"))
    changes |= dict(axes or {}) | ({"plot": plot} if plot else {})
    if exact or precision is not None:
        changes |= {"exact": exact or None, "precision": precision}
    plan = Plan(scenario, changes)
    remark_on_sampling(plan.options.exact, trials, None if plan.options.scattered else seed)
    with TemporaryDirectory() as scratch, store.opened(Path(out or scratch), overwrite) as kept:
        if seed is None and scenario.seed is None and kept.identity:
            seed = kept.identity.get("seed")
        base = scenario.model_copy(update={"sweep": None}).seeded(trials, seed)
        tables = [base.to_dict(), plan.table]
        classes = classes_named(*tables)
        own_code = bool(classes) or not _is_plain_data(tables)
        runner = PointRunner(base, plan.options.exact, plan.options.precision, classes, own_code)
        sweep_run = _SweepRun(plan, runner, kept, overwrite, progress)
        sweep_run.run(workers, executor)
        result = saved.write(kept, sweep_run.about(), sweep_run.failures)
        result = replace(result, sources=sweep_run.repeat.files)
        result = result.draw(also) if out else replace(result, table=result.to_frame(), folder=None)
    if failed := len(sweep_run.failures):
        warnings.warn(f"{failed:,} of {plan.size:,} points failed; see `failures`", stacklevel=2)
    return result


class _SweepRun:
    """Works through the points that the store lacks."""

    def __init__(
        self,
        plan: Plan,
        runner: PointRunner,
        kept: store.Store,
        overwrite: bool,
        progress: Progress | None,
    ) -> None:
        self.plan, self.runner, self.kept = plan, runner, kept
        self.progress = progress or (lambda done, total: None)
        self.identity = _identity(plan, runner)
        self.settled = bytearray(plan.size)
        self.resumed = kept.holds(self.identity)
        if self.resumed and f'"{UNKNOWN}"' in json.dumps(self.identity):
            remark("No point is reused, as your code holds an object that cannot be compared.")
            self.resumed = False
        elif self.resumed:
            finished = kept.finished(plan.size)
            self.resumed = not (overwrite and all(finished))
            self.settled = finished if self.resumed else self.settled
        self.done = self.reused = self.settled.count(1)
        self.failures: list[dict[str, Any]] = []
        self.remarks = Counter[str]()

    def run(self, workers: int | None, executor: Executor | None) -> None:
        base, folder, read = self.runner.base, self.kept.folder, dict[str, str]()
        for number, point in enumerate(self.plan.points(base.seed)):
            with self.runner.noting_reads(read):
                self.remarks.update(self.runner.check(number, point))
            self.progress(self.done, self.plan.size)
        if not self.resumed:
            folder.clear()
            self.kept.begin(self.identity)
        self.kept.depend_on(read)
        repeatable = base.model_copy(update={"sweep": self.plan.table, "trials": base.trials})
        self.repeat = Repeat.of("sweep", repeatable, resolved=False, out="again").placed_in(folder)
        folder.write(self.repeat.files)
        deaths: list[int] = []
        while self.done < self.plan.size:
            try:
                self._work(workers, executor)
            except BrokenExecutor:
                # Fresh workers take over, unless they keep dying with nothing to show.
                deaths.append(self.done)
                if executor or deaths.count(self.done) == _FRUITLESS_TRIES:
                    raise

    def _pending(self) -> Iterator[tuple[int, Point]]:
        points = enumerate(self.plan.points(self.runner.base.seed))
        return ((number, point) for number, point in points if not self.settled[number])

    def _work(self, workers: int | None, executor: Executor | None) -> None:
        count, long = self.plan.size - self.done, []
        jobs = as_finished(self.runner, self._pending(), count, workers, executor, _QUICKEST_POINT)
        with closing(jobs):
            for _, outcome in jobs:
                self.kept.depend_on(outcome.read)
                if outcome.jobs:
                    long.append(outcome)
                else:
                    self._keep(outcome)
                self.progress(self.done, self.plan.size)
        # From here progress is counted in jobs, as one point may take hours.
        before, total = 0, sum(outcome.jobs for outcome in long)

        def progress(done: int, _: int) -> None:
            self.progress(before + done, total)

        for outcome in long:
            how = {"workers": workers, "executor": executor, "progress": progress}
            self._keep(self.runner.share_out(outcome, **how))
            before += outcome.jobs

    def _keep(self, outcome: Outcome) -> None:
        if outcome.rows:
            self.kept.add(outcome.number, outcome.rows)
        else:
            where = {"point": outcome.number + 1, "at": describe(outcome.point)}
            self.failures.append(where | {"error": outcome.failure})
        self.settled[outcome.number] = 1
        self.done += 1

    def about(self) -> dict[str, Any]:
        """The provenance, and all that the plots need besides the table."""
        base, options = self.runner.base, self.plan.options
        axes = [
            {
                "keys": list(axis.keys),
                "values": [[cell(row.get(key)) for key in axis.keys] for row in axis.rows],
                "log": axis.log,
                "span": [axis.span.start, axis.span.end] if axis.span and not axis.rows else None,
            }
            for axis in self.plan.axes
        ]
        return {
            "format": files.FORMAT,
            "title": base.title,
            "seed": base.seed,
            "points": self.plan.size,
            "design": options.design,
            "samples": options.samples,
            "exact": options.exact,
            "precision": options.precision,
            "plot": options.plot,
            "timed": base.is_timed,
            "axes": axes,
            "scenario": _as_json(base.to_dict(resolved=True)),
            "origin": origin(base),
            "descriptions": descriptions.of_classes(self.runner.classes),
            "plugins": self.identity["plug-ins"],
            "repeat": {
                "command": self.repeat.command,
                "remark": self.repeat.remark,
                "files": list(self.repeat.files),
            },
            "reused": self.reused,
            "notes": [
                x if count == self.plan.size else f"At {count:,} of the points: {x}"
                for x, count in self.remarks.most_common(20)
            ],
            "versions": files.versions(),
        }


def _identity(plan: Plan, runner: PointRunner) -> dict[str, Any]:
    """All that the figures depend on, so that two sweeps never mix in one table."""
    base, versions = runner.base, files.versions()
    apart = ("format", "title", "seed", "trials", "sweep")
    table = {key: x for key, x in plan.table.items() if key not in ("plot", "exact", "precision")}
    sampled = not (runner.exact or runner.precision)
    identity: dict[str, Any] = {
        "format": files.FORMAT,
        "release": versions["consensus-abm"],
        "software": [of_this_package(), *(x for name, x in versions.items() if name != "python")],
        "scenario": {key: value for key, value in base.to_dict().items() if key not in apart},
        "seed": base.seed,
        "trials": base.trials if sampled else None,
        "precision": "exact" if runner.exact else runner.precision,
        "points": [plan.keys, table],
        "plug-ins": {each.kind: fingerprint(each) for each in runner.classes},
    }
    # Edges may name members by their number in the file.
    if "edges" in json.dumps(_as_json([base.to_dict(), table])):
        identity["order of cohorts"] = [list(base.members), json.dumps(_as_json(table))]
    return dict(_as_json(identity))


def _is_plain_data(tables: object) -> bool:
    """Whether a file could hold them, with no function or other object of the user's."""
    try:
        json.dumps(tables)
    except TypeError:
        return False
    return True


def _as_json(data: object) -> Any:
    def stand_in(thing: Any) -> Any:
        if isinstance(thing, Settings):
            return {key: getattr(thing, key) for key in fields_of(type(thing))}
        return fingerprint(thing)

    return json.loads(json.dumps(data, default=stand_in))
