"""What one side runs for its peers: which actions, under which options and limits."""

import asyncio
from collections.abc import Iterable
from functools import partial
from math import inf
from weakref import WeakSet

from msgspec.structs import replace

from flow_lsp.base.status import Status, StatusCode, StatusException, failure
from flow_lsp.base.wording import quoted
from flow_lsp.remote import logs
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.codec import Codec
from flow_lsp.remote.protocol.directory import catalogue_of
from flow_lsp.remote.protocol.link import Link
from flow_lsp.remote.protocol.remote_nodes import too_many_streams
from flow_lsp.remote.protocol.serving import IncomingCall
from flow_lsp.runtime.api.actions import (
    ActionRegistry,
    ActionSchema,
    Handler,
    Peer,
    RunOptions,
    host_types_of,
)
from flow_lsp.runtime.api.events import Logged
from flow_lsp.runtime.api.transport import Run, Waiting, changed, tag_of
from flow_lsp.runtime.api.values import is_model_class
from flow_lsp.schema.catalogue import Catalogue


class Service:
    def __init__(self, registry: ActionRegistry) -> None:
        self.offer(registry)

    def offer(self, registry: ActionRegistry) -> None:
        """Let peers start the actions that the registry has now."""
        self.registry = registry
        self.catalogue: Catalogue = catalogue_of(registry)
        self._models = _models_of(registry)

    def new_codec(self) -> Codec:
        return Codec(lambda: self._models)

    def serve(self, link: Link, start: frames.Start) -> None:
        call = IncomingCall(link, start, self.note_end)
        try:
            self.admit(call, start)
            schema, handler = self.find(call, start)
            run = call.prepare(start, schema, handler, self.registry, self.options_for(call, start))
            run.start(self.schedule(run, call.work(run)))
        except StatusException as error:
            call.refuse(start, error.status)

    def admit(self, call: IncomingCall, start: frames.Start) -> None:
        limits = call.link.limits
        if call.link.running >= limits.max_runs:
            message = f"the session has more calls than `max_runs`, which is {limits.max_runs:,}"
            raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
        if not call.link.has_room_for(len(start.inputs) + len(start.outputs)):
            raise too_many_streams(call)

    def find(self, call: IncomingCall, start: frames.Start) -> tuple[ActionSchema, Handler]:
        if start.source is not None:
            raise failure(StatusCode.UNIMPLEMENTED, "only a gateway runs a source that is sent")
        name, registry = start.name, self.registry
        is_offered = name in self.catalogue.actions and registry.is_registered(name)
        if not is_offered or (handler := registry.get_handler(name)) is None:
            advice = registry.withheld.get(name)
            hint = f"; its host has to {advice}" if advice else ""
            raise failure(StatusCode.NOT_FOUND, f"the peer has no action {quoted(name)}{hint}")
        return registry.get_schema(name), handler

    def options_for(self, call: IncomingCall, start: frames.Start) -> RunOptions:
        return RunOptions()

    def schedule(self, run: Run, work: Waiting[None]) -> Waiting[None]:
        """Wrap a call's work, as a worker does to make it wait for a free slot."""
        return work

    def note_end(self, call: IncomingCall) -> None:
        """A call has ended, or was refused."""


class Host(Service):
    """A gateway or a worker: it logs its calls, and lets them finish before it stops."""

    def __init__(
        self, registry: ActionRegistry, options: RunOptions, *, asks_callers: bool = False
    ) -> None:
        super().__init__(registry)
        self.links: dict[Link, str] = {}
        """The open links, with the name that each has in the log."""
        self.is_draining = False
        self.options = options
        self._asks_callers = asks_callers
        self._runs: WeakSet[Run] = WeakSet()

    def admit(self, call: IncomingCall, start: frames.Start) -> None:
        if self.is_draining and start.parent not in call.link.calls:
            raise failure(StatusCode.UNAVAILABLE, "the peer is shutting down")
        super().admit(call, start)

    def peer_of(self, call: IncomingCall) -> Peer | None:
        return self.options.peer

    def options_for(self, call: IncomingCall, start: frames.Start) -> RunOptions:
        approver = call.ask_caller if self._asks_callers else self.options.approver
        log = partial(self._log, call)
        return replace(self.options, peer=self.peer_of(call), approver=approver, log=log)

    def _log(self, call: IncomingCall, entry: Logged) -> None:
        if not call.send_log(entry):
            logs.entry_of_a_flow(entry, call.secrets, session=self.links.get(call.link, ""))

    def note_end(self, call: IncomingCall) -> None:
        status = call.failure.status if call.failure else Status()
        seconds = call.link.loop.time() - call.started_at
        cause = call.failure.__cause__ if call.failure else None
        session = self.links.get(call.link, "")
        names = {"session": session, "action": call.name[:200]}
        logs.end_of("call", names, status, seconds, cause, call.secrets)

    def schedule(self, run: Run, work: Waiting[None]) -> Waiting[None]:
        self._runs.add(run)
        return work

    async def finish_calls(self, seconds: float) -> None:
        """Refuse new calls, wait for the others for a while, and then close every link."""
        self.is_draining = True
        try:
            async with asyncio.timeout(None if seconds == inf else seconds):
                while busy := next((link for link in self.links if link.calls), None):
                    await changed(busy.own)
        except TimeoutError:
            logs.event("drain timed out", level="warning", seconds=seconds)
        finally:
            for link in list(self.links):
                link.close("the peer is shutting down")
        # Cancelled handlers get their time to clean up.
        await asyncio.gather(*(run.over() for run in self._runs))


def _models_of(registry: ActionRegistry) -> dict[str, type]:
    from flow_lsp.llm.interactions import Interaction, UsageMetadata

    schemas = map(registry.get_schema, registry.list_registered_actions())
    ports = (
        port for schema in schemas for port in (*schema.inputs.values(), *schema.outputs.values())
    )
    classes: Iterable[object] = (Interaction, UsageMetadata, *(port.typeinfo for port in ports))
    models = [cls for cls in classes if is_model_class(cls)]
    tagged = host_types_of(registry)
    return {tag_of(model): model for model in models if model not in tagged.values()} | tagged
