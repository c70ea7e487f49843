"""What a user's code depends on, so that a sweep never reuses a point that could have changed."""

import random
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

from abm.io import files
from abm.io.watching import PACKAGE, is_installed
from abm.scenario import plugins

UNKNOWN = "cannot be compared"
"""The fingerprint of what holds something that cannot be read, such as an open connection."""
_GLOBAL_GENERATORS = np.random.mtrand._rand, random._inst
"""SciPy's frozen distributions hold one, whose state differs in every process."""
_BOOKKEEPING = ("_abc_impl", "_datasets", "model_config")


@cache
def of_this_package() -> str:
    """Two installs of one release differ if they come from different commits."""
    sources = sorted(PACKAGE.rglob("*.py"))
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
    if any(value is each for each in _GLOBAL_GENERATORS):
        return []
    reduced = value.__reduce_ex__(4)
    return [list(each) if isinstance(each, Iterator) else each for each in reduced]


def _class_parts(cls: type) -> list[Any]:
    module = sys.modules.get(cls.__module__)
    if module and (cls.__module__ == "builtins" or is_installed(getattr(module, "__file__", ""))):
        return [cls.__qualname__, module]
    parts: list[Any] = [cls.__qualname__, cls.__bases__]
    for plugin in plugins.files_for([cls])[0]:
        parts += [plugin.source, sorted(plugin.read.values())]
    for name, value in vars(cls).items():
        if isinstance(value, FunctionType) or not (name.startswith("__") or name in _BOOKKEEPING):
            parts.append((name, value))
    if issubclass(cls, BaseModel):
        for name, field in (cls.model_fields | cls.__private_attributes__).items():
            parts.append((name, field.get_default(), field.default_factory))
    return parts


def _function_parts(function: FunctionType) -> list[Any]:
    if is_installed(function.__code__.co_filename):
        return [function.__code__, getattr(function, "__wrapped__", None)]
    codes = list(_nested(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    # A module of the user's own may have been changed since it was read, or import another.
    own = [x for x in (*used, *map(sys.modules.get, names)) if _is_own_module(x)]
    used += [vars(module)[name] for module in own for name in names if name in vars(module)]
    return [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        vars(function),
        *used,
    ]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _is_own_module(value: object) -> bool:
    source = getattr(value, "__file__", None) if isinstance(value, ModuleType) else None
    return source is not None and not is_installed(source)
