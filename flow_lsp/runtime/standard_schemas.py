"""Schemas made from a catalogue: that of the standard actions, or a peer's."""

from functools import cache
from typing import Any

from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.schema.catalogue import Action, Port
from flow_lsp.schema.standard import standard_catalogue


@cache
def standard_schema(name: str) -> ActionSchema:
    return schema_from(standard_catalogue().actions[name])


def schema_from(entry: Action) -> ActionSchema:
    return ActionSchema(
        entry.name,
        entry.description,
        inputs={port.name: _port(port) for port in entry.inputs},
        outputs={port.name: _port(port) for port in entry.outputs},
        headers={header.name: {"description": header.description} for header in entry.headers},
        confirm=entry.confirm,
    )


def _port(port: Port) -> dict[str, Any]:
    fields = {name: getattr(port, name) for name in ("type", "description", "required", "unary")}
    is_stated = isinstance(port.json_schema, dict)
    return fields | {"json_schema": port.json_schema} if is_stated else fields
