"""`flow_actions`, `flow_check` and `flow_run`, with which a model composes actions."""

from functools import partial
from typing import Any

from msgspec import structs

from flow_lsp.base.status import StatusCode, StatusException, failure
from flow_lsp.base.wording import quoted
from flow_lsp.llm.allowed_actions import AllowedActions
from flow_lsp.llm.ports import optional_input
from flow_lsp.llm.run_report import RunReport
from flow_lsp.llm.tools import arguments_type
from flow_lsp.llm.type_listing import TypeListing
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    ActionSchema,
    AsyncNode,
    Limits,
    NodeMap,
    RunOptions,
    activation_of,
    in_time,
    own_registry,
    standard_schema,
)
from flow_lsp.runtime.api.policy import ALLOWED_ACTIONS, ToolPolicy, current_tool_policy, passed_on
from flow_lsp.runtime.api.programs import FlowHandler, FlowRun
from flow_lsp.runtime.api.transport import as_remote_peer
from flow_lsp.runtime.api.values import utf8, with_floats
from flow_lsp.schema.signature import PortSignature, Signature
from flow_lsp.view.plan import plan_of

_DEFAULT_LIMITS = Limits(
    max_buffered_bytes=64 * 2**20,
    max_value_bytes=16 * 2**20,
    max_live_steps=10_000,
    max_call_depth=64,
    max_loop_passes=100_000,
    max_seconds=600,
)


def register_flow_tools(registry: ActionRegistry, *, limits: Limits = _DEFAULT_LIMITS) -> None:
    """Add the three tools. A flow is held to `limits`, or to its caller's where those are lower."""
    registry = own_registry(registry)
    for name, handler in (("flow_actions", _flow_actions), ("flow_check", _flow_check)):
        registry.register(name, standard_schema(name), handler)
    registry.register("flow_run", _flow_run_schema(), partial(_flow_run, limits))


def _flow_run_schema() -> ActionSchema:
    schema = standard_schema("flow_run").model_copy(deep=True)
    schema.inputs["inputs"].json_schema = {"type": "object"}
    return schema


async def _flow_actions(action: Action) -> None:
    env = AllowedActions(action, runs=False).environment
    signatures = filter(None, map(env.action, env.action_names()))
    types = TypeListing()
    described = [
        {
            "action": signature.name,
            "description": signature.description,
            "runnable": signature.runnable,
            "inputs": [_described(port, types) for port in signature.inputs.values()],
            "outputs": [_described(port, types) for port in signature.outputs.values()],
        }
        for signature in signatures
    ]
    await action["actions"].finalize(described)
    if records := types.described():
        await action["types"].finalize(records)


def _described(port: PortSignature, types: TypeListing) -> dict[str, Any]:
    spelt = types.spelt(port.type, port.name)
    facts = {"port": port.name, "type": spelt, "stream": port.stream, "required": port.required}
    return facts | ({"description": port.description} if port.description else {})


async def _flow_check(action: Action) -> None:
    sent = AllowedActions(action, runs=False).load(await _source_of(action))
    plan = plan_of(sent.analysis.program, sent.source.text)
    await action["plan"].finalize(
        {**plan, "source": sent.source.name, "diagnostics": sent.findings}
    )


async def _flow_run(limits: Limits, action: Action) -> None:
    is_from_peer = activation_of(action).is_from_peer
    async with in_time(action):
        allowed = AllowedActions(action, runs=True)
        sent = allowed.load(await _source_of(action))
        handler = sent.handler(await optional_input(action, "flow", str, "a flow's name"))
        inputs = await _inputs(action, handler.flow.signature)
    # A peer needs no allow-list, and sends one only on behalf of a model.
    if current_tool_policy.get() or (is_from_peer and action.has_header(ALLOWED_ACTIONS)):
        sent.require_no_warnings()
    source, document = sent.source, handler.document
    own_flows = [FlowHandler.of(document, name) for name in document.program.flows]
    headers = passed_on(action.headers, wants_key=True)
    policy = ToolPolicy(headers, source, own_flows, allowed.allow_list)
    options = _options(action, limits)
    report = RunReport(source, options.log)
    run = FlowRun(
        handler,
        inputs,
        registry=allowed.registry,
        headers=policy.headers,
        timeout=None,
        node_map=action.get_node_map() if is_from_peer else _OwnNodes(is_private=True),
        strict=False,
        options=structs.replace(options, listeners=(*options.listeners, report), log=report.log),
        explain=lambda error: error,
    )
    try:
        with policy.in_force():
            async with in_time(action), run:
                if is_from_peer and (peer := action.get_session()):
                    for name in handler.schema.outputs:
                        as_remote_peer(peer).publish(f"{action.id}-flow#{name}", run[name].channel)
                result = await run.outputs()
    except StatusException as error:
        raise StatusException(report.explained(error)) from None
    await action["result"].finalize(result)
    if report.warnings:
        await action["warnings"].finalize(report.warnings)
    if report.dropped:
        await action["dropped"].finalize(report.dropped)


class _OwnNodes(NodeMap):
    def attach(self, node_id: str) -> AsyncNode:
        if not self.contains(node_id):
            message = f"a model's flow can attach only to its own nodes, not to {quoted(node_id)}"
            raise failure(StatusCode.PERMISSION_DENIED, message)
        return self.get(node_id)


async def _source_of(action: Action) -> bytes:
    return utf8(await optional_input(action, "source", str, "the text of a flow"))


async def _inputs(action: Action, flow: Signature) -> dict[str, Any]:
    inputs = dict(await optional_input(action, "inputs", dict, "an object of values by port") or {})
    if activation_of(action).arguments is not None:  # A tool call, whose JSON has no decimals.
        inputs = with_floats(inputs, arguments_type(flow))
    for name in (
        await optional_input(action, "input_streams", list, "a list of names of inputs") or ()
    ):
        inputs[str(name)] = action.get_node(f"{action.id}-flow#{name}")
    return inputs


def _options(action: Action, limits: Limits) -> RunOptions:
    """The caller's guards apply without being named here."""
    caller = activation_of(action)
    outer = caller.run.options if caller.run else RunOptions()
    own = structs.replace(limits, max_call_depth=caller.depth + limits.max_call_depth)
    least = {n: min(amount, getattr(outer.limits, n)) for n, amount in structs.asdict(own).items()}
    return structs.replace(outer, limits=Limits(**least), guards=(), validate_inputs=True)
