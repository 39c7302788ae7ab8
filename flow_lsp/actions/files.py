"""`read_file`, `write_file` and `stat_path`."""

import os
import re
import stat
from contextlib import AbstractContextManager, aclosing

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.descriptors import read_chunks, write_all
from flow_lsp.actions.errors import os_errors, quoted_path
from flow_lsp.actions.opening import opened, replaced, written_in_place
from flow_lsp.actions.options import Options, ReadOptions, WriteOptions
from flow_lsp.actions.outputs import StreamOutputs
from flow_lsp.actions.paths import confined, lstat_or_none, path_info
from flow_lsp.actions.permissions import Permissions
from flow_lsp.actions.quotas import Quota
from flow_lsp.actions.tasks import in_thread
from flow_lsp.actions.texts import ValueEncoder
from flow_lsp.base.status import StatusCode, failure, invalid


async def read_file(call: ActionContext) -> None:
    given, options = await call.text("path"), await call.options(ReadOptions)
    path = confined(call.permissions, given)
    if os.path.isdir(path):
        message = f"{quoted_path(path)} is a directory; `list_directory` reads one"
        raise failure(StatusCode.FAILED_PRECONDITION, message)
    with os_errors("read", path), opened(path) as descriptor:
        status = os.fstat(descriptor)
        quota = Quota(options.max_bytes, "max_bytes", quoted_path(path))
        rest = status.st_size - options.offset
        quota.check(rest if options.length is None else min(rest, options.length))
        await call.finish("info", path_info(path, status))
        if options.offset:
            os.lseek(descriptor, options.offset, os.SEEK_SET)
        if any(map(call.has_readers, ("bytes", "lines", "text"))):
            outputs = StreamOutputs(call, quoted_path(path), options.charset, text_port="text")
            reading = read_chunks(descriptor, options.chunk_bytes, options.length)
            async with call.while_read() as unread, aclosing(reading) as chunks:
                async for chunk in chunks:
                    quota.spend(len(chunk))
                    await outputs.feed(chunk)
            await outputs.finish(was_cut=unread.expired())


async def write_file(call: ActionContext) -> None:
    given, options = await call.text("path"), await call.options(WriteOptions)
    path = confined(call.permissions, given)
    quota = Quota(options.max_bytes, "max_bytes", "the content")
    with os_errors("write", path):
        replaces = os.path.isfile(path) and not options.append
        with _destination(call.permissions, path, options) as descriptor:
            await _write_content(call, descriptor, options, quota, path if replaces else None)
            # Without a sync, a crash can leave a replaced file with neither content.
            if (options.sync or replaces) and stat.S_ISREG(os.fstat(descriptor).st_mode):
                await in_thread(os.fsync, descriptor)
        status = lstat_or_none(path)
    await call.finish("resolved", path)
    await call.finish("bytes_written", quota.spent)
    await call.finish("info", path_info(path, status))


async def _write_content(
    call: ActionContext,
    descriptor: int,
    options: WriteOptions,
    quota: Quota,
    old_path: str | None,
) -> None:
    """`old_path` names the file that the content replaces, if it replaces one."""
    has_content = os.fstat(descriptor).st_size > 0
    encoder = ValueEncoder(
        "content",
        options.charset,
        appending=options.append and has_content,
        takes_null=not old_path,
    )
    async with aclosing(call.chunks("content", encoder)) as chunks:
        chunk = await anext(chunks, b"")
        # With `atomic: false`, the old content stays for as long as there is no new content.
        if has_content and not options.append:
            await _require_whole_content(call, old_path)
            os.ftruncate(descriptor, 0)
        while chunk:
            quota.spend(len(chunk))
            await write_all(descriptor, chunk)
            chunk = await anext(chunks, b"")
    await _require_whole_content(call, old_path)


async def _require_whole_content(call: ActionContext, old_path: str | None) -> None:
    if old_path and (reason := call.incomplete("content") or await call.late_failure("content")):
        message = f"{quoted_path(old_path)} cannot be replaced by incomplete content: {reason}"
        raise failure(StatusCode.FAILED_PRECONDITION, message)
    if old_path and call.is_absent("content") and os.path.getsize(old_path):
        wrong = f"`content` has no value, which cannot replace {quoted_path(old_path)}"
        raise invalid(f'{wrong}; to empty the file, give `""`')


def _destination(
    permissions: Permissions, path: str, options: WriteOptions
) -> AbstractContextManager[int]:
    if options.append and options.atomic:
        raise invalid("`options.append` and `options.atomic` cannot both be set")
    mode = _mode_of(options.mode)
    if options.create_parents:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    if options.append or options.atomic is False:
        return written_in_place(path, mode, append=options.append)
    return replaced(permissions, path, mode)


def _mode_of(given: int | str | None) -> int | None:
    if isinstance(given, str) and re.fullmatch("0?[0-7]{3}", given):
        return int(given, 8)
    looks_octal = re.fullmatch("[45][045]{2}", str(given))  # 400 would be 0620, and 444 0674.
    if given is None or (isinstance(given, int) and 0 <= given <= 0o777 and not looks_octal):
        return given
    raise invalid('write `options.mode` as text, such as "0644": numbers in Flow are decimal')


async def stat_path(call: ActionContext) -> None:
    given = await call.text("path")
    await call.options(Options)
    path = confined(call.permissions, given)
    with os_errors("look at", path):
        status = lstat_or_none(path)
    await call.finish("exists", status is not None)
    await call.finish("info", path_info(path, status))
