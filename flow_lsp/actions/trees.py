"""`make_directory`, `make_temp`, `copy_path`, `move_path` and `remove_path`."""

import errno
import os
import stat
import tempfile
from contextlib import aclosing

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.descriptors import read_chunks, write_all
from flow_lsp.actions.errors import os_errors, quoted_path
from flow_lsp.actions.listing import walk
from flow_lsp.actions.opening import opened, replaced
from flow_lsp.actions.options import (
    CopyOptions,
    DirectoryOptions,
    MoveOptions,
    RemoveOptions,
    TempOptions,
)
from flow_lsp.actions.paths import confined, file_type, is_within, lstat_or_none
from flow_lsp.actions.permissions import Permissions
from flow_lsp.base.status import StatusCode, failure, invalid

_COPY_BYTES = 2**20


async def make_directory(call: ActionContext) -> None:
    given, options = await call.text("path"), await call.options(DirectoryOptions)
    path = confined(call.permissions, given)
    if created := not os.path.isdir(path):
        if os.path.exists(path):
            raise failure(StatusCode.FAILED_PRECONDITION, f"{quoted_path(path)} is not a directory")
        with os_errors("create", path):
            (os.makedirs if options.parents else os.mkdir)(path)
    await call.finish("resolved", path)
    await call.finish("created", created)


async def make_temp(call: ActionContext) -> None:
    options, permissions = await call.options(TempOptions), call.permissions
    if any(mark in options.prefix + options.suffix for mark in "/\\\0"):
        raise invalid("`options.prefix` and `options.suffix` are parts of a name, not of a path")
    usual = tempfile.gettempdir() if permissions.unrestricted else (*permissions.roots, ".")[0]
    folder = confined(permissions, options.inside or usual)
    with os_errors("create a temporary path in", folder):
        if options.directory:
            path = tempfile.mkdtemp(options.suffix, options.prefix, folder)
        else:
            descriptor, path = tempfile.mkstemp(options.suffix, options.prefix, folder)
            os.close(descriptor)
    await call.finish("path", path)


async def copy_path(call: ActionContext) -> None:
    given, to = await call.text("path"), await call.text("to")
    options = await call.options(CopyOptions)
    source, target = confined(call.permissions, given), confined(call.permissions, to)
    if os.path.isdir(source):
        _require_recursive(source, options.recursive)
        if is_within(target, source):
            raise invalid(f"{quoted_path(source)} cannot be copied into itself")
        await _copy_tree(call, source, target, options.overwrite)
    else:
        if os.path.isdir(target):
            target = confined(call.permissions, os.path.join(target, os.path.basename(given)))
        await _copy_entry(call.permissions, source, target, options.overwrite)
    await call.finish("resolved", target)


async def _copy_tree(call: ActionContext, source: str, target: str, overwrite: bool) -> None:
    await _copy_entry(call.permissions, source, target, overwrite)
    async with aclosing(walk(call.permissions, source)) as entries:
        async for entry in entries:
            copy = os.path.join(target, os.path.relpath(entry.path, source))
            await _copy_entry(call.permissions, entry.path, copy, overwrite)


async def _copy_entry(permissions: Permissions, source: str, target: str, overwrite: bool) -> None:
    """Copy one file, link or empty directory. A link is copied, not followed."""
    source, target = (confined(permissions, path, follow=False) for path in (source, target))
    with os_errors(f"copy {quoted_path(source)} to", target):
        status = os.lstat(source)
        mode = file_type(status) | stat.S_IMODE(status.st_mode)
        if stat.S_ISDIR(mode):
            if not os.path.isdir(confined(permissions, target)):
                os.mkdir(target, mode & 0o777 | stat.S_IRWXU)
            return
        if not (stat.S_ISLNK(mode) or stat.S_ISREG(mode)):
            raise OSError(errno.EINVAL, "it is not a file, a directory or a link")
        _require_absent(target, overwrite)
        if os.path.islink(target) or (stat.S_ISLNK(mode) and os.path.lexists(target)):
            os.unlink(target)
        if stat.S_ISLNK(mode):
            os.symlink(os.readlink(source), target)
            return
        with opened(source) as original, replaced(permissions, target, mode & 0o777) as copy:
            async with aclosing(read_chunks(original, _COPY_BYTES)) as chunks:
                async for chunk in chunks:
                    await write_all(copy, chunk)


async def move_path(call: ActionContext) -> None:
    given, to = await call.text("path"), await call.text("to")
    options = await call.options(MoveOptions)
    source, target = _entry_below_a_root(call, given), _entry_below_a_root(call, to)
    with os_errors(f"move {quoted_path(source)} to", target):
        os.lstat(source)
        _require_absent(target, options.overwrite)
        try:
            os.replace(source, target)
        except OSError as error:
            if error.errno == errno.EXDEV:
                error.strerror = "they are on two file systems; use `copy_path`, then `remove_path`"
            raise
    await call.finish("resolved", target)


async def remove_path(call: ActionContext) -> None:
    given, options = await call.text("path"), await call.options(RemoveOptions)
    path, removed = _entry_below_a_root(call, given), 0
    with os_errors("remove", path):
        status = lstat_or_none(path)
    if status and stat.S_ISDIR(file_type(status)):
        _require_recursive(path, options.recursive)
        removed = await _remove_tree(call.permissions, path)
    elif status or not options.missing_ok:
        with os_errors("remove", path):
            os.unlink(path)
        removed = 1
    await call.finish("removed", removed)


async def _remove_tree(permissions: Permissions, top: str) -> int:
    folders, files = [top], 0
    async with aclosing(walk(permissions, top)) as entries:
        async for entry in entries:
            if stat.S_ISDIR(file_type(entry.status)):
                folders.append(entry.path)
                continue
            with os_errors("remove", entry.path):
                os.unlink(confined(permissions, entry.path, follow=False))
            files += 1
    for folder in reversed(folders):
        with os_errors("remove", folder):
            os.rmdir(confined(permissions, folder, follow=False))
    return files + len(folders)


def _entry_below_a_root(call: ActionContext, given: str) -> str:
    """Confine a path without following it. Refuse a root, whose parent is outside the roots."""
    path = confined(call.permissions, given, follow=False)
    confined(call.permissions, os.path.dirname(path))
    return path


def _require_recursive(path: str, recursive: bool) -> None:
    if not recursive:
        message = (
            f"{quoted_path(path)} is a directory; set `options.recursive` to take all that it holds"
        )
        raise failure(StatusCode.FAILED_PRECONDITION, message)


def _require_absent(target: str, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(target):
        message = f"{quoted_path(target)} is already there; set `options.overwrite` to replace it"
        raise failure(StatusCode.ALREADY_EXISTS, message)
