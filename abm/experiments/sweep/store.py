"""A sweep's finished points, kept so that no crash can lose or garble them."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from abm.config.errors import InputError
from abm.io import files, watching
from abm.io.folder import OF_A_SWEEP, Folder

NAME = "points.sqlite"
_AFRESH = "choose another folder, or pass --overwrite to replace it"
_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE;  -- the system frees this lock however we die
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS sweep (identity TEXT);
CREATE TABLE IF NOT EXISTS points (number INTEGER PRIMARY KEY, header TEXT, rows TEXT);
CREATE TABLE IF NOT EXISTS inputs (source TEXT, digest TEXT, UNIQUE (source, digest));
COMMIT;
"""

Row = dict[str, Any]


@contextmanager
def opened(folder: Path, overwrite: bool) -> Iterator["Store"]:
    """The folder's store, which no other sweep can open meanwhile."""
    path, existed = folder / NAME, folder.exists()
    is_new = not path.exists()
    claimed = Folder(folder, overwrite or not is_new, OF_A_SWEEP)
    database, unused = None, False
    try:
        database = sqlite3.connect(path, timeout=0, isolation_level=None)
        database.executescript(_SET_UP)
        store = Store(database, claimed, overwrite)
        try:
            yield store
        finally:
            unused = is_new and store.identity is None
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            cure = "wait for it, or choose another folder"
            raise InputError(f"{folder}: another sweep is writing here; {cure}") from None
        if error.sqlite_errorname.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise InputError(f"{path}: is damaged ({error}); choose another folder") from None
        if error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
            path.open("ab").close()  # SQLite hides the system's reason, and this does not
            raise OSError(f"{path}: {error}; choose a place that you may use") from None
        full = error.sqlite_errorname in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
        cure = "make room" if full else "check the disk, and that it supports file locks"
        raise OSError(f"{path}: {error}; {cure}, then repeat the command to go on") from None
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

    def __init__(self, database: sqlite3.Connection, folder: Folder, overwrite: bool) -> None:
        self._database, self.folder, self._overwrite = database, folder, overwrite
        found = database.execute("SELECT identity FROM sweep").fetchone()
        self.identity: dict[str, Any] | None = found and json.loads(found[0])
        """All that the figures depend on."""

    def holds(self, identity: dict[str, Any]) -> bool:
        """Whether this sweep has begun here. Another is refused, unless it may be overwritten."""
        if (old := self.identity) is None:
            return False
        parts = [key for key in identity | old if identity.get(key) != old.get(key)]
        for source, digest in self._database.execute("SELECT source, digest FROM inputs"):
            if watching.digest(source) != digest:
                parts.append(source)
        if not parts or self._overwrite:
            return not parts
        files.check_format(old["format"], self.folder.path)
        difference = ", ".join(parts[:10])
        raise InputError(
            f"{self.folder.path}: holds a different sweep (in its {difference}); {_AFRESH}"
        )

    def begin(self, identity: dict[str, Any]) -> None:
        """Forget any earlier sweep."""
        with self._database:
            self._database.execute("BEGIN")
            for table in ("points", "sweep", "inputs"):
                self._database.execute(f"DELETE FROM {table}")
            self._database.execute("INSERT INTO sweep VALUES (?)", [json.dumps(identity)])
        self.identity = identity

    def depend_on(self, reads: watching.Reads) -> None:
        """Note what the user's code read. If any of it changes, this is another sweep."""
        if reads:
            self._database.executemany("INSERT OR IGNORE INTO inputs VALUES (?, ?)", reads.items())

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
