"""Values travel in batches: non-empty lists that nobody changes once a reader has them.

A batch is whatever was ready, so no value waits for one to fill. Its class tells the media type
of its values, and a plain list has those that a port gives.
"""

from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import TypeAlias

from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.memory import memory_of
from flow_lsp.runtime.values.sizes import size_of

Batch: TypeAlias = list[Value]
Stream: TypeAlias = Generator[Batch | None, None, None]
"""Gives batches, and None while it waits, as a fiber does. A bad ending is an exception."""

BATCH_LENGTH = 256


class Computed(list[Value]):
    """Values that an expression or a stage made, and that no port has carried yet."""

    __slots__ = ()


class Typed(list[Value]):
    """Values with a media type of their own, which ports keep."""

    __slots__ = ("media_type",)

    def __init__(self, values: Iterable[Value], media_type: str) -> None:
        super().__init__(values)
        self.media_type = media_type


def like(batch: Batch, values: Batch) -> Batch:
    """Some values of a batch, with the media type that they had in it."""
    if type(batch) is list:
        return values
    return Typed(values, batch.media_type) if isinstance(batch, Typed) else Computed(values)


def in_batches(values: Iterable[Value]) -> Iterator[Batch]:
    rest = iter(values)
    while batch := list(islice(rest, BATCH_LENGTH)):
        yield batch


def size_of_batch(batch: Batch) -> int:
    if len(batch) == 1:
        return size_of(batch[0])
    return size_of(batch if type(batch) is list else batch[:])


def memory_of_batch(batch: Batch) -> int:
    return memory_of(batch[0] if len(batch) == 1 else batch)
