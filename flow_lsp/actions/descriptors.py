"""Reading and writing file descriptors without holding up the event loop.

A pipe or a terminal can block for ever, and a thread cannot be cancelled, so the event loop
polls those. Their blocking mode is left alone, since other programs share it.
"""

import asyncio
import os
import select
import stat
from collections.abc import AsyncGenerator

from flow_lsp.actions.tasks import in_thread

CHUNK_BYTES = 2**16
_BLOCK_BYTES = 2**18
"""How much one read in a worker thread asks for."""


async def read_chunks(
    descriptor: int, chunk_bytes: int = CHUNK_BYTES, length: int | None = None
) -> AsyncGenerator[bytes]:
    """The next `length` bytes or all of them, each chunk as soon as it arrives.

    A regular file is read up to the size that it has now, so that appending it to itself ends.
    """
    watched, status = _is_watchable(descriptor), os.fstat(descriptor)
    is_regular = stat.S_ISREG(status.st_mode)
    if is_regular and status.st_size:
        rest = max(status.st_size - os.lseek(descriptor, 0, os.SEEK_CUR), 0)
        length = rest if length is None else min(rest, length)
    block_bytes = chunk_bytes * max(1, _BLOCK_BYTES // chunk_bytes)
    while size := block_bytes if length is None else min(block_bytes, length):
        if watched:
            await _readable(descriptor)
            block = os.read(descriptor, min(size, CHUNK_BYTES))
        else:
            block = await in_thread(os.read, descriptor, size)
        # A file of size 0 is either empty, and has grown since, or generated as those in /proc are.
        if not block or (is_regular and not status.st_size and os.fstat(descriptor).st_size):
            return
        if length is not None:
            length -= len(block)
        for start in range(0, len(block), chunk_bytes):
            yield block[start : start + chunk_bytes]


async def write_all(descriptor: int, data: bytes) -> None:
    left = memoryview(data)
    if not _is_watchable(descriptor):
        while left:
            left = left[await in_thread(os.write, descriptor, left) :]
        return
    # A writable pipe accepts `PIPE_BUF` bytes without blocking.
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
