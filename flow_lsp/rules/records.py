"""Rules about records as values: literals of structs and tags, casts, and taking fields."""

from collections.abc import Iterator

from msgspec import UNSET, Struct

from flow_lsp.base.advice import Advice, Suggest, stage_advice
from flow_lsp.base.diagnostic import Finding, Label, Severity, guessed
from flow_lsp.base.span import Span
from flow_lsp.base.wording import counted, listed, nearest, quoted
from flow_lsp.language import types
from flow_lsp.language.constants import is_word, string_literal
from flow_lsp.language.fitting import misfit
from flow_lsp.language.joining import part_of
from flow_lsp.language.types import Field, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.rules.conversions import Conversion, conversion_in_model, date_hint
from flow_lsp.rules.field_values import constant_fits, constant_name
from flow_lsp.rules.registry import rule
from flow_lsp.syntax.nodes import Name

_PARSE_IT = stage_advice("if it holds JSON, parse it first with {}", "| json")
_PARTS_ELSEWHERE = {"length": "len", "len": "len", "size": "len", "count": "len", "keys": "keys"}
_PARTS_OF_TIMES = {
    "year": "%Y",
    "month": "%m",
    "day": "%d",
    "hour": "%H",
    "minute": "%M",
    "second": "%S",
    "date": "%Y-%m-%d",
}


class _Literal(Struct):
    """An object that is written for a struct or tag."""

    written: graph.ObjectOf
    type: Type

    def entries(self) -> Iterator[tuple[Name, graph.Term, Field]]:
        for key, value in self.written.entries:
            if key and key.text in self.type.fields:
                yield key, value, self.type.fields[key.text]

    def unknown_keys(self) -> Iterator[tuple[Name, str | None]]:
        """The keys that the type lacks, each with the field that it may have meant."""
        keys = [key for key, _ in self.written.entries if key and self.type.closed]
        given = {key.text for key in keys}
        for key in keys:
            if key.text and key.text not in self.type.fields:
                yield key, nearest(key.text, (f for f in self.type.fields if f not in given))


def _literals(flow: Flow) -> Iterator[_Literal]:
    pending = [(each.operand, each.casts[0].target) for each in flow.conversions if each.casts]
    while pending:
        term, type_ = pending.pop()
        if isinstance(term, graph.ListOf) and type_.kind is Kind.LIST:
            pending += [(item, type_.element) for item in term.items]
        elif isinstance(term, graph.ObjectOf) and _is_named_record(type_):
            literal = _Literal(term, type_)
            yield literal
            pending += [(value, field.type) for _, value, field in literal.entries()]


def _is_named_record(type_: Type) -> bool:
    return type_.kind is Kind.RECORD and bool(type_.name or type_.tag)


def _fields_note(type_: Type) -> str:
    return f"its fields are {listed(type_.fields)}" if type_.fields else "it has no fields"


@rule("flow.form.missing-field", Severity.ERROR)
def missing_field(flow: Flow) -> Iterator[Finding]:
    """The literal of a struct or a Python class leaves out a required field.

    Example:
          struct Point {
            x: number required
            y: number required
          }
          flow origin {
            out point: Point
        -   Point{x: 0} -> point
        +   Point{x: 0, y: 0} -> point
          }
    """
    for literal in _literals(flow):
        keys = [key for key, _ in literal.written.entries]
        given = {key.text for key in keys if key} | {meant for _, meant in literal.unknown_keys()}
        fields = literal.type.fields
        absent = literal.type.missing_fields(given)
        if absent and all(keys):
            hint = f"add {listed(f'{name}: {fields[name].type}' for name in absent)}"
            at = flow.token_at(literal.written.start)
            yield Finding(at, f"`{literal.type}` needs {listed(absent)}", hint)


@rule("flow.form.unknown-field", Severity.ERROR)
def impossible_part(flow: Flow) -> Iterator[Finding]:
    """A value is asked for a field or position that its type cannot have.

    At run time the result would always be null. The same code is used when the literal of a struct
    or a Python class has a key that the type lacks.

    Example:
          struct User {
            name: string
          }
          flow greet {
            in  user:  User required
            out reply: string
        -   user.nmae -> reply
        +   user.name -> reply
          }
    """
    for access in flow.accesses:
        if access.impossible and isinstance(access.key, graph.Constant) and access.key.value != "":
            yield _no_such_part(flow, access, access.key.value)
    for literal in _literals(flow):
        for key, meant in literal.unknown_keys():
            yield _no_such_field(flow, key, key.text, literal.type, meant)


def _no_such_field(flow: Flow, at: Span, name: str, owner: Type, meant: str | None) -> Finding:
    if meant and (flow.text_of(at).startswith('"') or not is_word(meant)):
        meant = string_literal(meant)
    message = f"{quoted(str(owner))} has no field {quoted(name)}"
    return guessed(at, message, meant, _fields_note(owner))


def _no_such_part(flow: Flow, access: graph.Access, key: object) -> Finding:
    owner, spelt = access.owner, quoted(str(access.owner))
    if owner.kind is Kind.RECORD and isinstance(key, str):
        return _no_such_field(flow, access, key, owner, nearest(key, owner.fields))
    if owner.kind is Kind.RECORD:
        hint = "a record's fields are taken by name"
        return Finding(access, f"{spelt} has no positions", hint, notes=(_fields_note(owner),))
    if owner.positions is not None and isinstance(key, int):
        message = f"this list has {counted(len(owner.positions), 'item')}, and none at {key}"
        return Finding(access, message, "positions count from 0")
    if not isinstance(key, str):
        is_text = owner.kind in (Kind.STRING, Kind.BYTES)
        hint = "for a part of it, use `slice` or `split`" if is_text else ""
        return Finding(access, f"{spelt} has no item {quoted(flow.text_of(access))}", hint)
    return Finding(access, f"{spelt} has no field {quoted(key)}", _instead_of_field(owner, key))


def _instead_of_field(owner: Type, key: str) -> str | Advice:
    if owner.kind is Kind.LIST and owner.element.fields and part_of(owner.element, key):
        template = "its items have: write {}, or take one with `[0]`"
        advice = stage_advice(template, f"| flatten | map it.{key}")
        return advice.suggesting(Suggest.TAKE_FIRST_ITEM)
    if function := _PARTS_ELSEWHERE.get(key):
        return Advice(f"write `{function}(VALUE)`").suggesting(Suggest.CALL_FUNCTION, function)
    is_date = owner.constraints.keywords.get("format") == "date"
    if key in _PARTS_OF_TIMES and (owner.kind is Kind.TIME or is_date):
        time = "VALUE" if owner.kind is Kind.TIME else "time(VALUE)"
        return f'for that part of a time, write `strformat("%({_PARTS_OF_TIMES[key]})s", {time})`'
    return _PARSE_IT if owner.kind in (Kind.STRING, Kind.BYTES) else ""


@rule("flow.form.field-type-mismatch", Severity.ERROR)
def mistyped_field(flow: Flow) -> Iterator[Finding]:
    """A field's value, default or choice is not of the field's type.

    A struct converts the values of its fields. So in a struct's literal, a value is reported only
    if it is a constant or if it can never be converted. A Python class converts only to the types
    that JSON lacks, such as text to a time.

    Example:
          struct Page {
        -   size: integer default "20"
        +   size: integer default 20
          }
    """
    for literal in _literals(flow):
        for key, value, field in literal.entries():
            if given := _unfit(value, field.type, converts=literal.type.is_struct):
                message = f"{quoted(key.text)} of `{literal.type}` is {quoted(str(field.type))}"
                declared = (Label(key.start, key.end, "declared", field.origin),)
                hints = f"this is {given}", date_hint(value.type, field.type)
                hint = "; ".join(filter(None, hints))
                yield Finding(value, message, hint, declared if field.origin else ())


def _unfit(value: graph.Term, wanted: Type, *, converts: bool) -> str | None:
    """What to call a value that its field cannot take."""
    constant, kind = constant_of(value), value.type.kind
    if isinstance(value, graph.ObjectOf) and _is_named_record(wanted):
        return None  # A nested literal is checked separately.
    if not converts:
        reason = misfit(value.type, wanted)
        if (
            reason is not None
            and conversion_in_model(value, value.type, wanted) is not Conversion.IMPOSSIBLE
        ):
            return None
        return None if reason is None else ", and ".join(filter(None, (f"`{value.type}`", reason)))
    if constant is not UNSET and not constant_fits(constant, wanted):
        return constant_name(constant)
    hopeless = (wanted.kind in types.NUMBERS and kind in types.CONTAINERS) or (
        wanted.kind is Kind.RECORD and kind is not Kind.RECORD and kind not in types.ANYTHING
    )
    return f"`{value.type}`" if hopeless else None


@rule("flow.type.mismatch", Severity.ERROR)
def hopeless_cast(flow: Flow) -> Iterator[Finding]:
    for cast in (cast for conversion in flow.conversions for cast in conversion.casts):
        kind = cast.operand.kind
        is_record = cast.media_type is None and (cast.target.name or cast.target.tag)
        if is_record and kind is not Kind.RECORD and kind not in types.ANYTHING:
            hint = Advice(f"build one with `{cast.target}{{...}}`")
            if kind in (Kind.STRING, Kind.BYTES):
                hint = _PARSE_IT
            elif kind is Kind.LIST:
                hint = stage_advice("to cast each item, put {} before it", "| flatten")
            message = f"only a record can be cast to `{cast.target}`, and this is `{cast.operand}`"
            yield Finding(cast, message, hint)


@rule("flow.type.impossible-cast", Severity.WARNING)
def media_cast(flow: Flow) -> Iterator[Finding]:
    """A value is cast to a quoted media type, which fails for every value.

    Example:
          flow page {
            in  html: string required
            out body: any
        -   html as "text/html" -> body
        +   to_chunk(html, "text/html") -> body
          }
    """
    for cast in (cast for conversion in flow.conversions for cast in conversion.casts):
        if cast.media_type is not None:
            marked = quoted(f"to_chunk(VALUE, {string_literal(cast.media_type)})")
            hint = f"to mark a value with one, write {marked}"
            yield Finding(cast, "no value can be cast to a media type", hint)
