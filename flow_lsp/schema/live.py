"""Schemas and registries of a running program, ours or A11's, as catalogue entries."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import msgspec

from flow_lsp.language.words import media_type_tag
from flow_lsp.schema.catalogue import Action, Catalogue, HostType, Port
from flow_lsp.schema.python_types import (
    BUILTIN_SCHEMAS,
    TAG_ATTRIBUTE,
    TAG_KEY,
    Schema,
    host_type_of,
    self_contained,
    typed_port,
)
from flow_lsp.schema.standard import standard_catalogue


class Registry(Protocol):
    def list_registered_actions(self) -> Iterable[str]: ...

    def get_schema(self, name: str, /) -> Any: ...


def live_catalogue(registry: Registry) -> Catalogue:
    """The actions of a registry, and the tagged types that their ports carry."""
    names = registry.list_registered_actions()
    schemas = {name: registry.get_schema(name) for name in names if not name.startswith("__")}
    actions = (
        live_action(schema, runnable=_has_handler(registry, name))
        for name, schema in schemas.items()
    )
    types = (host_type for schema in schemas.values() for host_type in live_types(schema))
    # A later entry wins, so a tag whose fields one port tells comes after the same without.
    return Catalogue(tuple(actions), tuple(sorted(types, key=lambda found: bool(found.fields))))


def live_action(schema: Any, *, runnable: bool = True) -> Action:
    """An object like `ActionSchema`: `name`, `description`, and ports and headers by name."""
    headers = getattr(schema, "headers", None) or {}
    return Action(
        schema.name,
        getattr(schema, "description", "") or "",
        _ports(schema.inputs),
        _ports(schema.outputs),
        tuple(
            Port(name, "string", description=getattr(header, "description", "") or "")
            for name, header in headers.items()
        ),
        runnable=runnable,
        confirm=getattr(schema, "confirm", False) is True,
    )


def live_types(schema: Any) -> list[HostType]:
    """The host types that a schema's ports name, apart from the standard ones."""
    found: dict[str, HostType] = {}
    for port in (*schema.inputs.values(), *schema.outputs.values()):
        described = _described(port) or {}
        definitions = described.get("$defs", {})
        tagged = {part[TAG_KEY]: part for part in definitions.values() if _is_tagged(part)}
        if tag := media_type_tag(_port("", port).type):
            tagged[tag] = described
        for tag, part in tagged.items():
            if tag not in standard_catalogue().types and (part or tag not in found):
                found[tag] = host_type_of(tag, part | {"$defs": definitions})
    return list(found.values())


def _is_tagged(part: object) -> bool:
    return isinstance(part, dict) and TAG_KEY in part


def _has_handler(registry: object, name: str) -> bool:
    if (get_handler := getattr(registry, "get_handler", None)) is None:
        return True
    try:
        return get_handler(name) is not None
    except Exception as error:  # A11 tells of a missing handler with a status.
        code = getattr(getattr(error, "status", None), "code", None)
        return getattr(code, "name", None) != "NOT_FOUND"


def _ports(side: Mapping[str, Any]) -> tuple[Port, ...]:
    return tuple(_port(name, port) for name, port in side.items())


def _port(name: str, live: Any) -> Port:
    port = Port(
        name,
        live.type if isinstance(live.type, str) else getattr(live.type, "__name__", ""),
        unary=bool(live.unary),
        required=bool(live.required) and not getattr(live, "autofills", None),
        description=getattr(live, "description", "") or "",
    )
    schema = _described(live)
    if schema is None and not media_type_tag(port.type):
        return port
    return typed_port(port, schema or {})


def _described(port: Any) -> Schema | None:
    """The schema of a port's values, if the port tells more than its media type."""
    python_type = getattr(port, "typeinfo", None)
    if python_type is None and not isinstance(port.type, str):
        python_type = port.type
    stated = _stated(getattr(port, "json_schema", None))
    if stated is None or _was_made_from(stated, python_type):
        return None if python_type is None else schema_of_type(python_type)
    return stated


def _stated(schema: object) -> Schema | None:
    if isinstance(schema, str):
        try:
            schema = msgspec.json.decode(schema) if schema else None
        except msgspec.DecodeError:
            return {}
    return schema if isinstance(schema, dict) else None


def _was_made_from(stated: Schema, python_type: Any) -> bool:
    """A11's schema of a class says less: an `int` is a number, and a dataclass any object."""
    if stated.keys() <= {"type", "format"}:
        return python_type in (int, bytes) or (stated == {"type": "object"} and bool(python_type))
    title = stated.get("title") or str(stated.get("$ref")).rpartition("/")[2]
    return title == getattr(python_type, "__name__", None)


def schema_of_type(python_type: Any) -> Schema:
    """The JSON Schema of a class or annotation. What has none is `{}`, which fits all."""
    if isinstance(python_type, type):
        if python_type.__module__ == "builtins":
            return dict(BUILTIN_SCHEMAS.get(python_type.__name__, {}))
        if (tag := vars(python_type).get(TAG_ATTRIBUTE)) in standard_catalogue().types:
            return {TAG_KEY: tag}
    from flow_lsp.schema.pydantic_schema import generated_schema

    schema = generated_schema(python_type)
    schema = self_contained(schema, schema.pop("$defs", {}))
    tag = vars(python_type).get(TAG_ATTRIBUTE) if isinstance(python_type, type) else None
    return schema | {TAG_KEY: tag} if isinstance(tag, str) else schema
