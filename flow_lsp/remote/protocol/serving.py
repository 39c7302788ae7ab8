"""A call as the side that runs it sees it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from flow_lsp.base.status import Status, StatusCode, failure
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Value
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.frames import Frame
from flow_lsp.remote.protocol.inflow import Inflow
from flow_lsp.remote.protocol.link import CallStreams, Link
from flow_lsp.remote.protocol.outflow import Outflow
from flow_lsp.remote.protocol.remote_nodes import RemoteNodeMap
from flow_lsp.runtime.api.actions import ActionRegistry, ActionSchema, Handler, Limits, RunOptions
from flow_lsp.runtime.api.events import ApprovalAsked, Logged
from flow_lsp.runtime.api.policy import IDEMPOTENCY_KEY, gate
from flow_lsp.runtime.api.traces import StatusRedactor
from flow_lsp.runtime.api.transport import HOST, Activation, Channel, Run, Waiting
from flow_lsp.runtime.failures import FlowFailure, Site, Source, cancelled


class _Served(Activation):
    is_from_peer = True
    on_finish: Callable[[], None] | None = None

    def finish(self, failure: FlowFailure | None, *, tolerated: bool = False) -> None:
        super().finish(failure, tolerated=tolerated)
        on_finish, self.on_finish = self.on_finish, None
        if on_finish:
            on_finish()


class IncomingCall(CallStreams):
    def __init__(
        self, link: Link, start: frames.Start, on_end: Callable[[IncomingCall], None]
    ) -> None:
        super().__init__(link, start.call, Limits())
        self.name, self.started_at = start.name, link.loop.time()
        self.headers = {name.lower(): value for name, value in start.headers.items()}
        self._key = self.headers.pop(IDEMPOTENCY_KEY, b"").decode(errors="replace")
        self.secrets = StatusRedactor(self.headers)
        self.nodes = RemoteNodeMap(self)
        self.source: Source | None = None
        """The flow source that the caller sent, if any."""
        self.run: Run | None = None
        self.has_ended = False
        self._on_end = on_end
        self._questions: dict[str, asyncio.Future[bool | None]] = {}
        self._is_counted = False

    def prepare(
        self,
        start: frames.Start,
        schema: ActionSchema,
        handler: Handler,
        registry: ActionRegistry,
        options: RunOptions,
    ) -> Run:
        """Make the call's run, which is then started with `work`. Raises a status to refuse."""
        _check_ports(start, schema)
        activation = _Served(schema, handler, registry, self.nodes, self.headers)
        activation.idempotency_key = self._key
        activation.id = start.id
        run = Run(activation, options, strict=start.strict)
        run.watchers = (*run.watchers, self.secrets)
        activation.depth = max(activation.depth, start.depth + 1)
        self.run, self.limits, self.nodes.buffers = run, run.limits, run.buffers
        for name, number in start.inputs.items():
            fed = activation.inputs[name] = Channel(name, run.buffers, {HOST})
            fed.is_fed_from_outside = True
            Inflow(self, number, fed).set_as_writer()
        for name, number in start.outputs.items():
            channel = activation.outputs[name] = Channel(name, run.buffers, set())
            channel.had_readers = number not in start.muted
            outflow = Outflow(self, number, channel, is_output=True)
            if number in start.muted:
                outflow.mute()
        activation.on_finish = self._finished
        self.link.remember(self)
        self.link.running += 1
        self._is_counted = True
        return run

    def work(self, run: Run) -> Waiting[None]:
        activation = run.activation
        activation.bind_inputs()
        work = activation.perform()
        if run.listeners:
            work = gate.reported(run, activation, "run", work)
        yield from work

    def refuse(self, start: frames.Start, status: Status) -> None:
        self.link.post(frames.Done(self.number, self.sent_failure(status)))
        for number in start.outputs.values():
            self.link.post(frames.End(number, open=True))
        self.failure = FlowFailure(status)
        self._on_end(self)

    def sent_failure(self, status: Status) -> frames.Failure:
        return super().sent_failure(self.secrets.status(status))

    def take(self, frame: Frame) -> None:
        match frame:
            case frames.Cancel():
                self.abort(cancelled("the call"))
            case frames.Answer():
                if (answer := self._questions.get(frame.id)) and not answer.done():
                    answer.set_result(frame.approved)
            case _:
                super().take(frame)

    def publish(self, node_id: str, channel: Channel) -> None:
        if not self.has_ended:
            publish(self, node_id, channel)

    def note_output(self, values: list[Value]) -> None:
        """Publish each local node whose id is in an output, so that the caller can read it."""
        for node in self.nodes.newly_named_in(values):
            outflow = publish(self, node.id, node.channel)
            if outflow and self.has_ended:
                outflow.finish()

    async def ask_caller(self, request: ApprovalAsked) -> bool:
        """An approver, for a host that leaves approvals to its callers."""
        arguments = self.link.codec.encode([request.arguments])
        answer = self._questions[request.id] = asyncio.Future[bool | None]()
        try:
            self.link.post(frames.Ask(self.number, request.id, request.name, arguments))
            if (approved := await answer) is None:
                message = f"{quoted(request.name)} needs approval, and there is nobody to ask"
                raise failure(StatusCode.PERMISSION_DENIED, message)
            return approved
        finally:
            del self._questions[request.id]

    def send_log(self, entry: Logged) -> bool:
        """Send the caller an entry that its own source logged. Gives False for any other entry."""
        site = entry.site
        if not site or site.source is not self.source or entry.source != site.flow:
            return False
        if not self.link.is_backed_up and not self.has_ended:
            value = self.link.codec.encode([entry.value])
            self.link.post(frames.Log(self.number, entry.level, value, _place(site)))
        return True

    def fail(self, failure: FlowFailure) -> None:
        if self.run:
            self.run.stop(failure)

    def _finished(self) -> None:
        assert self.run is not None
        self.failure = failed_with = self.run.activation.failure
        self.nodes.close()
        self._uncount()
        self._on_end(self)
        if self.has_ended:
            return
        self.has_ended, done = True, frames.Done(self.number)
        if failed_with:
            done.failure = self.sent_failure(failed_with.status)
            done.final = failed_with.fatal or failed_with.is_final
            sites = failed_with.sites[: frames.MAX_PLACES]
            done.places = [_place(site) for site in sites if site.source is self.source]
        self.link.post(done)
        for outflow in list(self.outflows.values()):
            outflow.finish()
        for inflow in list(self.inflows.values()):
            inflow.abort(cancelled("the call"))
        self.stream_ended()

    def _uncount(self) -> None:
        self.link.running -= self._is_counted
        self._is_counted = False

    def stream_ended(self) -> None:
        if self.has_ended and not self.outflows:
            self.link.forget(self)

    def abort(self, failure: FlowFailure) -> None:
        self.has_ended = True
        self._uncount()
        self.nodes.close()
        if self.run:
            self.run.cancel()
        super().abort(failure)


def publish(owner: CallStreams, node_id: str, channel: Channel) -> Outflow | None:
    link = owner.link
    if link.loss:
        return None
    number = link.new_number()
    link.post(frames.Publish(owner.number, number, node_id))
    return Outflow(owner, number, channel)


def _check_ports(start: frames.Start, schema: ActionSchema) -> None:
    sides = ("input", start.inputs, schema.inputs), ("output", start.outputs, schema.outputs)
    for kind, named, ports in sides:
        if missing := [name for name in named if name not in ports]:
            message = f"{quoted(schema.name)} has no {kind} {quoted(missing[0])} on the peer"
            raise failure(StatusCode.NOT_FOUND, f"{message}; it has {listed(ports) or 'none'}")


def _place(site: Site) -> frames.Place:
    return site.flow, site.start, site.end
