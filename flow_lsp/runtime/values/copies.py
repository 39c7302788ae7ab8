"""Copies of values that cross to or from a host's code, which may change them."""

import copy
import dataclasses
import sys
from collections import deque
from collections.abc import Callable, Mapping, MappingView
from enum import Enum
from functools import lru_cache
from types import MappingProxyType
from typing import Any, TypeAlias

from msgspec import Struct, structs

from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.hosts import Tagged, is_named_tuple, normalize
from flow_lsp.runtime.values.kinds import SCALARS

_Copies: TypeAlias = dict[int, Value]
"""The copies made so far, by the identities of their originals, so that cycles end."""
_Copier: TypeAlias = Callable[[Value, _Copies], Value]
_MAX_CLASSES = 1024
_MODEL_SLOTS = ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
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
    if cls is list or cls is dict:
        if SCALARS.issuperset(map(type, value if cls is list else value.values())):
            return value.copy()
        return copies[id(value)] if id(value) in copies else _copy_items(value, copies)
    if (copier := _copier_of(cls)) is None:
        return value
    return copies[id(value)] if id(value) in copies else copier(value, copies)


@lru_cache(_MAX_CLASSES)
def _copier_of(cls: Any) -> _Copier | None:
    if cls in SCALARS or issubclass(cls, Enum | type):
        return None
    if hasattr(cls, "__pydantic_root_model__"):
        return _model_copier(cls)
    if dataclasses.is_dataclass(cls) or issubclass(cls, Struct):
        *own, _ = cls.__mro__
        is_plain = not any(_CUSTOM_STORAGE & vars(each).keys() for each in own)
        return _copy_attributes if is_plain else _copy_fields
    if issubclass(cls, dict | list | deque):
        return _copy_items
    if cls is tuple or is_named_tuple(cls):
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
    if cls is dict:
        _replace_values(made, copies)
        return made
    for key, item in list(made.items() if isinstance(made, dict) else enumerate(made)):
        if type(item) not in SCALARS:
            made[key] = _copied(item, copies)
    return made


def _replace_values(made: dict[Any, Value], copies: _Copies) -> None:
    for key, item in made.items():
        if (cls := type(item)) not in SCALARS:
            is_flat = cls is list and SCALARS.issuperset(map(type, item))
            made[key] = item.copy() if is_flat else _copied(item, copies)


def _model_copier(cls: Any) -> _Copier:
    """pydantic's `__copy__` takes most of the time, so a model with only fields goes without."""
    base = sys.modules["pydantic.main"].BaseModel
    if cls.__copy__ is not base.__copy__ or cls.__new__ is not object.__new__:
        return _copy_model
    set_fields, set_given, set_extra, set_private = (
        vars(base)[slot].__set__ for slot in _MODEL_SLOTS
    )

    def copy_model(model: Any, copies: _Copies) -> Value:
        if model.__pydantic_extra__ is not None or model.__pydantic_private__ is not None:
            return _copy_model(model, copies)
        made = copies[id(model)] = object.__new__(cls)
        set_fields(made, fields := model.__dict__.copy())
        set_given(made, model.__pydantic_fields_set__.copy())
        set_extra(made, None)
        set_private(made, None)
        _replace_values(fields, copies)
        return made

    return copy_model


def _copy_model(model: Any, copies: _Copies) -> Value:
    made = copies[id(model)] = model.__copy__()
    for parts in (made.__dict__, made.__pydantic_extra__, made.__pydantic_private__):
        if parts:
            _replace_values(parts, copies)
    return made


def _copy_attributes(record: Any, copies: _Copies) -> Value:
    """The same as `_copy_fields` for a class with nothing but a `__dict__`, and much faster."""
    made = copies[id(record)] = object.__new__(type(record))
    made.__dict__.update(record.__dict__)
    _replace_values(made.__dict__, copies)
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
    read = _field_reader(value.__class__)
    return read(value) if read else None


@lru_cache(_MAX_CLASSES)
def _field_reader(cls: Any) -> Callable[[Value], Mapping[Any, Value]] | None:
    if issubclass(cls, dict):
        return lambda record: record
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
        return lambda record: {name: getattr(record, name, None) for name in names}
    if hasattr(cls, "__pydantic_root_model__"):
        return _model_fields
    if issubclass(cls, Struct):
        return structs.asdict
    if is_named_tuple(cls):
        return lambda record: dict(zip(record._fields, record, strict=True))
    return None


def _model_fields(model: Any) -> Mapping[Any, Value]:
    fields: dict[str, Value] = model.__dict__
    return fields | extra if (extra := model.__pydantic_extra__) else fields
