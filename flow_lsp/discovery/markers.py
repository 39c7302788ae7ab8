"""`InputPort(...)`, `OutputPort(...)` and `Header(...)`, as a typed function's source has them."""

from typing import Any

from msgspec import Struct

from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.scopes import Code
from flow_lsp.discovery.values import Table, Values

INPUT_PORT, OUTPUT_PORT, HEADER = "InputPort", "OutputPort", "Header"


class Marker(Struct, frozen=True):
    kind: str
    library: str
    call: Code
    options: Table


def marker_in(written: Code | None, values: Values) -> Marker | None:
    call = values.definition(written)
    dotted = (values.callee(call) if call else None) or ""
    library, kind = dotted.partition(".")[0], dotted.rpartition(".")[2]
    if call and library in SCHEMA_LIBRARIES and kind in (INPUT_PORT, OUTPUT_PORT, HEADER):
        return Marker(kind, library, call, values.arguments(call))
    return None


def stated(marker: Marker | None, option: str, values: Values) -> Code | None:
    """An option, unless it is left out or is `None`."""
    written = marker.options.entries.get(option) if marker else None
    return written if written and values.constant(written) is not None else None


def constant(marker: Marker | None, option: str, values: Values, default: Any = None) -> Any:
    """An option's value, or `UNSET` if only running the program can tell it."""
    written = stated(marker, option, values)
    return values.constant(written) if written else default
