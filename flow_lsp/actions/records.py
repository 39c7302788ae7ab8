"""The records that the standard actions take and give. The checker's types are made from these."""

from typing import Literal, NotRequired, TypedDict

PathKind = Literal["file", "directory", "symlink", "fifo", "socket", "block", "character"]


class PathInfo(TypedDict):
    path: str
    name: str
    kind: PathKind | Literal["unknown", "absent"]
    exists: bool
    size: NotRequired[int]
    modified: NotRequired[str]
    mode: NotRequired[str]


class DirectoryEntry(PathInfo):
    depth: int


class Woke(TypedDict):
    at: str
    elapsed_ms: int
    interrupted: bool


class Tick(TypedDict):
    number: int
    at: str
    scheduled: str
    late_ms: int


class Usage(TypedDict):
    user_ms: int
    system_ms: int
    max_rss_bytes: int
    output_bytes: int


class Connection(TypedDict):
    url: str
    http_version: str
    secure: bool
    reused: bool


class Redirect(TypedDict):
    url: str
    status: int
    location: str


class CaptureEvent(TypedDict):
    kind: Literal["started", "buffers_dropped", "stopped"]
    dropped: int


class TranscriptionEvent(TypedDict):
    kind: Literal["capture_started", "capture_stopped", "inference_started", "inference_stopped"]


class StopEvent(TypedDict):
    command: Literal["stop"]


class ProcessEvent(TypedDict):
    command: Literal["stop", "signal"]
    signal: NotRequired[str]


_STOP = {"control_events": StopEvent}
_HEADERS = dict[str, str]

INPUTS: dict[str, dict[str, object]] = {
    "read_stdin": {**_STOP},
    "spawn_process": {"control_events": ProcessEvent},
    "env_get": {"names": str | list[str]},
    "sleep_for": {**_STOP},
    "ticker": {**_STOP},
}
"""By action and port, the type of an input other than the options."""
OUTPUTS: dict[str, dict[str, object]] = {
    "read_file": {"info": PathInfo},
    "write_file": {"info": PathInfo},
    "stat_path": {"info": PathInfo},
    "list_directory": {"entries": DirectoryEntry},
    "spawn_process": {"usage": Usage},
    "env_get": {"values": dict[str, str], "missing": list[str]},
    "sleep_for": {"woke": Woke},
    "ticker": {"ticks": Tick},
    "web-fetch": {"headers": _HEADERS},
    "web-render": {"headers": _HEADERS},
    "make_http_request": {
        "connection": Connection,
        "fields": list[str],
        "headers": _HEADERS,
        "redirects": Redirect,
        "trailers": _HEADERS,
    },
}
EVENTS = {
    "a11.sdk.AudioCaptureEvent": CaptureEvent,
    "a11.sdk.TranscriptionEvent": TranscriptionEvent,
}
"""By tag, the records of which A11 has a class too."""
