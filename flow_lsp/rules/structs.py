"""Rules about a struct's declaration."""

from collections.abc import Iterator

from flow_lsp.base.diagnostic import Finding, Severity, label
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import magnitude
from flow_lsp.language.constraints import regex_problem
from flow_lsp.language.types import Kind, Type
from flow_lsp.language.words import BUILTIN_TYPES, keyword_form
from flow_lsp.resolve.checked import Record
from flow_lsp.resolve.interfaces import field_of
from flow_lsp.rules.field_values import constant_fits, constant_name, constraint_finding
from flow_lsp.rules.registry import rule
from flow_lsp.syntax import nodes

_MODIFIER_ORDER = ("required", "unique", "matching", "one of", "default")
_MEASURED_BY_LENGTH = (Kind.STRING, Kind.BYTES, Kind.LIST, Kind.RECORD)


@rule("flow.form.struct-shadows-builtin", Severity.ERROR, Record)
def shadowed_builtin(record: Record) -> Iterator[Finding]:
    """A struct is named like a built-in type.

    The name would always mean the built-in type, so the struct could never be used.

    Example:
        - struct time {
        + struct Clock {
            hour: integer
          }
    """
    if record.syntax.name and keyword_form(record.name) in BUILTIN_TYPES:
        message = f"{quoted(record.name)} is a built-in type"
        yield Finding(record.syntax.name, message, "choose another name")


@rule("flow.form.duplicate-field", Severity.ERROR, Record)
def duplicate_field(record: Record) -> Iterator[Finding]:
    """A struct has two fields of one name.

    Example:
          struct Point {
            x: number
        -   x: number
        +   y: number
          }
    """
    seen: dict[str, nodes.Name] = {}
    for field, _ in record.fields:
        name = field.field_name
        if (first := seen.setdefault(name.text, name)) is not name:
            message = f"{quoted(record.name)} already has a field {quoted(name.text)}"
            related = (label(first, "first declared here"),)
            yield Finding(name, message, "rename or remove one", related)


@rule("flow.form.field-constraint", Severity.ERROR, Record)
def unsuitable_constraint(record: Record) -> Iterator[Finding]:
    """A constraint cannot apply to its field.

    `unique` is for a list, and `matching` for a string, with a valid regular expression. A range
    bounds a number, a duration or a time, or the length of a string, bytes, a list or an object.

    Example:
          struct Order {
        -   item: string unique
        +   items: string[] unique
          }
    """
    unknown = {found.start for found in record.diagnostics}
    for field, type_ in record.fields:
        if field.type and field.type.name.start not in unknown:
            for message, hint in _constraint_problems(field, field.type, type_):
                yield Finding(field.field_name, message, hint)


def _constraint_problems(
    field: nodes.Field, written: nodes.TypeName, type_: Type
) -> Iterator[tuple[str, str]]:
    word = "list" if written.list_suffixes else keyword_form(written.name.text)
    builtin = word in BUILTIN_TYPES and (not written.quoted or word == "list")
    if not (field.unique or field.matching or field.bounds):
        return
    what = f"{quoted(field.field_name.text)} is {quoted(str(type_) if builtin else word)}"
    if field.unique and type_.kind is not Kind.LIST:
        yield f"`unique` needs a list, and {what}", "remove it, or make the field a list"
    if field.matching and not (builtin and type_.kind is Kind.STRING):
        yield f"`matching` needs a string, and {what}", "remove it, or make the field a string"
    elif field.matching and (problem := regex_problem(field.matching.value)):
        yield f"{quoted(field.matching.value)} is not a regular expression", problem
    if field.bounds and (not builtin or word == "any" or type_.kind is Kind.BOOL):
        yield f"a range needs a size or a length, and {what}", "remove the range"
    elif (
        field.bounds and type_.kind in _MEASURED_BY_LENGTH and magnitude(field.bounds.low or 0) < 0
    ):
        yield f"the range bounds a length, since {what}", "a length is never below 0"


@rule("flow.form.empty-range", Severity.ERROR, Record)
def empty_range(record: Record) -> Iterator[Finding]:
    """A range has no bounds, or no value lies between them.

    Example:
          struct Rating {
        -   stars: integer 5..1
        +   stars: integer 1..5
          }
    """
    for field, _ in record.fields:
        if field.bounds and field.bounds.is_empty:
            message = f"no value is within the range of {quoted(field.field_name.text)}"
            yield Finding(field.field_name, message, "write the lower bound first")


@rule("flow.form.field-modifier-order", Severity.WARNING, Record)
def modifier_order(record: Record) -> Iterator[Finding]:
    """A field's modifiers are out of order.

    The order is `required`, `unique`, `matching`, `one of`, `default`. A range goes anywhere.

    Example:
          struct Post {
        -   tags: string[] unique required
        +   tags: string[] required unique
          }
    """
    for field, _ in record.fields:
        latest = 0
        for modifier in field.modifiers:
            rank = _MODIFIER_ORDER.index(modifier.text)
            if rank < latest:
                message = f"`{_MODIFIER_ORDER[rank]}` belongs before `{_MODIFIER_ORDER[latest]}`"
                yield Finding(modifier, message, notes=(f"the order is {listed(_MODIFIER_ORDER)}",))
            latest = max(latest, rank)


@rule("flow.form.default-on-required", Severity.WARNING, Record)
def default_on_required(record: Record) -> Iterator[Finding]:
    """A field or an input is `required` and has a `default`.

    The default is used when the value is left out, so `required` has no effect.

    Example:
          struct Page {
        -   size: integer required default 20
        +   size: integer default 20
          }
    """
    for field, _ in record.fields:
        if field.required and field.default:
            message = f"{quoted(field.field_name.text)} is required, yet has a default"
            yield Finding(field.field_name, message, "remove one of the two")


@rule("flow.form.field-type-mismatch", Severity.ERROR, Record)
def mistyped_constant(record: Record) -> Iterator[Finding]:
    for field, type_ in record.fields:
        for literal, role in ((field.default, "its default"), (field.one_of, "one of its choices")):
            if literal is None:
                continue
            values = literal.value if literal is field.one_of else [literal.value]
            for value in [value for value in values if not constant_fits(value, type_)][:1]:
                name = quoted(field.field_name.text)
                message = f"{name} is `{type_}`, but {role} is {constant_name(value)}"
                related = (label(literal, "written here"),)
                yield Finding(field.field_name, message, "change the type or the value", related)


@rule("flow.type.constraint", Severity.ERROR, Record)
def forbidden_default(record: Record) -> Iterator[Finding]:
    for field, type_ in record.fields:
        if default := field.default:
            name = field.field_name.text
            yield from constraint_finding(default, name, field_of(field, type_).type, default.value)
