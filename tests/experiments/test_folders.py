"""--overwrite replaces or removes just the files that we wrote, and never an input."""

import errno
import os
import shutil
from pathlib import Path

import pytest

import abm

SCENARIO = "# mine\nseed = 1\ntrials = 100\nmembers.a = { count = 3, accuracy = 0.7 }\n"
COMMANDS = {
    "run": ("run", "scenario.toml"),
    "sweep": ("sweep", "scenario.toml", "--vary", "world.prior=0.3,0.5"),
    "design": ("design", "scenario.toml", "--vary", "members.a.count=1,3", "--loss", 0.3),
    "evidence": ("evidence", "scenario.toml"),
}
HERE = ("--out", ".", "--overwrite")


def contents(*names):
    return {name: Path(name).read_bytes() for name in names}


def test_the_users_own_files_survive_every_command(cli):
    Path("scenario.toml").write_text(SCENARIO)
    for name in ("loss.pdf", "loss.png", "gain.png"):
        Path(name).write_text("mine")
    before = contents("scenario.toml", "loss.pdf", "loss.png", "gain.png")
    for name, command in COMMANDS.items():
        done = cli(*command, *HERE)
        assert done.status == 0 and "the new one is scenario-2.toml" in done.err, name
        assert contents(*before) == before
    assert "abm evidence scenario-2.toml" in Path("report.html").read_text("utf-8")
    assert {x.name for x in Path().glob("*.png")} == {"loss.png", "gain.png", "evidence.png"}
    assert not Path("sweep.json").exists()


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_table_of_the_users_with_our_name_is_refused_before_the_work(cli, command):
    Path("scenario.toml").write_text(SCENARIO)
    Path("results.csv").write_text("mine")
    done = cli(*command, *HERE)
    assert (done.status, done.out) == (2, "") and "results.csv: was not written by abm" in done.err
    assert sorted(x.name for x in Path().iterdir()) == ["results.csv", "scenario.toml"]


@pytest.mark.parametrize("listed", [True, False], ids=["listed", "as 0.1.0 left it"])
def test_an_earlier_runs_plots_go_but_an_edited_file_stays(cli, listed):
    assert cli("run", "learning-weights", "--trials", 20, "--out", "o").status == 0
    if not listed:
        Path("o/.abm-files.json").unlink()
    Path("o/weights.png").write_text("retouched")
    assert cli("run", "quorum", "--exact", "--out", "o", "--overwrite").status == 0
    assert not Path("o/learning.png").exists() and Path("o/weights.png").read_text() == "retouched"
    assert abm.load("o/scenario.toml").title == abm.load("quorum").title


def test_a_file_that_we_wrote_is_kept_once_it_is_an_input(cli):
    cli("run", "quorum", "--trials", 10, "--votes", "votes.csv", "--cases", 30)
    cli("fit", "votes.csv", "--out", "o")
    before = contents("o/scenario.toml", "o/panel.json", "o/recruits.toml")
    assert cli("run", "o/scenario.toml", "--trials", 10, "--out", "o", "--overwrite").status == 0
    assert cli("decide", "o", "votes.csv", "--out", "o", "--overwrite").status == 0
    refused = cli("run", "o/scenario.toml", "--votes", "o/scenario.toml", "--overwrite")
    assert refused.status == 2 and "is an input" in refused.err
    assert contents(*before) == before and Path("o/results.csv").exists()


def test_a_stored_sweep_can_be_replaced(cli):
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/sweep", "o")
    assert cli("redraw", "o").status == 0
    assert (
        cli("sweep", "quorum", "--exact", "--vary=world.prior=.1", "--out=o", "--overwrite").status
        == 0
    )


@pytest.mark.parametrize("command", [COMMANDS["run"], COMMANDS["sweep"]], ids=["run", "sweep"])
def test_a_read_only_folder_is_named_with_its_true_cause(cli, monkeypatch, command):
    def refuse(dir):  # root may write anywhere, so the system's answer is played here
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), f"{dir}/tmp123")

    Path("scenario.toml").write_text(SCENARIO)
    monkeypatch.setattr("abm.io.files.TemporaryFile", refuse)
    done = cli(*command, "--out", "o")
    assert done.status == 1 and done.err.startswith("error: o: Read-only file system; choose")


def test_a_failed_write_names_the_file_and_not_its_draft(cli):
    Path("votes.csv").mkdir()
    done = cli("run", "quorum", "--trials", 10, "--votes", "votes.csv", "--overwrite")
    assert (done.status, done.err) == (1, "error: votes.csv: Is a directory\n")


def test_an_edited_table_is_refused_and_an_edited_scenario_kept(cli):
    cli("run", "quorum", "--trials", 10, "--votes", "votes.csv", "--cases", 30)
    fit = ("fit", "votes.csv", "--out", "o", "--overwrite")
    cli(*fit)
    Path("o/recruits.toml").write_text("# mine")
    assert cli(*fit).status == 0 and Path("o/recruits.toml").read_text() == "# mine"
    Path("o/members.csv").write_text("mine")
    assert "members.csv: has been edited" in cli(*fit).err
    assert (
        "one of the results" in cli("run", "quorum", "--votes", "r/results.csv", "--out", "r").err
    )
