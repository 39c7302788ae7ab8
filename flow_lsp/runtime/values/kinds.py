"""The classes of Flow's values: `Instant` and `Chunk`, and the sets that operations test for."""

import base64
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from msgspec import Struct

from flow_lsp.language.constants import Duration, Value

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Instant(Struct, frozen=True, order=True):
    """A point in time, in nanoseconds since 1970."""

    nanoseconds: int

    @property
    def seconds(self) -> float:
        return self.nanoseconds / 10**9

    def to_datetime(self) -> datetime:
        """In UTC, to the microsecond. Raises `OverflowError` outside the years 1 to 9999."""
        return EPOCH + timedelta(microseconds=self.nanoseconds // 1000)


class ChunkMetadata(Struct, frozen=True):
    mimetype: str


class Chunk(Struct, frozen=True, eq=False):
    """A payload of bytes with a media type, held as one value."""

    data: bytes = b""
    mimetype: str = "application/octet-stream"
    model: Any = None
    """The pydantic class that the payload was written from, if that happened in this process."""

    def __eq__(self, other: object) -> bool:
        return type(other) is Chunk and (self.data, self.mimetype) == (other.data, other.mimetype)

    def __hash__(self) -> int:
        return hash((self.data, self.mimetype))

    @property
    def metadata(self) -> ChunkMetadata:
        return ChunkMetadata(self.mimetype)

    def get_mimetype(self) -> str:
        return self.mimetype

    def to_record(self) -> dict[str, Any]:
        """The chunk as JSON carries it."""
        data = base64.b64encode(self.data).decode()
        return {"data": data, "metadata": {"mimetype": self.mimetype}}

    @staticmethod
    def from_record(record: Value) -> "Chunk":
        """The reverse of `to_record`. A chunk is left alone, and the rest is a `ValueError`."""
        match record:
            case Chunk():
                return record
            case {"data": str(data), "metadata": {"mimetype": str(mimetype)}}:
                return Chunk(base64.b64decode(data, validate=True), mimetype)
            case {"data": bytes(payload), "metadata": {"mimetype": str(mimetype)}}:
                return Chunk(payload, mimetype)
        raise ValueError("a chunk needs `data` in base64, and `metadata` with a `mimetype`")

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, _handler: object) -> Any:
        """Let a host's models have chunks as fields."""
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(
            cls.from_record,
            core_schema.any_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(
                cls.to_record, when_used="json"
            ),
        )


KIND_NAMES: dict[type, str] = {
    type(None): "null",
    bool: "a bool",
    int: "an integer",
    float: "a number",
    Decimal: "a decimal",
    str: "a string",
    bytes: "bytes",
    list: "a list",
    dict: "an object",
    Duration: "a duration",
    Instant: "a time",
    Chunk: "a chunk",
}
KINDS = frozenset(KIND_NAMES)
"""The exact classes of Flow's values. Any other is a host's, and goes through `normalize`."""

SCALARS = KINDS - {list, dict}
NATIVE_NUMBERS = frozenset({bool, int, float})
"""Python's own operators give Flow's results for any two of these."""
NUMBERS = NATIVE_NUMBERS | {Decimal}
TIMES = frozenset({Duration, Instant})
