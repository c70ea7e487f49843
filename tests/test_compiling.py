"""Compiled code is never stale, needs no cache, and heeds Ctrl-C."""

import ast
import dis
import importlib
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import abm
from abm.numerics import kernels
from abm.numerics.compiling import compiled, compiled_sources

PACKAGE = Path(abm.__file__).parent
CALLEE = """
from abm.numerics.compiling import compiled
@compiled
def factor():
    return 2
"""
CALLER = """
from abm.callee import compiled, factor
@compiled
def scale(x):
    return factor() * x
"""
SCALE = "from abm.caller import scale; print(scale(5), len(scale.stats.cache_hits))"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """A copy of the package, in which one compiled function calls another in a second file."""
    copy = shutil.copytree(PACKAGE, tmp_path / "abm", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "callee.py").write_text(CALLEE)
    (copy / "caller.py").write_text(CALLER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    return copy


def printed(code):
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True).strip()


def test_code_is_reused_until_a_callee_in_another_file_changes(copy):
    assert printed(SCALE) == "10 0"
    assert printed(SCALE) == "10 1"
    files = set(copy.rglob("*.nbc"))
    (copy / "callee.py").write_text(CALLEE.replace("2", "3"))
    assert printed(SCALE) == "15 0"
    assert set(copy.rglob("*.nbc")) == files


def test_a_damaged_cache_is_replaced(copy):
    printed(SCALE)
    for file in copy.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:-100])
    assert printed(SCALE) == "10 0"
    assert printed(SCALE) == "10 1"


def test_it_runs_with_no_folder_to_write_in(copy, monkeypatch):
    # Root ignores permissions, so files stand where the folders would go.
    (copy / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(copy / "__pycache__"))
    assert printed(SCALE) == "10 0"
    assert not list(copy.rglob("*.nbc"))


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_it_runs_on_a_full_disk(copy):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert printed(limit + SCALE) == "10 0"
    assert not list((copy / "__pycache__").iterdir())


def test_two_processes_that_save_at_once_keep_their_signatures_apart(copy):
    # The second does all its work just as the first is about to put its first file in place.
    race = """
import os, subprocess, sys
from abm.caller import factor, scale
factor()
replace = os.replace
def overtaken(*paths):
    os.replace = replace
    subprocess.check_call([sys.executable, "-c", "from abm.caller import scale; scale(0.25)"])
    replace(*paths)
os.replace = overtaken
scale(5)
print(os.replace is replace)
"""
    assert printed(race) == "True"
    both = "from abm.caller import scale; print(scale(0.25), scale(5), len(scale.stats.cache_hits))"
    assert printed(both) == "0.5 10 2"


def test_nothing_is_compiled_by_numbas_own_decorators():
    for path, source in compiled_sources().items():
        names = {x.name for x in ast.walk(ast.parse(source)) if isinstance(x, ast.alias)}
        assert not names & {"jit", "njit", "vectorize", "guvectorize"}, path


def test_compiled_code_reads_nothing_of_ours_that_the_stamp_leaves_out():
    stamped = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): ast.parse(source)
        for path, source in compiled_sources().items()
    }
    assert {
        "abm.numerics.kernels",
        "abm.sensors.lines",
        "abm.sensors.diffusion.wiener",
    } <= stamped.keys()
    for name, tree in stamped.items():
        unstamped = set()
        for node in tree.body:
            ours = isinstance(node, ast.ImportFrom) and node.module.startswith("abm")
            if ours and node.module not in stamped:
                unstamped |= {alias.asname or alias.name for alias in node.names}
        for thing in vars(importlib.import_module(name)).values():
            if hasattr(thing, "py_func") and thing.__module__ == name:
                steps = dis.get_instructions(thing.py_func)
                read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
                assert not unstamped & read, thing


@contextmanager
def ctrl_c_on_entering(function_name):
    """Press Ctrl-C once, just as a Python function of this name is called."""

    def watch(frame, event, _):
        if event == "call" and frame.f_code.co_name == function_name:
            sys.setprofile(None)
            signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)
        signal.signal(signal.SIGINT, handler)


def returning_a_tuple_of_arrays():
    arguments = np.ones(9, int), np.full(9, 0.5), 0.0
    kernels.convolve_coins(*arguments)
    with ctrl_c_on_entering("_numba_unpickle"):
        kernels.convolve_coins(*arguments)


def being_compiled():
    with ctrl_c_on_entering("_raw_object_cache_getbuffer"):
        compiled(lambda x: x + 1)(1)


@pytest.mark.parametrize("call", [returning_a_tuple_of_arrays, being_compiled])
def test_ctrl_c_in_a_compiled_call_is_a_keyboard_interrupt(call):
    with pytest.raises(KeyboardInterrupt):
        call()


@pytest.mark.parametrize(
    "command",
    [
        ["run"],
        ["sweep", "--vary", "world.prior=0.2,0.4", "--out", "out"],
        ["design", "--vary", "members.novices.count", "--loss", 0.01],
    ],
    ids=lambda command: command[0],
)
def test_ctrl_c_in_a_compiled_call_stops_a_command(cli, monkeypatch, command):
    monkeypatch.setattr(abm.GroupModel, "step", lambda model: returning_a_tuple_of_arrays())
    sampled = "learning.steps=2"
    finished = cli(*command, "experts-and-novices", "--set", sampled, "--workers", 1)
    assert (finished.status, finished.out) == (130, "")
    assert "Traceback" not in finished.err
