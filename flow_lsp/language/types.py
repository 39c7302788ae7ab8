"""The type model. What cannot be known is `UNKNOWN`, which fits everything."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from enum import Enum
from itertools import islice

from msgspec import UNSET, Struct
from msgspec.structs import replace

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.base.span import Origin, Span
from flow_lsp.base.status_code import StatusCode
from flow_lsp.language.constants import Bounds, Duration, Value


class Kind(Enum):
    UNKNOWN = "any"
    NEVER = "nothing"
    """There is no such value, as for an item of `[]`."""
    NULL = "null"
    BOOL = "bool"
    INTEGER = "integer"
    NUMBER = "number"
    NUMERIC = "numeric"
    """An integer or a float, and we cannot tell which."""
    DECIMAL = "decimal"
    STRING = "string"
    BYTES = "bytes"
    DURATION = "duration"
    TIME = "time"
    CHUNK = "a11.Chunk"
    LIST = "list"
    RECORD = "object"

    __hash__ = object.__hash__  # An Enum's own hash is written in Python, and this one is hot.


_NULL_KIND, _UNKNOWN_KIND = Kind.NULL, Kind.UNKNOWN  # Looking up an Enum's member is slow.


class Constraints(Struct, frozen=True):
    """What a value of the right kind must also satisfy."""

    one_of: tuple[Value, ...] = ()
    matching: str | None = None
    bounds: Bounds | None = None
    unique: bool = False
    keywords: dict[str, Value] = {}
    """The JSON Schema keywords that Flow has no word for, such as `format` or `multipleOf`."""


UNCONSTRAINED = Constraints()


class NullSource(Span, kw_only=True):
    """A place where a flow may get null or no value. A finding shows `text` there."""

    text: str
    origin: Origin | None = None


UNEXPLAINED = NullSource(0, 0, text="")
"""Stands for a null that a declaration allows, where no place in the flow is known for it."""


class Type(Struct, frozen=True, eq=False):
    """One type. Records may refer to themselves, so types compare by identity.

    An opaque tag has the kind `UNKNOWN` and a `tag`. A copy of a record, such as its nullable
    form, shares `fields` with the original.
    """

    kind: Kind
    item: Type | None = None
    """What a list holds, or the fields of an open record that `fields` does not list."""
    positions: tuple[Type, ...] | None = None
    """The type at each position of a list that is a tuple."""
    fields: dict[str, Field] = {}
    closed: bool = False
    name: str | None = None
    """The name of a struct, or of another record that is best shown by name."""
    tag: str | None = None
    constraints: Constraints = UNCONSTRAINED
    nullable: bool = False
    """Whether null is among its values, as with `X | None`."""
    members: tuple[Type, ...] = ()
    """The alternatives of a union. The other attributes then describe the type that covers all."""
    description: str = ""
    depth: int = 0
    title: str = ""
    """What a JSON Schema calls a record, which is usually the name of a class."""
    origin: Origin | None = None
    """Where a host type is declared."""
    null_sources: tuple[NullSource, ...] = ()
    literals: tuple[Value, ...] = ()
    """The only values that it can have, where a literal or a condition tells them."""
    base: Type | None = None
    """The type that this one was narrowed from, or made nullable from."""
    union: Type | None = None
    """The union that a condition has narrowed to this type."""

    @property
    def declared(self) -> Type:
        return self.base or self

    @property
    def may_be_null(self) -> bool:
        return self.nullable or self.kind is _NULL_KIND

    @property
    def why_null(self) -> tuple[NullSource, ...]:
        """The sources of null. It is empty exactly when the type excludes null."""
        return self.null_sources or ((UNEXPLAINED,) if self.may_be_null else ())

    @property
    def is_unknown(self) -> bool:
        """Whether nothing is known of it. A union of several kinds is `UNKNOWN`, but known."""
        return self.kind is _UNKNOWN_KIND and not self.members

    @property
    def with_null_spelt(self) -> str:
        return f"{self} or null" if self.nullable else str(self)

    @property
    def element(self) -> Type:
        return self.item or UNKNOWN

    @property
    def choices(self) -> tuple[str, ...]:
        """The strings that a string may be. Empty if it may be any."""
        choices = self.constraints.one_of
        is_text = self.kind is Kind.STRING and all(type(choice) is str for choice in choices)
        return choices if is_text else ()

    @property
    def parts(self) -> Iterator[Type]:
        """The types directly inside this one."""
        yield from self.members or self.positions or ()
        if not self.members:
            yield from filter(None, [self.item, *(field.type for field in self.fields.values())])

    def missing_fields(self, given: Container[object]) -> list[str]:
        """The fields that must be given, and are not among `given` by name or alias."""
        aliased = {field.alias_of for key, field in self.fields.items() if key in given}
        needed = (key for key, field in self.fields.items() if field.must_be_given)
        return [key for key in needed if key not in given and key not in aliased]

    @property
    def is_struct(self) -> bool:
        return self.name is not None and self.tag is None and self.declared is not STATUS

    def __str__(self) -> str:
        return _spell(self, levels=3)

    def __repr__(self) -> str:
        return f"<Type {self}>"


class Field(Struct, eq=False):
    type: Type
    required: bool = False
    default: Value = UNSET
    description: str = ""
    origin: Origin | None = None
    read_only: bool = False
    """Whether a flow can read it but not give it, as with a computed field."""
    alias_of: str | None = None
    """The field that this is another name for."""
    optional: bool = False
    """Whether a value may lack it, as with `NotRequired`. A default factory fills a field."""

    @property
    def must_be_given(self) -> bool:
        return self.required and self.default is UNSET

    @property
    def value_type(self) -> Type:
        """The type that a read of the field gives."""
        lacking = self.optional or self.default is None
        return with_null(self.type, (UNEXPLAINED,)) if lacking else self.type


UNKNOWN = Type(Kind.UNKNOWN)
NEVER = Type(Kind.NEVER)
NULL = Type(Kind.NULL)
BOOL = Type(Kind.BOOL)
INTEGER = Type(Kind.INTEGER)
NUMBER = Type(Kind.NUMBER)
NUMERIC = Type(Kind.NUMERIC)
DECIMAL = Type(Kind.DECIMAL)
STRING = Type(Kind.STRING)
BYTES = Type(Kind.BYTES)
DURATION = Type(Kind.DURATION)
TIME = Type(Kind.TIME)
CHUNK = Type(Kind.CHUNK)
ANY_LIST = Type(Kind.LIST)
ANY_RECORD = Type(Kind.RECORD)
STATUS = Type(
    Kind.RECORD,
    name="status",
    closed=True,
    description="How a step or a stream ended.",
    fields={
        "ok": Field(BOOL, description="Whether it ended well."),
        "code": Field(
            Type(Kind.STRING, constraints=Constraints(tuple(StatusCode.__members__))),
            description="The name of the code, in upper case.",
        ),
        "number": Field(INTEGER, description="The number of the code; 0 is `OK`."),
        "message": Field(STRING, description="What went wrong, or an empty text."),
    },
)

NUMBERS = frozenset({Kind.INTEGER, Kind.NUMBER, Kind.NUMERIC, Kind.DECIMAL})
CONTAINERS = frozenset({Kind.LIST, Kind.RECORD})
ANYTHING = frozenset({Kind.UNKNOWN, Kind.NEVER, Kind.NULL})
"""The kinds that fit a place of any kind. Separate rules check for null."""
_MAX_NULL_SOURCES = 8


def list_of(item: Type, positions: tuple[Type, ...] | None = None) -> Type:
    depth = 1 + max((part.depth for part in positions or ()), default=item.depth)
    return Type(Kind.LIST, item, positions, depth=depth) if depth <= MAX_TYPE_DEPTH else ANY_LIST


def record(fields: dict[str, Field], *, closed: bool, rest: Type | None = None) -> Type:
    depth = 1 + max((f.type.depth for f in fields.values()), default=rest.depth if rest else 0)
    if depth > MAX_TYPE_DEPTH:
        return ANY_RECORD
    return Type(Kind.RECORD, rest, fields=fields, closed=closed, depth=depth)


def constrained(type_: Type, constraints: Constraints) -> Type:
    return type_ if constraints == type_.constraints else replace(type_, constraints=constraints)


def or_null(type_: Type) -> Type:
    return type_ if type_.nullable or type_ in (UNKNOWN, NULL) else replace(type_, nullable=True)


def with_null(type_: Type, sources: tuple[NullSource, ...]) -> Type:
    """The type with null as a further value, if there is any source of one."""
    if not sources:
        return type_
    if type_.may_be_null:
        sources = tuple(dict.fromkeys(type_.why_null + sources))
    if len(sources) > _MAX_NULL_SOURCES:
        sources = (sources[0], UNEXPLAINED)
    return with_null_only_from(type_, sources)


def with_null_only_from(type_: Type, sources: tuple[NullSource, ...]) -> Type:
    """The type with these sources of null in the place of its own. With none it excludes null."""
    if sources == type_.why_null:
        return type_
    if type_.kind is Kind.NULL or type_.kind is Kind.NEVER:
        return Type(Kind.NULL, null_sources=sources) if sources else NEVER
    return replace(type_, nullable=bool(sources), null_sources=sources, base=type_.declared)


def without_null(type_: Type) -> Type:
    return with_null_only_from(type_, ())


def types_within(roots: Iterable[Type]) -> Iterator[Type]:
    """These types and all that they contain, each once."""
    seen, pending = set(), list(roots)
    while pending:
        if (type_ := pending.pop()) not in seen:
            seen.add(type_)
            yield type_
            pending += type_.parts


SCALAR_TYPES: dict[type, Type] = {
    type(None): NULL,
    bool: BOOL,
    int: INTEGER,
    float: NUMBER,
    str: STRING,
    Duration: DURATION,
}
"""The type of a constant that is not a list or an object, by its Python class."""

_MAX_SPELT = 6


def _spell(type_: Type, levels: int) -> str:
    if name := type_.tag or type_.name:
        return name
    if type_.title.isidentifier():
        return type_.title
    if type_.kind is Kind.NUMERIC:
        return "number"
    if levels and 0 < len(type_.members) <= _MAX_SPELT:
        return " or ".join(dict.fromkeys(_spell(member, levels - 1) for member in type_.members))
    if levels and type_.fields:
        shown = islice(type_.fields.items(), _MAX_SPELT)
        parts = [f"{key}: {_spell(field.type, levels - 1)}" for key, field in shown]
        if not type_.closed or len(type_.fields) > _MAX_SPELT:
            parts.append("...")
        return "{" + ", ".join(parts) + "}"
    if levels and type_.positions and len(type_.positions) <= _MAX_SPELT:
        parts = [_spell(position, levels - 1) for position in type_.positions]
        if len(set(parts)) > 1:
            return "[" + ", ".join(parts) + "]"
    if levels and (
        type_.element.kind not in ANYTHING or type_.element.tag or type_.element.members
    ):
        return f"{type_.kind.value}[{_spell(type_.element, levels - 1)}]"
    return str(type_.kind.value)
