"""How large and how deep a value may be."""

from collections.abc import Callable
from contextvars import ContextVar
from itertools import islice

from flow_lsp.base.status import StatusCode, StatusException, failure
from flow_lsp.language.constants import Value
from flow_lsp.runtime.failures import failed
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import KINDS, SCALARS, Chunk
from flow_lsp.runtime.values.models import is_model

DEFAULT_MAX_VALUE_BYTES = 256 * 2**20
max_value_bytes = ContextVar("max_value_bytes", default=DEFAULT_MAX_VALUE_BYTES)
"""The largest value that an operation may build. A character counts as one byte."""

SLOT_BYTES = 16
"""What a scalar costs, and what holding any value in a list or an object adds."""

_CONTAINER_BYTES = 64
_MAX_SAMPLES = 32
_SAMPLING_EFFORT = 1024
_UNDER_WAY = (None, 0, None)


def check_size(size: int) -> None:
    """Refuse to build a value of this many bytes if that is past the limit."""
    if size > max_value_bytes.get():
        limit = f"`max_value_bytes`, which is {max_value_bytes.get():,}"
        message = f"a value would be larger than {limit}"
        raise failed(StatusCode.RESOURCE_EXHAUSTED, message, fatal=True)


def too_deep() -> StatusException:
    """The error to raise in place of a `RecursionError`."""
    message = "a value is nested too deeply, or contains itself"
    return failure(StatusCode.RESOURCE_EXHAUSTED, message)


def size_of(value: Value) -> int:
    """Roughly the bytes of a value's content. Large ones are sampled, so work is bounded."""
    cls = type(value)
    if cls is str or cls is bytes:
        return SLOT_BYTES + len(value)
    if cls is int or cls is float:
        return SLOT_BYTES
    return _estimate(value, _SAMPLING_EFFORT)


def _estimate(value: Value, effort: int) -> int:
    if type(value) not in KINDS:
        if isinstance(held := getattr(value, "nbytes", None), int):
            return _CONTAINER_BYTES + held
        try:
            value = vars(value) if is_model(value) else normalize(value)
        except StatusException:
            return _CONTAINER_BYTES  # Passing a value on does not require reading it.
    cls = type(value)
    if cls in SCALARS:
        return SLOT_BYTES + (len(value.data) if cls is Chunk else _length(value))
    count = len(value)
    taken = min(count, effort, _MAX_SAMPLES)
    if not taken:
        return _CONTAINER_BYTES + SLOT_BYTES * count
    total, share = 0, effort // max(taken, 2)
    for item in islice(value.values() if cls is dict else value[:: count // taken], taken):
        if type(item) is int:
            total += SLOT_BYTES
        else:
            total += SLOT_BYTES + len(item) if type(item) is str else _estimate(item, share)
    return _CONTAINER_BYTES + total * count // taken


def _length(scalar: Value) -> int:
    return len(scalar) if type(scalar) is str or type(scalar) is bytes else 0


def with_text_keys(record: dict[Value, Value]) -> dict[str, Value]:
    """An object whose keys are all strings, as those of a host's `dict` need not be."""
    if all(type(key) is str for key in record):
        return record
    return {str(normalize(key)): item for key, item in record.items()}


def deep_normalize(value: Value, convert: Callable[[Value], Value] = normalize) -> Value:
    """The value normalized at every depth, and checked against the limit on its size.

    A part that occurs many times is visited once, since a loop can double a value in each pass.
    """
    try:
        result, size = _normalize_part(value, convert, {})
    except RecursionError:
        raise too_deep() from None
    check_size(size)
    return result


def _normalize_part(
    original: Value, convert: Callable[[Value], Value], seen: dict[int, tuple[Value, int, Value]]
) -> tuple[Value, int]:
    if known := seen.get(id(original)):
        if known is _UNDER_WAY:
            raise too_deep()
        return known[:2]
    value = original if type(original) in KINDS else convert(original)
    cls = type(value)
    if cls in SCALARS:
        # Python's containers take a `nan` for equal to itself, unless it is another object.
        fresh = float("nan") if cls is float and value != value else value
        return fresh, len(value.data) if cls is Chunk else _length(value)
    seen[id(original)] = _UNDER_WAY
    if cls is dict:
        value = with_text_keys(value)
    items = list(value.values() if cls is dict else value)
    size = _CONTAINER_BYTES + SLOT_BYTES * len(items)
    for position, item in enumerate(items):
        if type(item) is str:
            size += len(item)
        elif type(item) is not int:
            items[position], item_size = _normalize_part(item, convert, seen)
            size += item_size
    result: Value = items
    if cls is dict:
        result, size = dict(zip(value, items, strict=True)), size + sum(map(len, value))
    seen[id(original)] = result, size, original  # Holding the original keeps its id from reuse.
    return result, size
