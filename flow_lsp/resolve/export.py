"""A document's flows as signatures, for the other documents of its project."""

from msgspec.structs import replace

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Origin, Span
from flow_lsp.resolve.interfaces import resolve_interface, resolve_structs
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import Provenance, Signature
from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import parse


def exported_flows(source: bytes, file: str) -> list[Signature]:
    """The named flows of a document. Only their ports are resolved."""
    env, lines = Environment(standard=False), LineIndex(source)
    flows: dict[str, Signature] = {}
    with bulk_work():
        placed = parse(source).declarations
        records = resolve_structs([d for _, d in placed if isinstance(d, nodes.Struct)], env)
        structs = {record.name: record.type for record in records if not record.duplicate}
        for offset, syntax in placed:
            if isinstance(syntax, nodes.Flow) and syntax.name and syntax.name.text not in flows:
                signature = resolve_interface(syntax, structs, env).signature
                flows[signature.name] = _placed(signature, file, lines, offset)
    return list(flows.values())


def _placed(signature: Signature, file: str, lines: LineIndex, offset: int) -> Signature:
    """Another document knows a declaration by its line and column, not by a span."""

    def origin(span: Span | None) -> Origin | None:
        return Origin(file, *lines.position(offset + span.start)) if span else None

    ported = signature.with_ports(lambda port: replace(port, origin=origin(port.span), span=None))
    return replace(ported, origin=origin(signature.span), span=None, provenance=Provenance.PROJECT)
