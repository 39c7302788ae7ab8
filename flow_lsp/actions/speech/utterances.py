"""Cuts a stream of sound into utterances. Whisper makes nonsense of words that are cut in two."""

from collections.abc import Iterator
from math import ceil

import av
import numpy
from faster_whisper.vad import get_vad_model

from flow_lsp.actions.options import RecognizerOptions
from flow_lsp.actions.speech.sound import Samples, Sound

RATE = 16_000
"""Whisper and Silero both take one channel at this rate."""
WINDOW = 512
"""Silero judges this many samples at a time."""

_OVERLAP = 64
_STILL_SPEAKING = 0.7
"""Speech that has started goes on at this share of the threshold, so that it does not flicker."""


class UtteranceDetector:
    """Resamples a stream and splits it into utterances, in constant memory."""

    def __init__(self, options: RecognizerOptions) -> None:
        self._detector, self._segmenter = _SpeechDetector(), Segmenter(options)
        self._resampler, self._sample_rate = av.AudioResampler("flt", "mono", RATE), RATE
        self._unjudged: Samples = numpy.zeros(0, numpy.float32)

    def feed(self, sound: Sound) -> list[Samples]:
        """The utterances that this sound completes."""
        if not sound.channels.size:
            return []
        frames = self._restart(sound.sample_rate) if sound.sample_rate != self._sample_rate else []
        mono = sound.channels.mean(axis=0, keepdims=True, dtype=numpy.float32)
        frame = av.AudioFrame.from_ndarray(mono, "flt", "mono")
        frame.sample_rate = sound.sample_rate
        return list(self._utterances(frames + self._resampler.resample(frame)))

    def finish(self) -> list[Samples]:
        return [*self._utterances(self._restart(RATE)), *self._segmenter.finish()]

    def _restart(self, sample_rate: int) -> list[av.AudioFrame]:
        rest = self._resampler.resample(None)
        self._resampler, self._sample_rate = av.AudioResampler("flt", "mono", RATE), sample_rate
        return rest

    def _utterances(self, frames: list[av.AudioFrame]) -> Iterator[Samples]:
        parts = [self._unjudged, *(frame.to_ndarray()[0] for frame in frames)]
        samples = numpy.concatenate(parts, dtype=numpy.float32)
        whole = len(samples) - len(samples) % WINDOW
        windows, self._unjudged = samples[:whole].reshape(-1, WINDOW), samples[whole:]
        for window in windows:
            yield from self._segmenter.add(window, self._detector.speech_probability(window))


class _SpeechDetector:
    """Silero, with its state kept. faster-whisper's own functions start afresh at each call."""

    def __init__(self) -> None:
        self._session = get_vad_model().session
        self._state = dict.fromkeys("hc", numpy.zeros((1, 1, 128), numpy.float32))
        self._before: Samples = numpy.zeros(_OVERLAP, numpy.float32)

    def speech_probability(self, window: Samples) -> float:
        heard, self._before = numpy.concatenate([self._before, window]), window[-_OVERLAP:]
        chance, *state = self._session.run(None, {"input": heard[None], **self._state})
        self._state = dict(zip("hc", state, strict=True))
        return float(chance.item())


class Segmenter:
    """Groups windows into utterances by their speech probability. Lengths count windows."""

    def __init__(self, options: RecognizerOptions) -> None:
        self._threshold = options.silero_threshold
        self._shortest = _windows(options.min_speech_millis)
        self._pause = max(_windows(options.min_silence_millis), 1)
        self._longest = _windows(options.max_speech_seconds * 1000)
        self._padding = min(_windows(options.speech_pad_millis), self._longest // 4)
        self._held: list[tuple[Samples, float]] = []
        self._spoken = 0
        """The windows since the utterance started, pauses included. 0 between utterances."""
        self._quiet = 0

    def add(self, window: Samples, chance: float) -> Iterator[Samples]:
        self._held.append((window, chance))
        needed = self._threshold * (_STILL_SPEAKING if self._spoken and not self._quiet else 1)
        if chance < needed and not self._spoken:
            del self._held[: max(len(self._held) - self._padding, 0)]
            return
        self._spoken += 1
        self._quiet = self._quiet + 1 if chance < needed else 0
        if self._quiet >= self._pause:
            yield from self.finish()
        elif len(self._held) >= self._longest:
            yield from self.finish() if self._quiet else [self._take(self._best_cut())]

    def finish(self) -> Iterator[Samples]:
        is_speech = self._spoken - self._quiet >= max(self._shortest, 1)
        end = len(self._held) - self._quiet + self._padding
        self._spoken = self._quiet = 0
        if is_speech:
            yield self._take(end)

    def _best_cut(self) -> int:
        """The index at which to split overlong speech: the late window least like speech."""
        late = range(len(self._held) - 1, len(self._held) // 2, -1)
        return min(late, key=lambda at: self._held[at][1])

    def _take(self, count: int) -> Samples:
        taken, self._held = self._held[:count], self._held[count:]
        return numpy.concatenate([window for window, _ in taken])


def _windows(millis: float) -> int:
    return ceil(millis * RATE / 1000 / WINDOW)
