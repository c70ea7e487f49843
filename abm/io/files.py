"""Reading users' files, and writing ours without harming theirs."""

import json
import logging
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from hashlib import file_digest
from itertools import islice
from math import isfinite
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from abm.config.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
"""The version of every format that we write."""
NEWER = "from a newer release; upgrade consensus-abm"
_inputs: set[Path] = set()


# It logs what `decode` goes on to report properly.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def read_text(path: Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes, saved by any usual editor or spreadsheet."""
    try:
        with path.open("rb") as file:
            # In pieces, since one read would set aside the whole limit for the smallest file.
            pieces = iter(lambda: file.read(2**20), b"")
            data = b"".join(islice(pieces, limit // 2**20 + 1))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit // 2**20} MB")
    return decode(data, str(path))


def decode(data: bytes, source: str) -> str:
    """Text from UTF-8, UTF-16 or Windows-1252 bytes."""
    # It tries these in order after a byte-order mark. Statistical detectors misread short UTF-8.
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    known = str(found.original_encoding).startswith(("utf", "cp1252"))
    if found.unicode_markup and (found.contains_replacement_characters or not known):
        raise InputError(f"{source}: is not text in a known encoding; save it as UTF-8")
    return found.unicode_markup or ""


def check_format(version: int, source: object, latest: int = FORMAT) -> None:
    """Refuse what a later release wrote."""
    if version > latest:
        raise InputError(f"{source}: format: is {version}, {NEWER}")


def note_input(path: Path) -> None:
    """Remember that the user gave us this file, so that no result replaces it."""
    _inputs.add(path.resolve())


def is_input(path: Path) -> bool:
    """Whether it was read as a scenario, a plug-in or a table."""
    return path.resolve() in _inputs and path.exists()


def digest(path: Path) -> str | None:
    """Of a file's bytes; None if it is no file that can be read."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def check_writable(folder: Path) -> None:
    """Fail before the work and not after it, with the system's own reason."""
    try:
        with TemporaryFile(dir=folder):
            pass
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None


def to_json(data: Any) -> str:
    """Strict JSON: a NaN or an infinity is our bug, and must not reach a user's parser."""
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def as_json_data(data: Any) -> Any:
    """A user's values as JSON can hold them: arrays become lists, and NaN becomes None."""
    data = data.tolist() if hasattr(data, "tolist") else data
    if isinstance(data, dict):
        return {str(key): as_json_data(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [as_json_data(value) for value in data]
    return None if isinstance(data, float) and not isfinite(data) else data


def to_csv(frame: "pd.DataFrame") -> str:
    """CSV in which text that a spreadsheet would run as a formula is marked as text."""

    def defuse(cell: Any) -> Any:
        formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if formula else cell

    safe = frame.rename(columns=defuse)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(defuse)
    return safe.to_csv(index=False, lineterminator="\n")


def safe_name(name: str) -> str:
    """A user's word as part of a file's name."""
    return re.sub(r"[^\w-]", "_", name)


def write_file(path: Path, content: str | bytes | Iterable[str]) -> None:
    """Write bytes or UTF-8, whole or not at all: a crash or a full disk leaves no half file."""
    draft = path.with_name(f".{path.name}.part")
    try:
        pieces = [content] if isinstance(content, str | bytes) else content
        with draft.open("wb") as file:
            for piece in pieces:
                file.write(piece.encode() if isinstance(piece, str) else piece)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def versions() -> dict[str, str]:
    """The software that a result depends on."""
    from importlib.metadata import version

    packages = ("consensus-abm", "mesa", "numpy", "scipy", "numba", "networkx")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
