"""What a flow's callers need to know of its body: which outputs may be missing, and when."""

from collections.abc import Callable

from msgspec.structs import replace

from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.language.narrowing import IS_NOT_NULL
from flow_lsp.language.risks import unfilled_defaults
from flow_lsp.language.types import NullSource, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.facts import Place, all_of, atom, is_possible, when_of
from flow_lsp.resolve.guards import Guards
from flow_lsp.resolve.presence import gaps_of, nulls_of
from flow_lsp.schema.flow_summary import FlowSummary, Missing
from flow_lsp.schema.signature import PortSignature

_WITHIN = "in the flow "


def summary_of(flow: Flow) -> FlowSummary:
    flow.summary = flow.summary or _summarise(flow)
    return flow.summary


def _summarise(flow: Flow) -> FlowSummary:
    guards = Guards(flow)
    empty, null, unfilled = {}, {}, {}
    for name, channel in flow.outputs.items() if not flow.syntax.broken else ():
        if missing := _missing(flow, guards, gaps_of(flow, channel, guards)):
            empty[name] = missing
        if missing := _missing(flow, guards, nulls_of(channel)):
            null[name] = missing
        sources = (write.source for write in channel.writes if write.source)
        if fields := {
            key for each in sources for key in unfilled_defaults(each.type, channel.type)
        }:
            unfilled[name] = tuple(sorted(fields))
    reduced = tuple(name for name, channel in flow.inputs.items() if _is_reduced(channel))
    return FlowSummary(empty, null, unfilled, reduced)


def _missing(flow: Flow, guards: Guards, sources: tuple[NullSource, ...]) -> Missing | None:
    if not sources:
        return None
    optional = [channel for channel in flow.inputs.values() if channel.gaps]
    ends_well = guards.ends_well(flow.body)
    inputs: set[str] = set()
    for source in sources:
        when = all_of((when_of(source), ends_well))
        if not is_possible(when):
            continue
        named = [channel for channel in optional if channel in when_of(source).subjects]
        if is_possible(all_of((when, *(atom(Place(each), IS_NOT_NULL) for each in named)))):
            return Missing(source.text or "a value may be null", ())
        inputs.update(channel.name for channel in named)
    return Missing("", tuple(sorted(inputs))) if inputs else None


def _is_reduced(channel: graph.Channel) -> bool:
    """Whether a pipeline waits for the end of this input."""
    for reader in channel.readers:
        stream = reader.root.stream
        if isinstance(stream, graph.Pipeline) and stream.source is reader:
            rows = (stage.row for stage in stream.stages if stage.row)
            deciding = next((row for row in rows if row.waits_for_end or row.name == "first"), None)
            if deciding and deciding.waits_for_end:
                return True
    return False


def type_in_caller(summary: FlowSummary, output: PortSignature) -> Type:
    struct, unfilled = output.type, summary.unfilled.get(output.name)
    if not unfilled:
        return struct
    fields = {
        k: replace(f, optional=True) if k in unfilled else f for k, f in struct.fields.items()
    }
    return replace(struct, fields=fields)


def sources_in_caller(
    missing: Missing | None,
    at: Span,
    flow_name: str,
    given: Callable[[str], tuple[NullSource, ...]],
) -> tuple[NullSource, ...]:
    """Why an output of a called flow may be missing. `given` says the same of each input."""
    if missing is None:
        return ()
    if missing.reason:
        is_passed_on = missing.reason.startswith(_WITHIN)
        text = missing.reason if is_passed_on else f"{_WITHIN}{quoted(flow_name)}, {missing.reason}"
        return (NullSource(at.start, at.end, text=text),)
    return tuple(source for name in missing.inputs for source in given(name))
