"""A store in one SQLite file, which a thread of its own reads and writes."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from flow_lsp.base.status import StatusCode
from flow_lsp.runtime.journal.entries import VERSION, Due
from flow_lsp.runtime.journal.storage import StoreFailure, Watchers
from flow_lsp.runtime.values.times import now

_Result = TypeVar("_Result")

_APPLICATION_ID = int.from_bytes(b"FlwR")
_TABLES = (
    "CREATE TABLE runs (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record BLOB NOT NULL)",
    "CREATE TABLE queue (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,"
    " decided INTEGER NOT NULL, at INTEGER)",
    "CREATE TABLE blocks (run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,"
    " position INTEGER NOT NULL, entries BLOB NOT NULL, PRIMARY KEY (run, position))",
    "CREATE TABLE decisions (run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,"
    " number INTEGER NOT NULL, decision BLOB NOT NULL, PRIMARY KEY (run, number))",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value)",
)
_KEY = "(SELECT key FROM runs WHERE id = ?)"
_PAGE_BYTES = 2**18
_BUSY_SECONDS = 30
_LOCK_SECONDS = 0.1
"""Long enough to outlast `is_held` in another process, which takes the lock to test it."""


class SqliteStorage:
    def __init__(self, path: str | os.PathLike[str], *, is_read_only: bool = False) -> None:
        self._path, self._is_read_only = Path(os.path.realpath(path)), is_read_only
        self._thread = ThreadPoolExecutor(1, "flow-store")
        self._connection: sqlite3.Connection | None = None
        self.watchers = Watchers()
        self.watching = self.watchers.watching

    async def in_thread(self, work: Callable[[sqlite3.Connection], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._do, work)

    def _do(self, work: Callable[[sqlite3.Connection], _Result]) -> _Result:
        try:
            self._connection = self._connection or self._connect()
            return work(self._connection)
        except (sqlite3.Error, OSError) as error:
            raise self._trouble(error) from None

    def _trouble(self, error: Exception) -> StoreFailure:
        is_full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        code = StatusCode.RESOURCE_EXHAUSTED if is_full else StatusCode.UNAVAILABLE
        return StoreFailure(code, f"the store {self._path} cannot be used: {error}")

    def _connect(self) -> sqlite3.Connection:
        if not self._is_read_only:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            _create_privately(self._path)
        address = f"{self._path.as_uri()}?mode={'ro' if self._is_read_only else 'rwc'}"
        connection = sqlite3.connect(address, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)
        try:
            if self._is_read_only:
                self._check_format(connection)
                return connection
            with _transaction(connection):
                self._check_format(connection)
            _use_write_ahead_log(connection)
            for setting in ("synchronous = FULL", "fullfsync = ON", "foreign_keys = ON"):
                connection.execute(f"PRAGMA {setting}")
        except BaseException:
            connection.close()
            raise
        return connection

    def _check_format(self, connection: sqlite3.Connection) -> None:
        [application] = connection.execute("PRAGMA application_id").fetchone()
        [version] = connection.execute("PRAGMA user_version").fetchone()
        has_tables = connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        if not (application or has_tables or self._is_read_only):
            for table in _TABLES:
                connection.execute(table)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {VERSION}")
        elif application != _APPLICATION_ID:
            message = f"{self._path} is a database of another kind, and not a store of runs"
            raise StoreFailure(StatusCode.FAILED_PRECONDITION, message)
        elif version != VERSION:
            message = f"the store {self._path} has version {version}, and this release reads"
            raise StoreFailure(
                StatusCode.FAILED_PRECONDITION, f"{message} {VERSION}; upgrade flow-lsp"
            )

    async def _rows(self, query: str, *arguments: object) -> list[Any]:
        return await self.in_thread(lambda db: db.execute(query, arguments).fetchall())

    def _lock_file(self, run_id: str) -> Path:
        return Path(f"{self._path}-locks", sha256(run_id.encode()).hexdigest()[:32])

    async def acquire(self, run_id: str) -> "_Lease | None":
        file = self._lock_file(run_id)
        lock = await self.in_thread(lambda _: _locked(file, _LOCK_SECONDS))
        return _Lease(self, run_id, lock, file) if lock else None

    async def is_held(self, run_id: str) -> bool:
        def probe(_: object) -> bool:
            if not (file := self._lock_file(run_id)).exists():
                return False
            if lock := _locked(file, 0):
                lock.close()
            return lock is None

        return await self.in_thread(probe)

    async def record(self, run_id: str) -> bytes | None:
        rows = await self._rows("SELECT record FROM runs WHERE id = ?", run_id)
        return rows[0][0] if rows else None

    async def records(self, made_before: int | None = None) -> list[bytes]:
        return [row[0] for row in await self._rows("SELECT record FROM runs ORDER BY key")]

    async def queue(self) -> list[str]:
        count = "(SELECT count(*) FROM decisions WHERE decisions.run = queue.run)"
        is_due = f"decided <= {count} OR at <= ?"
        query = f"SELECT id FROM queue JOIN runs ON key = run WHERE {is_due} ORDER BY run"
        return [row[0] for row in await self._rows(query, now().nanoseconds)]

    async def blocks(self, run_id: str, start: int) -> list[bytes]:
        query = f"SELECT entries FROM blocks WHERE run = {_KEY} AND position >= ? ORDER BY position"

        def read(db: sqlite3.Connection) -> list[bytes]:
            page, size = [], 0
            with closing(db.execute(query, (run_id, start))) as rows:
                for [block] in rows:
                    page.append(block)
                    if (size := size + len(block)) > _PAGE_BYTES:
                        break
            return page

        return await self.in_thread(read)

    async def decide(self, run_id: str, number: int, decision: bytes) -> bool:
        query, row = f"INSERT OR IGNORE INTO decisions VALUES ({_KEY}, ?, ?)", (number, decision)
        is_first = await self.in_thread(lambda db: db.execute(query, (run_id, *row)).rowcount == 1)
        self.watchers.tell(run_id)
        return is_first

    async def decisions(self, run_id: str) -> dict[int, bytes]:
        query = f"SELECT number, decision FROM decisions WHERE run = {_KEY}"
        return dict(await self._rows(query, run_id))

    async def retention(self) -> float | None:
        rows = await self._rows("SELECT value FROM settings WHERE name = 'retention'")
        return rows[0][0] if rows else None

    async def set_retention(self, seconds: float | None) -> None:
        await self._rows("INSERT OR REPLACE INTO settings VALUES ('retention', ?)", seconds)

    async def close(self) -> None:
        if connection := self._connection:
            await self.in_thread(lambda _: connection.close())
            self._connection = None


class _Lease:
    def __init__(
        self, storage: SqliteStorage, run_id: str, lock: sqlite3.Connection, file: Path
    ) -> None:
        self._storage, self._id, self._lock, self._file = storage, run_id, lock, file

    async def append(
        self, position: int, block: bytes, record: bytes | None, due: Due | None
    ) -> None:
        def write(db: sqlite3.Connection) -> None:
            with _transaction(db):
                if record is not None:
                    upsert = "ON CONFLICT (id) DO UPDATE SET record = excluded.record"
                    db.execute(f"INSERT INTO runs VALUES (NULL, ?, ?) {upsert}", (self._id, record))
                    db.execute(f"DELETE FROM queue WHERE run = {_KEY}", (self._id,))
                    if due is not None:
                        row = self._id, due.decisions, due.at
                        db.execute(f"INSERT INTO queue VALUES ({_KEY}, ?, ?)", row)
                # The primary key refuses a second writer, even if a lock file was removed.
                db.execute(f"INSERT INTO blocks VALUES ({_KEY}, ?, ?)", (self._id, position, block))

        await self._storage.in_thread(write)
        self._storage.watchers.tell(self._id)

    async def confirm(self) -> None:
        """The lock lasts as long as its process."""

    async def delete(self) -> None:
        def delete(db: sqlite3.Connection) -> None:
            db.execute("PRAGMA secure_delete = ON")
            db.execute("DELETE FROM runs WHERE id = ?", (self._id,))
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # The log still has its values.

        await self._storage.in_thread(delete)

    async def release(self, *, is_last: bool = False) -> None:
        if is_last:
            with suppress(OSError):
                self._file.unlink()
        self._lock.close()


def _locked(file: Path, seconds: float) -> sqlite3.Connection | None:
    """An empty database as a lock: it works on every system, and ends with its process."""
    file.parent.mkdir(0o700, exist_ok=True)
    _create_privately(file)
    lock = sqlite3.connect(file, timeout=seconds, isolation_level=None, check_same_thread=False)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return None
    return lock


def _create_privately(file: Path) -> None:
    """An existing file is not opened, since closing it would drop this process's POSIX locks."""
    with suppress(FileExistsError):
        os.close(os.open(file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for this change when two processes open a new file together."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


@contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield
