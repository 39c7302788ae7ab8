"""The four audio actions. Their libraries are an extra, and are imported when one starts."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from importlib import import_module
from typing import TYPE_CHECKING

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.options import CaptureOptions, RecognizerOptions
from flow_lsp.actions.records import CaptureEvent, TranscriptionEvent
from flow_lsp.actions.speech import OR_A_FILE
from flow_lsp.actions.tasks import background_tasks
from flow_lsp.base.extras import MissingExtra
from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.wording import counted

if TYPE_CHECKING:
    from flow_lsp.actions.speech.sound import Sound, Source
    from flow_lsp.actions.speech.whisper import Recognizer

_DROPPED = "the recording dropped some sound"


async def list_audio_inputs(call: ActionContext) -> None:
    await _require("numpy", "sounddevice")
    from flow_lsp.actions.speech.microphone import input_devices

    await call.put("inputs", input_devices())


async def capture_audio(call: ActionContext) -> None:
    options = await call.options(CaptureOptions)

    async def emit(sound: Sound) -> None:
        await call.put("audio", [sound.to_buffer()])

    async def report(dropped: int) -> None:
        await call.put("events", [CaptureEvent(kind="buffers_dropped", dropped=dropped)])
        call.mark_incomplete(_DROPPED, "audio")
        if not call.had_readers("events"):
            await call.warn(f"{counted(dropped, 'buffer')} of sound came too fast to be read")

    async with await _source(call, options) as source:
        await call.put("events", [CaptureEvent(kind="started", dropped=0)])
        await _record(call, source, emit, report)
    await call.put("events", [CaptureEvent(kind="stopped", dropped=0)])


async def transcribe_audio(call: ActionContext) -> None:
    recognizer = await _recognizer(call)
    from flow_lsp.actions.speech.sound import sound_in

    await call.put("events", [TranscriptionEvent(kind="inference_started")])
    async for buffer in call.values("audio"):
        await recognizer.feed(sound_in(buffer))
    await recognizer.finish()
    await call.put("events", [TranscriptionEvent(kind="inference_stopped")])


async def capture_transcription(call: ActionContext) -> None:
    options = await call.options(CaptureOptions)
    recognizer = await _recognizer(call)

    async def report(dropped: int) -> None:
        await call.warn(f"{counted(dropped, 'buffer')} of sound came too fast to be transcribed")
        call.mark_incomplete(_DROPPED, "transcription_pieces")

    async with await _source(call, options) as source:
        await call.put(
            "events",
            [
                TranscriptionEvent(kind="capture_started"),
                TranscriptionEvent(kind="inference_started"),
            ],
        )
        await _record(call, source, recognizer.feed, report)
    await call.put("events", [TranscriptionEvent(kind="capture_stopped")])
    await recognizer.finish()
    await call.put("events", [TranscriptionEvent(kind="inference_stopped")])


async def _record(
    call: ActionContext,
    source: Source,
    take: Callable[[Sound], Awaitable[None]],
    report: Callable[[int], Awaitable[None]],
) -> None:
    """Pass each buffer to `take`, including those recorded before a `stop` command."""

    async def wait_for_stop() -> None:
        async with call.until_stopped():
            await asyncio.Future()
        source.stop()

    async with background_tasks(wait_for_stop):
        while sound := await source.read():
            if dropped := source.take_dropped():
                await report(dropped)
            await take(sound)


async def _source(
    call: ActionContext, options: CaptureOptions
) -> AbstractAsyncContextManager[Source]:
    if options.device_name.lower().endswith(".wav"):
        await _require("av", "numpy")
        from flow_lsp.actions.speech.wav import open_wav

        return open_wav(call.permissions, options)
    await _require("numpy", "sounddevice")
    from flow_lsp.actions.speech.microphone import open_microphone

    return open_microphone(options)


async def _recognizer(call: ActionContext) -> Recognizer:
    options = await call.options(RecognizerOptions)
    await _require("faster_whisper")
    from flow_lsp.actions.speech.whisper import open_recognizer

    return await open_recognizer(call, options)


async def _require(*libraries: str) -> None:
    """Import the libraries in a thread, since that takes about a second."""
    for library in libraries:
        try:
            await asyncio.to_thread(import_module, library)
        except ImportError as error:
            raise MissingExtra("speech", "audio", error.name) from None
        except OSError:
            if library != "sounddevice":
                raise
            advice = "install it (on Debian and Ubuntu, `apt install libportaudio2`)"
            message = f"a recording device needs the PortAudio library; {advice}, {OR_A_FILE}"
            raise failure(StatusCode.FAILED_PRECONDITION, message) from None
