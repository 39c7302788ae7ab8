"""A flow's inputs as the fields of a form, and what was typed into them as values."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import UNSET, Struct

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.types import NUMBERS, Field, Kind, Type
from flow_lsp.runtime.api.actions import PortValues
from flow_lsp.runtime.api.traces import is_secret_name
from flow_lsp.runtime.api.values import read_typed, text
from flow_lsp.schema.signature import PortSignature

_DEEPEST = 3
"""How many levels of structs get fields of their own. A deeper one is typed as JSON."""
_TEXTS = {
    Kind.STRING: "",
    Kind.BYTES: "",
    Kind.DURATION: "1m30s",
    Kind.TIME: "2026-01-31T09:00:00Z",
}
_JSON_HINTS = {Kind.LIST: "[1, 2, 3]", Kind.RECORD: '{"key": "value"}'}


class FormField(Struct, omit_defaults=True):
    name: str
    type: str
    control: Literal["text", "secret", "number", "choice", "json", "group"]
    required: bool = False
    stream: bool = False
    """It takes a value on each line."""
    secret: bool = False
    """The page stores nothing that is typed into it."""
    description: str = ""
    hint: str = ""
    choices: list[str] = []
    fields: "list[FormField]" = []


def port_field(port: PortSignature) -> FormField:
    declared = Field(port.type, port.required, port.default, description=port.description)
    field = _field(port.name, declared, 0 if port.stream else _DEEPEST)
    field.stream = port.stream
    return field


def _field(name: str, declared: Field, levels: int) -> FormField:
    type_, kind = declared.type, declared.type.kind
    field = FormField(name, str(type_), "json", declared.must_be_given, secret=is_secret_name(name))
    field.description, field.hint = declared.description, _JSON_HINTS.get(kind, "text or JSON")
    if kind in _TEXTS:
        field.control, field.hint = "secret" if field.secret else "text", _TEXTS[kind]
    elif kind in NUMBERS:
        field.control, field.hint = "number", ""
    elif type_.fields and levels:
        field.control = "group"
        field.fields = [_field(key, each, levels - 1) for key, each in type_.fields.items()]
    choices = (True, False) if kind is Kind.BOOL else type_.constraints.one_of
    if choices:
        field.control, field.choices, field.hint = "choice", list(map(text, choices)), ""
    if declared.default not in (UNSET, None):
        field.hint = text(declared.default)
    return field


def inputs_from(
    typed: Mapping[str, Any], ports: Mapping[str, PortSignature]
) -> dict[str, list[Value]]:
    """The values that a form's fields give. An empty field gives none."""
    inputs: dict[str, list[Value]] = {}
    for name, given in typed.items():
        port = ports.get(name) or PortSignature(name)  # The input check refuses an unknown name.
        entries = given.split("\n") if port.stream and isinstance(given, str) else [given]
        values = (_value(entry, port.type, name) for entry in entries)
        if found := [value for value in values if value is not UNSET]:
            inputs[name] = PortValues(found)
    return inputs


def _value(typed: object, type_: Type, path: str) -> Value:
    if isinstance(typed, dict):
        known = ((key, field) for key, field in type_.fields.items() if key in typed)
        parts = {key: _value(typed[key], field.type, f"{path}.{key}") for key, field in known}
        return {key: part for key, part in parts.items() if part is not UNSET} or UNSET
    if not isinstance(typed, str):
        raise invalid(f"{quoted(path)} needs text")
    is_empty = not (typed if type_.kind is Kind.STRING else typed.strip())
    return UNSET if is_empty else read_typed(typed, type_, path)
