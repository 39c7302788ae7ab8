"""The current text of files: what an editor holds, or else what is on disk."""

import os
import stat

from flow_lsp.base.limits import MAX_DOCUMENT_BYTES

Stamp = tuple[int, ...] | bytes | None
"""A value that changes with a file's text. It is None for a file that is not there."""


class Texts:
    def __init__(self) -> None:
        self.unsaved: dict[str, bytes] = {}

    def stamp(self, path: str) -> Stamp:
        return self.unsaved[path] if path in self.unsaved else stamp_on_disk(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def read(self, path: str) -> tuple[Stamp, bytes]:
        """A file's stamp and text. An unreadable file counts as empty; its own check reports it."""
        stamp = self.stamp(path)
        if not isinstance(stamp, tuple):
            return stamp, stamp or b""
        if stamp[0] > MAX_DOCUMENT_BYTES:
            return stamp, b""
        try:
            with open(path, "rb", buffering=0) as file:
                return stamp, file.readall()
        except OSError:
            return stamp, b""


def stamp_on_disk(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
