"""Spreads work over the cores. Forked workers inherit what is loaded, so they start at once."""

import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, NoReturn, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def forked_map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], processes: int
) -> Iterator[_Result]:
    """Like `map`, with the items dealt in turn to this process and its workers.

    `work` must have no side effects. What a worker does not deliver is done here, so that an
    exception is raised in its place and a worker that is lost costs only time.
    """
    with ExitStack() as stack:
        pipes: dict[int, BinaryIO] = {}
        for turn in range(1, processes):
            try:
                pipes[turn] = stack.enter_context(_worker(work, items[turn::processes]))
            except OSError:
                break  # The system allows no more processes.
        for place, item in enumerate(items):
            pipe = pipes.get(place % processes)
            delivered = _receive(pipe) if pipe else ()
            yield delivered[0] if delivered else work(item)


def _receive(pipe: BinaryIO) -> tuple[_Result, ...]:
    try:
        return (pickle.load(pipe),)
    except (EOFError, pickle.UnpicklingError):
        return ()


@contextmanager
def _worker(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[BinaryIO]:
    reading, writing = os.pipe()
    with open(reading, "rb") as results:
        with open(writing, "wb") as sink:
            if (process := os.fork()) == 0:
                results.close()
                _deliver(map(work, items), sink)
        try:
            yield results
        finally:
            with suppress(ProcessLookupError, ChildProcessError):  # If SIGCHLD is ignored.
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)


def _deliver(results: Iterator[object], sink: BinaryIO) -> NoReturn:
    try:
        for result in results:
            pickle.dump(result, sink)
            sink.flush()
    finally:
        os._exit(0)  # The parent's buffers and clean-up are not ours to run.
