"""The status that the operands of `fail` and `abort` stand for."""

from collections.abc import Sequence

from flow_lsp.base.status import Status
from flow_lsp.base.status_code import StatusCode, status_code_named
from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.conversions import text
from flow_lsp.runtime.values.hosts import normalize


def status_of(operands: Sequence[Value], default_message: str) -> Status:
    """Only an object can give an `OK` status."""
    first = normalize(operands[0]) if operands else None
    code = _code(first)
    if len(operands) > 1:
        return Status(code or StatusCode.INTERNAL, text(operands[1]))
    if code is not None or first is None:
        return Status(code or StatusCode.INTERNAL, default_message)
    if type(first) is not dict:
        return Status(StatusCode.INTERNAL, text(first))
    codes = (_code(normalize(first.get(key))) for key in ("code", "number"))
    code = next((code for code in codes if code is not None), StatusCode.UNKNOWN)
    return Status(code, text(first.get("message")))


def _code(value: Value) -> StatusCode | None:
    if type(value) is int and 0 <= value < len(StatusCode):
        return StatusCode(value)
    return status_code_named(value) if type(value) is str else None
