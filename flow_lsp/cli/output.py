"""Writing a command's result to the file of `-o`, without replacing a file of another kind."""

import mmap
import os
import re
import sys
from codecs import BOM_UTF8
from pathlib import Path

import msgspec
from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.project.files import unreadable, write_atomically


class OutputKind(Struct, frozen=True):
    """The files that one command writes, in all its formats."""

    noun: str
    starts: tuple[bytes, ...] = ()
    """Regular expressions, one of which matches the start of such a file."""
    json_format: str | None = None
    """Its `format`, if it may be one JSON object."""
    page_module: str | None = None
    """The module that it runs, if it may be a page."""


REPORT = OutputKind(
    "a report of `flow-check`",
    starts=(
        rb"(.*: )?no problems found\r?\n",
        rb"[a-z-]+\[flow\.[\w.-]+\]: .*\n *--> ",
        rb"(.*:)?\d+:\d+: [a-z-]+: .* \[flow\.[\w.-]+\]\r?\n",
        rb'\{\s*"format":\s*"flow\.diagnostics/v1"',
        rb'\{\s*"\$schema":[^{]*\{\s*"tool":\s*\{\s*"driver":\s*\{\s*"name":\s*"flow-check"',
        rb"::(error|warning|notice) (title=flow\.|file=)",
        rb'\[\s*(\]\s*\Z|\{\s*"description":.*\s*"check_name":\s*"flow\.)',
        rb'<\?xml .*\s*<testsuites name="flow-check"',
    ),
)
CATALOGUE = OutputKind(
    "a catalogue",
    starts=(rb'\{\s*"format":\s*"flow\.catalogue/v1"',),  # It may have a merge's conflicts.
    json_format="flow.catalogue/v1",
)
DIAGRAM = OutputKind(
    "a diagram of `flow graph`",
    starts=(rb"flowchart TD\r?\n", rb"digraph flows \{"),
    json_format="flow.graph/v1",
    page_module="view/viewer.js",
)
REPLAY = OutputKind("a page of `flow replay`", page_module="ui/replay.js")

_HEAD_BYTES = 65536


def deliver(
    text: str, output: Path | str | None, kind: OutputKind, mode: int | None = None
) -> None:
    """Write to the file `output`, or to standard output."""
    if output is None or str(output) == "-":
        sys.stdout.buffer.write(text.encode())
    else:
        require_replaceable(output, kind)
        write_atomically(output, text.encode(), mode)


def require_replaceable(output: Path | str, kind: OutputKind) -> None:
    if not (os.path.isfile(output) and os.path.getsize(output)):
        return
    try:
        with open(output, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as m:
            is_replaceable = _is_of_kind(m, kind)
    except OSError as error:
        raise unreadable(str(output), error) from error
    if not is_replaceable:
        advice = "remove it, or name another file"
        raise InputError(f"{output}: not replaced, since it is not {kind.noun}; {advice}")


class _Tagged(Struct):
    format: str


def _is_of_kind(content: mmap.mmap, kind: OutputKind) -> bool:
    head = content[:_HEAD_BYTES].removeprefix(BOM_UTF8).lstrip()
    if not head:
        return len(content) <= _HEAD_BYTES
    if any(re.match(start, head) for start in kind.starts):
        return True
    if kind.page_module and head.startswith(b"<!doctype html>"):
        return content.rfind(f'import {{ main }} from "{kind.page_module}";'.encode()) >= 0
    if kind.json_format and head.startswith(b"{"):
        try:
            tagged = msgspec.json.decode(content[content.find(b"{") :], type=_Tagged)
        except (ValueError, RecursionError):
            return False
        return tagged.format == kind.json_format
    return False
