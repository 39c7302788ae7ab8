"""`read_stdin`, `write_stdout` and `write_stderr`."""

import asyncio
import os
import sys
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, nullcontext

from flow_lsp.actions.call import Call
from flow_lsp.actions.contents import Content
from flow_lsp.actions.descriptors import read_pieces, write_all
from flow_lsp.actions.errors import attempt
from flow_lsp.actions.options import PieceOptions
from flow_lsp.actions.tasks import PerLoop
from flow_lsp.base.status import StatusCode, StatusException, failure

_STDIN, _STDOUT, _STDERR = range(3)
_UNPRINTABLE = "cannot write to standard"
_locks = PerLoop(lambda: nullcontext(defaultdict[int, asyncio.Lock](asyncio.Lock)))


async def read_stdin(call: Call) -> None:
    options = await call.options(PieceOptions)
    _require_streams(call)
    await call.finish("is_tty", os.isatty(_STDIN))
    content = Content(call, "bytes", "lines")
    with attempt("read standard input"):
        async with (
            call.until_stopped(),
            _turn_at(_STDIN),
            aclosing(read_pieces(_STDIN, options.chunk_bytes)) as pieces,
        ):
            async for piece in pieces:
                await content.feed(piece)
    await content.finish()


async def write_stdout(call: Call) -> None:
    await _print_content(call, _STDOUT)


async def write_stderr(call: Call) -> None:
    await _print_content(call, _STDERR)


async def _print_content(call: Call, descriptor: int) -> None:
    _require_streams(call)
    written = 0
    async with aclosing(call.pieces("content")) as pieces:
        async for piece in pieces:
            await print_bytes(piece, descriptor)
            written += len(piece)
    await call.finish("bytes_written", written)


async def print_bytes(data: bytes, descriptor: int = _STDOUT) -> None:
    """Print all of it together, and after what the host has printed."""
    name, stream = ("output", sys.stdout) if descriptor == _STDOUT else ("error", sys.stderr)
    with attempt(f"write to standard {name}"):
        async with _turn_at(descriptor):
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
async def _turn_at(descriptor: int) -> AsyncIterator[None]:
    async with (await _locks.get())[descriptor]:
        yield


def _require_streams(call: Call) -> None:
    if not call.permissions.standard_streams:
        message = "this host gives flows no standard streams (`standard_streams` is off)"
        raise failure(StatusCode.FAILED_PRECONDITION, message)
