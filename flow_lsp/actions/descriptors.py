"""Reading and writing file descriptors without holding up the event loop.

A pipe or a terminal can keep us waiting for ever, and a thread cannot be cancelled, so the loop
watches those. Their blocking mode is left alone, since other programs share it.
"""

import asyncio
import os
import select
import stat
from collections.abc import AsyncGenerator

from flow_lsp.actions.tasks import in_thread

PIECE_BYTES = 2**16
_BLOCK_BYTES = 2**18
"""What one trip to a thread reads."""


async def read_pieces(
    descriptor: int, piece_bytes: int = PIECE_BYTES, length: int | None = None
) -> AsyncGenerator[bytes]:
    """The next `length` bytes or all of them, each piece as soon as it is there."""
    watched = _is_watchable(descriptor)
    block_bytes = piece_bytes * max(1, _BLOCK_BYTES // piece_bytes)
    while size := block_bytes if length is None else min(block_bytes, length):
        if watched:
            await _readable(descriptor)
            block = os.read(descriptor, min(size, PIECE_BYTES))
        else:
            block = await in_thread(os.read, descriptor, size)
        if not block:
            return
        if length is not None:
            length -= len(block)
        for start in range(0, len(block), piece_bytes):
            yield block[start : start + piece_bytes]


async def write_all(descriptor: int, data: bytes) -> None:
    left = memoryview(data)
    if not _is_watchable(descriptor):
        while left:
            left = left[await in_thread(os.write, descriptor, left) :]
        return
    # A descriptor that is ready takes this much without blocking.
    step = select.PIPE_BUF if os.get_blocking(descriptor) else len(data)
    poller = select.poll()
    poller.register(descriptor, select.POLLOUT)
    while left:
        if not poller.poll(0):
            await _writable(descriptor)
        try:
            left = left[os.write(descriptor, left[:step]) :]
        except BlockingIOError:
            await _writable(descriptor)


def _is_watchable(descriptor: int) -> bool:
    if os.name != "posix":
        return False
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)


async def _readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


async def _writable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_writer(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_writer(descriptor)
