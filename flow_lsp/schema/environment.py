"""The actions and host types that a document can use besides its own."""

from collections.abc import Callable, Iterator, Sequence

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.base.span import Origin
from flow_lsp.language import types, words
from flow_lsp.language.types import Field, Kind, Type
from flow_lsp.schema.catalogue import Action, Catalogue, Port, TypeField
from flow_lsp.schema.json_schema import constrain, type_of_schema
from flow_lsp.schema.signature import PortSignature, Provenance, Signature
from flow_lsp.schema.standard import standard_catalogue

Source = Callable[[], Catalogue]
"""Gives a catalogue when first asked, so that a document that needs no scan pays for none."""


class Environment:
    """Looks in each source in turn, and last among the standard actions.

    In a closed world, what is found nowhere is an error. A world never changes: make a new
    one when a source does, and documents are checked afresh against it.
    """

    def __init__(
        self,
        sources: Sequence[Source] = (),
        *,
        closed: bool = False,
        standard: bool = True,
        provisional: bool = False,
    ) -> None:
        self.closed = closed
        self.provisional = provisional
        """The actions are not known yet, so an unknown function in a stage may be one."""
        self._sources: list[Source] = [*sources, standard_catalogue] if standard else list(sources)
        self._loaded: list[Catalogue] = []
        self._signatures: dict[str, Signature | None] = {}
        self._types: dict[str, Type | None] = {types.CHUNK.kind.value: types.CHUNK}
        self._unfilled: list[tuple[Type, tuple[TypeField, ...]]] = []

    def behind(self, first: Source) -> "Environment":
        """The same world, with one more source that is asked before all the others."""
        return Environment([first, *self._sources], closed=self.closed, standard=False)

    def action(self, name: str) -> Signature | None:
        if name not in self._signatures:
            self._signatures[name] = self._find_action(name)
        return self._signatures[name]

    def conflicting_definitions(self, name: str) -> tuple[Origin, ...]:
        """Where an action is declared, if that is in several files and so it is not used."""
        for catalogue, _ in self._catalogues():
            if name in catalogue.ambiguous or name in catalogue.actions:
                return catalogue.ambiguous.get(name, ())
        return ()

    def tag(self, tag: str) -> Type | None:
        """A host type, or None if no source has it."""
        found = self._tag(tag)
        self._fill_tags()
        return found

    def tag_origin(self, tag: str) -> Origin | None:
        entries = (c.types[tag] for c, _ in self._catalogues() if tag in c.types)
        return next((_located(entry.origin) for entry in entries), None)

    def action_names(self) -> list[str]:
        return list(dict.fromkeys(name for c, _ in self._catalogues() for name in c.actions))

    def tag_names(self) -> list[str]:
        return list(dict.fromkeys(tag for c, _ in self._catalogues() for tag in c.types))

    def _catalogues(self) -> Iterator[tuple[Catalogue, Provenance]]:
        for position, source in enumerate(self._sources):
            if position == len(self._loaded):
                self._loaded.append(source())
            standard = source is standard_catalogue
            yield self._loaded[position], Provenance.STANDARD if standard else Provenance.PROJECT

    def _find_action(self, name: str) -> Signature | None:
        for catalogue, provenance in self._catalogues():
            if name in catalogue.ambiguous:
                return None
            if name in catalogue.actions:
                return self._signature(catalogue.actions[name], provenance)
        return None

    def _signature(self, action: Action, provenance: Provenance) -> Signature:
        inputs, outputs, headers = (
            {port.name: self._port(port) for port in side if port.name}
            for side in (action.inputs, action.outputs, action.headers)
        )
        self._fill_tags()
        return Signature(
            action.name,
            provenance,
            inputs,
            outputs,
            headers,
            action.description,
            action.runnable,
            action.open_inputs,
            action.open_outputs,
            _located(action.origin),
            confirm=action.confirm,
        )

    def _port(self, port: Port) -> PortSignature:
        if port.json_schema is None or words.media_type_tag(port.type):
            type_ = self._declared(port.type)
        else:
            type_ = type_of_schema(port.json_schema)
        origin = _located(port.origin)
        return PortSignature(
            port.name, type_, not port.unary, port.required, port.description, origin
        )

    def _declared(self, text: str, levels: int = MAX_TYPE_DEPTH) -> Type:
        """The type that a catalogue's `type` or `element` spells."""
        if not levels:
            return types.UNKNOWN
        if tag := words.media_type_tag(text):
            return self._tag(tag) or self._undotted(tag) or Type(Kind.UNKNOWN, tag=tag)
        if text.endswith("[]"):
            return types.list_of(self._declared(text[:-2], levels - 1))
        name, bracket, inside = text.partition("[")
        if bracket:
            return self._undotted(name, self._declared(inside[:-1], levels - 1)) or types.UNKNOWN
        if "/" in text:
            return words.media_type(text)
        if not text:
            return types.UNKNOWN
        opaque = Type(Kind.UNKNOWN, tag=text) if "." in text else types.UNKNOWN
        return self._undotted(text) or self._tag(text) or opaque

    @staticmethod
    def _undotted(name: str, *parameters: Type) -> Type | None:
        return words.builtin_type(words.TYPES_ELSEWHERE.get(name, name), list(parameters))

    def _tag(self, tag: str) -> Type | None:
        if tag not in self._types:
            entry = next((c.types[tag] for c, _ in self._catalogues() if tag in c.types), None)
            self._types[tag] = None
            if entry is not None:
                kind = Kind.RECORD if entry.fields else Kind.UNKNOWN
                closed = bool(entry.fields) and not entry.open
                made = Type(kind, tag=tag, closed=closed, description=entry.description)
                self._types[tag] = made
                self._unfilled.append((made, entry.fields))
        return self._types[tag]

    def _fill_tags(self) -> None:
        """Fields are filled in afterwards, since tags may refer to each other at any depth."""
        while self._unfilled:
            made, fields = self._unfilled.pop()
            made.fields.update({field.name: self._field(field) for field in fields if field.name})

    def _field(self, entry: TypeField) -> Field:
        type_ = self._declared(entry.type)
        if entry.element and type_.kind is Kind.LIST:
            type_ = types.list_of(self._declared(entry.element))
        elif entry.json_schema is not None and type_.tag is None:
            type_ = type_of_schema(entry.json_schema)
        origin = _located(entry.origin)
        field = Field(type_, entry.required, entry.default, entry.description, origin=origin)
        return constrain(field, entry.json_schema)


def _located(origin: Origin | None) -> Origin | None:
    return origin if origin and origin.file else None
