"""Noting what a user's code reads while it runs: files, folders and environment variables."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from hashlib import sha256
from importlib.util import source_from_cache
from inspect import currentframe
from pathlib import Path
from traceback import walk_stack
from typing import Any

from abm.io import files

PACKAGE = Path(__file__).resolve().parents[1]
_STANDARD = (f"{sysconfig.get_path('stdlib')}{os.sep}", "<frozen")
_noted: ContextVar[set[str] | None] = ContextVar("noted", default=None)

Reads = dict[str, str]
"""The digest of each source, such as `file /data/rates.csv` or `variable RATE`."""


def is_installed(path: str | None) -> bool:
    """Whether a file is Python's, a library's or ours, and so not the user's."""
    path = path or ""
    return path.startswith((*_STANDARD, f"{PACKAGE}{os.sep}")) or f"-packages{os.sep}" in path


def digest(source: str) -> str:
    """Of a source as it is now; empty if it does not exist."""
    kind, _, name = source.partition(" ")
    if kind == "file":
        return files.digest(Path(name)) or ""
    if kind == "variable":
        found = os.environ.get(name)
    else:
        found = repr(sorted(x.name for x in Path(name).glob("*"))) if Path(name).is_dir() else None
    return "" if found is None else sha256(os.fsencode(found)).hexdigest()


@contextmanager
def noting_reads(reads: Reads) -> Iterator[None]:
    """Add to `reads` all that is read meanwhile."""
    _listen()
    token = _noted.set(sources := set[str]())
    try:
        yield
    finally:
        _noted.reset(token)
        reads |= {source: digest(source) for source in sources}


@cache
def _listen() -> None:
    sys.addaudithook(_note_path)
    os.environ.__class__ = _WatchedEnvironment  # Python has no audit event for this


class _WatchedEnvironment(os._Environ):
    def __getitem__(self, name: str) -> str:
        if (sources := _noted.get()) is not None:
            callers = (frame.f_code.co_filename for frame, _ in walk_stack(currentframe()))
            ours = __file__, *_STANDARD
            direct = next((x for x in callers if not x.startswith(ours) or "-packages" in x), None)
            if not is_installed(direct):
                sources.add(f"variable {name}")
        return super().__getitem__(name)


def _note_path(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect", "os.listdir", "os.scandir"):
        return
    if (sources := _noted.get()) is None or (event == "open" and arguments[2] & os.O_WRONLY):
        return
    if not isinstance(given := arguments[0] or ".", str | bytes | os.PathLike):
        return
    path, listing = Path(os.fsdecode(given)).absolute(), event.startswith("os.")
    if is_installed(f"{path}{os.sep}") or path.parts[1:2] in (("proc",), ("sys",), ("dev",)):
        return
    for frame, _ in walk_stack(currentframe()):
        module, code = frame.f_globals.get("__name__", ""), frame.f_code
        if module.startswith(("numba.", "abm.numerics.")):  # the cache of compiled code
            return
        if listing and module.startswith(("importlib", "_frozen_importlib")):
            return
        if code.co_name == "<module>" and module != "__main__" and is_installed(code.co_filename):
            return  # a library's settings, read as it is imported
        if code.co_filename.startswith(f"{PACKAGE}{os.sep}") and code.co_filename != __file__:
            break
    if path.parent.name == "__pycache__" and path.suffix == ".pyc":
        path = Path(source_from_cache(str(path)))
    sources.add(f"{'folder' if listing else 'file'} {path}")
