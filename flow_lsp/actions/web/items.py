"""A response's body as values: server-sent events, or lines of JSON."""

from typing import Protocol

from flow_lsp.actions.texts import Lines
from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.sizes import check_size
from flow_lsp.runtime.values.stages import parse_json

_LINE_TYPES = ("ndjson", "jsonl", "jsonlines", "json-seq")


class ItemReader(Protocol):
    def feed(self, piece: bytes) -> list[Value]: ...

    def finish(self) -> list[Value]: ...


def item_reader(media_type: str) -> ItemReader | None:
    """A reader for a body whose items can be given as they arrive."""
    if media_type == "text/event-stream":
        return _Events()
    return _JsonLines() if media_type.endswith(_LINE_TYPES) else None


class _JsonLines(Lines):
    def feed(self, piece: bytes) -> list[Value]:
        return self._parsed(super().feed(piece))

    def finish(self) -> list[Value]:
        return self._parsed(super().finish())

    @staticmethod
    def _parsed(lines: list[str]) -> list[Value]:
        return [parse_json(text) for line in lines if (text := line.strip())]


class _Events:
    """Each is `{event, data, id}`, with `retry` if that was sent and `json` if the data is."""

    def __init__(self) -> None:
        self._lines = Lines()
        self._start_event()

    def _start_event(self) -> None:
        self._fields = {"event": "message", "id": ""}
        self._data: list[str] = []
        self._size = 0

    def feed(self, piece: bytes) -> list[Value]:
        return self._events_in(self._lines.feed(piece))

    def finish(self) -> list[Value]:
        return self._events_in([*self._lines.finish(), ""])

    def _events_in(self, lines: list[str]) -> list[Value]:
        events = []
        for line in lines:
            if line:
                self._take(line)
                continue
            if self._data:
                events.append(self._event())
            self._start_event()
        return events

    def _take(self, line: str) -> None:
        name, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if name == "data":
            self._size += len(line)
            check_size(self._size)
            self._data.append(value)
        elif name in ("event", "id", "retry") and value:
            self._fields[name] = value

    def _event(self) -> Value:
        data = "\n".join(self._data)
        parsed = parse_json(data)
        return self._fields | {"data": data} | ({} if parsed is data else {"json": parsed})
