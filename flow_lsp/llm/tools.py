"""An action as a tool: the definition that a model is shown."""

import re
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from flow_lsp.language.types import Field, Kind, Type, list_of, record
from flow_lsp.runtime.api.actions import ActionRegistry, ActionSchema, host_types_of
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.json_schema.writer import Purpose, write_ports
from flow_lsp.schema.live import signature_with_types
from flow_lsp.schema.signature import Signature

_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_HOSTS_PORTS = {("flow_run", "input_streams")}
"""Inputs that only a program can make use of."""


def tool_name(action: str) -> str:
    """A name that every provider takes, and that is the same in every turn."""
    return action if _TOOL_NAME.fullmatch(action) else respelt(action)


def respelt(name: str) -> str:
    """At most 64 letters of ASCII, digits, `_` and `-`, which differ for each name."""
    readable = re.sub(r"^[^A-Za-z]|[^A-Za-z0-9_-]", "_", name)[:55]
    return f"{readable}_{sha256(name.encode(errors='replace')).hexdigest()[:8]}"


class Tool:
    def __init__(self, schema: ActionSchema, registry: ActionRegistry) -> None:
        self.schema = schema
        whole = signature_with_types(schema, host_types_of(registry))
        inputs = {n: p for n, p in whole.inputs.items() if (schema.name, n) not in _HOSTS_PORTS}
        self.signature = replace(whole, inputs=inputs)

    @property
    def definition(self) -> dict[str, Any]:
        name, description = self.schema.name, self.schema.description
        return {"name": name, "description": description, "input_schema": self.input_schema}

    @property
    def input_schema(self) -> Schema:
        return write_ports(self.signature.inputs.values(), Purpose.INPUT)

    @property
    def output_schema(self) -> Schema:
        return write_ports(self.signature.outputs.values(), Purpose.OUTPUT)


def arguments_type(tool: Signature) -> Type:
    """A stream takes a list, or just one value."""
    fields = {
        name: Field(
            Type(Kind.UNKNOWN, members=(port.type, list_of(port.type)))
            if port.stream
            else port.type
        )
        for name, port in tool.inputs.items()
    }
    return record(fields, closed=False)
