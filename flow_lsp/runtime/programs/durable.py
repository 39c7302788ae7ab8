"""Makes a flow's run durable, or refuses one that could not be resumed."""

import os
from collections.abc import AsyncIterable, Iterator, Mapping
from functools import lru_cache, partial
from hashlib import blake2b
from typing import Any

from msgspec import structs

from flow_lsp.base.status import StatusCode, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import flow_key
from flow_lsp.runtime.actions.action import ActionRegistry, Run
from flow_lsp.runtime.actions.base_registry import host_types_of
from flow_lsp.runtime.compiler.frames import Link
from flow_lsp.runtime.execution.headers import as_headers
from flow_lsp.runtime.execution.inputs import check_names, check_values, values_for
from flow_lsp.runtime.execution.repeating import NOT_RESUMABLE, is_standard
from flow_lsp.runtime.failures import FlowFailure, Site, failed
from flow_lsp.runtime.journal.beginning import enqueue, new_record
from flow_lsp.runtime.journal.entries import Setup
from flow_lsp.runtime.journal.session import DryRunFactory, LenientStore, Session
from flow_lsp.runtime.journal.store import Store, check_run_id
from flow_lsp.runtime.journal.stored_values import StoredValues
from flow_lsp.runtime.programs.linking import FlowHandler
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.tracing.redaction import HIDDEN, configured_secrets
from flow_lsp.runtime.values.conversions import displayed
from flow_lsp.schema.catalogue_json import encode_catalogue
from flow_lsp.schema.live import catalogue_with_types, signature_of
from flow_lsp.schema.signature import Signature

_SHARED_NODE = "a node that is shared by its id is written outside the journal"


def durably(
    run: Run, given: Mapping[str, Any], work: Waiting[None], new_dry_run: DryRunFactory
) -> Waiting[None]:
    """Wrap a run's work in a journal. The run must be linked, and its inputs bound."""
    options, inputs = run.options, run.activation.inputs
    assert options.store and options.run_id
    if isinstance(options.store, LenientStore) and not _is_worth_storing(run):
        return work
    refuse_unresumable(run)
    _refuse_iterators(given)
    values = {name: channel.all_values() for name, channel in inputs.items()}
    host = options.owner, options.launch, partial(_setup_of, run)
    return Session(run, options.store, options.run_id, values, new_dry_run, *host).around(work)


def _links_of(run: Run) -> Iterator[Link]:
    for handler, linked in run.memo.items():
        if isinstance(handler, FlowHandler):
            yield from linked.links.values()


def _is_worth_storing(run: Run) -> bool:
    """Whether the run can be durable, and a step, a tool or a peer may ask for an approval."""
    try:
        refuse_unresumable(run)
    except FlowFailure:
        return False
    schemas = [link.schema for link in _links_of(run)]
    for registry in {run.activation.registry, *(link.registry for link in _links_of(run))}:
        if registry:
            schemas += map(registry.get_schema, registry.list_registered_actions())
    return run.peer is not None or any(each.confirm or each.destructive for each in schemas)


def _sources_of(run: Run) -> set[bytes]:
    return {each.document.source.text for each in run.memo if isinstance(each, FlowHandler)}


def digest_of_sources(run: Run) -> bytes:
    """A digest without white space, since a flow in a string has another margin in its file."""
    texts = sorted(b"".join(text.split()) for text in _sources_of(run))
    return blake2b(b"\0".join(texts), digest_size=16).digest()


@lru_cache(64)
def _catalogue_text(actions: tuple[Signature, ...]) -> str:
    return encode_catalogue(catalogue_with_types(actions), indent=-1).decode()


def _setup_of(run: Run, values: StoredValues) -> Setup:
    handler = run.activation.handler
    assert isinstance(handler, FlowHandler)
    name = handler.document.source.name
    file = os.path.abspath(name) if os.path.isfile(name) else ""
    own = (link.schema for link in _links_of(run) if not isinstance(link.handler, FlowHandler))
    actions = {each.name: signature_of(each) for each in own if not is_standard(each)}
    headers = {
        name: HIDDEN.encode() if configured_secrets(name, displayed(value)) else value
        for name, value in run.activation.headers.items()
    }
    return Setup(
        os.fsencode(file),
        digest_of_sources(run),
        values.encode([_catalogue_text(tuple(actions.values()))]),
        values.encode([headers]),
        structs.asdict(run.limits),
        [tag for tag in run.types if any(tag.encode() in text for text in _sources_of(run))],
    )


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
    """Queue a run without linking it, since the process that takes it may have other actions."""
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
    """Fail if a linked flow uses an action or a node that could not be resumed."""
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
