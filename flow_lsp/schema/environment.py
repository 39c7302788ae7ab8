"""The actions and host types that a document can use besides its own."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.span import Origin
from flow_lsp.language import types
from flow_lsp.language.types import Field, Type
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.signature import Provenance, Signature
from flow_lsp.schema.standard import standard_catalogue

CatalogueSource = Callable[[], Catalogue]
"""Gives a catalogue on first use, so that a document that needs no scan causes none."""


class Absence(Struct, frozen=True):
    """What a project can say of an action that it does not find."""

    reason: str = ""
    is_certain: bool = False
    """Every registration was read, so no run will have the action."""
    may_be_registered: bool = False
    """Some registration could not be read."""
    is_declared: bool = False
    """It is declared where the document cannot see it, so its name is no misspelling."""
    similar: tuple[str, ...] = ()
    """The project's actions whose names are most like it."""


class ForeignStructs(Struct, frozen=True):
    """The structs of a project's other `.flow` files, as one document sees them."""

    types: Mapping[str, Type] = {}
    conflicts: Mapping[str, tuple[Origin, ...]] = {}
    """The names that several equally near files declare, so that none is used."""
    is_named_elsewhere: Callable[[str], bool] = lambda _: False
    """Whether another file may use the document's own struct of this name."""


_NO_STRUCTS = ForeignStructs()


class Environment:
    """Looks in each source in turn, and last among the standard actions.

    If it is `closed`, what is found nowhere is an error. An environment never changes: make a
    new one when a source does, and documents are checked afresh against it.
    """

    def __init__(
        self,
        sources: Sequence[CatalogueSource] = (),
        *,
        closed: bool = False,
        standard: bool = True,
        provisional: bool = False,
        absence: Callable[[str], Absence | None] = lambda _: None,
        structs: ForeignStructs = _NO_STRUCTS,
        models: Mapping[str, tuple[str, ...]] = {},
    ) -> None:
        self.models = models
        """By the name of a class, the import paths that seem to be tags. `tag` knows for sure."""
        self.structs = structs
        self.absence = absence
        """Gives None where a host may yet register the action, so that nothing is said of it."""
        self.closed = closed
        self.provisional = provisional
        """The actions are not known yet, so an unknown function in a stage may be one."""
        self._sources: list[CatalogueSource] = (
            [*sources, standard_catalogue] if standard else list(sources)
        )
        self._loaded: list[Catalogue] = []
        self._signatures: dict[str, Signature | None] = {}
        self._types: dict[str, Type | None] = {types.CHUNK.kind.value: types.CHUNK}
        self._linked_types: dict[Type, Type] = {}
        self._linked_fields: dict[int, dict[str, Field]] = {}
        """By the identity of the original, which the copies of a record share."""
        self._unfilled: list[tuple[dict[str, Field], dict[str, Field]]] = []

    def between(self, first: Catalogue, last: Catalogue | None = None) -> "Environment":
        """A copy with a catalogue before all of its sources, and perhaps one after."""
        sources = [lambda: first, *self._sources, lambda: last or Catalogue()]
        return Environment(
            sources,
            closed=self.closed,
            standard=False,
            absence=self.absence,
            structs=self.structs,
            models=self.models,
        )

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
        self._fill_records()
        return found

    def struct(self, name: str) -> Type | None:
        """A struct of another file."""
        declared = self.structs.types.get(name)
        found = declared and self._linked(declared)
        self._fill_records()
        return found

    def action_names(self) -> list[str]:
        return list(dict.fromkeys(name for c, _ in self._catalogues() for name in c.actions))

    def tag_names(self) -> list[str]:
        return list(dict.fromkeys(tag for c, _ in self._catalogues() for tag in c.types))

    def tags_of_class(self, name: str) -> list[str]:
        """The tags that end in a name, the project's first."""
        listed = [tag for tag in self.tag_names() if tag.endswith(f".{name}")]
        found = [tag for tag in (*self.models.get(name, ()), *listed) if self.tag(tag)]
        return list(dict.fromkeys(found))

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
                found = catalogue.actions[name].with_ports(
                    lambda port: replace(port, type=self._linked(port.type))
                )
                found.provenance = provenance
                self._fill_records()
                return found
        return None

    def _tag(self, tag: str) -> Type | None:
        if tag not in self._types:
            self._types[tag] = None  # What a circle through the items of an open record finds.
            if found := next((c.types[tag] for c, _ in self._catalogues() if tag in c.types), None):
                self._types[tag] = self._with_linked_parts(found)
        return self._types[tag]

    def _linked(self, type_: Type) -> Type:
        """The type with this environment's host type in the place of each tag."""
        if type_ not in self._linked_types:
            if type_.tag and (found := self._tag(type_.tag)):
                linked = types.or_null(found) if type_.nullable else found
            elif type_.tag and "." not in type_.tag and not type_.fields:
                linked = types.UNKNOWN  # It is just the name of a class, which no flow can spell.
            else:
                linked = self._with_linked_parts(type_)
            self._linked_types[type_] = linked
        return self._linked_types[type_]

    def _with_linked_parts(self, type_: Type) -> Type:
        if not (type_.fields or type_.item or type_.members):
            return type_
        if (fields := self._linked_fields.get(id(type_.fields))) is None:
            fields = self._linked_fields[id(type_.fields)] = {}
            self._unfilled.append((fields, type_.fields))
        item = type_.item and self._linked(type_.item)
        members = tuple(map(self._linked, type_.members))
        return replace(type_, fields=fields, item=item, members=members)

    def _fill_records(self) -> None:
        """Fields are filled in afterwards, since records may refer to each other at any depth."""
        while self._unfilled:
            fields, original = self._unfilled.pop()
            for name, field in original.items():
                fields[name] = replace(field, type=self._linked(field.type))
