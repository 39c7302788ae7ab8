"""Recording devices, through PortAudio."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import sounddevice

from flow_lsp.actions.options import CaptureOptions
from flow_lsp.actions.speech import OR_A_FILE
from flow_lsp.actions.speech.sound import Samples, Sound
from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Value

_KEPT_SECONDS = 60
"""A device cannot be made to wait, so this much is kept for a reader that has fallen behind."""
_LATENCIES = ("default_low_input_latency", "default_high_input_latency")


def input_devices() -> list[dict[str, Value]]:
    """The recording devices, each as an `a11.sdk.AudioDeviceInfo`."""
    default_input, default_output = sounddevice.default.device
    return [
        {
            **{key: device[key] for key in ("index", "name")},
            "host_api": sounddevice.query_hostapis(device["hostapi"])["name"],
            "is_default_input": device["index"] == default_input,
            "is_default_output": device["index"] == default_output,
            "default_sample_rate": device["default_samplerate"],
            **{key: device[key] for key in ("max_input_channels", "max_output_channels")},
            **{key: device[key] for key in _LATENCIES},
        }
        for device in sounddevice.query_devices()
        if device["max_input_channels"]
    ]


def _chosen(devices: list[dict[str, Value]], options: CaptureOptions) -> dict[str, Value]:
    if not devices:
        advice = f"connect a microphone and let this program use it, {OR_A_FILE}"
        raise failure(StatusCode.FAILED_PRECONDITION, f"there is no recording device; {advice}")
    if options.device_index >= 0:
        asked = f"number {options.device_index}"
        fitting = [device for device in devices if device["index"] == options.device_index]
    elif name := options.device_name:
        asked = quoted(name)
        fitting = [device for device in devices if device["name"] == name]
        fitting += [device for device in devices if name.casefold() in device["name"].casefold()]
    else:
        return max(devices, key=lambda device: device["is_default_input"])
    if not fitting:
        known = listed(f"{device['index']}: {device['name']}" for device in devices)
        raise failure(StatusCode.NOT_FOUND, f"there is no recording device {asked}, only {known}")
    return fitting[0]


class Microphone:
    """PortAudio's thread calls `feed` and `finish`, and the event loop calls the rest."""

    def __init__(self, sample_rate: int, buffer_frames: int) -> None:
        self._sample_rate = sample_rate
        self._most_waiting = max(_KEPT_SECONDS * sample_rate // buffer_frames, 2)
        self._waiting: deque[Sound] = deque()
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()
        self._dropped = self._reported = 0
        self._is_stopped = self._is_gone = False

    def feed(self, frames: Samples, count: int, time: object, status: Any) -> None:
        if self._is_stopped:
            return
        is_full = len(self._waiting) >= self._most_waiting
        self._dropped += is_full + status.input_overflow
        if not is_full:
            self._waiting.append(Sound(frames.T.copy(), self._sample_rate))
            self._loop.call_soon_threadsafe(self._changed.set)

    def finish(self) -> None:
        self._is_gone = True
        self._loop.call_soon_threadsafe(self._changed.set)

    async def read(self) -> Sound | None:
        while not self._waiting:
            if self._is_stopped:
                return None
            if self._is_gone:
                message = "the recording device stopped; it may have been disconnected"
                raise failure(StatusCode.UNAVAILABLE, message)
            await self._changed.wait()
            self._changed.clear()
        return self._waiting.popleft()

    def stop(self) -> None:
        self._is_stopped = True
        self._changed.set()

    def take_dropped(self) -> int:
        before, self._reported = self._reported, self._dropped
        return self._reported - before


@asynccontextmanager
async def open_microphone(options: CaptureOptions) -> AsyncIterator[Microphone]:
    device = _chosen(input_devices(), options)
    name = quoted(device["name"])
    if options.channels > (most := device["max_input_channels"]):
        raise invalid(f"{name} cannot record {options.channels} channels, only {most}")
    rate = options.sample_rate or round(device["default_sample_rate"])
    microphone = Microphone(rate, options.frames_at(rate))
    try:
        with sounddevice.InputStream(
            samplerate=rate,
            blocksize=options.frames_at(rate),
            device=device["index"],
            channels=options.channels or 1,
            dtype="float32",
            callback=microphone.feed,
            finished_callback=microphone.finish,
        ):
            yield microphone
    except sounddevice.PortAudioError as error:
        advice = "try its own `sample_rate`, or close the program that holds it"
        message = f"cannot record from {name}: {error.args[0]}; {advice}"
        raise failure(StatusCode.UNAVAILABLE, message) from None
