"""Python objects that handlers write, seen as the Flow kind that they resemble."""

import dataclasses
import numbers
import sys
from collections.abc import Mapping, Sequence, Set
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Any

from msgspec import UNSET, Struct, structs

from flow_lsp.base.status import Status, invalid
from flow_lsp.language.constants import Duration, Value
from flow_lsp.runtime.values.kinds import KIND_NAMES, KINDS, Instant
from flow_lsp.schema.python_types import property_names

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
UNTAGGED = "python:"
"""The prefix of the tag that a peer gets for a class without one, before its module and name."""
_MICROSECOND = timedelta(microseconds=1)
_MOST_CLASSES = 1024


class Tagged(dict[str, Value]):
    """The fields of another process's model, whose class is not here. They keep its tag."""

    __slots__ = ("tag",)

    def __init__(self, tag: str, fields: Mapping[str, Value]) -> None:
        super().__init__(fields)
        self.tag = tag


def normalize(value: Value) -> Value:
    """The value with an exact class of `KINDS`. What it contains may still be a host's.

    An object that resembles no kind, such as a path or a date, is its `str`.
    """
    if type(value) in KINDS:
        return value
    try:
        return _converted(value)
    except Exception as error:  # A host's own methods can raise anything.
        raise _unreadable(value, error) from error


def attribute_of(record: Value, name: str) -> Value:
    """A model's field or a record's property, even one that `normalize` omits, or UNSET."""
    attribute = _attributes(record.__class__).get(name)
    try:
        return UNSET if attribute is None else getattr(record, attribute)
    except Exception as error:
        raise _unreadable(record, error) from error


def _unreadable(value: Value, error: Exception) -> Exception:
    return invalid(f"a Python `{type(value).__name__}` cannot be read as a value: {error}")


def kind_name(value: Value) -> str:
    return KIND_NAMES[type(normalize(value))]


def is_model(value: object) -> bool:
    # There can be no model until someone has imported pydantic, which is slow.
    pydantic = sys.modules.get("pydantic.main")
    return pydantic is not None and isinstance(value, pydantic.BaseModel)


def to_python(value: Value) -> Value:
    """A normalized value with its durations and instants as those of `datetime`, for a host's type.

    Raises `OverflowError` for one that `datetime` cannot hold.
    """
    cls = type(value)
    if cls is list:
        return [to_python(item) for item in value]
    if cls is dict or cls is Tagged:
        return {key: to_python(item) for key, item in value.items()}
    if cls is Duration or cls is Instant:
        length = value.nanoseconds // 1000 * _MICROSECOND
        return length if cls is Duration else EPOCH + length
    return value


def _converted(value: Value) -> Value:
    if is_model(value):
        return normalize(value.root) if value.__pydantic_root_model__ else _fields_of(value)
    match value:
        case Enum():
            return normalize(value.value)
        case str():
            return str.__str__(value)
        case bytes() | bytearray() | memoryview():
            return bytes(value)
        case Sequence() | Set():
            return list(value)
        case Mapping():
            return dict(value)
        case numbers.Integral():
            return int(value)
        case Decimal():
            return Decimal(value)
        case numbers.Real():
            return float(value)
        case timedelta() | datetime():
            return _time(value)
        case Status():
            return value.to_record()
        case Struct():
            return structs.asdict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return str.__str__(str(value))


def _fields_of(model: Any) -> dict[str, Value]:
    """The fields that the model would dump, as they are."""
    fields = {name: getattr(model, name) for name in _dumped_names(model.__class__)}
    return fields | model.__pydantic_extra__ if model.__pydantic_extra__ else fields


@lru_cache(_MOST_CLASSES)
def _dumped_names(model: Any) -> tuple[str, ...]:
    shown = (name for name, field in model.model_fields.items() if not field.exclude)
    return (*shown, *model.model_computed_fields)


@lru_cache(_MOST_CLASSES)
def _attributes(cls: Any) -> dict[str, str]:
    """The attribute for each name that a flow may use."""
    fields = getattr(cls, "__pydantic_fields__", {})
    if getattr(cls, "__pydantic_root_model__", False) or not (
        fields or dataclasses.is_dataclass(cls)
    ):
        return {}
    found = {name: name for name in property_names(cls)}
    for name, field in fields.items():
        aliases = (field.validation_alias, field.serialization_alias)
        found |= {alias: name for alias in aliases if isinstance(alias, str)}
    return found | {name: name for name in fields}


def _time(value: timedelta | datetime) -> Duration | Instant:
    if isinstance(value, timedelta):
        return Duration(value // _MICROSECOND * 1000)
    since = value.replace(tzinfo=value.tzinfo or UTC) - EPOCH
    return Instant(since // _MICROSECOND * 1000)
