"""Values at the border with a host's code, which may change them or want a class of its own."""

import dataclasses
from collections.abc import Mapping
from typing import Any, get_origin

from msgspec import Struct, structs

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.hosts import Tagged, is_model, kind_name, normalize, to_python
from flow_lsp.runtime.values.kinds import SCALARS


def snapshot(value: Value) -> Value:
    """The value with new lists and dicts all the way down. A host's own objects are shared."""
    try:
        return _copied(value, {})
    except RecursionError:
        return value  # Passing a value on does not require reading it.


def snapshots(values: list[Value]) -> list[Value]:
    return values if SCALARS.issuperset(map(type, values)) else list(map(snapshot, values))


def _copied(value: Value, copies: dict[int, Value]) -> Value:
    cls = type(value)
    if cls is not list and cls is not dict:
        if cls is Tagged:
            return Tagged(value.tag, {key: _copied(item, copies) for key, item in value.items()})
        return bytes(value) if cls is bytearray or cls is memoryview else value
    if SCALARS.issuperset(map(type, value.values() if cls is dict else value)):
        return value.copy()
    if id(value) not in copies:
        copies[id(value)] = (
            {key: _copied(item, copies) for key, item in value.items()}
            if cls is dict
            else [_copied(item, copies) for item in value]
        )
    return copies[id(value)]


def stored_fields(value: Value) -> Mapping[Any, Value] | None:
    """What a record of any class holds, with no serializer run, or None if it is no record."""
    if isinstance(value, dict):
        return value
    if is_model(value):
        return vars(value) | (value.__pydantic_extra__ or {})
    if isinstance(value, Struct):
        return structs.asdict(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def as_class(value: Value, wanted: Any, port: str) -> Value:
    """The value, which must be of the class. An object becomes the pydantic model asked for."""
    if wanted is None:
        return value
    wanted = get_origin(wanted) or wanted
    if isinstance(value, wanted) and not (wanted is int and type(value) is bool):
        return value
    if wanted is float and type(value) is int:
        return float(value)
    if wanted is dict and is_model(value):
        return normalize(value)
    if isinstance(value, dict) and hasattr(wanted, "model_validate"):
        try:
            return wanted.model_validate(to_python(value), by_name=True)
        except (ValueError, OverflowError) as error:
            raise invalid(f"{quoted(port)} does not hold a valid `{wanted.__name__}`") from error
    raise invalid(f"{quoted(port)} holds {kind_name(value)}, not a Python `{wanted.__name__}`")
