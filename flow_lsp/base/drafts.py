"""Replacing a file with whole content or not at all, keeping its mode, owner and hard links."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

DEFAULT_MODE = 0o644
PRIVATE_MODE = 0o600

_unfinished: set[str] = set()


@contextmanager
def replacing(
    path: str | os.PathLike[str], mode: int | None = None, new_mode: int = DEFAULT_MODE
) -> Iterator[BinaryIO]:
    """Yield a draft, which becomes the regular file at `path` if the block raises nothing.

    A symbolic link is followed. Without a `mode`, an existing file keeps its own, and a new one
    gets what the umask leaves of `new_mode`.
    """
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    if exists and not os.access(target, os.W_OK):  # A rename would get past a read-only mode.
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    draft = os.path.join(os.path.dirname(target), f".flow-{os.urandom(8).hex()}.tmp")
    draft_mode = new_mode if mode is None and not exists else PRIVATE_MODE
    try:
        _unfinished.add(draft)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, draft_mode)) as file:
            yield file
        _unfinished.discard(draft)  # If a copy in place is cut off, the draft has the content.
        _commit(draft, target, mode)
    finally:
        _unfinished.discard(draft)
        with suppress(FileNotFoundError):
            os.unlink(draft)


def discard_unfinished() -> None:
    """Remove the drafts that are being written, for a process that ends without unwinding."""
    for draft in _unfinished.copy():
        with suppress(OSError):
            os.unlink(draft)


def _commit(draft: str, target: str, mode: int | None) -> None:
    with suppress(FileNotFoundError):
        old, new = os.lstat(target), os.stat(draft)
        # A rename would give the name a new inode, with our owner and without the other links.
        if old.st_nlink > 1 or (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            if mode not in (None, old.st_mode & 0o777):
                os.chmod(target, mode or 0)
            _copy_in_place(draft, target)
            return
        mode = old.st_mode & 0o777 if mode is None else mode
    if mode is not None:
        os.chmod(draft, mode)
    os.replace(draft, target)


def _copy_in_place(draft: str, target: str) -> None:
    """Overwrite `target`, keeping its inode.

    The part past the old end is copied first, so that a full disk leaves the old content.
    """
    with open(draft, "rb") as new, open(target, "r+b") as file:
        old_size = new.seek(file.seek(0, os.SEEK_END))
        try:
            with open(target, "ab") as tail:
                shutil.copyfileobj(new, tail)
        except BaseException:
            file.truncate(old_size)
            raise
        new.seek(file.seek(0))
        shutil.copyfileobj(new, file)
        file.truncate()
        os.fsync(file.fileno())
