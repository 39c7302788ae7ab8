"""A stretch of sound, and the `a11.sdk.AudioBuffer` that carries it between actions."""

from typing import Annotated, Protocol, TypeAlias

import msgspec
import numpy
from msgspec import Meta, Struct
from numpy.typing import NDArray

from flow_lsp.actions.options import HIGHEST_RATE, LOWEST_RATE, MAX_CHANNELS
from flow_lsp.base.status import invalid
from flow_lsp.language.constants import Value
from flow_lsp.runtime.api.values import deep_normalize, from_chunk

Samples: TypeAlias = NDArray[numpy.float32]

_SAMPLE = numpy.dtype("<f4")


class Sound(Struct):
    channels: Samples
    """One row of samples for each channel."""
    sample_rate: int

    def to_buffer(self) -> dict[str, Value]:
        count, frames = self.channels.shape
        shape = {"sample_rate": self.sample_rate, "num_channels": count, "num_frames": frames}
        return {"samples": self.channels.astype(_SAMPLE).tobytes(), **shape}


class Source(Protocol):
    async def read(self) -> Sound | None:
        """The next buffer, or None when the recording has ended."""

    def stop(self) -> None:
        """Stop recording. What has been recorded can still be read."""

    def take_dropped(self) -> int:
        """How many buffers were lost since the last call."""


class _Buffer(Struct):
    samples: bytes
    sample_rate: Annotated[float, Meta(ge=LOWEST_RATE, le=HIGHEST_RATE)]
    num_channels: Annotated[int, Meta(ge=1, le=MAX_CHANNELS)] = 1


def sound_in(value: Value) -> Sound:
    try:
        buffer = msgspec.convert(deep_normalize(from_chunk(value)), _Buffer)
    except msgspec.ValidationError as error:
        wanted = "buffers such as `capture_audio` gives, with `samples` and `sample_rate`"
        raise invalid(f"`audio` takes {wanted}: {str(error).replace('`$.', '`')}") from None
    if len(buffer.samples) % (_SAMPLE.itemsize * buffer.num_channels):
        raise invalid("the `samples` of a buffer must be 32-bit floats, as many for each channel")
    samples = numpy.frombuffer(buffer.samples, _SAMPLE)
    if not numpy.isfinite(samples).all():
        raise invalid("the `samples` of a buffer must be 32-bit floats, and some are not numbers")
    return Sound(samples.reshape(buffer.num_channels, -1), round(buffer.sample_rate))
