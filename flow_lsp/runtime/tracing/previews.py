"""The start of a value as text, in time that does not depend on the value's size."""

import json
from collections.abc import Callable, Iterator
from functools import partial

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
        for piece in () if isinstance(value, str) else _json_pieces(value, wanted):
            if len(shown := shown + piece) >= wanted:
                break
    except StatusException:
        shown += "(unreadable)"
    shown = shown[:wanted] + CUT if len(shown) >= wanted else shown
    shown = redactor.message(shown.encode(errors="replace").decode())
    return shown if len(shown) <= length else shown[:length] + CUT


def text_pieces(
    value: Value,
    levels: int,
    read: Callable[[Value], Value],
    spell_key: Callable[[str], str],
    spell_scalar: Callable[[Value], str],
) -> Iterator[str]:
    """A value as text, piece by piece, with stars for each field that is named as a secret.

    `read` normalizes each part. Lists and objects below `levels` are left out.
    """
    value, spelling = read(value), (read, spell_key, spell_scalar)
    if not isinstance(value, list | dict):
        yield spell_scalar(value)
    elif not levels:
        yield CUT
    elif isinstance(value, list):
        yield "["
        for position, item in enumerate(value):
            yield ", " * bool(position)
            yield from text_pieces(item, levels - 1, *spelling)
        yield "]"
    else:
        yield "{"
        for position, (key, item) in enumerate(value.items()):
            yield f"{', ' * bool(position)}{spell_key(name := str(key))}: "
            yield from text_pieces(HIDDEN if is_secret_name(name) else item, levels - 1, *spelling)
        yield "}"


def _json_pieces(value: Value, wanted: int) -> Iterator[str]:
    spell = partial(_scalar, wanted)
    return text_pieces(value, _DEEPEST, normalize, spell, spell)


def _scalar(wanted: int, value: Value) -> str:
    if isinstance(value, Chunk) and value.mimetype.startswith(_READABLE):
        value = displayed(value.data[: 4 * wanted])
    if isinstance(value, str):
        return json.dumps(value[:wanted], ensure_ascii=False)
    if isinstance(value, bytes | Chunk):
        return f"<{len(value if isinstance(value, bytes) else value.data):,} bytes>"
    return "null" if value is None else text(value)
