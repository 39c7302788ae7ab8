"""Places in a document, as UTF-8 byte offsets with an exclusive end."""

from msgspec import Struct

ByteRange = tuple[int, int]
"""A start and an end that compare by value, as a trace and a diagram have them."""


class Span(Struct, eq=False):
    """The base of everything that has a place. Spans compare by identity, like the nodes."""

    start: int
    end: int


class Origin(Struct, frozen=True):
    """Where something is declared in another file. Lines and columns count from 1."""

    file: str = ""
    line: int = 1
    column: int = 1


def holds(outer: Span, inner: Span) -> bool:
    """Whether `inner` starts inside `outer`. Parts of a flow nest, so it then ends there too."""
    return outer.start <= inner.start < outer.end
