"""What the `json`, `truncate` and `chunk` stages do to one value."""

from collections.abc import Iterator
from itertools import islice

from msgspec import UNSET

from flow_lsp.base.status import invalid
from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.conversions import text
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.json_values import read_json


def parse_json(value: Value) -> Value:
    """Text or bytes parsed as JSON, and `UNSET` if it is blank. Other kinds are unchanged."""
    source = normalize(value)
    if type(source) is not str and type(source) is not bytes:
        return value
    written = text(source).removeprefix("\ufeff")
    return read_json(written) if written and not written.isspace() else UNSET


def truncate(value: Value, count: int) -> Value:
    """The first characters, bytes, items or keys. Other kinds are unchanged."""
    whole, count = normalize(value), max(count, 0)
    if isinstance(whole, str | bytes | list):
        return whole[:count]
    if isinstance(whole, dict) and len(whole) > count:
        return dict(islice(whole.items(), count))
    return value


def pieces(value: Value, size: int) -> Iterator[Value]:
    """Text or bytes in pieces of at most `size` bytes. Other kinds are unchanged."""
    if size < 1:
        raise invalid(f"`chunk` needs a size of at least 1, not {size}")
    whole = normalize(value)
    if isinstance(whole, bytes) or (isinstance(whole, str) and whole.isascii()):
        return (whole[start : start + size] for start in range(0, len(whole), size))
    return _text_pieces(whole, size) if isinstance(whole, str) else iter((value,))


def _text_pieces(whole: str, size: int) -> Iterator[str]:
    start = 0
    while start < len(whole):
        # Decoding drops a character that was cut. One that is wider than `size` goes whole.
        fitting = (
            whole[start : start + size].encode(errors="replace")[:size].decode(errors="ignore")
        )
        end = start + max(len(fitting), 1)
        yield whole[start:end]
        start = end
