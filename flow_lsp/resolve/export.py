"""A document's flows and structs, for the other documents of its project."""

from msgspec.structs import replace

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Origin, Span
from flow_lsp.language.types import Type
from flow_lsp.resolve.interfaces import declare_structs, resolve_fields, resolve_interface
from flow_lsp.schema.environment import Environment, ForeignStructs
from flow_lsp.schema.signature import Provenance, Signature
from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import parse


class Exports:
    """Files may use one another's structs, so the `structs` have no fields until `resolve`."""

    def __init__(self, source: bytes, file: str) -> None:
        self._file, self._lines = file, LineIndex(source)
        with bulk_work():
            self._placed = parse(source).declarations
        structs = [each for each in self._placed if isinstance(each.declaration, nodes.Struct)]
        self._records = declare_structs([d for _, d in self._placed if isinstance(d, nodes.Struct)])
        self._offsets = [each.offset for each in structs]
        for record, offset in zip(self._records, self._offsets, strict=True):
            record.type = replace(record.type, origin=self._origin(offset, record.syntax.name))
        self.structs = {each.name: each.type for each in self._records if not each.duplicate}
        self.flows: dict[str, Signature] = {}
        """The named ones. Only their ports are resolved."""

    def resolve(self, foreign: ForeignStructs) -> None:
        env = _Unlinked(standard=False, structs=foreign)
        with bulk_work():
            resolve_fields(self._records, env)
            for record, offset in zip(self._records, self._offsets, strict=True):
                for field, _ in reversed(record.fields):
                    name = field.field_name
                    record.type.fields[name.text].origin = self._origin(offset, name)
            for offset, syntax in self._placed:
                if isinstance(syntax, nodes.Flow) and syntax.name:
                    signature = resolve_interface(syntax, self.structs, env).signature
                    self.flows.setdefault(signature.name, self._located(signature, offset))
        self._placed, self._records = [], []

    def _origin(self, offset: int, span: Span | None) -> Origin | None:
        """Another document knows a declaration by its line and column, not by a span."""
        return Origin(self._file, *self._lines.position(offset + span.start)) if span else None

    def _located(self, signature: Signature, offset: int) -> Signature:
        ported = signature.with_ports(
            lambda port: replace(port, origin=self._origin(offset, port.span), span=None)
        )
        origin = self._origin(offset, signature.span)
        return replace(ported, origin=origin, span=None, provenance=Provenance.PROJECT)


class _Unlinked(Environment):
    def struct(self, name: str) -> Type | None:
        """The struct itself, since a copy would miss the fields that it has yet to get."""
        return self.structs.types.get(name)


def exported_flows(source: bytes, file: str) -> list[Signature]:
    """The named flows of a document that stands alone."""
    exports = Exports(source, file)
    exports.resolve(ForeignStructs())
    return list(exports.flows.values())
