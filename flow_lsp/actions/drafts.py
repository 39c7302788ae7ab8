"""Opening files, and replacing one whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from flow_lsp.actions.paths import confined, lstat_or_none
from flow_lsp.actions.permissions import Permissions

DEFAULT_MODE = 0o644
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
    flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else os.O_TRUNC)
    with opened(path, flags, DEFAULT_MODE if mode is None else mode) as descriptor:
        if mode is not None and stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.chmod(path, mode)
        yield descriptor


@contextmanager
def replaced(permissions: Permissions, path: str, mode: int | None) -> Iterator[int]:
    """A draft that becomes the file if the block ends well. Without a mode, the file's stays."""
    if (existing := lstat_or_none(path)) is not None:
        if not stat.S_ISREG(existing.st_mode):  # A pipe or a device must stay what it is.
            with written_in_place(path, None) as descriptor:
                yield descriptor
            return
        if not os.access(path, os.W_OK):  # Renaming would get past a read-only mode.
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        mode = existing.st_mode & 0o777 if mode is None else mode
    draft = os.path.join(os.path.dirname(path), f".flow-{os.urandom(8).hex()}.tmp")
    try:
        with written_in_place(draft, mode) as descriptor:
            yield descriptor
        os.replace(draft, confined(permissions, path, follow=False))
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
