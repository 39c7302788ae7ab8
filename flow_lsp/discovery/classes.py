"""Python classes as records: pydantic models, dataclasses, TypedDicts and NamedTuples."""

import ast
from enum import Enum, auto
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from flow_lsp.discovery.generics import specialized
from flow_lsp.discovery.names import External
from flow_lsp.discovery.scopes import Code, Function, Scope, last_name
from flow_lsp.discovery.values import Table, Values
from flow_lsp.schema.python_types import TAG_ATTRIBUTE


class Style(Enum):
    MODEL = auto()
    ROOT_MODEL = auto()
    DATACLASS = auto()
    TYPED_DICT = auto()
    NAMED_TUPLE = auto()
    ENUM = auto()
    FLAG = auto()


_STYLE_OF_BASE = {
    ("pydantic", "BaseModel"): Style.MODEL,
    ("pydantic", "RootModel"): Style.ROOT_MODEL,
    ("typing", "TypedDict"): Style.TYPED_DICT,
    ("typing_extensions", "TypedDict"): Style.TYPED_DICT,
    **{("enum", name): Style.ENUM for name in ("Enum", "StrEnum", "IntEnum")},
    **{("enum", name): Style.FLAG for name in ("Flag", "IntFlag")},
    **{(library, "NamedTuple"): Style.NAMED_TUPLE for library in ("typing", "typing_extensions")},
}
_BASES_WITHOUT_FIELDS = ("Generic", "ABC", "object", "str", "int")
_FIELD_FUNCTIONS = ("Field", "field")
_PROPERTIES = ("property", "cached_property", "computed_field")
_RESHAPERS = ("model_serializer", "root_validator")
_FIELD_RESHAPERS = ("field_serializer", "field_validator", "validator")


class Member(Struct):
    """A field as it is declared. One without an annotation is of unknown type."""

    place: Code
    annotation: Code | None = None
    value: Code | None = None
    total: bool = True
    docstring: str = ""
    converted: bool = False
    """A validator or serializer may change its type."""

    @property
    def is_property(self) -> bool:
        return isinstance(self.place.node, Function)


class Record(Struct):
    """A class, together with what it inherits."""

    style: Style | None = None
    members: dict[str, Member] = {}
    settings: dict[str, Code] = {}
    """The settings of pydantic's `model_config`."""
    uncertain: bool = False
    """The class has a base or settings that we cannot read, so it may have other fields."""
    reshaped: bool = False
    """The class's own validators or serializers decide what it takes or gives."""


def read_class(code: Code, values: Values, heirs: tuple[ast.AST, ...] = ()) -> Record:
    node = code.node
    if not isinstance(node, ast.ClassDef) or node in heirs:
        return Record(uncertain=True)
    record = Record()
    for base in reversed(node.bases):
        _inherit(record, code.at(base), values, (*heirs, node))
    if any(
        _name_of(code.at(decorator), values) == "dataclass" for decorator in node.decorator_list
    ):
        record.style = Style.DATACLASS
    keywords = {keyword.arg or "": code.at(keyword.value) for keyword in node.keywords}
    total = "total" not in keywords or values.constant(keywords["total"]) is True
    record.settings.update(keywords)
    _read_body(record, code, node, values, total)
    return record


def body_of(code: Code) -> Scope:
    return code.scope.module.classes[code.node][1]


def declared_tag(code: Code, values: Values) -> str | None:
    """The tag in a class's own body. A subclass does not inherit it."""
    found = values.names.member(code, TAG_ATTRIBUTE)
    return values.text(found) if isinstance(found, Code) else None


def field_options(code: Code | None, values: Values) -> Table | None:
    """The arguments of `Field(...)` or `field(...)`, if that is what `code` is."""
    call = values.definition(code)
    if call and (values.callee(call) or "").rpartition(".")[2] in _FIELD_FUNCTIONS:
        return values.arguments(call, ("default",))
    return None


def enum_values(code: Code, values: Values) -> dict[str, Any]:
    """The value of each member of an enumeration, or `UNSET` for one that is computed."""
    if not isinstance(code.node, ast.ClassDef):
        return {}
    bases, bindings = code.node.bases, body_of(code).bindings
    base_names = {_name_of(code.at(base), values) for base in bases}
    is_plain = "_generate_next_value_" not in bindings and all(
        values.names.external(code.at(base)) for base in bases
    )
    found: dict[str, Any] = {}
    for name, (binding, *_) in bindings.items():
        if name.startswith("_") or (
            isinstance(binding, Code) and isinstance(binding.node, Function)
        ):
            continue
        if not isinstance(binding, Code):
            found[name] = UNSET
        elif not is_plain or values.callee(binding) != "enum.auto":
            found[name] = values.constant(binding)
        elif "StrEnum" in base_names:
            found[name] = name.lower()
        else:
            is_counted = "str" not in base_names and all(type(v) is int for v in found.values())
            found[name] = max(found.values(), default=0) + 1 if is_counted else UNSET
    return found


def _inherit(record: Record, base: Code, values: Values, heirs: tuple[ast.AST, ...]) -> None:
    parameter, base = None, values.definition(base) or base
    generic = specialized(base, values)
    if isinstance(node := base.node, ast.Subscript):
        base, parameter = base.at(node.value), base.at(node.slice)
    meaning = generic or values.resolve(base)
    if isinstance(meaning, Code):
        parent = read_class(meaning, values, heirs)
        record.style = parent.style or record.style
        record.members.update(parent.members)
        record.settings.update(parent.settings)
        # A plain class gives its fields to a model, but not to a dataclass.
        record.uncertain |= parent.uncertain or (parent.style is None and bool(parent.members))
        record.reshaped |= parent.reshaped
    elif isinstance(meaning, External) and (meaning.library, meaning.name) in _STYLE_OF_BASE:
        record.style = _STYLE_OF_BASE[meaning.library, meaning.name]
        if record.style is Style.ROOT_MODEL and parameter:
            record.members["root"] = Member(parameter, parameter)
    elif not (isinstance(meaning, External) and meaning.name in _BASES_WITHOUT_FIELDS):
        record.uncertain = True


def _read_body(
    record: Record, outside: Code, node: ast.ClassDef, values: Values, total: bool
) -> None:
    body = body_of(outside)
    methods = []
    for statement, following in zip(node.body, [*node.body[1:], None], strict=True):
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id="model_config")], value=value)
                | ast.AnnAssign(target=ast.Name(id="model_config"), value=ast.expr() as value)
            ):
                settings = values.table(Code(value, body))
                record.settings.update(settings.entries)
                record.uncertain |= settings.open
            case ast.ClassDef(name="Config"):
                for name, (setting, *_) in body.module.classes[statement][1].bindings.items():
                    record.settings.update({name: setting} if isinstance(setting, Code) else {})
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=default):
                record.members[name] = Member(
                    outside.at(statement),
                    _annotation_of(annotation, name, outside, body),
                    outside.at(default) if default else None,
                    total,
                    docstring(following),
                )
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                methods.append(statement)
            case ast.If() | ast.Try() | ast.For() | ast.With():
                record.uncertain = True
    for method in methods:
        _read_method(record, method, outside, values)


def _annotation_of(annotation: ast.expr, name: str, outside: Code, body: Scope) -> Code:
    """Look an annotation up outside its class, so that `date: date = ...` shadows nothing.

    The exception is the name of a nested class.
    """
    used = {part.id for part in ast.walk(annotation) if isinstance(part, ast.Name)} - {name}
    bindings = (binding for word in used for binding in body.bindings.get(word, ()))
    nested = any(isinstance(b, Code) and isinstance(b.node, ast.ClassDef) for b in bindings)
    return Code(annotation, body) if nested else outside.at(annotation)


def _read_method(record: Record, method: Function, outside: Code, values: Values) -> None:
    record.reshaped |= method.name in ("__init__", "__new__", "_missing_")
    for decorator in map(outside.at, method.decorator_list):
        name = _name_of(decorator, values)
        options = values.arguments(decorator).entries
        converts = values.text(options.get("mode")) in ("before", "wrap", "plain")
        if name in _PROPERTIES and not method.name.startswith("_"):
            inherited = record.members.get(method.name)
            if inherited is None or inherited.is_property:
                returned = outside.at(method.returns) if method.returns else None
                record.members[method.name] = Member(outside.at(method), returned)
        elif name in _RESHAPERS or (name == "model_validator" and converts):
            record.reshaped = True
        elif name in _FIELD_RESHAPERS and (converts or name != "field_validator"):
            _forget_types(record, decorator, values)


def _forget_types(record: Record, decorator: Code, values: Values) -> None:
    """Drop the types of fields with a validator or serializer, which may change them."""
    arguments = decorator.node.args if isinstance(decorator.node, ast.Call) else []
    named = {values.text(decorator.at(argument)) for argument in arguments}
    for name, member in record.members.items():
        if named & {name, "*", None}:
            record.members[name] = replace(member, converted=True)


def _name_of(code: Code, values: Values) -> str:
    """The library's name for a base or decorator, whether or not it is called."""
    code = code.at(code.node.func) if isinstance(code.node, ast.Call) else code
    found = values.names.external(code)
    return found.name if found else last_name(code.node)


def docstring(statement: ast.stmt | None) -> str:
    match statement:
        case ast.Expr(value=ast.Constant(value=str(text))):
            return " ".join(text.encode(errors="replace").decode().split())
    return ""
