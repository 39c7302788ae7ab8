"""Values, statuses and schemas, between A11's classes and ours."""

import json
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

import a11

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.words import media_type_tag
from flow_lsp.runtime.api.actions import ActionPortSchema, ActionSchema
from flow_lsp.runtime.api.values import (
    SCALARS,
    UNTAGGED,
    Chunk,
    Instant,
    Tagged,
    is_model,
    media,
    normalize,
    without_decimals,
)
from flow_lsp.schema.python_types import TAG_ATTRIBUTE

_INTERACTION = "a11.sdk.Interaction"


def is_a11s(cls: type) -> bool:
    return cls.__module__.partition(".")[0] == "a11"


def our_status(status: Any) -> Status:
    return Status(StatusCode(int(status.code)), status.message, list(status.details or ()))


def their_status(status: Status) -> Any:
    return a11.Status(code=a11.StatusCode(int(status.code)), message=status.message)


def our_error(error: Exception) -> Exception:
    if isinstance(error, a11.status.StatusException):
        return StatusException(our_status(error.status))
    return error


def our_value(chunk: Any) -> tuple[Value, str]:
    """A chunk's value, and its media type if a port would give the value another."""
    raw = _ours(chunk)
    essence, tag = raw.mimetype.partition(";")[0], media_type_tag(raw.mimetype) or ""
    kept = "" if essence in (media.JSON, media.TEXT, media.BYTES) else essence
    if tag:
        with suppress(a11.status.StatusException):
            made = a11.from_chunk(chunk)
            if not is_a11s(type(made)) or tag in (_INTERACTION, "a11.Duration", "a11.Time"):
                return _ours(made), kept
    value = media.from_chunk(raw)
    if not tag:
        return value, kept
    return (Tagged(tag, value), kept) if type(value) is dict else (raw, "")


def _ours(value: Any) -> Value:
    cls = type(value)
    if cls is list or cls is tuple:
        return list(map(_ours, value))
    if cls is dict:
        return {key: _ours(item) for key, item in value.items()}
    if not is_a11s(cls):
        return value
    match value:
        case a11.Chunk():
            return Chunk(bytes(value.data), value.get_mimetype())
        case a11.Duration():
            return Duration(value.nanoseconds_value)
        case a11.Time():
            return Instant(value.nanoseconds_since_epoch)
        case a11.Status():
            return our_status(value).model_dump(mode="json")
        case a11.NodeFragment():
            return {"id": value.id, "data": _ours(value.data), "seq": value.seq or 0}
    if is_model(value):
        fields, tag = _ours(dict(value)), getattr(cls, TAG_ATTRIBUTE, None)
        return Tagged(tag, fields) if tag else fields
    return _ours(value.model_dump()) if hasattr(value, "model_dump") else normalize(value)


def their_chunk(value: Value, media_type: str, port: Any = None) -> Any:
    """An object for a port that names a pydantic class becomes one, as A11's own flows make it."""
    if type(value) is Chunk:
        return _theirs(value)
    essence = media_type.partition(";")[0]
    tag = value.tag if type(value) is Tagged else vars(type(value)).get(TAG_ATTRIBUTE)
    tag = tag or (type(value) is dict and port and media_type_tag(port.type))
    wanted = port and port.typeinfo
    if tag == _INTERACTION:
        from a11.sdk.llm import Interaction

        wanted, value = Interaction, normalize(value)
    if isinstance(value, dict) and hasattr(wanted, "model_fields"):
        with suppress(ValueError):  # The handler says what is wrong when it reads the value.
            return a11.to_chunk(wanted.model_validate(_theirs(dict(value))), essence)
    if is_model(value):
        return a11.to_chunk(value, essence)
    if type(value) is bytes and essence not in (media.JSON, media.MSGPACK):
        return _theirs(Chunk(value, media_type or media.BYTES))
    chunk = a11.to_chunk(_theirs(value), essence)
    if type(value) is Tagged and not value.tag.startswith(UNTAGGED):
        return _theirs(Chunk(bytes(chunk.data), f"{chunk.get_mimetype()};type={tag}"))
    return chunk


def _theirs(value: Value) -> Any:
    cls = type(value)
    if cls is Chunk:
        return a11.Chunk(data=value.data, metadata=a11.ChunkMetadata(mimetype=value.mimetype))
    if cls is Duration:
        return a11.Duration.nanoseconds(value.nanoseconds)
    if cls is Instant:
        return a11.Time.from_nanoseconds_since_epoch(value.nanoseconds)
    if cls is Decimal:
        return without_decimals(value)
    if cls is Status:
        return their_status(value)
    if cls is list:
        return list(map(_theirs, value))
    if cls is dict:
        return {key: _theirs(item) for key, item in value.items()}
    return value if cls in SCALARS or is_a11s(cls) else _theirs(normalize(value))


def our_schema(schema: Any) -> ActionSchema:
    """Equal schemas give one object, so that a flow is checked against them only once."""

    def ports(side: Any) -> tuple[tuple[Any, ...], ...]:
        return tuple(
            (
                name,
                p.type,
                p.description,
                p.required and not p.autofills,
                p.unary,
                p.typeinfo,
                p.json_schema,
            )
            for name, p in sorted(side.items())
        )

    headers = tuple((name, h.description, h.default) for name, h in sorted(schema.headers.items()))
    mapped = tuple(sorted(schema.output_to_json_field.items()))
    sides = ports(schema.inputs), ports(schema.outputs)
    return _schema(schema.name, schema.description, *sides, headers, mapped)


@lru_cache(maxsize=4096)
def _schema(
    name: str, description: str, inputs: Any, outputs: Any, headers: Any, mapped: Any
) -> ActionSchema:
    def ports(side: Any) -> dict[str, ActionPortSchema]:
        return {
            # A11's ports do not remember whether `unary=False` was stated, so it is left out.
            facts[0]: ActionPortSchema(
                *facts, *[True] * unary, typeinfo=typeinfo, json_schema=json_schema or ""
            )
            for *facts, unary, typeinfo, json_schema in side
        }

    named = {key: {"description": said, "default": default} for key, said, default in headers}
    return ActionSchema(
        name, description, ports(inputs), ports(outputs), named, output_to_json_field=dict(mapped)
    )


def their_schema(schema: ActionSchema) -> Any:
    def ports(side: dict[str, ActionPortSchema]) -> dict[str, Any]:
        return {name: _their_port(port) for name, port in side.items()}

    headers = {
        name: a11.ActionHeaderSchema(name, header.description, header.default)
        for name, header in schema.headers.items()
    }
    return a11.ActionSchema(
        schema.name, schema.description, ports(schema.inputs), ports(schema.outputs), headers
    )


def _their_port(port: ActionPortSchema) -> Any:
    stated = port.json_schema
    return a11.ActionPortSchema(
        port.name,
        port.type or media.JSON,
        port.description,
        port.required,
        port.unary,
        json_schema=stated if isinstance(stated, str) else json.dumps(stated),
    )
