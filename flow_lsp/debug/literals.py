"""Values as Flow source, without their secrets."""

from base64 import b64encode
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from math import inf, isfinite

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Duration, Value, string_literal
from flow_lsp.language.spelling import spelt_key
from flow_lsp.resolve import graph
from flow_lsp.runtime.api.debugging import BaseActivation, Target
from flow_lsp.runtime.api.traces import SecretFinder, is_secret_name, text_pieces
from flow_lsp.runtime.api.values import Chunk, Instant, normalize, text

_DEEPEST = 12
_SHORTEST_SECRET = 4
_READ_PAST_THE_CUT = 64
"""Characters that are read past a cut, to recognise a secret that starts just before it."""
_TYPES = {
    type(None): "null",
    bool: "bool",
    int: "integer",
    float: "number",
    Decimal: "decimal",
    str: "string",
    bytes: "bytes",
    list: "list",
    dict: "object",
    Duration: "duration",
    Instant: "time",
    Chunk: "chunk",
}


class Secrets(SecretFinder):
    """Also learns short secrets, since a debugger shows each value under many names."""

    def __init__(self) -> None:
        super().__init__({})

    def watch(self, activation: BaseActivation) -> None:
        super().watch(activation)
        for name, value in activation.headers.items():
            self.scan([value.decode(errors="replace")], is_secret_name(name))

    def scan(self, values: Sequence[Value], is_secret: bool, effort: float = inf) -> float:
        for value in values if is_secret else ():
            if isinstance(value, str):
                self._redactor.learn(value, _SHORTEST_SECRET)
        return super().scan(values, is_secret, effort)

    def hide(self, message: str) -> str:
        return self.redactor().message(message)

    def literal(self, value: Value, length: int) -> str:
        """A value as source, cut after `length` characters.

        The time does not depend on the rest.
        """
        wanted, shown = length + _READ_PAST_THE_CUT, ""
        for piece in text_pieces(value, _DEEPEST, readable, spelt_key, partial(_scalar, wanted)):
            if len(shown := shown + piece) >= wanted:
                shown = shown[:wanted] + "…"
                break
        shown = self.hide(shown)
        return shown if len(shown) <= length else shown[:length] + "…"


def is_secret(name: str, target: Target) -> bool:
    if isinstance(target, graph.Header) and is_secret_name(target.header_name):
        return True
    if isinstance(target, graph.Channel) and target.call:
        is_output = target.role is graph.Role.CALL_OUTPUT
        return is_secret_name(target.name) or (
            is_output and is_secret_name(target.call.action.text)
        )
    return not isinstance(target, graph.Step) and is_secret_name(name)


def readable(value: Value) -> Value:
    """A value with one of Flow's own classes, or a description of a host's opaque object."""
    try:
        value = normalize(value)
    except StatusException:
        return _Opaque(type(value).__name__)
    return {"mimetype": value.mimetype, "data": value.data} if isinstance(value, Chunk) else value


def type_name(value: Value) -> str:
    return _TYPES.get(type(value if isinstance(value, Chunk) else readable(value)), "any")


class _Opaque:
    def __init__(self, class_name: str) -> None:
        self.class_name = class_name


def _scalar(wanted: int, value: Value) -> str:
    match value:
        case None:
            return "null"
        case str():
            return string_literal(value[:wanted])
        case bytes():
            return _bytes(value[:wanted])
        case Decimal() | Instant():
            return f'{_TYPES[type(value)]}("{text(value)}")'
        case float() if not isfinite(value):
            return f'number("{text(value)}")'
        case _Opaque():
            return f"<a Python {value.class_name}>"
    try:
        return text(value)
    except StatusException:
        return f"<{type_name(value)} that is too long to write>"


def _bytes(data: bytes) -> str:
    """Text stays text, so that a secret in it can be found."""
    decoded = data.decode(errors="replace")
    if "\0" in decoded or "\ufffd" in decoded[:-1] or (decoded == "\ufffd"):
        return f'b64decode("{b64encode(data).decode()}")'
    return f"{string_literal(decoded)} as bytes"
