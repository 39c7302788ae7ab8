"""Media types, and values encoded as chunks."""

import base64
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from math import isfinite
from typing import Any

import msgspec

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Duration, Value
from flow_lsp.runtime.values import times
from flow_lsp.runtime.values.conversions import decimal, json_text, utf8
from flow_lsp.runtime.values.hosts import UNTAGGED, Tagged, kind_name, normalize
from flow_lsp.runtime.values.kinds import KINDS, TIMES, Chunk, Instant
from flow_lsp.runtime.values.models import is_model
from flow_lsp.runtime.values.sizes import deep_normalize, too_deep

TEXT = "text/plain"
BYTES = "application/octet-stream"
JSON = "application/json"
MSGPACK = "application/x-msgpack"

_CODECS: dict[str, Any] = {JSON: msgspec.json, MSGPACK: msgspec.msgpack}

# A chunk of a kind that the encodings lack names it in a `type` parameter, to be read back as it.
_TAGS: dict[type, str] = {
    bytes: "bytes",
    Decimal: "decimal",
    Duration: "duration",
    Instant: "time",
    Chunk: "a11.Chunk",
}
_REVIVERS: dict[str, Callable[[Value], Value]] = {
    "bytes": lambda sent: sent if isinstance(sent, bytes) else base64.b64decode(sent),
    "decimal": decimal,
    "duration": lambda sent: times.duration_of(int(sent)),
    "time": lambda sent: times.instant_of(int(sent)),
    "a11.Chunk": Chunk.from_record,
}


def media_type_of(value: Value, tag_of: Callable[[type], str | None] | None = None) -> str:
    """The media type that a port gives a value. `tag_of` names the host's registered classes."""
    if type(value) not in KINDS and tag_of and (tag := tag_of(type(value))):
        return f"{JSON};type={tag}"
    if type(value) is Tagged and not value.tag.startswith(UNTAGGED):
        return f"{JSON};type={value.tag}"
    if isinstance(value, str):
        return TEXT
    return BYTES if isinstance(value, bytes | bytearray | memoryview) else JSON


def glob_matches(glob: str, text: str) -> bool:
    """Whether the glob covers all of the text. Only `*` is special, unlike in `fnmatch`."""
    if "*" not in glob:
        return glob == text
    first, *middle, last = glob.split("*")
    position, end = len(first), len(text) - len(last)
    for piece in middle:
        if (found := text.find(piece, position, end)) < 0:
            return False
        position = found + len(piece)
    return position <= end and text.startswith(first) and text.endswith(last)


def to_chunk(obj: Value, mimetype: str = "") -> Chunk:
    """Encode a value. Without a media type, it gets the one that a port would give it."""
    value = deep_normalize(obj, _dumped)
    mimetype = mimetype or media_type_of(obj)
    essence, tag = _parsed(mimetype)
    if essence in _CODECS:
        model = type(obj) if is_model(obj) else None
        if not tag and (tag := model.__name__ if model else _TAGS.get(type(value), "")):
            mimetype += f";type={tag}"
        return Chunk(_encoded(value, essence), mimetype, model)
    if type(value) is bytes or (type(value) is str and essence == TEXT):
        return Chunk(utf8(value), mimetype)
    raise failure(StatusCode.NOT_FOUND, f"{kind_name(obj)} cannot be sent as {quoted(mimetype)}")


def from_chunk(
    chunk: Value, mimetype_patterns: str | Sequence[str] = "", obj_type: type | None = None
) -> Value:
    """The value in a chunk. Anything that is not a chunk is unchanged.

    The chunk's media type must fit one of the globs, if any are given. `obj_type` is a class that
    the value must have, or a pydantic model to build from it.
    """
    if not isinstance(chunk, Chunk):
        return chunk
    essence, tag = _parsed(chunk.mimetype)
    globs = [mimetype_patterns] if isinstance(mimetype_patterns, str) else mimetype_patterns
    if any(globs) and not any(glob_matches(g, t) for g in globs for t in (essence, chunk.mimetype)):
        message = f"the chunk is {quoted(chunk.mimetype)}, which is not a media type asked for"
        raise failure(StatusCode.NOT_FOUND, message)
    try:
        return _as_class(_decoded(chunk.data, essence, tag), obj_type or chunk.model)
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError) as error:
        raise invalid(f"a chunk of {quoted(chunk.mimetype)} cannot be read: {error}") from error
    except RecursionError:
        raise too_deep() from None


def _parsed(mimetype: str) -> tuple[str, str]:
    """The media type without its parameters, and the tag in its `type` parameter."""
    essence, *parameters = (piece.strip() for piece in mimetype.split(";"))
    tags = (p.removeprefix("type=") for p in parameters if p.startswith("type="))
    return essence.lower(), next(tags, "")


def _dumped(value: Value) -> Value:
    """A model as it serialises itself, so that its class can read it back."""
    if not is_model(value):
        return normalize(value)
    try:
        return value.model_dump(mode="json", by_alias=True)
    except ValueError as error:
        raise invalid(f"a `{type(value).__name__}` cannot be encoded: {error}") from error


def _encoded(value: Value, essence: str) -> bytes:
    try:
        return bytes(_CODECS[essence].encode(_encodable(value, essence)))
    except (ValueError, OverflowError) as error:
        raise invalid(f"the value cannot be encoded as `{essence}`: {error}") from None
    except RecursionError:
        raise too_deep() from None


def _encodable(value: Value, essence: str) -> Value:
    cls = type(value)
    if cls is list:
        return [_encodable(item, essence) for item in value]
    if cls is dict:
        return {key: _encodable(item, essence) for key, item in value.items()}
    if cls is float and essence == JSON and not isfinite(value):
        raise ValueError(f"JSON has no `{value}`")  # The encoder would write null.
    if cls is Decimal:
        written = json_text(decimal(value))
        return msgspec.Raw(written.encode()) if essence == JSON else written
    if cls in TIMES:
        return value.nanoseconds
    return value.to_record() if cls is Chunk else value


def _decoded(data: bytes, essence: str, tag: str) -> Value:
    if essence == JSON and tag == "decimal":
        return decimal(data.strip(b'"'))
    if essence in _CODECS:
        value = _CODECS[essence].decode(data)
        return _REVIVERS[tag](value) if tag in _REVIVERS else value
    if essence == TEXT:
        with suppress(UnicodeDecodeError):
            return data.decode()
    return data


def _as_class(value: Value, wanted: Any) -> Value:
    if wanted is None or isinstance(value, wanted):
        return value
    if hasattr(wanted, "model_validate_json"):
        # As JSON, since that is the form in which a model wrote its bytes and times.
        return wanted.model_validate_json(msgspec.json.encode(value))
    raise TypeError(f"it holds {kind_name(value)}, not a Python `{wanted.__name__}`")
