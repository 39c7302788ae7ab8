"""The finding for a value that may be missing: where the null comes from, and the fixes."""

from collections.abc import Iterator

from msgspec import Struct

from flow_lsp.base.advice import Advice, Suggest, stage_advice
from flow_lsp.base.diagnostic import Edit, Finding, Fix, Label, Severity, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import string_literal
from flow_lsp.language.types import NUMBERS, UNEXPLAINED, Kind, NullSource, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.facts import Gap

_MAX_LABELS = 3
_STAND_INS = {
    **dict.fromkeys(NUMBERS, "0"),
    **dict.fromkeys((Kind.STRING, Kind.UNKNOWN, Kind.NULL, Kind.NEVER), '""'),
    Kind.BOOL: "false",
    Kind.BYTES: 'utf8encode("")',
    Kind.DURATION: "0s",
    Kind.TIME: "now()",
    Kind.LIST: "[]",
}


class NeededValue(Struct, frozen=True):
    """A value that must not be missing where it is used."""

    value: graph.Term | graph.Stream
    type: Type
    wanted: Type | None = None
    """The type of its place, if it has one."""


def is_covered(flow: Flow, at: Span) -> bool:
    """Whether a failure at this place is caught by a `try` on a block, a pipe or a stage."""
    return any(each.start <= at.start < each.end for each in flow.tried)


def optional_inputs(type_: Type) -> list[graph.Named]:
    gaps = (source for source in type_.why_null if isinstance(source, Gap))
    return list(dict.fromkeys(gap.optional_input for gap in gaps if gap.optional_input))


def source_labels(at: Span, type_: Type) -> tuple[Label, ...]:
    sources = [source for source in type_.why_null if source is not UNEXPLAINED]
    if not sources:
        return (label(at, f"this is `{type_.with_null_spelt}`"),)
    return tuple(label for source in sources[:_MAX_LABELS] for label in _labels(source))


def _labels(source: NullSource) -> Iterator[Label]:
    text = f"{source.text}, as declared" if source.origin else source.text
    yield Label(source.start, source.end, text, source.origin)


def null_finding(
    flow: Flow,
    at: Span,
    what: str,
    use: NeededValue,
    related: tuple[Label, ...] = (),
    *,
    sure: bool = True,
) -> Finding:
    """`what` says what needs the value. With `sure`, a value that is always null is an error."""
    is_null = use.type.kind is Kind.NULL
    given = "is always null here" if is_null else "may be missing"
    fixes = (*_declarations(flow, use), *_fallbacks(flow, use))
    text = _short_text(flow, use.value)
    return Finding(
        at,
        f"{what}, and {'its value' if text is None else quoted(text)} {given}",
        "give it a value" if is_null else _advice(flow, use),
        (*source_labels(use.value, use.type), *related),
        fixes=fixes,
        severity=None if is_null and sure else Severity.WARNING,
    )


def _short_text(flow: Flow, value: graph.Term | graph.Stream) -> str | None:
    """The value as it is written, if that is fit to be quoted in a message."""
    text = flow.text_of(value)
    is_short = len(text) <= 40 and "\n" not in text and text != "null"
    return text if is_short and not isinstance(value, graph.Stage) else None


def _is_expression(value: graph.Term | graph.Stream) -> bool:
    if isinstance(value, graph.Projection):
        return _is_expression(value.source)
    is_name = isinstance(value, graph.StreamRef) and not value.count.is_many
    return is_name or isinstance(value, graph.Term | graph.Computed)


def _advice(flow: Flow, use: NeededValue) -> str | Advice:
    if _is_expression(use.value):
        advice = Advice("test it with `if`, or give it a `default(...)`")
        text = _short_text(flow, use.value)
        return advice.suggesting(Suggest.GUARD, f"{text} != null") if text else advice
    if isinstance(use.value, graph.Stream) and use.value.gaps and not use.value.type.may_be_null:
        return "loop over it with `for`, or end it with `| then FALLBACK | first 1`"
    return stage_advice(
        "leave the nulls out with {}, or replace them with `default`", "| where it != null"
    )


def _declarations(flow: Flow, use: NeededValue) -> Iterator[Fix]:
    """Make an optional input required, or give a header a default."""
    for named in optional_inputs(use.type)[:1]:
        port = next((p for p in flow.syntax.ports if p.port_name.start == named.start), None)
        if port and port.type:
            edit = Edit(port.type.end, port.type.end, " required")
            yield Fix(f"Declare {quoted(named.name)} `required`", (edit,))
        elif isinstance(named, graph.Header) and named.default is None:
            edit = Edit(named.end, named.end, ' default ""')
            yield Fix(f"Give {quoted(named.name)} a default", (edit,))


def stand_in(type_: Type) -> str | None:
    """A value of the type, for the author to replace with the right one."""
    if type_.members:
        return stand_in(type_.members[0])
    if type_.choices:
        return string_literal(type_.choices[0])
    if type_.kind is Kind.RECORD and not type_.missing_fields(()):
        return "{}"
    return _STAND_INS.get(type_.kind)


def _fallbacks(flow: Flow, use: NeededValue) -> Iterator[Fix]:
    value = use.value
    is_known = use.wanted and not use.wanted.is_unknown
    fallback = stand_in(use.wanted if use.wanted and is_known else use.type)
    if (
        fallback
        and isinstance(value, graph.Constant | graph.Computed)
        and flow.text_of(value) == "null"
    ):
        yield Fix(f"Replace with `{fallback}`", (Edit(value.start, value.end, fallback),))
    elif fallback and _is_expression(value):
        edits = (
            Edit(value.start, value.start, "default("),
            Edit(value.end, value.end, f", {fallback})"),
        )
        yield Fix(f"Use `{fallback}` where it is missing", edits)
    elif isinstance(value, graph.Stream) and not _is_expression(value):
        added = " | where it != null" * value.type.may_be_null
        if fallback and use.type is not value.type:
            added += f" | then {fallback} | first 1"
        if added:
            yield Fix(f"Add `{added.strip()}`", (Edit(value.end, value.end, added),))
