"""Makes a flow's run durable, or refuses one that could not be resumed."""

from collections.abc import AsyncIterable, Mapping
from typing import Any

from flow_lsp.base.status import StatusCode, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import flow_key
from flow_lsp.runtime.actions.action import ActionRegistry, Run
from flow_lsp.runtime.actions.base_registry import host_types_of
from flow_lsp.runtime.execution.headers import as_headers
from flow_lsp.runtime.execution.inputs import check_names, check_values, values_for
from flow_lsp.runtime.execution.repeating import NOT_RESUMABLE, is_standard
from flow_lsp.runtime.failures import FlowFailure, Site, failed
from flow_lsp.runtime.journal.beginning import enqueue, new_record
from flow_lsp.runtime.journal.session import Session, Understudy
from flow_lsp.runtime.journal.store import Store, check_run_id
from flow_lsp.runtime.programs.linking import FlowHandler
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.schema.live import signature_of

_SHARED_NODE = "a node that is shared by its id is written outside the journal"


def durably(
    run: Run, given: Mapping[str, Any], work: Waiting[None], understudy: Understudy
) -> Waiting[None]:
    """Call it once the inputs are bound."""
    options, inputs = run.options, run.activation.inputs
    assert options.store and options.run_id
    _refuse_iterators(given)
    values = {name: channel.all_values() for name, channel in inputs.items()}
    session = Session(
        run, options.store, options.run_id, values, understudy, options.owner, options.launch
    )
    return session.around(work)


async def submit(
    flow: ActionSchema,
    inputs: Mapping[str, Any],
    *,
    store: Store,
    run_id: str,
    owner: str,
    registry: ActionRegistry | None,
    headers: Mapping[str, object] | None,
) -> None:
    """It links nothing, since the process that takes the run may have other actions."""
    if not isinstance(store, Store):
        raise invalid("`store` is a `flow.Store(path)`")
    check_run_id(run_id)
    check_names(signature_of(flow), inputs)
    _refuse_iterators(inputs)
    types = host_types_of(registry)
    given = {name: values_for(flow, name, value, types) for name, value in inputs.items()}
    converted = check_values(flow, given, types)
    await enqueue(
        store, new_record(run_id, flow, owner), given, converted, as_headers(headers), types
    )


def _refuse_iterators(inputs: Mapping[str, Any]) -> None:
    for name, value in inputs.items():
        if isinstance(value, AsyncIterable):
            reason = "a durable run cannot read it again, so give its values as a list"
            raise invalid(f"the input {quoted(name)} is an iterator: {reason}")


def refuse_unresumable(run: Run) -> None:
    """Looks at every flow that the run has linked."""
    for handler, linked in list(run.memo.items()):
        if not isinstance(handler, FlowHandler):
            continue
        document, flow = handler.document, handler.flow
        for ref in document.action_refs[handler.name]:
            link = linked.links.get((ref.name, ref.is_remote))
            if ref.name in NOT_RESUMABLE and link and (ref.is_remote or is_standard(link.schema)):
                raise _refusal(NOT_RESUMABLE[ref.name], ref.site)
        offset, bodies = document.program.offsets[flow_key(flow.name)], [flow.body]
        for body in bodies:
            for step in body.steps:
                bodies += step.bodies if isinstance(step, graph.Compound) else ()
            for node in body.nodes:
                if node.lent or node.attach:
                    site = Site(document.source, flow.name, offset + node.start, offset + node.end)
                    raise _refusal(_SHARED_NODE, site)


def _refusal(reason: str, site: Site) -> FlowFailure:
    message = f"this flow cannot be durable: {reason}"
    return failed(StatusCode.FAILED_PRECONDITION, message, fatal=True).through(site)
