"""The memory that values take, which for small ones is several times their size."""

from contextlib import suppress
from itertools import islice
from sys import getrefcount, getsizeof

from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.copies import stored_fields
from flow_lsp.runtime.values.kinds import SCALARS, Chunk

POINTER_BYTES = 8
NUMBER_BYTES = 32
"""A number with its place in a list. Python shares the smallest, and the others take 32 to 40."""

_TEXT_BYTES = getsizeof("")
_HEADER_BYTES = getsizeof([]) - [].__sizeof__()
"""What `getsizeof` adds for a container. Asking the object itself takes a third of the time."""
_NUMBERS = frozenset({int, float})
_MAX_SAMPLES = 16
_SAMPLING_EFFORT = 1024
_SHARED_FROM = 12
"""An object with this many references, such as a key of all records, counts as shared."""
_LONGEST_SHARED = 256


def memory_of(value: Value) -> int:
    """Large values are sampled, so work is bounded."""
    cls = type(value)
    if cls is bytes or (cls is str and value.isascii()):
        return POINTER_BYTES + _TEXT_BYTES + len(value)
    return NUMBER_BYTES if cls is int else POINTER_BYTES + _estimate(value, _SAMPLING_EFFORT)


def _estimate(value: Value, effort: int) -> int:
    cls = type(value)
    if cls is dict:
        keys, items = _of_parts(value, len(value), effort), value.values()
        return int(value.__sizeof__()) + keys + _of_parts(items, len(value), effort)
    if cls in SCALARS:
        return getsizeof(value) + (getsizeof(value.data) if cls is Chunk else 0)
    if cls is list:
        return _of_sequence(value, effort)
    if (fields := stored_fields(value)) is not None:
        own, count = getsizeof(value), len(fields)
        # A model also keeps the set of the fields that were given.
        if names := getattr(value, "__pydantic_fields_set__", None):
            own += names.__sizeof__() + fields.__sizeof__() + 2 * _HEADER_BYTES
        return own + POINTER_BYTES * count + _of_parts(fields.values(), count, effort)
    if isinstance(value, list | tuple):
        return _of_sequence(value, effort)
    if isinstance(value, set | frozenset):
        return getsizeof(value) + _of_parts(value, len(value), effort)
    return getsizeof(value)


def _of_sequence(values: Value, effort: int) -> int:
    own, count = int(values.__sizeof__()) + _HEADER_BYTES, len(values)
    if count and type(values[0]) in (str, bytes) and count <= effort:
        return own + _of_texts(values, effort)
    # An odd stride does not fall in step with values that alternate.
    sample = values if count < _MAX_SAMPLES else values[:: count // _MAX_SAMPLES | 1]
    if _NUMBERS.issuperset(map(type, sample)):
        return own + (NUMBER_BYTES - POINTER_BYTES) * count
    return own + _of_parts(sample, count, effort)


def _of_texts(values: Value, effort: int) -> int:
    """Texts differ too much in length to be sampled."""
    sample = values[:: len(values) // _MAX_SAMPLES | 1]
    if {*map(type, sample)} <= {str, bytes}:
        with suppress(TypeError):  # Among them is a value without a length.
            if all(each.isascii() for each in sample if type(each) is str):
                return sum(map(len, values)) + _TEXT_BYTES * len(values)
        return sum(map(getsizeof, values))
    return _of_parts(sample, len(values), effort)


def _of_parts(sample: Value, count: int, effort: int) -> int:
    """The memory of `count` parts, from the first of a sample."""
    taken = len(sample)
    if taken > effort or taken > 2 * _MAX_SAMPLES:
        sample = islice(sample, taken := min(effort, 2 * _MAX_SAMPLES))
    if not taken:
        return NUMBER_BYTES * count
    total, share = 0, effort // (taken if taken > 1 else 2)
    for part in sample:
        cls = type(part)
        if cls is str:
            if len(part) > _LONGEST_SHARED or getrefcount(part) < _SHARED_FROM:
                total += part.__sizeof__()
        elif cls is int or cls is float:
            if getrefcount(part) < _SHARED_FROM:
                total += NUMBER_BYTES
        elif cls is list:
            total += _of_sequence(part, share)
        elif part is not None and cls is not bool:
            total += _estimate(part, share)
    return total * count // taken
