"""Whatever stops a sweep, the same command ends with the table of an unbroken one."""

import os
import resource
import signal
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from processes import ended, started, until, workers_of

import abm
from abm.experiments.sweep.saved import SweepResult

# Each point leaves a note of the process that ran it, and dawdles or fails if told to.
PLUGIN = """
import os, time
from pathlib import Path
import abm

class Scripted(abm.Rule):
    kind = "scripted"
    votes_only = True
    folder: str

    def ballot(self, opinion, skill, task):
        return opinion.vote

    def prepare(self, group):
        folder = Path(self.folder)
        (folder / "notes" / f"{os.getpid()} {group.task.prior}").touch()
        time.sleep(0.1 * (folder / "slow").exists())
        if (folder / "fail").exists() and group.task.prior == 0.25:
            raise RuntimeError("told to fail")
        return self
"""
SCENARIO = """
seed = 1
trials = 100
rules = [{{ rule = "scripted", folder = "{}" }}]
members.a = {{ count = 3, accuracy = 0.7 }}
sweep.world.prior = {{ from = 0, to = 1, steps = 201 }}
"""
COMMAND = ("sweep", "s.toml", "--plugin", "plugin.py", "--out", "out")


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr(SweepResult, "plots", lambda self: {})


@pytest.fixture
def unbroken(cli, tmp_path):
    Path("plugin.py").write_text(PLUGIN)
    Path("s.toml").write_text(SCENARIO.format(tmp_path))
    Path("notes").mkdir()
    assert cli(*COMMAND[:-1], "unbroken", "--workers", 1).status == 0
    forget_notes()
    return Path("unbroken/results.csv").read_text()


def notes(process=""):
    return list(Path("notes").glob(f"{process} *" if process else "*"))


def forget_notes():
    for note in notes():
        note.unlink()


def table():
    return Path("out/results.csv").read_text()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_a_stopped_sweep_resumes_and_locks_out_others_meanwhile(cli, unbroken, stop):
    Path("slow").touch()
    with started(*COMMAND, "--workers", 2) as sweep:
        until(lambda: len(notes(sweep.pid)) > 4 and workers_of(sweep))
        refused, (worker,) = cli(*COMMAND, "--overwrite"), workers_of(sweep)
        assert refused.status == 2 and "another sweep is writing" in refused.err
        finished = {note.name.split()[1] for note in notes(sweep.pid)}
        until(lambda: len(notes(sweep.pid)) > len(finished))
        sweep.send_signal(stop)
        until(lambda: ended(worker))
        assert "Traceback" not in sweep.communicate()[1]
        assert sweep.returncode == (130 if stop == signal.SIGINT else -9)
    Path("slow").unlink()
    forget_notes()
    assert cli(*COMMAND, "--workers", 1).status == 0
    assert table() == unbroken
    assert not finished & {note.name.split()[1] for note in notes()}


def test_a_sweep_outlives_a_dead_worker(unbroken):
    Path("slow").touch()

    def kill_a_busy_worker(done, total):
        for worker in workers_of(psutil.Process()):
            if notes(worker.pid) and Path("slow").exists():
                worker.kill()
                Path("slow").unlink()

    abm.sweep("s.toml", out="out", workers=2, progress=kill_a_busy_worker)
    assert not Path("slow").exists()
    assert table() == unbroken


def test_a_full_disk_is_explained_and_loses_nothing(cli, unbroken):
    with started(*COMMAND, "--workers", 1) as sweep:
        until(notes)
        sweep.rlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
        message = sweep.communicate()[1]
    assert sweep.returncode == 1 and "make room" in message and "Traceback" not in message
    tried = len(notes())
    forget_notes()
    assert cli(*COMMAND, "--workers", 1).status == 0
    assert table() == unbroken and len(notes()) == 201 - (tried - 1)


def test_a_failed_point_is_reported_and_tried_again(cli, unbroken):
    Path("fail").touch()
    failed = cli(*COMMAND)
    assert failed.status == 1 and "(world.prior = 0.25) failed: RuntimeError: told" in failed.out
    assert len(pd.read_csv("out/results.csv")) == 200
    assert list(pd.read_csv("out/failures.csv")["point"]) == [51]
    Path("fail").unlink()
    forget_notes()
    assert cli(*COMMAND).status == 0
    assert table() == unbroken and len(notes()) == 1 and not Path("out/failures.csv").exists()


def test_a_different_sweep_is_refused_until_it_may_overwrite(cli, unbroken):
    same = (*COMMAND[:-1], "unbroken")
    for change, part in (
        (("--seed", 2), "seed"),
        (("--trials", 5), "trials"),
        (("--exact",), "trials, precision"),
        (("--set", "members.a.count=5"), "scenario"),
        (("--vary", "world.prior=0.5"), "points"),
    ):
        refused = cli(*same, *change)
        assert refused.status == 2 and f"a different sweep (in its {part})" in refused.err
    assert cli(*same, "--set", "title=Renamed", "--plot", "power").status == 0
    Path("plugin.py").write_text(PLUGIN.replace("return opinion.vote", "return -opinion.vote"))
    assert "(in its plug-ins)" in cli(*same).err
    assert cli(*same, "--overwrite", "--vary", "world.prior=2").status == 2
    assert Path("unbroken/results.csv").read_text() == unbroken and not notes()
    assert cli(*same, "--overwrite", "--vary", "world.prior=0.5").status == 0
    assert len(pd.read_csv("unbroken/results.csv")) == 1
    assert "is not empty" in cli(*COMMAND[:-1], ".").err


def test_a_sweep_with_no_seed_resumes_with_the_one_that_it_drew(tmp_path):
    scenario = {"trials": 100, "members": {"a": {"accuracy": 0.7}}}
    axes = {"design": "sobol", "samples": 8, "world.prior": {"from": 0, "to": 1}}

    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        abm.sweep(scenario, axes, out=tmp_path, progress=interrupt)
    resumed = abm.sweep(scenario, axes, out=tmp_path)
    assert resumed.to_frame().equals(
        abm.sweep(scenario, axes, seed=resumed.about["seed"]).to_frame()
    )


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_figures(cli, unbroken):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    quiet = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, **local, **quiet) as cluster:
        remote = ("--scheduler", cluster.scheduler_address)
        Path("slow").touch()
        with started(*COMMAND, *remote) as sweep:
            until(lambda: len(notes()) > 6)
            assert not notes(sweep.pid)
            victim = int(notes()[0].name.split()[0])
            assert victim in [nanny.pid for nanny in cluster.workers.values()]
            os.kill(victim, signal.SIGKILL)
            Path("slow").unlink()
            assert "Traceback" not in sweep.communicate()[1] and sweep.returncode == 0
        assert table() == unbroken
        run = ("run", "s.toml", "--plugin", "plugin.py", "--trials", 5e7, "--json")
        assert cli(*run, *remote).out == cli(*run).out != ""


def test_a_senseless_scheduler_address_is_bad_input(cli):
    pytest.importorskip("distributed")
    refused = cli("sweep", "prior-and-costs", "--out", "out", "--scheduler", "carrier-pigeon://")
    assert refused.status == 2 and "cannot connect" in refused.err and not Path("out").exists()
