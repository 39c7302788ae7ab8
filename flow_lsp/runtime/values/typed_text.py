"""What a person typed for a port, on a command line or into a form, as a value."""

import re

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.readings import read_number
from flow_lsp.language.types import CONTAINERS, NUMBERS, Kind, Type
from flow_lsp.runtime.values.json_values import decode_as

_MEANT_AS_JSON = re.compile(r'\s*(?:\{\s*(?:"|$)|\[\s*["{])')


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
