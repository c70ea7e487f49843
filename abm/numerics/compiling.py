"""`compiled`: Numba's `njit`, made to heed Ctrl-C, and with a cache that many processes can share.

Numba chooses the folder: NUMBA_CACHE_DIR, else `__pycache__`, else the user's own cache folder.
"""

import hashlib
import pickle
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile on first use. Write `@compiled`, or `@compiled(...)` with options of `njit`."""
    if function is None:
        return partial(compiled, **options)
    usual = {"nopython": True, "nogil": True, "error_model": "numpy"}
    dispatcher = _Dispatcher(function, locals={}, targetoptions=usual | options)
    # With no folder to write in, each process compiles for itself. A shared temporary folder
    # would let other users plant code.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


def compiled_sources() -> dict[Path, bytes]:
    """Our files that hold compiled code. Any constant that it reads must be in one of them."""
    paths = sorted(Path(__file__).parents[1].rglob("[!.]*.py"))  # not editors' lock files
    sources = {path: path.read_bytes() for path in paths}
    return {path: x for path, x in sources.items() if b"@compiled" in x or b"from numba" in x}


_VERSIONS = f"{numba.__version__} {np.__version__}".encode()
# A function's machine code includes that of its callees, but Numba checks only its own file.
_STAMP = hashlib.sha256(b"".join([_VERSIONS, *compiled_sources().values()])).digest()


class _Dispatcher(CPUDispatcher):
    """A compiled function from which Ctrl-C always comes out as a KeyboardInterrupt."""

    def enable_caching(self) -> None:
        self._cache = _Cache(self.py_func)

    def compile(self, sig: Any) -> Any:
        # LLVM calls back into Python, where an exception is printed and then dropped.
        with _ctrl_c_put_off():
            return super().compile(sig)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        try:
            return CPUDispatcher.__call__(self, *arguments, **named)
        except SystemError as error:
            # Numba runs Python to return a tuple of arrays, and goes on if that is interrupted.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """Act on Ctrl-C only once the block has ended."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # nothing can raise KeyboardInterrupt here
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)


class _Cache(FunctionCache):
    """Numba's cache of one function, kept in our files."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{function.__module__}.{function.__name__}"
        # A plug-in may use `compiled` too, and its file is not among ours.
        stamp = _STAMP + repr(self._impl.locator.get_source_stamp()).encode()
        self._cache_file = _Files(Path(self.cache_path), name, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk should cost only the time to compile again
            super().save_overload(sig, data)


class _Files:
    """One file for each signature and processor, which is replaced whole.

    Numba numbers its files in an index, and two processes can give one number to different code.
    """

    def __init__(self, folder: Path, name: str, stamp: bytes) -> None:
        self._folder, self._name, self._stamp = folder, name, stamp

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        seal, code = content[:32], content[32:]
        return pickle.loads(code) if seal == self._seal(key, code) else None

    def save(self, key: Any, data: Any) -> None:
        code = dumps(data)
        draft = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            draft.write_bytes(self._seal(key, code) + code)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        # Without the bytecode, so that new code replaces the old and files do not pile up.
        signature, processor, _bytecode = key
        variant = repr((signature, processor, sys.implementation.cache_tag)).encode()
        return self._folder / f"{self._name}.{hashlib.sha256(variant).hexdigest()[:16]}.nbc"

    def _seal(self, key: Any, code: bytes) -> bytes:
        """Differs if the file is stale or damaged."""
        return hashlib.sha256(self._stamp + repr(key).encode() + code).digest()
