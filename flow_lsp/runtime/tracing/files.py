"""Writing and reading a trace file."""

import os
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from typing import get_args

import msgspec
from msgspec import Struct

from flow_lsp.base.drafts import PRIVATE_MODE
from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusCode, failure
from flow_lsp.runtime.execution.events import logger
from flow_lsp.runtime.tracing import records
from flow_lsp.runtime.values.times import instant_text, now

_LONGEST_HEADING = 4096
_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")
"""How gzip, zip and zstd start."""
_KINDS = {cls.__struct_config__.tag for cls in get_args(records.Record)}


def _for_the_owner(path: str, flags: int) -> int:
    if os.path.isfile(path):
        os.chmod(path, PRIVATE_MODE)
    return os.open(path, flags, PRIVATE_MODE)


class TraceWriter:
    """Flushes each record as it is written, so that a crash loses none."""

    def __init__(self, path: str | os.PathLike[str], *, previews: bool) -> None:
        try:
            if os.path.isfile(path) and os.path.getsize(path):
                with open(path, "rb") as earlier:
                    _heading(earlier.readline(_LONGEST_HEADING), os.fspath(path))
            self._file = open(path, "wb", opener=_for_the_owner)  # noqa: SIM115
        except InputError as error:
            raise failure(StatusCode.ALREADY_EXISTS, f"{error}; it is left as it is") from None
        except OSError as error:
            message = f"{os.fspath(path)}: the trace cannot be written: {error.strerror}"
            raise failure(StatusCode.FAILED_PRECONDITION, message) from None
        self.write(records.Heading(records.FORMAT, instant_text(now()), previews))

    def write(self, record: records.Record | records.Heading) -> None:
        if self._file.closed:
            return
        try:
            self._file.write(records.encode(record) + b"\n")
            self._file.flush()
        except OSError as error:
            logger.warning("%s: the trace ends here: %s", self._file.name, error.strerror)
            self.close()

    def close(self) -> None:
        with suppress(OSError):  # What could not be flushed has been reported.
            self._file.close()


class Trace(Struct):
    heading: records.Heading
    records: list[records.Record]
    is_cut_off: bool
    """The run had not ended when the last whole record was written."""


class _Named(Struct):
    format: str


class _Kind(Struct):
    type: str


def decode_trace(data: bytes, name: str) -> Trace:
    """`name` is what an error calls it. Kinds of record that a later release adds are left out."""
    every = data.removeprefix(BOM_UTF8).splitlines()
    lines = [(number, line) for number, line in enumerate(every, 1) if line.strip()]
    heading = _heading(lines[0][1] if lines else b"", name)
    found = []
    for number, line in lines[1:]:
        try:
            if msgspec.json.decode(line, type=_Kind).type in _KINDS:
                found.append(records.decode(line))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            if line.removeprefix(BOM_UTF8).startswith(b'{"format"'):
                raise InputError(f"{name}:{number}: a second trace starts here") from None
            if number < lines[-1][0]:
                raise InputError(f"{name}:{number}: not a record of a trace: {error}") from None
    started = {record.step for record in found if isinstance(record, records.Start)}
    ended = {record.step for record in found if isinstance(record, records.End)}
    return Trace(heading, found, not started or bool(started - ended))


def _heading(line: bytes, name: str) -> records.Heading:
    line = line.removeprefix(BOM_UTF8)
    try:
        # The format comes first, so that a newer one is refused by name and not by its contents.
        if (stated := msgspec.json.decode(line, type=_Named).format) != records.FORMAT:
            raise InputError(f"{name}: its format is {stated!r}; we read {records.FORMAT!r}")
        return msgspec.json.decode(line, type=records.Heading)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise InputError(f"{name}: not a trace: {_why_no_heading(line)}") from None


def _why_no_heading(line: bytes) -> str:
    if not line:
        return "it is empty"
    if line.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return "it is UTF-16; save it as UTF-8"
    if line.startswith(_COMPRESSED):
        return "it is compressed; unpack it first"
    if line.strip() in (b"{", b"["):
        return "its JSON is indented, and a trace has one record on each line"
    return f'its first line has no "format": "{records.FORMAT}"'
