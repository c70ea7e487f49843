"""What a user's code depends on, so that a sweep never reuses a point that could have changed."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from hashlib import sha256
from importlib.util import source_from_cache
from inspect import currentframe
from pathlib import Path
from traceback import walk_stack
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

from abm.io import files

UNKNOWN = "cannot be compared"
"""The fingerprint of what holds something that cannot be read, such as an open connection."""
_PACKAGE = Path(__file__).resolve().parents[2]
_LIBRARIES = tuple(f"{x}{os.sep}" for x in (_PACKAGE, sysconfig.get_path("stdlib")))
_BOOKKEEPING = ("_abc_impl", "_datasets", "model_config")
_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


@cache
def of_this_package() -> str:
    """Two installs of one release differ if they come from different commits."""
    sources = sorted(_PACKAGE.rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def fingerprint(thing: object) -> str:
    """Of a class, function or object: its code, its defaults and all the values that it names."""
    digest, seen = sha256(), dict[int, object]()

    def take(value: object) -> None:
        if value is None or isinstance(value, str | int | float | complex | bytes):
            digest.update(value if isinstance(value, bytes) else repr(value).encode())
        elif isinstance(value, tuple) or id(value) not in seen:
            seen[id(value)] = value  # held, so that no other object gets its id
            digest.update(b"(" + type(value).__name__.encode())
            for part in _parts(value):
                take(part)
            digest.update(b")")
        else:
            digest.update(b"again")

    try:
        take(thing)
    except Exception:  # an object may refuse to be taken apart in any way
        return UNKNOWN
    return digest.hexdigest()[:16]


def _parts(value: Any) -> list[Any]:
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, list | tuple | dict):
        return list(value.items() if isinstance(value, dict) else value)
    if isinstance(value, np.ndarray):
        return [
            value.dtype.str,
            value.shape,
            value.tolist() if value.dtype.hasobject else value.tobytes(),
        ]
    if isinstance(value, ModuleType):
        source = getattr(value, "__file__", None)
        return [
            value.__name__,
            str(vars(value).get("__version__")),
            source and files.digest(Path(source)),
        ]
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, BaseModel):
        return [type(value), dict(value), value.__pydantic_private__]
    if hasattr(value, "__wrapped__"):
        if hasattr(value, "cache_clear"):
            value.cache_clear()  # so that it reads any file again, where we can see it do so
        return [value.__wrapped__]
    if isinstance(value, np.ufunc):
        return [value.__name__]
    reduced = value.__reduce_ex__(4)
    return [list(each) if isinstance(each, Iterator) else each for each in reduced]


def _class_parts(cls: type) -> list[Any]:
    module = sys.modules.get(cls.__module__)
    if module and (cls.__module__ == "builtins" or _is_installed(getattr(module, "__file__", ""))):
        return [cls.__qualname__, module]
    parts: list[Any] = [cls.__qualname__, cls.__bases__]
    for name, value in vars(cls).items():
        if isinstance(value, FunctionType) or not (name.startswith("__") or name in _BOOKKEEPING):
            parts.append((name, value))
    if issubclass(cls, BaseModel):
        for name, field in (cls.model_fields | cls.__private_attributes__).items():
            parts.append((name, field.get_default(), field.default_factory))
    return parts


def _function_parts(function: FunctionType) -> list[Any]:
    if _is_installed(function.__code__.co_filename):
        return [function.__code__, getattr(function, "__wrapped__", None)]
    codes = list(_nested(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    # A module of the user's own may have been changed since it was read, or import another.
    own = [x for x in (*used, *map(sys.modules.get, names)) if _is_own_module(x)]
    used += [vars(module)[name] for module in own for name in names if name in vars(module)]
    if {"environ", "getenv"} & set(names):
        used += [os.getenv(x) for code in codes for x in code.co_consts if isinstance(x, str)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *used]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _is_own_module(value: object) -> bool:
    source = getattr(value, "__file__", None) if isinstance(value, ModuleType) else None
    return source is not None and not _is_installed(source)


def _is_installed(path: str | None) -> bool:
    path = path or ""
    return path.startswith((*_LIBRARIES, "<frozen")) or f"-packages{os.sep}" in path


@contextmanager
def noting_reads(found: dict[str, str | None]) -> Iterator[None]:
    """Put in `found` the digest of each file that is read meanwhile; None for one not there."""
    _listen()
    token = _opened.set(paths := set[str]())
    try:
        yield
    finally:
        _opened.reset(token)
        found |= {path: files.digest(Path(path)) for path in paths}


@cache
def _listen() -> None:
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or (paths := _opened.get()) is None:
        return
    writes = event == "open" and arguments[2] & os.O_WRONLY
    if writes or not isinstance(arguments[0], str | bytes | os.PathLike):
        return
    path = str(Path(os.fsdecode(arguments[0])).absolute())
    if _is_installed(path) or path.startswith(("/proc/", "/sys/", "/dev/")):
        return
    callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    if not any(name.startswith(("numba.", "abm.numerics.")) for name in callers):
        compiled = path.endswith(".pyc") and Path(path).parent.name == "__pycache__"
        paths.add(source_from_cache(path) if compiled else path)
