"""A call as its caller sees it: a handler that hands an action to the other side of a link."""

import asyncio
from contextvars import copy_context
from secrets import token_hex

from flow_lsp.base.status import Status, StatusException
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.frames import Frame, ProtocolError
from flow_lsp.remote.protocol.inflow import Inflow
from flow_lsp.remote.protocol.link import CallStreams, Link
from flow_lsp.remote.protocol.outflow import Outflow
from flow_lsp.remote.protocol.remote_nodes import share_node
from flow_lsp.runtime.api.actions import Action, NodeMap, activation_of
from flow_lsp.runtime.api.events import LEVELS, ApprovalAsked, ApprovalDecided, Logged
from flow_lsp.runtime.api.policy import IDEMPOTENCY_KEY, current_tool_policy, is_approved
from flow_lsp.runtime.api.traces import StatusRedactor
from flow_lsp.runtime.api.transport import HOST, ScratchNodeMap, changed
from flow_lsp.runtime.failures import (
    FlowFailure,
    Site,
    Source,
    as_failure,
    cancelled,
    final,
    raised_by_host,
)
from flow_lsp.schema.standard import FLOW_TOOLS

_TRACE_HEADERS = ("traceparent", "tracestate")


async def perform(
    link: Link, action: Action, source: Source | None = None, parent: int = 0
) -> None:
    """With a `source`, the action is the flow of that name in it, which the peer compiles."""
    if link.loss:
        raise FlowFailure(link.loss.status)
    call = OutgoingCall(link, action, source)
    try:
        call.start(parent)
        while not call.is_over:
            await changed(call)
    finally:
        call.close()
    if call.failure:
        raise call.failure


class OutgoingCall(CallStreams):
    is_caller = True

    def __init__(self, link: Link, action: Action, source: Source | None) -> None:
        self._activation = activation = activation_of(action)
        assert activation.run is not None
        super().__init__(link, link.new_number(), activation.run.limits)
        self.run = activation.run
        self.context = copy_context()
        """The peer's callbacks run in this context, as if the handler had started them."""
        self._source = source
        self._is_done = self._is_broken = self._has_asked = False
        self._questions: set[asyncio.Task[None]] = set()
        # A model's flow may attach only to its own nodes, wherever it runs.
        is_from_model = current_tool_policy.get() is not None and action.schema.name in FLOW_TOOLS
        is_closed = is_from_model or isinstance(activation.node_map, ScratchNodeMap)
        self._nodes = NodeMap() if is_closed else activation.node_map

    @property
    def is_over(self) -> bool:
        return self._is_broken or (self._is_done and not self.inflows)

    def start(self, parent: int) -> None:
        link, activation = self.link, self._activation
        outermost = self.run.activation.headers
        trace = {name: outermost[name] for name in _TRACE_HEADERS if name in outermost}
        frame = frames.Start(self.number, activation.schema.name, activation.id, parent=parent)
        frame.headers, frame.depth = trace | activation.headers, activation.depth
        frame.headers[IDEMPOTENCY_KEY] = activation.idempotency_key.encode()
        if self._source:
            frame.source, frame.strict = self._source.text, self.run.strict
        link.remember(self)
        for name, channel in activation.inputs.items():
            frame.inputs[name] = Outflow(self, link.new_number(), channel).number
            channel.release(HOST)
        for name, channel in activation.outputs.items():
            link.codec.expect(activation.schema.outputs[name].typeinfo)
            inflow = Inflow(self, link.new_number(), channel)
            inflow.set_as_writer()
            frame.outputs[name] = inflow.number
            if inflow.is_unread:
                frame.muted.append(inflow.number)
        link.post(frame)

    def take(self, frame: Frame) -> None:
        match frame:
            case frames.Done():
                self._note_end(frame)
            case frames.Attach():
                try:
                    share_node(self, frame, self._nodes)
                except StatusException as error:
                    self.fail(as_failure(error))
            case frames.Publish():
                self.accept_published(frame, self._nodes)
            case frames.Ask():
                task = self.link.loop.create_task(self._answer(frame), context=self.context.copy())
                self._questions.add(task)
                task.add_done_callback(self._questions.discard)
            case frames.Log():
                self._log(frame)
            case _:
                super().take(frame)

    def sent_failure(self, status: Status) -> frames.Failure:
        """An input of the call has failed, which the peer hears of."""
        return super().sent_failure(StatusRedactor(self._activation.headers).status(status))

    def _note_end(self, frame: frames.Done) -> None:
        self._is_done = True
        if frame.failure and not self.failure:
            self.failure = self.link.codec.received_failure(frame.failure)
            self.failure.is_final = frame.final
            for site in filter(None, map(self._site, frame.places)):
                self.failure = self.failure.through(site)
        for outflow in list(self.outflows.values()):
            outflow.close()
        for inflow in list(self.inflows.values()):
            inflow.drain()
        self.wake()

    def _site(self, place: tuple[str, int, int]) -> Site | None:
        flow, start, end = place
        source = self._source
        return (
            Site(source, flow, start, end) if source and start < end <= len(source.text) else None
        )

    def _log(self, frame: frames.Log) -> None:
        if frame.level not in LEVELS:
            raise ProtocolError("a log entry has an unknown level")
        try:
            for value in self.link.codec.decode(frame.value):
                self.run.log(Logged(frame.level, value, frame.place[0], self._site(frame.place)))
        except ProtocolError:
            raise
        except Exception as error:  # The log is the host's own function.
            self.fail(raised_by_host(error))

    async def _answer(self, frame: frames.Ask) -> None:
        """Put the peer's request for approval to this run's approver."""
        approved = None
        try:
            approved = await self._decide(frame)
        except Exception as error:
            self.fail(final(raised_by_host(error)))
        self.link.post(frames.Answer(self.number, frame.id, approved))

    async def _decide(self, frame: frames.Ask) -> bool | None:
        """Whether the peer's request is approved. None if there is nobody to ask."""
        run, activation, approved = self.run, self._activation, None
        (arguments,) = self.link.codec.decode(frame.arguments)
        # An approval of the call itself covers its later attempts, but not what those start.
        is_for_call = frame.name == activation.schema.name and not self._has_asked
        earlier, self._has_asked = activation.approved if is_for_call else None, True
        if earlier and frame.arguments in earlier:
            return True
        stored = run.journal.call_of(activation) if run.journal else None
        if stored and is_for_call and activation.schema.confirm:
            await stored.approve_for_peer(dict(arguments))
            approved = True
        elif run.options.approver:
            request = ApprovalAsked(activation.step, token_hex(8), frame.name, dict(arguments))
            run.emit(request)
            try:
                approved = await is_approved(run, request)
            finally:
                run.emit(ApprovalDecided(activation.step, request.id, frame.name, approved))
        if approved and earlier is not None:
            earlier.append(frame.arguments)
        return approved

    def fail(self, failure: FlowFailure) -> None:
        self.failure, self._is_broken = self.failure or failure, True
        self.wake()

    def abort(self, failure: FlowFailure) -> None:
        if not self.is_over:
            self.fail(FlowFailure(failure.status))
        super().abort(failure)

    def close(self) -> None:
        if not self._is_done or self.inflows:
            self.link.post(frames.Cancel(self.number))
        for task in self._questions:
            task.cancel()
        super().abort(self.failure or cancelled("its writer"))
