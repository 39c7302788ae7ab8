"""Opening files, to read them, to write them in place, or to replace them."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from flow_lsp.actions.paths import confined, lstat_or_none
from flow_lsp.actions.permissions import Permissions
from flow_lsp.base.drafts import DEFAULT_MODE, replacing

# Without `O_NONBLOCK`, opening a named pipe waits for its other end.
_ALWAYS = sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


@contextmanager
def opened(path: str, flags: int = os.O_RDONLY, mode: int = DEFAULT_MODE) -> Iterator[int]:
    descriptor = os.open(path, flags | _ALWAYS, mode)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def written_in_place(path: str, mode: int | None, *, append: bool = False) -> Iterator[int]:
    """Open a file for writing, without truncating it."""
    flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else 0)
    with opened(path, flags, DEFAULT_MODE if mode is None else mode) as descriptor:
        if mode is not None and stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.chmod(path, mode)
        yield descriptor


@contextmanager
def replaced(permissions: Permissions, path: str, mode: int | None) -> Iterator[int]:
    """A draft that becomes the file if the block ends well. Without a mode, the file's stays."""
    existing = lstat_or_none(path)
    if existing and not stat.S_ISREG(existing.st_mode):  # A pipe or a device must stay what it is.
        with written_in_place(path, None) as descriptor:
            yield descriptor
        return
    with replacing(path, mode) as draft:
        yield draft.fileno()
        confined(permissions, path)  # Another step may have moved a link into the path meanwhile.
