"""What a run has written, as far as the page shows it."""

import msgspec

from flow_lsp.base.status import StatusException
from flow_lsp.chat.store import storable
from flow_lsp.language.constants import Value
from flow_lsp.report.escapes import json_text
from flow_lsp.runtime.api.values import displayed, dump_json, jsonable
from flow_lsp.ui.markdown import as_html

MOST_VALUES = 200
"""The most values that one output shows. The rest are only counted."""
VALUE_LENGTH = 20_000
ANSWER_LENGTH = 2**20
ANSWERS = ("reply", "answer")


class Output:
    """One output port. The strings of `reply` or `answer` are joined, and read as Markdown."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._count = 0
        self._values: list[str] = []
        self._pieces: list[str] = []
        self._length = 0
        self._html: str | None = None

    def add(self, values: list[Value]) -> None:
        if self._name in ANSWERS and all(type(value) is str for value in values):
            piece = storable("".join(values))
            if self._length <= ANSWER_LENGTH:
                self._pieces.append(piece)
                self._length, self._html = self._length + len(piece), None
        else:
            self._count += len(values)
            kept = values[: MOST_VALUES - len(self._values)]
            self._values += map(_shown, kept)

    def shown(self) -> dict[str, object]:
        if self._html is None:
            cut = "…" * (self._length > ANSWER_LENGTH)
            self._html = as_html("".join(self._pieces)[:ANSWER_LENGTH] + cut)
        return {
            "to": self._name,
            "count": self._count,
            "previews": self._values,
            "html": self._html,
        }


def _shown(value: Value) -> str:
    """As `flow run` prints it, up to a length."""
    plain = jsonable(value, displayed)
    try:
        text = plain if isinstance(plain, str) else dump_json(plain, ensure_ascii=False)
    except StatusException:
        text = "(too large to show)"
    return storable(text[:VALUE_LENGTH]) + "…" * (len(text) > VALUE_LENGTH)


def in_full(value: Value) -> str:
    """For an approval: nothing is cut, and nothing in it can hide or reorder the rest."""
    try:
        written = dump_json(jsonable(value, displayed), ensure_ascii=False)
        return json_text(msgspec.Raw(written.encode())).rstrip("\n")
    except (ValueError, RecursionError, StatusException):
        return ascii(value)
