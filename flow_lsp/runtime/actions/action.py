"""`Action`, and the types that name it and that it names: registries, peers, options and runs.

They share a module because they refer to one another. Whatever of each does not need `Action` is
in its `Base` class, in a module below this one.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from functools import partial
from typing import (
    TYPE_CHECKING,
    Any,
    Protocol,
    Self,
    TypeAlias,
)

from msgspec.structs import replace

from flow_lsp.base.plugins import registry_adapters
from flow_lsp.base.status import Status, StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.actions.base_action import BaseAction
from flow_lsp.runtime.actions.base_registry import BaseRegistry, host_types_of
from flow_lsp.runtime.execution import gate
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_options import BaseOptions
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.headers import API_KEY, passed_on
from flow_lsp.runtime.execution.inputs import bind_inputs
from flow_lsp.runtime.execution.journaling import JournaledCall
from flow_lsp.runtime.execution.sampling import PortSampler
from flow_lsp.runtime.failures import cancelled
from flow_lsp.runtime.limits import Timeout
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.scheduling.handler_tasks import current_handler_task
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.streams.channel import HOST, Channel
from flow_lsp.runtime.streams.node import DefaultNodeMap, NodeMap, within
from flow_lsp.runtime.tracing.attach import attach_spans, attach_trace_file
from flow_lsp.schema.catalogue import Catalogue

if TYPE_CHECKING:
    from flow_lsp.runtime.journal.store import Store
else:
    Store = Any  # Only a durable run loads the journal, but `inspect` must find the name.

Handler: TypeAlias = Callable[["Action"], Awaitable[object] | None]


class _ImplicitNodeMap(DefaultNodeMap):
    """The node map of an action that was given none."""


class Action(BaseAction):
    """One start of an action, as its handler sees it and as Python code drives it."""

    _activation: Activation
    _session: Peer | None = None

    def __init__(
        self,
        schema: ActionSchema,
        action_id: str = "",
        handler: Handler | None = None,
        *,
        node_map: NodeMap | None = None,
        registry: ActionRegistry | None = None,
        session: Peer | None = None,
    ) -> None:
        activation = Activation(schema, handler, registry, node_map or _ImplicitNodeMap(), {})
        activation.id, activation.arguments = action_id, {}
        activation.inputs = {name: Channel(name, None, {HOST}) for name in schema.inputs}
        activation.outputs = {name: Channel(name, None, {HOST}) for name in schema.outputs}
        for channel in activation.inputs.values():
            channel.is_fed_from_outside = True
        self._activation = activation
        self._ports = {}
        if session:
            self.bind_session(session)

    def get_registry(self) -> ActionRegistry | None:
        return self._activation.registry

    def get_session(self) -> Peer | None:
        """Where `call` goes: the session that it is bound to, or else the peer of its run."""
        run = self._activation.run
        return self._session or (run.options.peer if run else None)

    def bind_handler(self, handler: Handler | None) -> Self:
        self._activation.handler = handler
        return self

    def bind_registry(self, registry: ActionRegistry) -> Self:
        self._activation.registry = registry
        return self

    def bind_node_map(self, node_map: NodeMap) -> Self:
        self._activation.node_map = node_map
        return self

    def bind_session(self, session: Peer) -> Self:
        """Choose where `call` goes. An action that was given no node map takes the session's."""
        self._session, own = session, self._activation.node_map
        if type(own) is _ImplicitNodeMap and (shared := as_remote_peer(session).node_map):
            shared.nodes.update(own.nodes)
            self._activation.node_map = shared
        return self

    def set_id(self, action_id: str) -> Self:
        self._activation.id = action_id
        return self

    def make_nested(self, action: str | ActionSchema) -> Action:
        """Another action, with this one's registry and node map and its `x-a11-` headers."""
        outer, session = self._activation, self.get_session()
        if isinstance(action, str) and session:
            is_here = outer.registry and outer.registry.is_registered(action)
            action = action if is_here else session.describe(action) or action
        if not isinstance(action, str):
            nested = Action(action, node_map=self.get_node_map(), registry=outer.registry)
        elif outer.registry:
            nested = outer.registry.make_action(action, node_map=self.get_node_map())
        else:
            message = f"{quoted(self.schema.name)} has no registry to find {quoted(action)} in"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        nested._session = session
        wants_key = wants_api_key(nested.schema, nested._activation.handler)
        nested.headers.update(passed_on(outer.headers, wants_key=wants_key))
        return nested

    def run(self, run_options: RunOptions | None = None) -> Self:
        """Start the handler, or else the one that the registry has. This does not wait."""
        activation, name = self._activation, self.schema.name
        if activation.run or activation.done:
            raise failure(StatusCode.FAILED_PRECONDITION, f"{quoted(name)} was started before")
        if not activation.handler and activation.registry:
            activation.handler = activation.registry.get_handler(name)
        if not activation.handler:
            raise gate.no_handler(name)
        if run_options and run_options.store and not calling_activation():
            raise invalid("only a flow's run can be durable; use its `invoke` or `start`")
        run = Run(activation, run_options)
        run.share_ports()
        run.start(gate.reported(run, activation, "run", self._work(run)))
        return self

    def _work(self, run: Run) -> Waiting[None]:
        # A peer checks the inputs of its own actions.
        if run.options.validate_inputs and not isinstance(self._activation.handler, PeerHandler):
            self._activation.bind_inputs()
        yield from self._activation.perform(self)

    def call(self, run_options: RunOptions | None = None) -> Self:
        """Start the action on the peer. This does not wait; awaiting the result is optional."""
        session, task = self._session, current_handler_task()
        if session is None and task and isinstance(task.owner, Activation) and task.owner.run:
            session = task.owner.run.options.peer
        if session is None:
            message = f"{quoted(self.schema.name)} has no peer; give it one with `bind_session`"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        return self.bind_handler(PeerHandler(as_remote_peer(session))).run(run_options)

    def __await__(self) -> Generator[Any, None, Self]:
        """Lets `await action.call()` work. It returns at once; `wait` waits for the end."""
        yield from ()
        return self

    async def wait(self, timeout: Timeout = None) -> Self:
        """Wait for the end of an action that `run` or `call` started, and raise its failure."""
        activation = self._activation
        if run := self._own_run():
            async with within(timeout, f"waiting for {quoted(self.schema.name)}"):
                await run.over()
        elif not activation.done:
            message = f"{quoted(self.schema.name)} was not started with `run()` or `call()`"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        if activation.failure:
            raise activation.failure
        return self

    def cancel(self) -> None:
        if run := self._own_run():
            run.cancel()
        elif not self._activation.run and not self._activation.done:
            self._activation.finish(cancelled(quoted(self.schema.name)))

    def is_done(self) -> bool:
        return self._activation.done

    def cancelled(self) -> bool:
        return self.get_status().code is StatusCode.CANCELLED

    def get_status(self) -> Status:
        """How the action ended. The status is `OK` while it runs."""
        return self._activation.failure.status if self._activation.failure else Status()

    def _own_run(self) -> Run | None:
        run = self._activation.run
        return run if run and run.activation is self._activation else None


def action_of(activation: Activation) -> Action:
    """The `Action` that an activation's guards and handler are given."""
    action = Action.__new__(Action)
    action._activation, action._ports = activation, {}
    return action


def activation_of(action: Action) -> Activation:
    return action._activation


class ActionRegistry(BaseRegistry[Handler]):
    """The actions and value types that a host offers to flows."""

    def make_action(
        self, name: str, action_id: str = "", node_map: NodeMap | None = None
    ) -> Action:
        """An action that is ready to `run`."""
        schema, handler = self._entry(name)
        return Action(schema, action_id, handler, node_map=node_map, registry=self)

    def copy(self) -> ActionRegistry:
        copied = ActionRegistry()
        copied.update(self)
        return copied

    def update(self, other: ActionRegistry) -> None:
        """Add the actions and types of another, which replace those of the same names."""
        other = own_registry(other)
        for name in other._actions:
            self._deferred.pop(name, None)
        self._actions.update(other._actions)
        for name, register in other._deferred.items():
            self._defer(name, register)
        self._types = {**self._types, **other._types}
        self.withheld.update(other.withheld)


def own_registry(given: object) -> ActionRegistry:
    """The registry itself if it is ours, or else a plug-in's view of it, as for A11's."""
    if isinstance(given, ActionRegistry):
        return given
    for adapt in registry_adapters:
        if isinstance(view := adapt(given), ActionRegistry):
            return view
    raise invalid(f"a `{type(given).__name__}` is not an `ActionRegistry`, ours or A11's")


class Peer(Protocol):
    """Where `call` sends an action."""

    def describe(self, name: str, /) -> ActionSchema | None:
        """The schema of one of the peer's actions: the same object while it is unchanged."""

    async def perform(self, action: Action, /) -> None:
        """Act as the handler: stream the ports, raise a failure, and stop when cancelled."""


class RemotePeer(Peer):
    """The interface that `call` goes through: a `Peer`, with defaults for the optional features."""

    node_map: NodeMap | None = None
    """The nodes that the peer may attach to, for a call that names no other map."""

    @property
    def catalogue(self) -> Catalogue | None:
        """The peer's actions and types, if it lists them: one object while they are unchanged."""
        return None

    def not_found(self, name: str) -> StatusException:
        """The error for calling an action that it does not describe."""
        return failure(StatusCode.NOT_FOUND, f"the peer has no action {quoted(name)}")

    def publish(self, node_id: str, channel: Channel) -> None:
        """Send the peer a copy of a stream, as `tee` asks. A peer without nodes drops the copy."""


class _UserPeer(RemotePeer):
    def __init__(self, peer: Peer) -> None:
        self._peer = peer

    def describe(self, name: str, /) -> ActionSchema | None:
        return self._peer.describe(name)

    async def perform(self, action: Action, /) -> None:
        await self._peer.perform(action)


def as_remote_peer(peer: Peer) -> RemotePeer:
    """A user's peer need only have `describe` and `perform`, so it is adapted as it comes in."""
    return peer if isinstance(peer, RemotePeer) else _UserPeer(peer)


class PeerHandler(gate.Relay):
    """The handler of an action that a peer performs."""

    def __init__(self, peer: RemotePeer) -> None:
        self._peer = peer

    def __call__(self, action: Action) -> Awaitable[None]:
        return self._peer.perform(action)

    def asks_for_approval(self, name: str) -> bool:
        catalogue = self._peer.catalogue
        return (
            catalogue is not None and name in catalogue.actions and catalogue.actions[name].confirm
        )


class RunOptions(BaseOptions, frozen=True, kw_only=True):
    """What a host can set for a run, and for every run that its handlers start."""

    guards: Sequence[Handler] = ()
    """Each sees an action before it starts, and refuses it by raising."""
    peer: Peer | None = None
    store: Store | None = None
    """Together with `run_id`, a store makes the run durable."""
    run_id: str | None = None
    owner: str = ""
    """Who the durable run belongs to. Another owner cannot use its id."""
    launch: Mapping[str, Any] = {}
    """Stored with a durable run, for a host that has to start it again."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.store is not None or self.run_id is not None:
            from flow_lsp.runtime.journal.store import Store, check_run_id

            if not isinstance(self.store, Store) or self.run_id is None:
                raise invalid("a durable run needs both `store=flow.Store(path)` and `run_id`")
            check_run_id(self.run_id)


_DEFAULT_OPTIONS = RunOptions()


class Run(BaseRun):
    """The run of an action or flow that a host or a handler started."""

    activation: Activation
    options: RunOptions

    def __init__(
        self, activation: Activation, options: RunOptions | None = None, *, strict: bool = False
    ) -> None:
        if (caller := calling_activation()) and (outer := caller.run):
            super().__init__(activation, _nested_options(outer.options, options), strict)
            self._nest_in(outer, caller)
        else:
            super().__init__(activation, options or _DEFAULT_OPTIONS, strict)
            attach_spans(self)
        if options and options.trace is not None:
            attach_trace_file(self, options.trace)
        self.types = host_types_of(activation.registry)
        self.peer = as_remote_peer(self.options.peer) if self.options.peer else None

    def allows_direct_call(self, schema: ActionSchema) -> bool:
        """Whether an action may be called without ports: nothing delays, observes or wraps it."""
        is_watched = self.is_observed or self.handler_wrappers or self.options.guards
        return not is_watched and gate.is_open(self, schema)


def _nested_options(outer: RunOptions, own: RunOptions | None) -> RunOptions:
    """A run that a handler starts stays behind the guards of the handler's own run."""
    if own is None:
        return outer
    guards, prices = (*outer.guards, *own.guards), {**outer.prices, **own.prices}
    return replace(own, guards=guards, approver=own.approver or outer.approver, prices=prices)


class InlineHandler:
    """A handler that runs as steps of its caller's run, and needs no task: a flow."""

    @abstractmethod
    def steps(self, run: Run, activation: Activation) -> Waiting[None]: ...


def wants_api_key(schema: ActionSchema, handler: object) -> bool:
    return isinstance(handler, InlineHandler) or API_KEY in map(str.lower, schema.headers)


class Activation(BaseActivation):
    """The state of one start of an action or flow, which an `Action` shows to Python code."""

    __slots__ = ()
    handler: Handler | None
    registry: ActionRegistry | None
    run: Run | None

    def bind_inputs(self) -> None:
        """Check the inputs that come from outside the run against the action's signature."""
        bind_inputs(self, host_types_of(self.registry))

    def perform(self, action: Action | None = None) -> Waiting[None]:
        """Pass the gate, then run the handler. Every action starts here."""
        run, action = self.run, action or action_of(self)
        assert run is not None
        if run.watchers:
            run.show_to_watchers(self)
        sampler = PortSampler(run, self) if run.listeners else None
        try:
            if run.journal:
                yield from self.run_journaled(action, is_admitted=False)
            else:
                yield from gate.admit(run, self, run.options.guards, action)
                yield from self.run_handler(action)
        finally:
            if sampler:
                sampler.close()

    def admit(self, action: Action) -> Waiting[None]:
        """Pass the gate ahead of a flow's steps, or of the attempts at a call."""
        assert self.run is not None
        admission = gate.admit(self.run, self, self.run.options.guards, action)
        return self.run.journal.admitting(admission) if self.run.journal else admission

    def run_journaled(self, action: Action, *, is_admitted: bool) -> Waiting[None]:
        """A flow's steps have entries of their own, so only a handler's call is journaled."""
        assert self.run and self.run.journal
        if isinstance(self.handler, InlineHandler):
            if not is_admitted:
                yield from self.admit(action)
            yield from self.run_handler(action)
        else:
            yield from self.run.journal.perform(self, _Performer(self, action, is_admitted))

    def sibling(self, headers: dict[str, bytes]) -> Activation:
        """The same call with no ports yet: an attempt at it, or a durable call's handler side."""
        other = Activation(self.schema, self.handler, self.registry, self.node_map, headers)
        other.run, other.depth, other.site = self.run, self.depth, self.site
        other.id, other.step, other.approved = self.id, self.step, self.approved
        other.idempotency_key = self.idempotency_key
        return other

    def run_handler(self, action: Action) -> Waiting[None]:
        """Run the handler of an action that has passed the gate."""
        run, handler = self.run, self.handler
        assert run is not None
        if self.schema.limiter and not self.permit:
            return gate.with_permit(run, self, partial(self.run_handler, action))
        if isinstance(handler, InlineHandler):
            return handler.steps(run, self)
        if handler is None:
            raise gate.no_handler(self.schema.name)
        for channel in self.outputs.values():
            channel.derived_from = self.inputs.values()
        for wrap in run.handler_wrappers:
            handler = wrap(handler, self)
        return run.run_in_task(handler, action, self)


class _Performer:
    def __init__(self, call: Activation, action: Action, is_admitted: bool) -> None:
        self._call, self._action, self._is_admitted = call, action, is_admitted

    def admit(self) -> Waiting[None]:
        call = self._call
        if call.run and not self._is_admitted:
            yield from gate.admit(call.run, call, call.run.options.guards, self._action)

    def new_handler_side(self) -> Activation:
        handler_side = self._call.sibling(self._call.headers)
        handler_side.inputs, handler_side.arguments = self._call.inputs, self._call.arguments
        return handler_side

    def run(self, handler_side: Activation) -> Waiting[None]:
        action = action_of(handler_side)
        action._session = self._action._session
        return handler_side.run_handler(action)


def journaled_call(action: Action) -> JournaledCall | None:
    """None unless the action is a call of a durable run."""
    run = action._activation.run
    return run.journal.call_of(action._activation) if run and run.journal else None


def calling_activation() -> Activation | None:
    """The activation whose handler runs this code, or started it and has not ended."""
    task = current_handler_task()
    return task.owner if task and not task.done and isinstance(task.owner, Activation) else None
