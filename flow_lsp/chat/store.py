"""Conversations and turns, written to their tables and read back."""

import sqlite3
import time
from collections.abc import Mapping
from secrets import token_hex
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.chat.database import Database
from flow_lsp.chat.turns import Summary, Turn
from flow_lsp.runtime.running.costs import Usage
from flow_lsp.runtime.values.conversions import jsonable, utf8
from flow_lsp.runtime.values.hosts import kind_name

MAX_STATE_BYTES = 2**20
_TITLE_LENGTH = 80
_SUMMARIES = "SELECT id, title, updated, turns, usage FROM conversations"
_Stored = TypeVar("_Stored")


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, title: str, state: Mapping[str, Any]) -> str:
        row = token_hex(8), _title(title), time.time(), _state_text(state), _json(Usage())
        with self._database.writing() as sql:
            sql.execute("INSERT INTO conversations VALUES (?, ?, ?, ?, 0, ?)", row)
        return row[0]

    def delete(self, key: str) -> None:
        with self._database.writing() as sql:
            self._summary(sql, key)
            sql.execute("DELETE FROM conversations WHERE id = ?", (key,))

    def summaries(self) -> list[Summary]:
        with self._database.reading() as sql:
            rows = sql.execute(f"{_SUMMARIES} ORDER BY updated DESC, rowid DESC")
            return [self._summary_in(row) for row in rows]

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
        return [self._read(text, Turn) for text in self._of_each_turn(key, "turn")]

    def interactions(self, key: str) -> list[dict[str, Any]]:
        texts = self._of_each_turn(key, "interactions")
        return [entry for text in texts for entry in self._read(text, list[dict[str, Any]])]

    def trace(self, key: str, number: int) -> bytes:
        with self._database.reading() as sql:
            if not 1 <= number <= self._summary(sql, key).turns:
                raise failure(StatusCode.NOT_FOUND, f"the conversation has no turn {number}")
            query = "SELECT trace FROM turns WHERE conversation = ? AND number = ?"
            return bytes(sql.execute(query, (key, number)).fetchone()[0])

    def add(
        self,
        key: str,
        turn: Turn,
        remembered: Mapping[str, Any],
        interactions: list[dict[str, Any]],
        trace: bytes,
    ) -> Turn:
        """What it remembers goes into the state as that is now, so an edit meanwhile stays."""
        with self._database.writing() as sql:
            before, state = self._summary(sql, key), self._state(sql, key)
            turn = replace(turn, number=before.turns + 1)
            try:
                state_text = _state_text(_merged(state, remembered))
            except StatusException as error:
                turn, state_text, interactions = (
                    replace(turn, status=error.status),
                    _json(state),
                    [],
                )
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
        usage = self._read(usage, Usage)
        return Summary(id=key, title=title, updated=updated, turns=turns, usage=usage)

    def _state(self, sql: sqlite3.Connection, key: str) -> dict[str, Any]:
        return self._read(_row(sql, "SELECT state FROM conversations", key)[0], dict[str, Any])

    def _read(self, text: str, kind: type[_Stored]) -> _Stored:
        try:
            return msgspec.json.decode(text, type=kind)
        except msgspec.DecodeError as error:
            message = f"{self._database.name}: a row is damaged: {error}"
            raise failure(StatusCode.DATA_LOSS, message) from None


def _row(sql: sqlite3.Connection, query: str, key: str) -> tuple[Any, ...]:
    row: tuple[Any, ...] | None = sql.execute(f"{query} WHERE id = ?", (storable(key),)).fetchone()
    if row is None:
        raise failure(StatusCode.NOT_FOUND, f"there is no conversation {quoted(str(key))}")
    return row


def storable(text: str) -> str:
    """Half a surrogate pair, which a browser can send, has no UTF-8."""
    return utf8(text).decode(errors="replace")


def _title(text: str) -> str:
    line = " ".join(storable(text[: 4 * _TITLE_LENGTH]).split())
    return line if len(line) <= _TITLE_LENGTH else line[: _TITLE_LENGTH - 1] + "…"


def _merged(state: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    forgotten = {name for name, value in changes.items() if value is None}
    return {name: value for name, value in {**state, **changes}.items() if name not in forgotten}


def _state_text(state: Mapping[str, Any]) -> str:
    if not isinstance(plain := jsonable(state), dict):
        raise invalid(f"a conversation's state is an object, not {kind_name(state)}")
    try:
        text = _json(plain)
    except (ValueError, TypeError) as error:
        raise invalid(f"the state cannot be kept as JSON: {error}") from None
    if (size := len(text.encode())) > MAX_STATE_BYTES:
        message = f"the state would be {size:,} bytes, and the limit is {MAX_STATE_BYTES:,}"
        raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
    return text


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
