"""The files of the cache. One that we cannot trust counts as absent, and no failure is an error."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from time import time

from flow_lsp.project.lookups import digest
from flow_lsp.project.state_folder import CACHE, make_ignored_folder

MAX_BYTES = 128 * 2**20
MAX_FILES = 1000
MAX_SECONDS = 30 * 24 * 60 * 60

_HEADING = b"flow.cache/v1\n"
_SEAL_BYTES = len(digest(b""))
_OUR_NAME = r"[0-9a-f]{32}\.flow-cache(\.[0-9a-f]{16}\.tmp)?"
_USER = os.geteuid() if hasattr(os, "geteuid") else 0
# A link in the place of a file must not be followed, and a pipe must not make us wait.
_PLAIN_FILE = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class CacheFolder:
    def __init__(self, path: Path, *, owned: tuple[Path, ...] = ()) -> None:
        """`owned` are the folders, from the outside in, that must be the user's own."""
        self._path = path
        self._owned = owned
        self._has_new_files = False

    @classmethod
    def inside(cls, root: Path) -> "CacheFolder":
        """The default folder, in the project. It is used only if the project is the user's own.

        A state folder made by another user would lock the owner's runs out.
        """
        path = root / CACHE
        return cls(path, owned=(root.resolve(), path.parent, path))

    def read(self, key: bytes) -> bytes | None:
        try:
            with open(self._file(key), "rb", opener=_open_plain) as file:
                status = os.fstat(file.fileno())
                is_ours = stat.S_ISREG(status.st_mode) and status.st_uid == _USER
                data = file.read() if is_ours and status.st_size <= MAX_BYTES else b""
        except OSError:
            return None
        content = data[len(_HEADING) + _SEAL_BYTES :]
        is_sealed = data.startswith(_HEADING + _seal(key, content, int(status.st_mtime)))
        return content if is_sealed else None

    def write(self, key: bytes, content: bytes) -> None:
        """Replace a file whole. Of two processes that write at once, the later wins."""
        path = self._file(key)
        draft = f"{path}.{os.urandom(8).hex()}.tmp"
        modified = (int(time()) - 2) // 2 * 2  # Some file systems keep only even seconds.
        with suppress(OSError):
            if len(content) > MAX_BYTES // 2 or not self._prepare():
                return
            try:
                with open(draft, "xb", opener=_open_plain) as file:
                    file.write(_HEADING + _seal(key, content, modified) + content)
                os.utime(draft, (modified, modified))
                os.replace(draft, path)
                self._has_new_files = True
            except BaseException:
                os.unlink(draft)
                raise

    def trim(self) -> None:
        """After writing, remove the oldest files of the cache that are past a limit."""
        if not self._has_new_files:
            return
        found = []
        with suppress(OSError), os.scandir(self._path) as entries:
            for entry in entries:
                if re.fullmatch(_OUR_NAME, entry.name):
                    with suppress(OSError):
                        status = entry.stat(follow_symlinks=False)
                        found.append((time() - status.st_mtime, status.st_size, entry.path))
        total = 0
        for count, (age, size, path) in enumerate(sorted(found), 1):
            total += size
            if abs(age) > MAX_SECONDS or total > MAX_BYTES or count > MAX_FILES:
                with suppress(OSError):
                    os.unlink(path)

    def _file(self, key: bytes) -> Path:
        return self._path / f"{digest(b'%d %b' % (_USER, key)).hex()}.flow-cache"

    def _prepare(self) -> bool:
        if not self._owned:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            make_ignored_folder(self._path)
        for folder in self._owned:
            make_ignored_folder(folder)
            status = os.lstat(folder)
            if not stat.S_ISDIR(status.st_mode) or status.st_uid != _USER:
                return False
        return True


def _seal(key: bytes, content: bytes, modified: int) -> bytes:
    """A digest that covers the file's time, so that a cache committed to git is not trusted."""
    return digest(b"%d %b %b" % (modified, digest(key), content))


def _open_plain(path: str, flags: int) -> int:
    return os.open(path, flags | _PLAIN_FILE, 0o600)
