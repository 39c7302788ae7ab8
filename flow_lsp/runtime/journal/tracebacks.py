"""A handler's exception as plain values, and back, so that a stored failure has its traceback."""

import sys
from traceback import walk_tb
from types import FrameType, TracebackType

from flow_lsp.base.status import Status, StatusException
from flow_lsp.language.constants import Value
from flow_lsp.runtime.failures import FlowFailure

_MAX_FRAMES = 50
_TEXT_LENGTH = 10_000


def described_cause(failure: FlowFailure) -> list[Value] | None:
    cause = failure.__cause__
    if cause is None or isinstance(cause, StatusException):
        return None
    frames = [
        [frame.f_code.co_filename, line or 1, frame.f_code.co_name]
        for frame, line in walk_tb(cause.__traceback__)
    ]
    name = type(cause).__name__
    text = Status.from_exception(cause).message.removeprefix(name).removeprefix(": ")
    return [name, text[:_TEXT_LENGTH], frames[-_MAX_FRAMES:]]


def rebuilt_cause(name: str, text: str, frames: list[tuple[str, int, str]]) -> Exception:
    """The exception gets a new class of the stored name, so that nothing is imported."""
    traceback = None
    for file, line, function in reversed(frames):
        traceback = TracebackType(traceback, _frame_in(file, function), -1, line)
    error: Exception = type(name, (Exception,), {"__module__": "builtins"})(text)
    return error.with_traceback(traceback)


def _frame_in(file: str, function: str) -> FrameType:
    code = compile("frame()", file, "eval").replace(co_name=function)
    frame: FrameType = eval(code, {"frame": sys._getframe})
    return frame
