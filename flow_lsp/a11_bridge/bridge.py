"""An action of A11's as a handler of ours, and the reverse. Each side keeps its own ports."""

import asyncio
import atexit
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any

import a11

from flow_lsp.a11_bridge.values import (
    our_error,
    our_status,
    our_value,
    their_chunk,
    their_status,
)
from flow_lsp.base.status import Status, StatusException
from flow_lsp.language.constants import Value
from flow_lsp.runtime.api.actions import Action, AsyncNode
from flow_lsp.runtime.api.transport import HOST, Batch, Channel, Cursor, Typed, changed
from flow_lsp.runtime.failures import FlowFailure

_FAILURE_DELAY_SECONDS = 0.25
"""A11 ends the ports of an action that fails a moment before it tells of the failure."""
_FROM_US = "flow-lsp-echo"
_Spawn = Callable[[Coroutine[Any, Any, None]], "asyncio.Task[None]"]
_EXIT_SECONDS = 0.1


@cache
def pause_at_exit() -> None:
    """A11's threads need the interpreter just after an action, and crash one that is shutting down.

    Nothing public tells when they are done, so a process that has used them pauses as it exits.
    """
    atexit.register(time.sleep, _EXIT_SECONDS)


@asynccontextmanager
async def _background_tasks() -> AsyncIterator[_Spawn]:
    """Tasks that end with the block. The first failure is raised as it is, or as our status."""
    tasks: list[asyncio.Task[None]] = []
    try:
        async with asyncio.TaskGroup() as group:

            def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
                tasks.append(group.create_task(work))
                return tasks[-1]

            yield spawn
            for task in tasks:
                task.cancel()
    except ExceptionGroup as errors:
        raise our_error(errors.exceptions[0]) from None


async def drive(ours: Action, theirs: Any, start: Callable[[], Awaitable[object] | object]) -> None:
    """Act as the handler of `ours`, by starting `theirs` and joining the ports of the two."""
    pause_at_exit()
    for name, value in ours.headers.items():
        theirs.set_header(name, value)
    try:
        async with _background_tasks() as spawn:
            if isinstance(started := start(), Awaitable):
                await started
            over = asyncio.ensure_future(_ending_of(theirs))
            mirrors = _NodeMirrors(ours, theirs, spawn)
            for name, port in theirs.schema.inputs.items():
                if not port.autofills and name in ours.schema.inputs:
                    spawn(_send(ours[name].channel, theirs[name], port, mirrors.note))
            copies = [
                spawn(_receive(theirs[name], ours[name], over)) for name in ours.schema.outputs
            ]
            status = await asyncio.shield(over)
            await asyncio.gather(*copies, mirrors.finish())
    finally:
        if not theirs.is_done():
            theirs.cancel()
    status.raise_if_not_ok()


async def _ending_of(theirs: Any) -> Status:
    try:
        await theirs.wait()
    except a11.status.StatusException as error:
        return our_status(error.status)
    return Status()


async def serve(theirs: Any, ours: Action) -> None:
    """Act as the handler of `theirs`, by running `ours`."""
    pause_at_exit()
    for name, value in theirs.headers.items():
        ours.set_header(name, value)
    try:
        async with _background_tasks() as spawn:
            for name in ours.schema.inputs:
                spawn(_receive(theirs[name], ours[name], None))
            ports = theirs.schema.outputs.items()
            copies = [spawn(_send(ours[name].channel, theirs[name], port)) for name, port in ports]
            ours.run()
            await asyncio.gather(*copies)
            await ours.wait()
    except StatusException as error:
        raise their_status(error.status).to_exception() from None
    finally:
        ours.cancel()


async def _batches(channel: Channel) -> AsyncIterator[Batch]:
    cursor = Cursor(channel, asyncio.current_task())
    channel.release(HOST)
    try:
        while (batch := cursor.take()) or not channel.ended:
            if batch:
                yield batch
            else:
                await changed(channel)
    finally:
        cursor.close()


async def _send(
    channel: Channel, node: Any, port: Any, note: Callable[[Value], None] = lambda _: None
) -> None:
    async for batch in _batches(channel):
        for value in batch:
            note(value)
            chunk = their_chunk(value, batch.media_type if type(batch) is Typed else "", port)
            try:
                await node.put_chunk(chunk)
            except a11.status.StatusException:
                return  # Its action has ended, and says for itself how.
    await _end(node, channel.failure)


async def _end(node: Any, failure: FlowFailure | None) -> None:
    with suppress(a11.status.StatusException):
        await (node.abort_with_status(their_status(failure.status)) if failure else node.finalize())


async def _receive(node: Any, ours: AsyncNode, over: "asyncio.Future[Status] | None") -> None:
    """A port that ends because its action failed is left for that failure to end."""
    is_final, abort = False, None
    try:
        async for fragment in node.iter_fragments():
            is_final = not fragment.continued
            if not fragment.data.is_null():
                value, media_type = our_value(fragment.data)
                await ours.put(value, mimetype=media_type)
    except a11.status.StatusException as error:
        abort = our_status(error.status)
    if over and not is_final:
        await asyncio.wait([over], timeout=_FAILURE_DELAY_SECONDS)
        if over.done() and not over.result().is_ok():
            return
    await (ours.abort_with_status(abort) if abort else ours.close())


class _NodeMirrors:
    """A node whose id is given to the action is kept in step with A11's node of that id."""

    def __init__(self, ours: Action, theirs: Any, spawn: _Spawn) -> None:
        self._nodes, self._theirs, self._spawn = ours.get_node_map(), theirs, spawn
        self._mirrored: dict[str, tuple[Any, asyncio.Task[None], asyncio.Task[None]]] = {}
        self._is_finishing = False

    def note(self, value: Value) -> None:
        node_id: Any = value.get("id") if type(value) is dict else value
        is_new = type(node_id) is str and node_id not in self._mirrored
        if node := self._nodes.get_if_exists(node_id) if is_new else None:
            mirror, echoes = self._theirs.get_node(node_id), list[Batch]()
            out = self._spawn(self._copy_out(node.channel, mirror, echoes))
            back = self._spawn(self._copy_back(node_id, node.channel, echoes))
            self._mirrored[node_id] = mirror, out, back

    async def _copy_out(self, channel: Channel, mirror: Any, echoes: list[Batch]) -> None:
        async for batch in _batches(channel):
            if echoes and batch is echoes[0]:
                del echoes[0]
                continue
            for value in batch:
                chunk = their_chunk(value, "")
                marked = a11.ChunkMetadata(
                    mimetype=chunk.get_mimetype(), attributes={_FROM_US: b"1"}
                )
                await mirror.put_chunk(a11.Chunk(data=chunk.data, metadata=marked))
        await _end(mirror, channel.failure)

    async def _copy_back(self, node_id: str, channel: Channel, echoes: list[Batch]) -> None:
        # A node has one cursor, and that is the handler's.
        reader = a11.AsyncNode(self._theirs.get_node(node_id).get_chunk_store())
        try:
            async for chunk in reader.iter_chunks():
                if not chunk.is_null() and _FROM_US not in chunk.metadata.attributes:
                    echoes.append([our_value(chunk)[0]])
                    channel.extend(echoes[-1])
        except a11.status.StatusException as error:
            channel.end(FlowFailure(our_status(error.status)))
        if not self._is_finishing:
            channel.end()

    async def finish(self) -> None:
        """The action has ended. A node that it left open stays open on our side."""
        for mirror, out, back in self._mirrored.values():
            out.cancel()
            self._is_finishing = await mirror.is_writable()
            if self._is_finishing:
                await _end(mirror, None)
            await back
