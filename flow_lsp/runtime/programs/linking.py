"""A flow as a handler. Before its first step, every action that it can reach is looked up."""

from __future__ import annotations

from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.status import StatusException
from flow_lsp.resolve.summaries import summary_of
from flow_lsp.runtime.actions.action import (
    Action,
    ActionRegistry,
    Activation,
    Handler,
    InlineHandler,
    Peer,
    PeerHandler,
    RemotePeer,
    Run,
    activation_of,
    wants_api_key,
)
from flow_lsp.runtime.actions.base_action import ValueHandler
from flow_lsp.runtime.actions.base_registry import host_types_of
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame, Instance, Link
from flow_lsp.runtime.execution import gate
from flow_lsp.runtime.execution.allow_list import ALLOWED_ACTIONS
from flow_lsp.runtime.failures import FlowFailure, located
from flow_lsp.runtime.programs.document import (
    ActionRef,
    Document,
    Schemas,
    Specialization,
)
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.schemas import ActionSchema, schema_from
from flow_lsp.schema.signature import ENTRY_ACTION
from flow_lsp.schema.standard import FLOW_TOOLS

_NO_ACTIONS = ActionRegistry()


class _Linked(Struct):
    body: CompiledStep
    links: dict[tuple[str, bool], Link]


class FlowHandler(InlineHandler):
    def __init__(self, document: Document, name: str) -> None:
        self.document = document
        self.name = name
        self.flow = document.program.flows[name]

    @staticmethod
    def of(document: Document, name: str) -> FlowHandler:
        if name not in document.handlers:
            document.handlers[name] = FlowHandler(document, name)
        handler: FlowHandler = document.handlers[name]
        return handler

    @cached_property
    def schema(self) -> ActionSchema:
        name, summary = self.name or ENTRY_ACTION, summary_of(self.flow)
        return schema_from(replace(self.flow.signature, name=name, summary=summary))

    def steps(self, run: Run, activation: Activation) -> Waiting[None]:
        if self not in run.memo:
            link(run, self)
        linked: _Linked = run.memo[self]
        frame = Frame(Instance(run, activation, linked.links), None)
        try:
            yield from linked.body(frame)
        finally:
            frame.close()

    async def __call__(self, action: Action) -> None:
        """Run the flow for a handler that wraps it. The flow then has a run of its own."""
        outer = activation_of(action)
        inner = _Borrowed(outer.schema, self, outer.registry, action.get_node_map(), outer.headers)
        inner.inputs, inner.outputs = outer.inputs, outer.outputs
        run = Run(inner)
        run.start(self.steps(run, inner))
        await run.over()
        if inner.failure:
            raise inner.failure


class _Borrowed(Activation):
    """An activation on another activation's ports, which it leaves open."""

    def finish(self, failure: FlowFailure | None, *, tolerated: bool = False) -> None:
        self.done, self.failure = True, failure


def link(run: Run, first: FlowHandler) -> None:
    hosts, peer = run.activation.registry or _NO_ACTIONS, run.peer
    found: dict[FlowHandler, tuple[ActionRegistry, dict[tuple[str, bool], Link]]] = {}
    pending = [(first, hosts)]
    while pending:
        handler, registry = pending.pop()
        if handler not in found and handler not in run.memo:
            document = handler.document
            _, links = found[handler] = registry, {}
            for ref in document.action_refs[handler.name]:
                home = document.registry_with(ref.name) or registry
                if ref.is_optional and not home.is_registered(ref.name):
                    continue
                made = _link(ref, document, registry, hosts, peer)
                links[ref.name, ref.is_remote] = made
                if isinstance(made.handler, FlowHandler):
                    pending.append((made.handler, made.registry or registry))
    for handler, (registry, links) in found.items():
        document = handler.document
        if document not in run.memo:
            run.memo[document] = document.specialize(schemas_for(document, registry, peer))
        version: Specialization = run.memo[document]
        if run.strict:
            version.refuse_warnings()
        run.memo[handler] = _Linked(version.body_of(handler.name), links)


def schemas_for(document: Document, registry: ActionRegistry, peer: Peer | None) -> Schemas:
    schemas: list[ActionSchema | None] = []
    for name in document.foreign_names:
        if peer and name in document.remote_names:
            schemas.append(peer.describe(name))
        else:
            home = document.registry_with(name) or registry
            if home.is_registered(name):
                schemas.append(home.get_schema(name))
            else:
                other = document.project_flows.get(name)
                schemas.append(other.schema if other else None)
    return Schemas(tuple(schemas), document.classes_to_check_with(host_types_of(registry)))


def _link(
    ref: ActionRef,
    document: Document,
    registry: ActionRegistry,
    hosts: ActionRegistry,
    peer: RemotePeer | None,
) -> Link:
    if ref.name not in document.program.flows:
        registry = document.registry_with(ref.name) or registry
    try:
        schema, handler = _find(ref, document, registry, peer)
    except StatusException as error:
        raise located(FlowFailure(error.status, fatal=True), ref.site) from None
    wants_key = wants_api_key(schema, handler)
    function = handler.as_function(schema) if isinstance(handler, ValueHandler) else None
    if registry is hosts:
        return Link(schema, handler, wants_key, None, function)
    # A client's header chooses a model's tools, so those come from what the client may reach.
    uses_tools = ref.name in FLOW_TOOLS or ALLOWED_ACTIONS in map(str.lower, schema.headers)
    return Link(schema, handler, wants_key, hosts if uses_tools else registry, function)


def _find(
    ref: ActionRef, document: Document, registry: ActionRegistry, peer: RemotePeer | None
) -> tuple[ActionSchema, Handler]:
    name = ref.name
    if ref.is_remote and peer:
        if (schema := peer.describe(name)) is None:
            raise peer.not_found(name)
        if registry.is_registered(name) and registry.get_schema(name).confirm:
            schema = schema.model_copy(update={"confirm": True})
        if registry.is_registered(name) and registry.get_schema(name).once:
            schema = schema.model_copy(update={"once": True})
        return schema, PeerHandler(peer)
    if name in document.program.flows:
        sibling = FlowHandler.of(document, name)
        return sibling.schema, sibling
    if not registry.is_registered(name) and (
        other := document.project_flows.get(name) or document.flow_of_project(name)
    ):
        document.project_flows[name] = other
        return other.schema, other
    if (handler := registry.get_handler(name)) is None:
        raise gate.no_handler(name)
    return registry.get_schema(name), handler
