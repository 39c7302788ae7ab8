"""Following names, attributes and imports to the code that defines them."""

import ast
import os
import re
from importlib import import_module

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.modules import Modules
from flow_lsp.discovery.scopes import Binding, Code, Function, Import, Module, Scope, last_name
from flow_lsp.schema.python_types import LIBRARY_SCHEMAS

_SCHEMA_CLASSES = ("ActionSchema", "ActionPortSchema", "ActionHeaderSchema")
_FOR_FUNCTIONS = ("AsyncNode", "Header", "InputPort", "OutputPort", "action_from_callable")
_TYPE_MODULES = frozenset(
    {"collections", "collections.abc", "dataclasses", "datetime", "decimal", "enum", "functools"}
    | {"pathlib", "typing"}
)
"""Modules of Python's own that are safe to import, in order to see what they export."""
_OF_PYDANTIC = re.compile(
    r"(Base|Root)Model|Field|ConfigDict|StringConstraints|Strict|computed_field"
    r"|(Before|After|Plain|Wrap)(Validator|Serializer)|(field|model)_(validator|serializer)"
    r"|con(int|float|decimal|str|bytes|list|set|frozenset|date)"
)


class External(Struct, frozen=True):
    """Something that is built in or comes from a library, by its dotted name."""

    dotted: str

    @property
    def library(self) -> str:
        return self.dotted.partition(".")[0]

    @property
    def name(self) -> str:
        return self.dotted.rpartition(".")[2]


class Package(Struct, frozen=True):
    """A module or package of the project."""

    stem: str


Meaning = Code | External | Package | None
"""What a name refers to. None means that only running the program can tell."""


class Names:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._meanings: dict[tuple[Scope, str], Meaning] = {}

    def resolve(self, code: Code) -> Meaning:
        """What an expression refers to. One that is not a reference is its own meaning."""
        node = code.node
        if isinstance(node, ast.Name):
            meaning = self._look_up(node.id, code.scope)
        elif isinstance(node, ast.Attribute):
            meaning = self.member(self.resolve(code.at(node.value)), node.attr)
        else:
            return code
        return _through(meaning, last_name(node), code.scope.module, code.altered)

    def external(self, code: Code) -> External | None:
        meaning = self.resolve(code)
        return meaning if isinstance(meaning, External) else None

    def imported(self, dotted: str) -> Meaning:
        """What a dotted path such as `shop.models.Order` names, counted from the project."""
        module, _, name = dotted.rpartition(".")
        if not all(part.isidentifier() for part in dotted.split(".")) or not module:
            return None
        base = self._modules.base_of(module)
        return self.member(_package(base, module), name) if base else None

    def in_library(self, external: External) -> Meaning:
        """The same name in the source of an installed library, whose imports stay external."""
        base = self._modules.installed_base(external.library)
        meaning: Meaning = Package(base) if base else None
        for part in external.dotted.split("."):
            meaning = self.member(meaning, part)
        return meaning

    def forget(self, path: str) -> None:
        """Drop the meanings of a module that no other refers to."""
        known = self._meanings.items()
        self._meanings = {key: value for key, value in known if key[0].module.path != path}

    def member(self, owner: Meaning, name: str) -> Meaning:
        if isinstance(owner, External):
            return External(f"{owner.dotted}.{name}")
        if isinstance(owner, Package):
            return self._in_package(owner, name)
        if owner is None:
            return None
        if name == "__name__" and isinstance(owner.node, Function):
            return owner.at(ast.Constant(owner.node.name))
        if isinstance(owner.node, ast.ClassDef):
            _, body = owner.scope.module.classes[owner.node]
            return self._bound(name, body) if name in body.bindings else None
        if isinstance(owner.node, ast.Constant) and name == "value":
            return owner  # A member of an enumeration.
        return self._argument(owner, name)

    def schema_class(self, callee: Code) -> str | None:
        """Which of the schema classes an expression is, under whatever alias."""
        found = self.external(callee)
        if found and found.library in SCHEMA_LIBRARIES and found.name in _SCHEMA_CLASSES:
            return found.name
        return None

    def _argument(self, call: Code, name: str) -> Meaning:
        """A schema's attributes are what it was given, as in `SEARCH.name` or `BASE.inputs`."""
        if isinstance(call.node, ast.Call) and self.schema_class(call.at(call.node.func)):
            given = [keyword.value for keyword in call.node.keywords if keyword.arg == name]
            given += call.node.args[:1] if name == "name" else []
            return self.resolve(call.at(given[0])) if given else None
        return None

    def _in_package(self, package: Package, name: str) -> Meaning:
        module = self._modules.at(package.stem)
        found = self._bound(name, module.scope) if module else None
        if found is None and self._modules.exists(os.path.join(package.stem, name)):
            return Package(os.path.join(package.stem, name))
        return _through(found, name, module) if module else None

    def _look_up(self, name: str, scope: Scope) -> Meaning:
        scope = scope.binding(name)
        if name in scope.bindings:
            return self._bound(name, scope)
        return self._bound(name, scope) or External(f"builtins.{name}")

    def _bound(self, name: str, scope: Scope) -> Meaning:
        key = scope, name
        if key not in self._meanings:
            self._meanings[key] = None  # A circular definition finds this.
            if scope.parent is None:
                scope.module.bind_deferred(name)
            if name in scope.bindings:
                self._meanings[key] = self._sole(scope.bindings[name], scope.module)
            else:
                self._meanings[key] = self._starred(name, scope.module)
        return self._meanings[key]

    def _sole(self, bindings: list[Binding], module: Module) -> Meaning:
        """A name that is bound twice is not known, unless it is an import with a fallback."""
        imports = [binding for binding in bindings if isinstance(binding, Import)]
        if imports and len(imports) + sum(map(_is_none, bindings)) == len(bindings):
            return self._import(imports[0], module)
        first = bindings[0]
        return self.resolve(first) if isinstance(first, Code) and len(bindings) == 1 else None

    def _starred(self, name: str, module: Module) -> Meaning:
        for imported in reversed(module.star_imports):
            source = self._import(imported, module)
            if isinstance(source, External) and not _exports(source, name):
                continue
            if found := self.member(source, name):
                return found
        return None

    def _import(self, imported: Import, module: Module) -> Meaning:
        dotted = imported.module.partition(".")[0] if imported.top_only else imported.module
        source: Meaning = External(dotted)
        if imported.level:
            folder = module.path
            for _ in range(imported.level):
                folder = os.path.dirname(folder)
            source = _package(folder, dotted)
        elif base := self._modules.base_of(imported.module, module.path):
            source = _package(base, dotted)
        return self.member(source, imported.member) if imported.member else source


def _package(base: str, dotted: str) -> Package:
    return Package(os.path.join(base, *filter(None, dotted.split("."))))


def _exports(library: External, name: str) -> bool:
    """What `from LIBRARY import *` is known to bring."""
    if library.library in SCHEMA_LIBRARIES:
        return name in (*_SCHEMA_CLASSES, *_FOR_FUNCTIONS, "Action", "ActionRegistry")
    if library.dotted in _TYPE_MODULES:
        module = import_module(library.dotted)
        return name in getattr(module, "__all__", vars(module))
    if library.dotted == "uuid":
        return name == "UUID"
    if library.dotted == "annotated_types":
        return name in ("Gt", "Ge", "Lt", "Le", "MultipleOf", "MinLen", "MaxLen", "Len", "Interval")
    return library.dotted == "pydantic" and (
        name in LIBRARY_SCHEMAS["pydantic"] or _OF_PYDANTIC.fullmatch(name) is not None
    )


def _is_none(binding: Binding) -> bool:
    node = binding.node if isinstance(binding, Code) else None
    return isinstance(node, ast.Constant) and node.value is None


def _through(meaning: Meaning, name: str, module: Module, altered: bool = False) -> Meaning:
    """A meaning, marked as altered if the module mutates it through this name."""
    if not isinstance(meaning, Code):
        return meaning
    is_table = isinstance(meaning.node, ast.Dict | ast.BinOp) or (
        isinstance(meaning.node, ast.Call) and last_name(meaning.node.func) in ("dict", "copy")
    )
    altered |= name in module.altered or (is_table and name in module.handed_over)
    return replace(meaning, altered=True) if altered else meaning
