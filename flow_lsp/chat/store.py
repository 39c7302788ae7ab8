"""Conversations and turns, written to their tables and read back."""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from secrets import token_hex
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import quoted, shortened
from flow_lsp.chat.database import Database
from flow_lsp.chat.turns import Summary, Turn
from flow_lsp.llm.conversation import as_interaction
from flow_lsp.llm.interactions import Interaction
from flow_lsp.runtime.api.events import Usage
from flow_lsp.runtime.api.values import decode_own, dump_json, jsonable, kind_name

MAX_STATE_BYTES = 2**20
_TITLE_LENGTH = 80
_SUMMARIES = (  # As bytes, since SQLite's own decoding of one damaged text would fail every row.
    "SELECT id, CAST(title AS BLOB), updated, turns, CAST(usage AS BLOB) FROM conversations"
)
_Stored = TypeVar("_Stored")


class ConversationStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, title: str, state: Mapping[str, Any]) -> str:
        row = token_hex(8), _title(title), time.time(), _state_text(state), _json(Usage())
        with self._database.writing() as sql:
            sql.execute("INSERT INTO conversations VALUES (?, ?, ?, ?, 0, ?)", row)
        return row[0]

    def delete(self, key: str) -> None:
        with self._database.writing() as sql:
            _row(sql, "SELECT id FROM conversations", key)  # A damaged conversation can go too.
            sql.execute("DELETE FROM conversations WHERE id = ?", (key,))

    def summaries(self) -> list[Summary]:
        with self._database.reading() as sql:
            rows = sql.execute(f"{_SUMMARIES} ORDER BY updated DESC, rowid DESC")
            return [self._listed(row) for row in rows]

    def summary(self, key: str) -> Summary:
        with self._database.reading() as sql:
            return self._summary(sql, key)

    def state(self, key: str) -> dict[str, Any]:
        with self._database.reading() as sql:
            return self._state(sql, key)

    def set_state(self, key: str, state: Mapping[str, Any]) -> None:
        with self._database.writing() as sql:
            self._summary(sql, key)
            sql.execute(
                "UPDATE conversations SET state = ? WHERE id = ?", (_state_text(state), key)
            )

    def turns(self, key: str) -> list[Turn]:
        return [self._read(key, text, Turn) for text in self._of_each_turn(key, "turn")]

    def interactions(self, key: str) -> list[Interaction]:
        texts = self._of_each_turn(key, "interactions")
        kept = [self._read(key, text, list[dict[str, Any]]) for text in texts]
        with self._as_damage(key):
            return [as_interaction(entry) for entries in kept for entry in entries]

    def trace(self, key: str, number: int) -> bytes:
        with self._database.reading() as sql:
            query = "SELECT CAST(trace AS BLOB) FROM turns WHERE conversation = ? AND number = ?"
            is_counted = 1 <= number <= self._summary(sql, key).turns
            if not (row := is_counted and sql.execute(query, (key, number)).fetchone()):
                raise failure(StatusCode.NOT_FOUND, f"the conversation has no turn {number}")
            return bytes(row[0])

    def add(
        self,
        key: str,
        turn: Turn,
        remembered: Mapping[str, Any],
        interactions: list[dict[str, Any]],
        trace: bytes,
    ) -> Turn:
        """Store a turn. What it remembers is merged into the current state, so edits stay."""
        with self._database.writing() as sql:
            before, state = self._summary(sql, key), self._state(sql, key)
            turn = replace(turn, number=before.turns + 1)
            try:
                state_text = _state_text(_merged(state, remembered))
            except StatusException as error:
                turn, state_text = replace(turn, status=error.status), _state_text(state)
                interactions = []
            row = key, turn.number, _json(turn), _json(interactions), trace
            sql.execute("INSERT INTO turns VALUES (?, ?, ?, ?, ?)", row)
            title, usage = before.title or _title(turn.message), _json(before.usage + turn.usage)
            sql.execute(
                "UPDATE conversations SET (title, updated, state, turns, usage) = (?, ?, ?, ?, ?)"
                " WHERE id = ?",
                (title, time.time(), state_text, turn.number, usage, key),
            )
        return turn

    def _of_each_turn(self, key: str, column: str) -> list[str]:
        with self._database.reading() as sql:
            self._summary(sql, key)
            query = f"SELECT {column} FROM turns WHERE conversation = ? ORDER BY number"
            return [text for [text] in sql.execute(query, (key,))]

    def _summary(self, sql: sqlite3.Connection, key: str) -> Summary:
        return self._summary_in(_row(sql, _SUMMARIES, key))

    def _summary_in(self, row: tuple[Any, ...]) -> Summary:
        key, title, updated, turns, usage = row
        with self._as_damage(key):
            fields = {"id": key, "title": title.decode(), "updated": updated, "turns": turns}
            return msgspec.convert(fields | {"usage": msgspec.json.decode(usage)}, Summary)

    def _listed(self, row: tuple[Any, ...]) -> Summary:
        try:
            return self._summary_in(row)
        except StatusException:
            key, title = str(row[0]), _title(row[1].decode(errors="replace"))
            return Summary(id=key, title=title, updated=0, turns=0, usage=Usage(), is_damaged=True)

    def _state(self, sql: sqlite3.Connection, key: str) -> dict[str, Any]:
        [text] = _row(sql, "SELECT state FROM conversations", key)
        with self._as_damage(key):
            return msgspec.convert(decode_own(text), dict[str, Any])

    def _read(self, key: str, text: str, kind: type[_Stored]) -> _Stored:
        with self._as_damage(key):
            return msgspec.json.decode(text, type=kind)

    @contextmanager
    def _as_damage(self, key: str) -> Iterator[None]:
        try:
            yield
        except (msgspec.DecodeError, UnicodeError, RecursionError, StatusException) as error:
            cause = error.status.message if isinstance(error, StatusException) else error
            damaged = f"the conversation {quoted(str(key))} is damaged"
            raise failure(
                StatusCode.DATA_LOSS, f"{self._database.name}: {damaged}: {cause}"
            ) from None


def _row(sql: sqlite3.Connection, query: str, key: str) -> tuple[Any, ...]:
    row: tuple[Any, ...] | None = sql.execute(f"{query} WHERE id = ?", (storable(key),)).fetchone()
    if row is None:
        raise failure(StatusCode.NOT_FOUND, f"there is no conversation {quoted(str(key))}")
    return row


def storable(text: str) -> str:
    """Replace lone surrogates, which a browser can send and UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def _title(text: str) -> str:
    line = " ".join(storable(text[: 4 * _TITLE_LENGTH]).split())
    return shortened(line, _TITLE_LENGTH)


def _merged(state: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    forgotten = {name for name, value in changes.items() if value is None}
    return {name: value for name, value in {**state, **changes}.items() if name not in forgotten}


def _state_text(state: Mapping[str, Any]) -> str:
    if not isinstance(plain := jsonable(state), dict):
        raise invalid(f"a conversation's state is an object, not {kind_name(state)}")
    try:
        size = len((text := dump_json(plain, ensure_ascii=False, separators=(",", ":"))).encode())
    except UnicodeEncodeError as error:
        raise invalid(f"the state cannot be kept as JSON: {error}") from None
    if size > MAX_STATE_BYTES:
        message = f"the state would be {size:,} bytes, and the limit is {MAX_STATE_BYTES:,}"
        raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
    return text


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
