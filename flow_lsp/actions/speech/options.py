"""The settings of a recording and of a recogniser. Those with no effect here are A11's."""

from typing import Annotated

from msgspec import Meta

from flow_lsp.actions.options import Options

LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
MOST_CHANNELS = 32
OR_A_FILE = 'or record from a file with `{device_name: "speech.wav"}`'

_Millis = Annotated[float, Meta(ge=0, le=60_000)]


class CaptureOptions(Options, frozen=True):
    device_index: Annotated[int, Meta(ge=-1, le=2**15)] = -1
    device_name: str = ""
    sample_rate: Annotated[int, Meta(ge=0, le=HIGHEST_RATE)] = 0
    channels: Annotated[int, Meta(ge=0, le=MOST_CHANNELS)] = 0
    buffer_frames: Annotated[int, Meta(ge=0, le=2**20)] = 0

    block_frames: int = 0
    ring_blocks: int = 0

    def frames_at(self, sample_rate: int) -> int:
        """The length of a buffer, by default a tenth of a second."""
        return self.buffer_frames or max(sample_rate // 10, 1)


class RecognizerOptions(Options, frozen=True):
    model: str = ""
    language: str = "auto"
    translate: bool = False
    initial_prompt: str = ""
    use_context: bool = False
    inference_threads: Annotated[int, Meta(ge=0, le=256)] = 0
    use_gpu: bool = True
    silero_threshold: Annotated[float, Meta(gt=0, le=1)] = 0.5
    min_speech_millis: _Millis = 250
    min_silence_millis: _Millis = 600
    speech_pad_millis: _Millis = 160
    max_speech_seconds: Annotated[float, Meta(ge=1, le=600)] = 30

    flash_attention: bool = True
    subscription_buffer_millis: float = 0
    vad_model: str = ""
    vad_threshold: float = 0
    vad_noise_ratio: float = 0
    vad_window_millis: float = 0
