"""The four audio actions. Their libraries are an extra, and are imported when one starts."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from importlib import import_module
from typing import TYPE_CHECKING

from flow_lsp.actions.call import Call
from flow_lsp.actions.speech.options import OR_A_FILE, CaptureOptions, RecognizerOptions
from flow_lsp.actions.tasks import alongside
from flow_lsp.base.extras import MissingExtra
from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.wording import counted

if TYPE_CHECKING:
    from flow_lsp.actions.speech.sound import Sound, Source
    from flow_lsp.actions.speech.whisper import Recognizer


async def list_audio_inputs(call: Call) -> None:
    await _require("numpy", "sounddevice")
    from flow_lsp.actions.speech.microphone import input_devices

    await call.put("inputs", input_devices())


async def capture_audio(call: Call) -> None:
    options = await call.options(CaptureOptions)

    async def give(sound: Sound) -> None:
        await call.put("audio", [sound.to_buffer()])

    async def report(dropped: int) -> None:
        await call.put("events", [{"kind": "buffers_dropped", "dropped": dropped}])

    async with await _source(call, options) as source:
        await call.put("events", [{"kind": "started", "dropped": 0}])
        await _record(call, source, give, report)
    await call.put("events", [{"kind": "stopped", "dropped": 0}])


async def transcribe_audio(call: Call) -> None:
    recognizer = await _recognizer(call)
    from flow_lsp.actions.speech.sound import sound_in

    await call.put("events", [{"kind": "inference_started"}])
    async for buffer in call.values("audio"):
        await recognizer.hear(sound_in(buffer))
    await recognizer.finish()
    await call.put("events", [{"kind": "inference_stopped"}])


async def capture_transcription(call: Call) -> None:
    options = await call.options(CaptureOptions, "capture_options")
    recognizer = await _recognizer(call)

    async def report(dropped: int) -> None:
        await call.warn(f"{counted(dropped, 'buffer')} of sound came too fast to be transcribed")

    async with await _source(call, options) as source:
        await call.put("events", [{"kind": "capture_started"}, {"kind": "inference_started"}])
        await _record(call, source, recognizer.hear, report)
    await call.put("events", [{"kind": "capture_stopped"}])
    await recognizer.finish()
    await call.put("events", [{"kind": "inference_stopped"}])


async def _record(
    call: Call,
    source: Source,
    take: Callable[[Sound], Awaitable[None]],
    report: Callable[[int], Awaitable[None]],
) -> None:
    """What was said before a `stop` is still taken."""

    async def obey() -> None:
        async with call.until_stopped():
            await asyncio.Future()
        source.stop()

    async with alongside(obey):
        while sound := await source.read():
            if dropped := source.take_dropped():
                await report(dropped)
            await take(sound)


async def _source(call: Call, options: CaptureOptions) -> AbstractAsyncContextManager[Source]:
    if options.device_name.lower().endswith(".wav"):
        await _require("av", "numpy")
        from flow_lsp.actions.speech.wav import open_wav

        return open_wav(call.permissions, options)
    await _require("numpy", "sounddevice")
    from flow_lsp.actions.speech.microphone import open_microphone

    return open_microphone(options)


async def _recognizer(call: Call) -> Recognizer:
    options = await call.options(RecognizerOptions, "asr_options")
    await _require("faster_whisper")
    from flow_lsp.actions.speech.whisper import open_recognizer

    return await open_recognizer(call, options)


async def _require(*libraries: str) -> None:
    """They take a second or so to import, in which other steps must go on."""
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
