"""Types as a flow can write them: a model of the project goes by its import path."""

from msgspec.structs import replace

from flow_lsp.language.types import Kind, Type
from flow_lsp.schema.environment import Environment

_LEVELS = 4
"""How deep to rewrite a type: one level more than its text shows."""


def tag_of(record: Type, env: Environment) -> str | None:
    """The import path of a record's class. A schema has only its name, so fields are compared."""
    if record.tag or not record.title:
        return record.tag
    for tag in env.models.get(record.title, ()):
        if (model := env.tag(tag)) and _outline(model) == _outline(record):
            return tag
    return None


def _outline(record: Type) -> dict[str, Kind]:
    return {name: field.type.kind for name, field in record.fields.items()}


def as_written(type_: Type, env: Environment, levels: int = _LEVELS) -> Type:
    """A copy that prints as a flow would write the type. It is not fit for checking."""
    if type_.tag or type_.name or not (levels and any(type_.parts)):
        return type_
    if type_.title.isidentifier():
        return replace(type_, tag=tag_of(type_, env))

    def inner(part: Type) -> Type:
        return as_written(part, env, levels - 1)

    return replace(
        type_,
        item=type_.item and inner(type_.item),
        positions=type_.positions and tuple(map(inner, type_.positions)),
        members=tuple(map(inner, type_.members)),
        fields={name: replace(each, type=inner(each.type)) for name, each in type_.fields.items()},
    )


def declarable(type_: Type, env: Environment) -> str:
    """The nearest type that a port can be declared with."""
    if name := tag_of(type_, env) or (type_.name if type_.is_struct else None):
        return name
    if type_.kind is Kind.LIST:
        item = declarable(type_.element, env)
        return "list" if item == "any" else f"{item}[]"
    if type_.kind is Kind.RECORD and type_.item and not type_.fields:
        item = declarable(type_.item, env)
        return "object" if item == "any" else f"object[{item}]"
    return "any" if type_.kind in (Kind.NEVER, Kind.NULL, Kind.NUMERIC) else str(type_.kind.value)
