"""The frames of the protocol, which docs/protocol.md describes. A message is a list of them."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeAlias

import msgspec
from msgspec import Meta, Raw, Struct

from flow_lsp.base.status import StatusCode

VERSION = 1
MAX_MESSAGE_BYTES = 2**20
MAX_FRAME_BYTES = 16 * 2**20
"""The largest frame, once its parts are joined."""
PIECE_BYTES = 480 * 2**10
"""The most bytes that we put in one `data` or `part`."""
WINDOW_BYTES = 2 * 2**20
"""The credit with which each stream starts."""
VALUE_COST = 128
"""The credit that a value takes beside its bytes, since small ones grow when decoded."""
BEAT_SECONDS = 1.0
MAX_GRACE_SECONDS = 60
"""The longest silence that a busy peer may announce, which it does as credit for stream 0."""
MAX_PLACES = 100

Number = Annotated[int, Meta(ge=0, le=2**53)]
Place = tuple[str, Number, Number]
"""A flow's name, and two offsets into the source that the caller sent."""


class ProtocolError(Exception):
    """A peer has sent what the protocol does not allow. The text is fit to send back."""


class Failure(Struct, omit_defaults=True):
    code: StatusCode
    message: str = ""
    details: bytes = b""
    """A list of values."""

    def __post_init__(self) -> None:
        if self.code is StatusCode.OK:
            raise ValueError("a failure cannot have the code 0")


class _Frame(Struct, tag=str.lower, omit_defaults=True):
    pass


class Hello(_Frame):
    version: int
    catalogue: bytes = b""


class Start(_Frame):
    call: Number
    name: str
    id: str = ""
    headers: dict[str, bytes] = {}
    inputs: dict[str, Number] = {}
    outputs: dict[str, Number] = {}
    muted: list[Number] = []
    parent: Number = 0
    depth: Number = 0
    source: bytes | None = None
    strict: bool = False


class Cancel(_Frame):
    call: Number


class Done(_Frame):
    call: Number
    failure: Failure | None = None
    places: Annotated[list[Place], Meta(max_length=MAX_PLACES)] = []
    final: bool = False
    """Whether `retry` must leave the failure: a passed limit, or a refused approval."""


class Data(_Frame):
    stream: Number
    data: memoryview
    more: bool = False
    media: str = ""


class End(_Frame):
    stream: Number
    failure: Failure | None = None
    open: bool = False
    incomplete: str = ""
    absent: bool = False


class Credit(_Frame):
    stream: Number
    bytes: Number


class Mute(_Frame):
    stream: Number


class Attach(_Frame):
    call: Number
    stream: Number
    node: str
    writes: bool = False


class Absent(_Frame):
    stream: Number


class Publish(_Frame):
    call: Number
    stream: Number
    node: str


class Ask(_Frame):
    call: Number
    id: str
    name: str
    arguments: bytes


class Answer(_Frame):
    call: Number
    id: str
    approved: bool | None = None


class Log(_Frame):
    call: Number
    level: str
    value: bytes
    place: Place


class Part(_Frame):
    data: memoryview
    more: bool = False


class Close(_Frame):
    reason: str


Frame: TypeAlias = (
    Hello
    | Start
    | Cancel
    | Done
    | Data
    | End
    | Credit
    | Mute
    | Attach
    | Absent
    | Publish
    | Ask
    | Answer
    | Log
    | Part
    | Close
)

encode = msgspec.msgpack.Encoder().encode
_MESSAGES = msgspec.msgpack.Decoder(list[Frame])
_FRAMES: msgspec.msgpack.Decoder[Frame] = msgspec.msgpack.Decoder(Frame)


def in_parts(frame: Frame, piece_bytes: int) -> Iterator[Raw]:
    """The frame, or else the parts that a long one is cut into. Too long is a `ValueError`."""
    whole = encode(frame)
    if len(whole) > MAX_FRAME_BYTES:
        raise ValueError(f"it has more than {MAX_FRAME_BYTES:,} bytes")
    if len(whole) <= piece_bytes:
        yield Raw(whole)
        return
    for start in range(0, len(whole), piece_bytes):
        end = start + piece_bytes
        yield Raw(encode(Part(memoryview(whole)[start:end], end < len(whole))))


class Reassembler:
    """Gives the frames of each message, with the parts of a long one joined."""

    def __init__(self) -> None:
        self._parts = bytearray()

    def frames_in(self, message: bytes | memoryview) -> Iterator[Frame]:
        for frame in _decoded(_MESSAGES, message):
            if type(frame) is not Part:
                yield frame
                continue
            self._parts += frame.data
            if len(self._parts) > MAX_FRAME_BYTES:
                raise ProtocolError(f"a frame has more than {MAX_FRAME_BYTES:,} bytes")
            if not frame.more:
                whole, self._parts = bytes(self._parts), bytearray()
                yield _decoded(_FRAMES, whole)


def _decoded(decoder: msgspec.msgpack.Decoder[Any], data: bytes | memoryview) -> Any:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ProtocolError(f"malformed frame: {str(error)[:200]}") from None
