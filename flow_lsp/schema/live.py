"""The schemas and registries of a running program, ours or A11's, as signatures."""

from collections.abc import Iterable, Mapping
from enum import EnumType
from functools import lru_cache
from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from flow_lsp.language.types import Type, types_within
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.json_schema.keywords import TAG, Schema
from flow_lsp.schema.json_schema.reader import read_type, tagged_type
from flow_lsp.schema.python_types import BUILTIN_SCHEMAS, TAG_ATTRIBUTE, typed_port
from flow_lsp.schema.signature import PortSignature, Signature, by_name, header
from flow_lsp.schema.standard import standard_catalogue

SIGNATURE_SLOT = "__flow_signature__"


class Registry(Protocol):
    def list_registered_actions(self) -> Iterable[str]: ...

    def get_schema(self, name: str, /) -> Any: ...


def live_catalogue(registry: Registry) -> Catalogue:
    """The actions of a registry, and the host types that it has or that their ports carry."""
    # Reading the actions may register classes, so it comes first. A11's registry has none.
    return catalogue_with_types(_signatures(registry), getattr(registry, "_types", {}))


def offered_catalogue(registry: Registry) -> Catalogue:
    """For a peer or a model, which is told of no class that the actions do not need."""
    return catalogue_with_types(_signatures(registry))


def _signatures(registry: Registry) -> list[Signature]:
    names = (name for name in registry.list_registered_actions() if not name.startswith("__"))
    return [
        replace(signature_of(registry.get_schema(name)), runnable=_has_handler(registry, name))
        for name in names
    ]


def catalogue_with_types(
    actions: Iterable[Signature], classes: Mapping[str, type] | None = None
) -> Catalogue:
    """The actions, with `classes` and the host types that ports name, but no standard one."""
    actions = list(actions)
    registered = [class_type(tag, cls) for tag, cls in (classes or {}).items()]
    named = types_within([*registered, *(port.type for each in actions for port in each.ports)])
    own = (t for t in named if t.tag and "." in t.tag and t.tag not in standard_catalogue().types)
    # A later entry wins, so a tag whose fields one port tells comes after the same without.
    ordered = sorted(own, key=lambda found: bool(found.fields))
    return Catalogue(actions, (replace(found, nullable=False) for found in ordered))


def signature_of(schema: Any) -> Signature:
    """Our `ActionSchema` has a slot that keeps the result, so it is read only once."""
    if (found := getattr(schema, SIGNATURE_SLOT, None)) is None:
        found = _read_signature(schema)
        if hasattr(type(schema), SIGNATURE_SLOT):
            object.__setattr__(schema, SIGNATURE_SLOT, found)
    return found


def signature_with_types(schema: Any, classes: Mapping[str, type]) -> Signature:
    """With the fields of every host type that it names. `classes` are a registry's, by tag."""
    own = catalogue_with_types([signature_of(schema)])
    registered = (class_type(tag, classes[tag]) for tag in own.types if tag in classes)
    whole = Catalogue(own.actions.values(), [*own.types.values(), *registered])
    return Environment([lambda: whole]).action(schema.name) or signature_of(schema)


@lru_cache(maxsize=256)
def class_type(tag: str, cls: type) -> Type:
    return tagged_type(tag, read_type(schema_of_type(cls)))


def _read_signature(schema: Any) -> Signature:
    headers = getattr(schema, "headers", None) or {}
    return Signature(
        schema.name,
        _description(schema),
        by_name(_port(name, port) for name, port in schema.inputs.items()),
        by_name(_port(name, port) for name, port in schema.outputs.items()),
        by_name(
            header(name, _description(each), required=getattr(each, "_required", False))
            for name, each in headers.items()
        ),
        confirm=getattr(schema, "confirm", False) is True,
        destructive=getattr(schema, "destructive", False) is True,
        once=getattr(schema, "once", False) is True,
    )


def _description(declared: object) -> str:
    return getattr(declared, "description", "") or ""


def _has_handler(registry: object, name: str) -> bool:
    if (get_handler := getattr(registry, "get_handler", None)) is None:
        return True
    try:
        return get_handler(name) is not None
    except Exception as error:  # A11 tells of a missing handler with a status.
        code = getattr(getattr(error, "status", None), "code", None)
        return getattr(code, "name", None) != "NOT_FOUND"


def _port(name: str, live: Any) -> PortSignature:
    port = PortSignature(
        name,
        stream=not live.unary,
        # A11's ports do not remember whether `unary` was stated.
        unknown_count=not live.unary and "unary" not in getattr(live, "_stated_fields", ()),
        converts=getattr(live, "_converts", False),
        required=bool(live.required) and not getattr(live, "autofills", None),
        description=_description(live),
        media_type=live.type if isinstance(live.type, str) else getattr(live.type, "__name__", ""),
    )
    if (python_type := python_type_of(live)) is None:
        return typed_port(port, _stated(getattr(live, "json_schema", None)))
    return typed_port(port, schema_of_type(python_type))


def python_type_of(port: Any) -> Any:
    """The class or annotation of a port's values, unless its own JSON Schema differs."""
    python_type = getattr(port, "typeinfo", None)
    if python_type is None and not isinstance(port.type, str):
        python_type = port.type
    stated = _stated(getattr(port, "json_schema", None))
    return python_type if stated is None or _was_made_from(stated, python_type) else None


def _stated(schema: object) -> Schema | None:
    if isinstance(schema, str):
        try:
            schema = msgspec.json.decode(schema) if schema else None
        except msgspec.DecodeError:
            return {}
    return schema if isinstance(schema, dict) else None


def _was_made_from(stated: Schema, python_type: Any) -> bool:
    """A11's schema of a class says less: an `int` is a number, and a dataclass any object."""
    if stated.keys() == {"enum"}:
        return isinstance(python_type, EnumType)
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
            return {TAG: tag}
    from flow_lsp.schema.pydantic_schema import generated_schema

    return generated_schema(python_type)
