"""`read_file`, `write_file` and `stat_path`."""

import os
import re
import stat
from contextlib import AbstractContextManager, aclosing

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.descriptors import read_chunks, write_all
from flow_lsp.actions.drafts import opened, replaced, written_in_place
from flow_lsp.actions.errors import os_errors, quoted_path
from flow_lsp.actions.options import ChunkOptions, Count, Options, Quota
from flow_lsp.actions.outputs import StreamOutputs
from flow_lsp.actions.paths import confined, lstat_or_none, path_info
from flow_lsp.actions.permissions import Permissions
from flow_lsp.actions.tasks import in_thread
from flow_lsp.actions.texts import ByteBuffer
from flow_lsp.base.status import StatusCode, failure, invalid


class ReadOptions(ChunkOptions, frozen=True):
    offset: Count = 0
    length: Count | None = None
    max_bytes: Count = 0


class WriteOptions(Options, frozen=True):
    append: bool = False
    atomic: bool | None = None
    create_parents: bool = False
    sync: bool = False
    mode: int | str | None = None
    max_bytes: Count = 0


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
            await _write_content(call, descriptor, options, quota)


async def _write_content(
    call: ActionContext, descriptor: int, options: ReadOptions, quota: Quota
) -> None:
    content = StreamOutputs(call, "bytes", "lines")
    whole = ByteBuffer() if call.has_readers("text") else None
    async with aclosing(read_chunks(descriptor, options.chunk_bytes, options.length)) as chunks:
        async for chunk in chunks:
            quota.spend(len(chunk))
            if whole:
                whole.feed(chunk)
            await content.feed(chunk)
    await content.finish()
    if whole:
        await call.finish("text", whole.text())


async def write_file(call: ActionContext) -> None:
    given, options = await call.text("path"), await call.options(WriteOptions)
    path = confined(call.permissions, given)
    quota = Quota(options.max_bytes, "max_bytes", "the content")
    with os_errors("write", path), _destination(call.permissions, path, options) as descriptor:
        async with aclosing(call.chunks("content")) as chunks:
            async for chunk in chunks:
                quota.spend(len(chunk))
                await write_all(descriptor, chunk)
        status = os.fstat(descriptor)
        if options.sync and stat.S_ISREG(status.st_mode):
            await in_thread(os.fsync, descriptor)
    await call.finish("resolved", path)
    await call.finish("bytes_written", quota.spent)
    await call.finish("info", path_info(path, status))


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
    if given is None or (isinstance(given, int) and 0 <= given <= 0o777):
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
