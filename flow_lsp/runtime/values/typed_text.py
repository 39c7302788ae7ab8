"""What a person typed for a port, on a command line or into a form, as a value."""

import re
from contextlib import suppress

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.readings import read_number
from flow_lsp.language.types import CONTAINERS, NUMBERS, Kind, Type, list_of
from flow_lsp.runtime.values.json_values import decode_as
from flow_lsp.schema.signature import PortSignature

_MEANT_AS_JSON = re.compile(r'\s*(?:\{\s*(?:"|$)|\[\s*["{])')


def read_port(text: str, port: PortSignature) -> list[Value]:
    """A stream takes a JSON list of its values. Any other text is one value."""
    with suppress(ValueError, RecursionError):
        if port.stream and isinstance(several := decode_as(text, list_of(port.type)), list):
            is_text = port.type.kind in (Kind.STRING, Kind.BYTES)
            if not is_text or all(type(item) is str for item in several):
                return several
    return [read_typed(text, port.type, port.name)]


def read_typed(text: str, type_: Type, name: str) -> Value:
    """A string is as typed, and anything else is JSON if it can be. The input check comes after.

    `name` is what an error calls the port or field.
    """
    if type_.kind is Kind.STRING:
        return text
    if type_.kind is Kind.BYTES:
        return text.encode(errors="surrogateescape")  # An argument need not be UTF-8.
    try:
        return decode_as(text, type_)
    except (ValueError, RecursionError) as error:
        if type_.kind in CONTAINERS or _MEANT_AS_JSON.match(text):
            raise invalid(f"{quoted(name)} needs JSON ({error})") from None
    number = read_number(text) if type_.kind in NUMBERS - {Kind.DECIMAL} else None
    return text if number is None else number
