"""The schemas of the standard actions, made from the catalogue that the checker has."""

from functools import cache
from typing import Any

from flow_lsp.runtime.host.schemas import ActionSchema
from flow_lsp.schema.catalogue import Port
from flow_lsp.schema.standard import standard_catalogue


@cache
def standard_schema(name: str) -> ActionSchema:
    entry = standard_catalogue().actions[name]
    return ActionSchema(
        name,
        entry.description,
        inputs={port.name: _port(port) for port in entry.inputs},
        outputs={port.name: _port(port) for port in entry.outputs},
        headers={header.name: {"description": header.description} for header in entry.headers},
    )


def _port(port: Port) -> dict[str, Any]:
    fields = {name: getattr(port, name) for name in ("type", "description", "required", "unary")}
    return fields if port.json_schema is None else fields | {"json_schema": port.json_schema}
