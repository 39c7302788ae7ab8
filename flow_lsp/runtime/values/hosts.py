"""Python objects that handlers write, seen as the Flow kind that they resemble, and back."""

import dataclasses
import numbers
import os
import re
from collections.abc import Callable, Mapping, Sequence, Set, ValuesView
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache, partial
from typing import Any, get_origin

from msgspec import UNSET, Struct, structs

from flow_lsp.base.status import Status, StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Duration, Value
from flow_lsp.runtime.values.kinds import EPOCH, KIND_NAMES, KINDS, Instant
from flow_lsp.runtime.values.models import built, dumped, is_model
from flow_lsp.schema.python_types import property_names

UNTAGGED = "python:"
"""The prefix of the tag that a peer gets for a class without one, before its module and name."""
_MICROSECOND = timedelta(microseconds=1)
_MAX_CLASSES = 1024
_STANDARD = (Sequence, Set, Mapping, Enum, numbers.Number, date, timedelta, Struct, Status)
_TEXT_MODULES = ("ipaddress", "uuid", "zoneinfo")


class Tagged(dict[str, Value]):
    """The fields of another process's model, whose class is not here. They keep its tag."""

    __slots__ = ("tag",)

    def __init__(self, tag: str, fields: Mapping[str, Value]) -> None:
        super().__init__(fields)
        self.tag = tag


def normalize(value: Value) -> Value:
    """The value with an exact class of `KINDS`. What it contains may still be a host's.

    A path, a date and the like are their text. An object that resembles no kind fails.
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


def is_named_tuple(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_array(value: object) -> bool:
    return hasattr(type(value), "tolist") and type(value) is not memoryview


@lru_cache(_MAX_CLASSES)
def is_foreign(cls: type) -> bool:
    """Whether a class is none of Python's own kinds of value, and no record."""
    is_record = dataclasses.is_dataclass(cls) or hasattr(cls, "__pydantic_root_model__")
    return hasattr(cls, "tolist") or not (cls in KINDS or is_record or issubclass(cls, _STANDARD))


def is_handle(value: Value) -> bool:
    """Whether it is an object that a flow can only pass on, such as a connection."""
    if not is_foreign(value.__class__):
        return False
    try:
        normalize(value)
    except StatusException:
        return True
    return False


def to_python(value: Value) -> Value:
    """A normalized value with its durations and instants as those of `datetime`, for a host's type.

    Raises `OverflowError` for one that `datetime` cannot hold.
    """
    cls = type(value)
    if cls is list:
        return [to_python(item) for item in value]
    if cls is dict or cls is Tagged:
        return {key: to_python(item) for key, item in value.items()}
    if cls is Duration:
        return value.to_timedelta()
    return value.to_datetime() if cls is Instant else value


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
            return built(wanted, to_python(value))
        except (ValueError, OverflowError) as error:
            raise invalid(f"{quoted(port)} does not hold a valid `{wanted.__name__}`") from error
    raise invalid(f"{quoted(port)} holds {kind_name(value)}, not a Python `{wanted.__name__}`")


def _converted(value: Value) -> Value:
    if is_model(value):
        return normalize(dumped(value))
    if is_array(value):
        return normalize(_from_array(value))
    match value:
        case Enum():
            return normalize(value.value)
        case str():
            return str.__str__(value)
        case bytes() | bytearray() | memoryview():
            return bytes(value)
        case set() | frozenset():
            return _in_order(value)
        case Sequence() | Set() | ValuesView():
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
        if hasattr(value, "__pydantic_serializer__"):
            return normalize(dumped(value))
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return _as_text(value)


def _in_order(items: Set[Any]) -> list[Value]:
    """A set's own order differs between processes, and a durable run must read the same one."""
    kinds = set(map(type, items))
    is_sortable = len(kinds) == 1 and kinds <= {str, bytes, int, float, date}
    return sorted(items, key=None if is_sortable else repr)


def _as_text(value: Value) -> Value:
    """The text of a path, a date, a URL and the like.

    The `str` of other classes only describes them.
    """
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, date | time) or type(value).__module__ in _TEXT_MODULES:
        return str.__str__(str(value))
    if isinstance(value, re.Pattern):
        return value.pattern
    if hasattr(value, "__get_pydantic_core_schema__") and not isinstance(value, type):
        return _json_dumper(value.__class__)(value)  # Such as a URL, or a secret as its stars.
    raise TypeError("give a dict, a list, a text, a number, a dataclass or a model in its place")


@lru_cache(_MAX_CLASSES)
def _json_dumper(cls: Any) -> Callable[[Any], Value]:
    from pydantic import TypeAdapter

    return partial(TypeAdapter(cls).dump_python, mode="json")


def _from_array(array: Any) -> Value:
    """An array or a scalar of NumPy, or of a library that follows it."""
    dtype = getattr(array, "dtype", None)
    if str(dtype) in ("datetime64[ns]", "timedelta64[ns]"):  # `tolist` would give integers.
        array = array.astype(str(dtype).replace("ns", "us"))
    return array.tolist()


@lru_cache(_MAX_CLASSES)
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
    since = (value.astimezone() if value.utcoffset() is None else value) - EPOCH
    return Instant(since // _MICROSECOND * 1000)
