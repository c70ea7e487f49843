"""A sweep's finished points, kept so that no crash can lose or garble them."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from abm.config.errors import InputError
from abm.io import files

NAME = "points.sqlite"
_AFRESH = "choose another folder, or pass --overwrite to replace it"
_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE;  -- the system frees this lock however we die
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS sweep (identity TEXT);
CREATE TABLE IF NOT EXISTS points (number INTEGER PRIMARY KEY, header TEXT, rows TEXT);
COMMIT;
"""

Row = dict[str, Any]


@contextmanager
def opened(folder: Path, overwrite: bool) -> Iterator["Store"]:
    """The folder's store, which no other sweep can open meanwhile."""
    path, existed = folder / NAME, folder.exists()
    files.claim_folder(folder, overwrite or path.exists())
    database, unused = None, False
    try:
        database = sqlite3.connect(path, timeout=0, isolation_level=None)
        database.executescript(_SET_UP)
        store = Store(database, folder, overwrite)
        try:
            yield store
        finally:
            unused = store.identity is None
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            cure = "wait for it, or choose another folder"
            raise InputError(f"{folder}: another sweep is writing here; {cure}") from None
        if error.sqlite_errorname.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise InputError(f"{path}: is damaged ({error}); choose another folder") from None
        cure = "make room, then repeat the command to go on from here"
        raise OSError(f"{path}: {error}; {cure}") from None
    finally:
        if database:
            database.close()
        if unused:  # a refused sweep leaves nothing behind
            path.unlink()
            with suppress(OSError):
                if not existed:
                    folder.rmdir()


class Store:
    """Each point is one transaction."""

    def __init__(self, database: sqlite3.Connection, folder: Path, overwrite: bool) -> None:
        self._database, self.folder, self._overwrite = database, folder, overwrite
        found = database.execute("SELECT identity FROM sweep").fetchone()
        self.identity: dict[str, Any] | None = found and json.loads(found[0])
        """All that the figures depend on."""

    def holds(self, identity: dict[str, Any]) -> bool:
        """Whether this sweep has begun here. Another is refused, unless it may be overwritten."""
        if self.identity is None or self.identity == identity or self._overwrite:
            return self.identity == identity
        files.check_format(self.identity["format"], self.folder)
        parts = [
            key for key in identity | self.identity if identity.get(key) != self.identity.get(key)
        ]
        raise InputError(
            f"{self.folder}: holds a different sweep (in its {', '.join(parts)}); {_AFRESH}"
        )

    def begin(self, identity: dict[str, Any]) -> None:
        """Forget any earlier sweep."""
        with self._database:
            for statement in ("BEGIN", "DELETE FROM points", "DELETE FROM sweep"):
                self._database.execute(statement)
            self._database.execute("INSERT INTO sweep VALUES (?)", [json.dumps(identity)])
        self.identity = identity

    def finished(self, size: int) -> bytearray:
        """1 for each point that is done."""
        done = bytearray(size)
        for (number,) in self._database.execute("SELECT number FROM points"):
            done[number] = 1
        return done

    def add(self, number: int, rows: list[Row]) -> None:
        """Keep one point."""
        header = list(dict.fromkeys(name for row in rows for name in row))
        cells = [[row.get(name) for name in header] for row in rows]
        values = (number, json.dumps(header), json.dumps(cells))
        self._database.execute("INSERT INTO points VALUES (?, ?, ?)", values)

    def columns(self) -> list[str]:
        """Those of every point, in an order that does not depend on which finished first."""
        headers = dict.fromkeys(self._database.execute("SELECT header FROM points ORDER BY number"))
        return list(dict.fromkeys(name for (header,) in headers for name in json.loads(header)))

    def rows(self) -> Iterator[Row]:
        """In order of point."""
        for header, rows in self._database.execute(
            "SELECT header, rows FROM points ORDER BY number"
        ):
            names = json.loads(header)
            for cells in json.loads(rows):
                yield dict(zip(names, cells, strict=True))
