"""A WAV file in the place of a microphone. It is read as fast as its sound is taken."""

import os
import stat
from collections.abc import AsyncIterator, Generator
from contextlib import asynccontextmanager, closing
from itertools import chain
from typing import BinaryIO

import av
import numpy

from flow_lsp.actions.errors import os_errors, quoted_path
from flow_lsp.actions.options import CaptureOptions
from flow_lsp.actions.paths import confined
from flow_lsp.actions.permissions import Permissions
from flow_lsp.actions.speech.sound import Sound
from flow_lsp.actions.tasks import in_thread
from flow_lsp.base.status import StatusCode, failure, invalid


class WavFile:
    def __init__(self, sounds: Generator[Sound]) -> None:
        self._sounds = sounds
        self._is_stopped = False

    async def read(self) -> Sound | None:
        return None if self._is_stopped else await in_thread(next, self._sounds, None)

    def stop(self) -> None:
        self._is_stopped = True

    def take_dropped(self) -> int:
        return 0


@asynccontextmanager
async def open_wav(permissions: Permissions, options: CaptureOptions) -> AsyncIterator[WavFile]:
    name = options.device_name
    path = confined(permissions, name)
    with os_errors("read", name):
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise failure(
                StatusCode.FAILED_PRECONDITION, f"{quoted_path(name)} is not a regular file"
            )
        file = open(path, "rb")  # noqa: SIM115
    with file, closing(_decoded(file, options)) as sounds:
        yield WavFile(sounds)


def _decoded(file: BinaryIO, options: CaptureOptions) -> Generator[Sound]:
    try:
        # Left to guess, FFmpeg would also take a playlist, and fetch what that names.
        with av.open(file, "r", format="wav", metadata_errors="ignore") as container:
            stream = container.streams.audio[0]
            rate = options.sample_rate or stream.rate
            layout = f"{options.channels or 1}c"
            resampler = av.AudioResampler("fltp", layout, rate, options.frames_at(rate))
            for frame in chain(container.decode(stream), [None]):
                for ready in resampler.resample(frame):
                    yield Sound(numpy.asarray(ready.to_ndarray(), numpy.float32), rate)
    except (av.FFmpegError, ValueError, IndexError) as error:
        reason = getattr(error, "strerror", error)
        raise invalid(
            f"{quoted_path(options.device_name)} cannot be read as WAV: {reason}"
        ) from None
