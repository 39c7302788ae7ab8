"""The start of a value as text, in time that does not depend on the value's size."""

import json
from collections.abc import Iterator

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.runtime.tracing.redaction import CUT, HIDDEN, SHORTEST_CONFIGURED, Redactor
from flow_lsp.runtime.tracing.secret_names import is_secret_name
from flow_lsp.runtime.values.conversions import displayed, text
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import Chunk

_DEEPEST = 8
_READABLE = ("text/", "application/json")


def preview(value: Value, length: int, redactor: Redactor) -> str:
    """A string as it is, and anything else much like JSON."""
    # Enough is read past the cut to recognise a secret that starts just before it.
    wanted = length + SHORTEST_CONFIGURED
    shown = value[:wanted] if isinstance(value, str) else ""
    try:
        for piece in () if isinstance(value, str) else _pieces(value, wanted, _DEEPEST):
            if len(shown := shown + piece) >= wanted:
                break
    except StatusException:
        shown += "(unreadable)"
    shown = shown[:wanted] + CUT if len(shown) >= wanted else shown
    shown = redactor.message(shown.encode(errors="replace").decode())
    return shown if len(shown) <= length else shown[:length] + CUT


def _pieces(value: Value, wanted: int, levels: int) -> Iterator[str]:
    value = normalize(value)
    if isinstance(value, list | dict) and not levels:
        yield "…"
    elif isinstance(value, list):
        yield "["
        for position, item in enumerate(value):
            yield ", " * bool(position)
            yield from _pieces(item, wanted, levels - 1)
        yield "]"
    elif isinstance(value, dict):
        yield "{"
        for position, (key, item) in enumerate(value.items()):
            name = str(key)[:wanted]
            yield f"{', ' * bool(position)}{json.dumps(name, ensure_ascii=False)}: "
            yield from _pieces(HIDDEN if is_secret_name(name) else item, wanted, levels - 1)
        yield "}"
    elif isinstance(value, Chunk) and value.mimetype.startswith(_READABLE):
        yield from _pieces(displayed(value.data[: 4 * wanted]), wanted, levels)
    elif isinstance(value, bytes | Chunk):
        yield f"<{len(value if isinstance(value, bytes) else value.data):,} bytes>"
    elif isinstance(value, str):
        yield json.dumps(value[:wanted], ensure_ascii=False)
    else:
        yield "null" if value is None else text(value)
