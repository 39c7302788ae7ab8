"""The options of every standard action, as typed data. This module imports nothing of ours."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, field

Count = Annotated[int, Meta(ge=0, le=2**62)]
"""As a limit, 0 means that there is none."""
Names = str | tuple[str, ...]
HttpVersion = Literal["auto", "1.1", "2"]
_ExitCode = Annotated[int, Meta(ge=0, le=255)]
_Millis = Annotated[float, Meta(ge=0, le=60_000)]

LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
MAX_CHANNELS = 32


class Seconds(float):
    """A length of time that is not negative: a duration, its text, or a number of seconds."""


class Charset(str):
    """The name of a Python codec for text."""


UTF8 = Charset("utf-8")


class Settings(Struct, kw_only=True, frozen=True):
    """An object of settings. A key that is null has its default."""

    a11_defaults: ClassVar[dict[str, object]] = {}
    """The options that only A11 has. Each is accepted at this value, which asks for nothing."""


class Options(Settings, frozen=True):
    """What every action takes."""

    a11_defaults: ClassVar[dict[str, object]] = {"encoding": "json"}
    omit: Names = ()


class TextOptions(Options, frozen=True):
    charset: Charset = UTF8


# Files and the standard streams


class StdinOptions(TextOptions, frozen=True):
    chunk_bytes: Annotated[int, Meta(ge=1, le=2**26)] = 2**16


class ReadOptions(StdinOptions, frozen=True):
    offset: Count = 0
    length: Count | None = None
    max_bytes: Count = 0


class WriteOptions(TextOptions, frozen=True):
    append: bool = False
    atomic: bool | None = None
    create_parents: bool = False
    sync: bool = False
    mode: int | str | None = None
    max_bytes: Count = 0


class ListOptions(Options, frozen=True):
    recursive: bool = False
    max_depth: Count = 0
    hidden: bool = False
    match: Names = ()
    kinds: Names = ()
    max_entries: Count = 0


class DirectoryOptions(Options, frozen=True):
    parents: bool = True


class TempOptions(Options, frozen=True):
    directory: bool = True
    prefix: str = "flow-"
    suffix: str = ""
    inside: str = field(default="", name="in")


class MoveOptions(Options, frozen=True):
    overwrite: bool = False


class CopyOptions(MoveOptions, frozen=True):
    recursive: bool = False


class RemoveOptions(Options, frozen=True):
    recursive: bool = False
    missing_ok: bool = True


# Programs


class ProgramOptions(TextOptions, frozen=True):
    success_codes: Annotated[tuple[_ExitCode, ...], Meta(min_length=1)] = (0,)


class SpawnOptions(ProgramOptions, frozen=True):
    cwd: str = ""
    environment: dict[str, Any] = {}
    clear_environment: bool = False
    grace: Seconds = Seconds(5)
    max_output_bytes: Count = 0
    max_output_lines: Count = 0


class ShellOptions(ProgramOptions, frozen=True):
    timeout_seconds: Annotated[float, Meta(gt=0)] = 30
    max_output_lines: Annotated[int, Meta(ge=1, le=1000)] = 1000
    max_output_bytes: Annotated[int, Meta(ge=1024, le=2**17)] = 2**17


# Time and randomness


class TickerOptions(Options, frozen=True):
    every: Seconds = Seconds(1)
    count: Count = 0
    lasting: Seconds | None = field(default=None, name="for")
    immediate: bool = False
    catch_up: bool = False


class UuidOptions(Options, frozen=True):
    count: Annotated[int, Meta(ge=1, le=100_000)] = 1


class RandomOptions(Options, frozen=True):
    count: Annotated[int, Meta(ge=1, le=2**24)] = 32
    format: Literal["hex", "base64", "base64url", "raw"] = "hex"


# The web


class Tls(Settings, frozen=True):
    verify_peer: bool = True
    ca_file: str = ""
    certificate_file: str = ""
    key_file: str = ""


class WebOptions(Options, frozen=True):
    headers: dict[str, Any] = {}
    user_agent: str = ""
    timeout: Seconds = Seconds(0)
    max_redirects: Count = 5
    max_body_bytes: Count = 0


class RequestOptions(WebOptions, frozen=True):
    a11_defaults: ClassVar[dict[str, object]] = Options.a11_defaults | {"accept_pushes": False}
    request_body: Literal["buffer", "stream"] = "buffer"
    http_version: HttpVersion = "auto"
    reuse_connection: bool = True
    tls: Tls = Tls()


class FetchOptions(RequestOptions, frozen=True):
    charset: Charset = Charset("")
    """By default, the charset that the response declares, or else UTF-8."""


class RenderOptions(WebOptions, frozen=True):
    timeout: Seconds = Seconds(30)
    include_image: bool = False
    image_screen_heights: Annotated[int, Meta(ge=1, le=10)] = 1
    max_image_bytes: Count = 0


# Speech


class CaptureOptions(Options, frozen=True):
    a11_defaults: ClassVar[dict[str, object]] = Options.a11_defaults | {
        "block_frames": 256,
        "ring_blocks": 32,
    }
    device_index: Annotated[int, Meta(ge=-1, le=2**15)] = -1
    device_name: str = ""
    sample_rate: Annotated[int, Meta(ge=0, le=HIGHEST_RATE)] = 0
    channels: Annotated[int, Meta(ge=0, le=MAX_CHANNELS)] = 0
    buffer_frames: Annotated[int, Meta(ge=0, le=2**20)] = 0

    def frames_at(self, sample_rate: int) -> int:
        """The length of a buffer, by default a tenth of a second."""
        return self.buffer_frames or max(sample_rate // 10, 1)


class RecognizerOptions(Options, frozen=True):
    a11_defaults: ClassVar[dict[str, object]] = Options.a11_defaults | {
        "flash_attention": True,
        "subscription_buffer_millis": 100,
        "vad_model": "",
        "vad_threshold": 0.01,
        "vad_noise_ratio": 2.5,
        "vad_window_millis": 20,
    }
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


OPTIONS: dict[str, dict[str, type[Options]]] = {
    "read_stdin": {"options": StdinOptions},
    "read_file": {"options": ReadOptions},
    "write_file": {"options": WriteOptions},
    "list_directory": {"options": ListOptions},
    "stat_path": {"options": Options},
    "make_directory": {"options": DirectoryOptions},
    "make_temp": {"options": TempOptions},
    "copy_path": {"options": CopyOptions},
    "move_path": {"options": MoveOptions},
    "remove_path": {"options": RemoveOptions},
    "spawn_process": {"options": SpawnOptions},
    "shell_execute": {"parameters": ShellOptions},
    "env_get": {"options": Options},
    "ticker": {"options": TickerOptions},
    "new_uuid": {"options": UuidOptions},
    "random_bytes": {"options": RandomOptions},
    "web-fetch": {"options": FetchOptions},
    "make_http_request": {"options": RequestOptions},
    "web-render": {"options": RenderOptions},
    "capture_audio": {"options": CaptureOptions},
    "transcribe_audio": {"asr_options": RecognizerOptions},
    "capture_transcription": {"capture_options": CaptureOptions, "asr_options": RecognizerOptions},
}
"""By action and input port, the type of the options that the port takes."""
