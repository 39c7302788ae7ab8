"""Copies of values that cross to or from a host's code, which may change them."""

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Mapping, MappingView
from enum import Enum
from functools import lru_cache
from types import MappingProxyType
from typing import Any, TypeAlias

from msgspec import Struct, structs

from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.hosts import Tagged, normalize
from flow_lsp.runtime.values.kinds import SCALARS
from flow_lsp.runtime.values.models import is_model

_Copies: TypeAlias = dict[int, Value]
"""The copies made so far, by the identities of their originals, so that cycles end."""
_Copier: TypeAlias = Callable[[Value, _Copies], Value]
_MOST_CLASSES = 1024
_CUSTOM_STORAGE = frozenset({"__copy__", "__new__", "__slots__"})


def snapshot(value: Value) -> Value:
    """A copy that shares nothing mutable. A handle, such as a connection, is not copied."""
    try:
        return _copied(value, {})
    except RecursionError:
        return value  # Passing a value on does not require reading it.


def snapshots(values: list[Value]) -> list[Value]:
    return values if SCALARS.issuperset(map(type, values)) else list(map(snapshot, values))


def _copied(value: Value, copies: _Copies) -> Value:
    cls: Any = type(value)
    if (cls is dict or cls is list) and SCALARS.issuperset(
        map(type, value.values() if cls is dict else value)
    ):
        return value.copy()
    if (copier := _copier_of(cls)) is None:
        return value
    return copies[id(value)] if id(value) in copies else copier(value, copies)


@lru_cache(_MOST_CLASSES)
def _copier_of(cls: Any) -> _Copier | None:
    if cls in SCALARS or issubclass(cls, Enum | type):
        return None
    if hasattr(cls, "__pydantic_root_model__"):
        return _copy_model
    if dataclasses.is_dataclass(cls) or issubclass(cls, Struct):
        *own, _ = cls.__mro__
        is_plain = not any(_CUSTOM_STORAGE & vars(each).keys() for each in own)
        return _copy_attributes if is_plain else _copy_fields
    if issubclass(cls, dict | list | deque):
        return _copy_items
    if cls is tuple or (issubclass(cls, tuple) and hasattr(cls, "_fields")):
        return lambda value, copies: tuple.__new__(cls, [_copied(item, copies) for item in value])
    if cls is bytearray or cls is memoryview:
        return lambda value, _: bytes(value)
    if issubclass(cls, MappingView | MappingProxyType):
        return lambda value, _: snapshot(normalize(value))
    # In Python, what is compared by content and can change has no hash. A handle has one.
    return _copy_deeply if cls.__hash__ is None or hasattr(cls, "__array__") else None


def _copy_items(value: Value, copies: _Copies) -> Value:
    cls = type(value)
    if cls is Tagged:
        made = Tagged(value.tag, value)
    else:
        made = value.copy() if cls is dict or cls is list else copy.copy(value)
    copies[id(value)] = made
    _replace_parts(made, copies)
    return made


def _replace_parts(made: Value, copies: _Copies) -> None:
    for key, item in list(made.items() if isinstance(made, dict) else enumerate(made)):
        if type(item) not in SCALARS:
            made[key] = _copied(item, copies)


def _copy_model(model: Any, copies: _Copies) -> Value:
    made = copies[id(model)] = model.__copy__()
    for parts in (made.__dict__, made.__pydantic_extra__, made.__pydantic_private__):
        if parts and not SCALARS.issuperset(map(type, parts.values())):
            _replace_parts(parts, copies)
    return made


def _copy_attributes(record: Any, copies: _Copies) -> Value:
    """The same as `_copy_fields` for a class with nothing but a `__dict__`, and much faster."""
    made = copies[id(record)] = object.__new__(type(record))
    made.__dict__.update(record.__dict__)
    _replace_parts(made.__dict__, copies)
    return made


def _copy_fields(record: Any, copies: _Copies) -> Value:
    made = copies[id(record)] = copy.copy(record)
    assign = structs.force_setattr if isinstance(made, Struct) else object.__setattr__
    for name, item in (stored_fields(record) or {}).items():
        if type(item) not in SCALARS:
            assign(made, name, _copied(item, copies))
    return made


def _copy_deeply(value: Value, _copies: _Copies) -> Value:
    try:
        return copy.deepcopy(value)
    except Exception:  # It holds a lock or a socket, so it is a handle after all.
        return value


def stored_fields(value: Value) -> Mapping[Any, Value] | None:
    """What a record of any class holds, with no serializer run, or None if it is no record."""
    if isinstance(value, dict):
        return value
    if (names := _dataclass_fields(value.__class__)) is not None:
        return {name: getattr(value, name, None) for name in names}
    if is_model(value):
        return vars(value) | (value.__pydantic_extra__ or {})
    if isinstance(value, Struct):
        return structs.asdict(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return None


@lru_cache(_MOST_CLASSES)
def _dataclass_fields(cls: Any) -> tuple[str, ...] | None:
    is_dataclass = dataclasses.is_dataclass(cls)
    return tuple(field.name for field in dataclasses.fields(cls)) if is_dataclass else None
