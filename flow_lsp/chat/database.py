"""The SQLite file of conversations: its tables, its version and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"Flow")
_TABLES = (
    """CREATE TABLE conversations (
        id TEXT PRIMARY KEY,
        title TEXT NOT NULL,
        updated REAL NOT NULL,
        state TEXT NOT NULL,
        turns INTEGER NOT NULL,
        usage TEXT NOT NULL
    )""",
    # The trace is last, so that reading the other columns does not page through it.
    """CREATE TABLE turns (
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        number INTEGER NOT NULL,
        turn TEXT NOT NULL,
        interactions TEXT NOT NULL,
        trace BLOB NOT NULL,
        PRIMARY KEY (conversation, number)
    )""",
)
_MARKS = (f"PRAGMA application_id = {_APPLICATION_ID}", f"PRAGMA user_version = {VERSION}")
_DEFINITIONS = "SELECT sql FROM sqlite_master"
_CODES = {
    sqlite3.SQLITE_BUSY: StatusCode.UNAVAILABLE,
    sqlite3.SQLITE_FULL: StatusCode.RESOURCE_EXHAUSTED,
    sqlite3.SQLITE_CORRUPT: StatusCode.DATA_LOSS,
}


class Database:
    """Threads and processes may share it. Without a path it is kept in memory."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.name = ":memory:" if path is None else os.path.expanduser(path)
        if not self.name or "\0" in self.name:  # SQLite would make a temporary file.
            raise invalid(f"a database needs the name of a file, not {self.name!r}")
        self._lock = threading.Lock()
        if self.name != ":memory:":
            with suppress(OSError):  # SQLite reports what is wrong with the path.
                Path(self.name).parent.mkdir(parents=True, exist_ok=True)
                Path(self.name).touch(0o600, exist_ok=False)
        with self._as_statuses():
            self._connection = sqlite3.connect(
                self.name, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        with self._as_statuses():
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA secure_delete = ON")
        with self.reading() as sql:
            if self._has_tables(sql):
                return
        with self.writing() as sql:
            if not self._has_tables(sql):  # Another process may have been first.
                for statement in (*_TABLES, *_MARKS):
                    sql.execute(statement)

    def _has_tables(self, sql: sqlite3.Connection) -> bool:
        """False for an empty file. Refuses another program's file, or a newer version's."""
        [owner], [version], [tables] = (
            sql.execute(query).fetchone()
            for query in (
                "PRAGMA application_id",
                "PRAGMA user_version",
                "SELECT count(*) FROM sqlite_master",
            )
        )
        if not (owner or version or tables):
            return False
        if not owner and _TABLES[0] in {row[0] for row in sql.execute(_DEFINITIONS)}:
            marks = " and ".join(f"`{pragma}`" for pragma in _MARKS)
            lost = "it has lost its schema version, as the copy that `.dump` makes does"
            raise self._refusal(f"{lost} (if that was {VERSION}, run {marks} on it)")
        if owner != _APPLICATION_ID:
            raise self._refusal("it is not a database of conversations")
        if version != VERSION:
            raise self._refusal(f"its schema version is {version}; we read version {VERSION}")
        return True

    def _refusal(self, cause: str) -> StatusException:
        return failure(StatusCode.FAILED_PRECONDITION, f"{self.name}: {cause}; it is left as it is")

    @contextmanager
    def reading(self, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
        with self._lock, self._as_statuses(), self._connection:
            self._connection.execute(begin)
            yield self._connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction: when the block ends, all its writes are on the disk, or none."""
        with self.reading("BEGIN IMMEDIATE") as sql:
            yield sql

    @contextmanager
    def _as_statuses(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            number = getattr(error, "sqlite_errorcode", 0) & 0xFF
            code = _CODES.get(number, StatusCode.FAILED_PRECONDITION)
            raise failure(code, f"{self.name}: {error}") from None

    def close(self) -> None:
        with self._lock:
            self._connection.close()
