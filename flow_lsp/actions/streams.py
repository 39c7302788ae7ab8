"""`read_stdin`, `write_stdout` and `write_stderr`."""

import asyncio
import os
import sys
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.descriptors import read_chunks, write_all
from flow_lsp.actions.errors import os_errors
from flow_lsp.actions.options import StdinOptions
from flow_lsp.actions.outputs import StreamOutputs
from flow_lsp.actions.tasks import LoopLocal
from flow_lsp.base.status import StatusCode, StatusException, failure

_STDIN, _STDOUT, _STDERR = range(3)
_UNPRINTABLE = "cannot write to standard"
_locks = LoopLocal(lambda: defaultdict[int, asyncio.Lock](asyncio.Lock))


async def read_stdin(call: ActionContext) -> None:
    options = await call.options(StdinOptions)
    _require_streams(call)
    await call.finish("is_tty", os.isatty(_STDIN))
    outputs = StreamOutputs(call, "standard input", options.charset)
    with os_errors("read standard input"):
        async with (
            call.while_read() as unread,
            call.until_stopped() as stop,
            _locked(_STDIN),
            aclosing(read_chunks(_STDIN, options.chunk_bytes)) as chunks,
        ):
            async for chunk in chunks:
                await outputs.feed(chunk)
    await outputs.finish(was_cut=stop.expired() or unread.expired())


async def write_stdout(call: ActionContext) -> None:
    await _print_content(call, _STDOUT)


async def write_stderr(call: ActionContext) -> None:
    await _print_content(call, _STDERR)


async def _print_content(call: ActionContext, descriptor: int) -> None:
    _require_streams(call)
    written = 0
    async with aclosing(call.chunks("content")) as chunks:
        async for chunk in chunks:
            await print_bytes(chunk, descriptor)
            written += len(chunk)
    await call.finish("bytes_written", written)


async def print_bytes(data: bytes, descriptor: int = _STDOUT) -> None:
    """Print `data` without interleaving, after flushing what the host has printed."""
    name, stream = ("output", sys.stdout) if descriptor == _STDOUT else ("error", sys.stderr)
    with os_errors(f"write to standard {name}"):
        async with _locked(descriptor):
            if stream:
                stream.flush()
            await write_all(descriptor, data)


def is_closed_pipe(error: StatusException) -> bool:
    """Whether a run failed because nobody reads what it prints any more."""
    cause: BaseException | None = error
    while isinstance(cause, StatusException):
        cause = cause.__cause__
    return isinstance(cause, BrokenPipeError) and error.status.message.startswith(_UNPRINTABLE)


@asynccontextmanager
async def _locked(descriptor: int) -> AsyncIterator[None]:
    async with (await _locks.get())[descriptor]:
        yield


def _require_streams(call: ActionContext) -> None:
    if not call.permissions.standard_streams:
        message = "this host gives flows no standard streams (`standard_streams` is off)"
        raise failure(StatusCode.FAILED_PRECONDITION, message)
