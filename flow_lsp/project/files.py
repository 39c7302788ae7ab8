"""Reading and writing users' files."""

import os
import sys
from pathlib import Path
from typing import BinaryIO

from flow_lsp.base.drafts import replacing
from flow_lsp.base.errors import InputError
from flow_lsp.base.limits import MAX_DOCUMENT_BYTES
from flow_lsp.base.paths import STANDARD_INPUT

_USUAL_BYTES = 64 * 1024


def read_source(path: Path | str, name: str | None = None) -> bytes:
    """A file's bytes, known to be UTF-8. `name` is what an error calls it, if not its path."""
    name = name or str(path)
    try:
        with open(path, "rb") as file:
            return _read_checked(file, name)
    except OSError as error:
        raise unreadable(name, error) from error


def read_argument(name: str) -> bytes:
    """The file that a command line names, where `-` is standard input."""
    return read_standard_input(name) if name == STANDARD_INPUT else read_source(name)


def read_standard_input(name: str = STANDARD_INPUT) -> bytes:
    if sys.stdin is None:
        raise unreadable(name, "standard input is closed")
    try:
        return _read_checked(sys.stdin.buffer, name)
    except OSError as error:
        raise unreadable(name, error) from error


def is_utf8(source: bytes) -> bool:
    try:
        source.decode()
    except UnicodeDecodeError:
        return False
    return True


def unreadable(name: str, reason: str | OSError) -> InputError:
    if isinstance(reason, OSError):
        reason = reason.strerror or str(reason)
    return InputError(f"{name}: cannot read: {reason}")


def _read_checked(file: BinaryIO, name: str) -> bytes:
    source = file.read(_USUAL_BYTES)  # A read allocates all that it is asked for.
    if len(source) == _USUAL_BYTES:
        source += file.read(MAX_DOCUMENT_BYTES + 1 - _USUAL_BYTES)
    return readable_source(source, name)


def readable_source(source: bytes, name: str) -> bytes:
    """The same bytes, once they are known to be UTF-8 and within the limit."""
    if len(source) > MAX_DOCUMENT_BYTES:
        raise unreadable(name, f"it is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
    # ASCII saved as UTF-16 without a byte order mark is valid UTF-8, with a NUL in each pair.
    if b"\0" in source[:2]:
        raise unreadable(name, "it is not UTF-8 text; save it as UTF-8")
    try:
        source.decode()
    except UnicodeDecodeError as error:
        line = source.count(b"\n", 0, error.start) + 1
        raise unreadable(name, f"it is not UTF-8 text (line {line}); save it as UTF-8") from error
    return source


def write_atomically(
    path: Path | str, content: bytes, mode: int | None = None, *, original: bytes | None = None
) -> None:
    """Replace a file whole or not at all. With `original`, only if it still has that content."""
    try:
        if original is None and os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)  # A pipe or a device must not be replaced.
            return
        if original is not None and not os.path.isfile(path):
            raise InputError(f"{path}: not rewritten, since it is not a regular file")
        with replacing(path, mode, new_mode=0o666) as draft:
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
            # This comes after the slow sync, so that a save has the least time to slip in.
            if original is not None and Path(path).read_bytes() != original:
                raise InputError(f"{path}: not rewritten, since it changed after it was read")
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror or error}") from error
