"""What users are told when a Dask cluster cannot do their work."""

import json
import subprocess
import sys
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from types import SimpleNamespace

import pytest
from processes import started, until

import abm
from abm.cli.cluster import _Cluster

pytest.importorskip("distributed")

NO_PACKAGE = "sys.modules['abm'] = None"
OTHER_RELEASE = "import abm.engine.parallel as p; p.RELEASE = '0.0.1'"
STUCK = """
import abm, pathlib, time
def step(model):
    pathlib.Path("begun").touch()
    time.sleep(600)
abm.GroupModel.step = step
"""
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
ENDLESS = ("run", "condorcet-jury", "--trials", 1e12)


class Cluster:
    """A scheduler and workers in processes of their own. Only workers need our package."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.file = folder / "scheduler.json"
        self.scheduler = self.start("dask_scheduler", NO_PACKAGE, "--port", "0")
        until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]

    def start(self, program, setup, *options):
        code = f"import sys\n{setup}\nfrom distributed.cli.{program} import main\nmain()"
        command = [sys.executable, "-c", code, "--scheduler-file", self.file, *LOOPBACK, *options]
        with (self.folder / program).open("w") as log:
            process = subprocess.Popen(command, cwd=self.folder, stderr=log)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def add_worker(self, setup=""):
        worker = self.start("dask_worker", setup, "--nthreads", "1", "--no-nanny")
        until(lambda: "Registered to" in (self.folder / "dask_worker").read_text())
        return worker


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


@pytest.mark.parametrize(
    ("setup", "complaint"),
    [(NO_PACKAGE, "No module named 'abm"), (OTHER_RELEASE, "runs consensus-abm 0.0.1")],
    ids=["no package", "other release"],
)
def test_an_unfit_worker_is_refused_whenever_it_joins(cluster, cli, setup, complaint):
    command = ("sweep", "prior-and-costs", "--out", "out", "--scheduler", cluster.address)
    with started(*command, cwd=cluster.folder) as sweep:
        assert "Waiting for the cluster" in sweep.stderr.readline()
        cluster.add_worker(setup)
        (message,) = sweep.stderr.readlines()
        assert sweep.wait() == 2 and complaint in message and "install" in message
    refused = cli(*command)
    assert refused.status == 2 and complaint in refused.err
    assert "the worker at tcp://127.0.0.1" in refused.err


def test_it_says_when_the_last_worker_and_then_the_scheduler_are_gone(cluster):
    worker = cluster.add_worker(STUCK)
    with started(*ENDLESS, "--scheduler", cluster.address) as run:
        until((cluster.folder / "begun").exists)
        worker.kill()
        assert "Waiting for the cluster" in run.stderr.readline()
        cluster.scheduler.kill()
        assert run.stderr.read() == f"error: lost the scheduler at {cluster.address}; run again\n"
        assert run.wait() == 1


def test_a_job_that_dask_forgets_ends_with_the_scheduler():
    forgetful = SimpleNamespace(submit=lambda *job: Future())
    client = SimpleNamespace(status="running", get_executor=lambda pure: forgetful)
    with _Cluster(client, "somewhere") as executor:
        job = executor.submit(int)
        client.status = "closed"
        with pytest.raises(CancelledError):
            job.result(timeout=60)
        with pytest.raises(CancelledError):
            executor.submit(int)


def test_any_executor_refuses_workers_of_another_release(monkeypatch):
    monkeypatch.setattr("abm.engine.parallel.RELEASE", "99.0")
    refusal = pytest.raises(abm.InputError, match=r"but this is 99\.0; install the same release")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, refusal:
        abm.sweep("prior-and-costs", executor=pool)
