"""Keeps paths inside the roots.

A path is confined and used with no `await` in between, so that another step of the flow cannot
move a link into its way.
"""

import errno
import os
import stat
from pathlib import PurePath

from flow_lsp.actions.errors import os_errors, quoted_path
from flow_lsp.actions.permissions import Permissions, refusal
from flow_lsp.actions.records import PathInfo, PathKind
from flow_lsp.base.status import invalid
from flow_lsp.runtime.api.values import Instant, instant_text

_KINDS: dict[int, PathKind] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "symlink",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
    stat.S_IFBLK: "block",
    stat.S_IFCHR: "character",
}
KINDS = tuple(_KINDS.values())
_JUNCTION_TAG = 0xA0000003
"""`stat.IO_REPARSE_TAG_MOUNT_POINT`, which Python defines only on Windows."""


def confined(permissions: Permissions, path: str, *, follow: bool = True) -> str:
    """The full path, with its links resolved. Without `follow`, a final link is kept."""
    try:
        with os_errors("resolve", path):
            resolved = _resolved(os.path.join(permissions.current_directory, path), follow)
    except ValueError:
        raise invalid(f"{quoted_path(path)} has a character that no path can have") from None
    if permissions.unrestricted or any(is_within(resolved, root) for root in permissions.roots):
        return resolved
    roots = ", ".join(map(quoted_path, permissions.roots)) or "there are none"
    raise refusal(f"{quoted_path(path)} leads outside the roots ({roots})", "roots")


def _resolved(path: str, follow: bool) -> str:
    if b"\0" in os.fsencode(path):
        raise ValueError(path)
    folder, name = os.path.split(path.rstrip(os.sep) or path)
    if follow or name in ("", os.curdir, os.pardir):
        folder, name = path, ""
    resolved = PurePath(os.path.realpath(folder))
    # At a loop of links `realpath` gives up, and leaves the links after it unresolved.
    if any(map(os.path.islink, (resolved, *resolved.parents))):
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
    return str(resolved / name)


def is_within(path: str, folder: str) -> bool:
    return PurePath(path).is_relative_to(folder)


def path_info(path: str, status: os.stat_result | None) -> PathInfo:
    """The record for `info` and `entries`. `status` is None if the path does not exist."""
    name = os.path.basename(path)
    if status is None:
        return PathInfo(path=path, name=name, kind="absent", exists=False)
    kind = _KINDS.get(file_type(status))
    record = PathInfo(path=path, name=name, kind=kind or "unknown", exists=True)
    if stat.S_ISREG(status.st_mode):
        record["size"] = status.st_size
    record["modified"] = instant_text(Instant(status.st_mtime_ns))
    record["mode"] = f"{stat.S_IMODE(status.st_mode):04o}"
    return record


def file_type(status: os.stat_result) -> int:
    """An `S_IF*` constant. A Windows junction is a link, though `lstat` calls it a directory."""
    is_junction = getattr(status, "st_reparse_tag", 0) == _JUNCTION_TAG
    return stat.S_IFLNK if is_junction else stat.S_IFMT(status.st_mode)


def lstat_or_none(path: str) -> os.stat_result | None:
    """The status of the path itself, without following a link. None if it does not exist."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
