"""Rules about records that become structs, with a cast or without one."""

from collections.abc import Iterator

from msgspec import UNSET

from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity, label
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.risks import unfilled_defaults
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.rules.connections import port_label
from flow_lsp.rules.null_findings import is_covered
from flow_lsp.rules.registry import rule


@rule("flow.form.field-type-mismatch", Severity.ERROR)
def possible_fraction(flow: Flow) -> Iterator[Finding]:
    for conversion in flow.conversions:
        cast, written = conversion.casts[0], conversion.operand
        entries = written.entries if isinstance(written, graph.ObjectOf) else []
        for name, field in cast.operand.fields.items() if cast.target.is_struct else ():
            wanted = cast.target.fields.get(name)
            is_whole = wanted and wanted.type.kind is Kind.INTEGER
            if not (is_whole and field.type.kind in (Kind.NUMBER, Kind.DECIMAL)):
                continue
            term = next((value for key, value in entries if key and key.text == name), None)
            if constant_of(term) is UNSET and not is_covered(flow, conversion):
                message = f"{quoted(name)} of `{cast.target}` is `integer`, and may get a fraction"
                related = (label(term or written, f"{quoted(name)} is `{field.type}`"),)
                yield Finding(
                    term or cast,
                    message,
                    "drop the fraction with `as integer`",
                    related,
                    fixes=(_truncation(term),) if term else (),
                    severity=Severity.WARNING,
                )


def _truncation(term: graph.Term) -> Fix:
    edits = Edit(term.start, term.start, "("), Edit(term.end, term.end, ") as integer")
    return Fix("Convert it with `as integer`", edits)


@rule("flow.type.missing-value", Severity.ERROR)
def unfilled_default(flow: Flow) -> Iterator[Finding]:
    for call in flow.calls:
        for channel in () if call.remote else call.inputs.values():  # A peer fills defaults.
            port = channel.port
            for write in channel.writes if port and port.type.is_struct else ():
                source = write.source
                if port and source and (unfilled := unfilled_defaults(source.type, port.type)):
                    yield Finding(
                        write,
                        f"{listed(unfilled)} of `{port.type}` will be null here, not its default",
                        f"only a cast fills defaults: write `{port.type}{{...}}`",
                        (label(source, f"this is `{source.type}`"), port_label(write, port)),
                        fixes=(_cast(source, port.type),),
                        severity=Severity.WARNING,
                    )


def _cast(source: graph.Stream, struct: Type) -> Fix:
    return Fix(f"Cast it to `{struct}`", (Edit(source.end, source.end, f" | map it as {struct}"),))
