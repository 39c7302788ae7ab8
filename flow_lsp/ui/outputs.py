"""What a run has written, as far as the page shows it."""

import msgspec

from flow_lsp.base.status import StatusException
from flow_lsp.chat.store import storable
from flow_lsp.language.constants import Value
from flow_lsp.report.escapes import indented_json
from flow_lsp.runtime.api.traces import HIDDEN, Redactor, is_secret_name, redacted
from flow_lsp.runtime.api.values import displayed, dump_json, jsonable
from flow_lsp.ui.markdown import as_html

MAX_VALUES = 200
"""The most values that one output shows. The rest are only counted."""
VALUE_LENGTH = 20_000
MAX_SAVED_VALUES = 20_000
SAVED_LENGTH = 2**24
"""The most characters of one output that are kept for a saved page."""
ANSWER_LENGTH = 2**20
ANSWERS = ("reply", "answer")
_TOO_LARGE = "(too large to show)"


class Output:
    """One output port. The strings of `reply` or `answer` are joined, and read as Markdown."""

    def __init__(self, name: str, *, may_be_answer: bool = True) -> None:
        self._name = name
        self._is_answer = may_be_answer and name in ANSWERS
        self._count = 0
        self._values: list[str] = []
        self._saved: list[Value] = []
        self._room = SAVED_LENGTH
        self._pieces: list[str] = []
        self._length = 0
        self._html: str | None = None

    def add(self, values: list[Value]) -> None:
        if self._is_answer and all(type(value) is str for value in values):
            piece = storable("".join(values))
            if self._length <= SAVED_LENGTH:
                self._pieces.append(piece)
                self._html = None if self._length <= ANSWER_LENGTH else self._html
                self._length += len(piece)
            return
        self._count += len(values)
        for value in values:
            is_saved = self._room > 0 and len(self._saved) < MAX_SAVED_VALUES
            if not is_saved and len(self._values) >= MAX_VALUES:
                return
            text = _text_of(plain := jsonable(value, displayed))
            if is_saved:
                self._saved.append(
                    plain
                    if len(text) <= self._room and text != _TOO_LARGE
                    else _cut(text, self._room)
                )
                self._room -= len(text)
            if len(self._values) < MAX_VALUES:
                self._values.append(_cut(text, VALUE_LENGTH))

    def saved(self, redactor: Redactor) -> dict[str, object]:
        """The whole output for a saved page. That may be passed on, so secrets are hidden."""
        hidden = redacted(self._saved, redactor)
        values = [HIDDEN] * len(hidden) if is_secret_name(self._name) else map(_text_of, hidden)
        return {
            "to": self._name,
            "count": self._count,
            "previews": [storable(redactor.message(text)) for text in values],
            "html": as_html(_cut(redactor.message("".join(self._pieces)), SAVED_LENGTH)),
        }

    def shown(self) -> dict[str, object]:
        if self._html is None:
            self._html = as_html(_cut("".join(self._pieces), ANSWER_LENGTH))
        return {
            "to": self._name,
            "count": self._count,
            "previews": self._values,
            "html": self._html,
        }


def _text_of(plain: Value) -> str:
    """A value as `flow run` prints it."""
    try:
        return plain if isinstance(plain, str) else dump_json(plain, ensure_ascii=False)
    except StatusException:
        return _TOO_LARGE


def _cut(text: str, length: int) -> str:
    return storable(text[:length]) + "…" * (len(text) > length)


def in_full(value: Value) -> str:
    """A value for an approval: nothing is cut, and nothing in it can hide or reorder the rest."""
    try:
        written = dump_json(jsonable(value, displayed), ensure_ascii=False)
        return indented_json(msgspec.Raw(written.encode())).rstrip("\n")
    except (ValueError, RecursionError, StatusException):
        return ascii(value)
