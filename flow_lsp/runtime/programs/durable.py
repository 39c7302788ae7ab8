"""Makes a flow's run durable, or refuses one that could not be resumed."""

from collections.abc import AsyncIterable, Mapping
from typing import Any

from flow_lsp.base.status import StatusCode, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import flow_key
from flow_lsp.runtime.actions.action import Run
from flow_lsp.runtime.execution.repeating import NOT_RESUMABLE, is_standard
from flow_lsp.runtime.failures import FlowFailure, Site, failed
from flow_lsp.runtime.journal.session import Session, Understudy
from flow_lsp.runtime.programs.linking import FlowHandler
from flow_lsp.runtime.scheduling.fibers import Waiting

_SHARED_NODE = "a node that is shared by its id is written outside the journal"


def durably(
    run: Run, given: Mapping[str, Any], work: Waiting[None], understudy: Understudy
) -> Waiting[None]:
    """Call it once the inputs are bound."""
    options, inputs = run.options, run.activation.inputs
    assert options.store and options.run_id
    for name, value in given.items():
        if isinstance(value, AsyncIterable):
            reason = "a durable run cannot read it again, so give its values as a list"
            raise invalid(f"the input {quoted(name)} is an iterator: {reason}")
    values = {name: channel.all_values() for name, channel in inputs.items()}
    session = Session(
        run, options.store, options.run_id, values, understudy, options.owner, options.launch
    )
    return session.around(work)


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
