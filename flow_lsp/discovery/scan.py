"""What the parsed modules declare. A scan holds for one state of the project's files."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.span import Origin
from flow_lsp.discovery.a11_functions import A11FunctionReader
from flow_lsp.discovery.annotations import Annotations
from flow_lsp.discovery.callees import Callee, callee_of
from flow_lsp.discovery.classes import Style, declared_tag, read_class
from flow_lsp.discovery.functions import FunctionReader
from flow_lsp.discovery.loops import passes
from flow_lsp.discovery.merging import merged
from flow_lsp.discovery.modules import Modules
from flow_lsp.discovery.names import Names
from flow_lsp.discovery.registrations import Registration, registrations
from flow_lsp.discovery.registries import made_by, registry_of
from flow_lsp.discovery.schemas import SchemaReader
from flow_lsp.discovery.scopes import Code, Module, last_name
from flow_lsp.discovery.values import TOO_MUCH, Values
from flow_lsp.discovery.wiring import RegistryGap, Wiring, WiringReader, may_register_flow
from flow_lsp.language.types import Type
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.json_schema.reader import read_type, tagged_type
from flow_lsp.schema.signature import Definition, Signature, with_unknown_ports

_TAG_SETTERS = ("set_type_tag", "set_global_type_tag", "register_type")
_READERS = {reader.LIBRARY: reader for reader in (FunctionReader, A11FunctionReader)}


class Declared(Struct):
    """The schemas that one file declares."""

    actions: dict[str, list[Signature]] = {}
    calls: dict[str, list[Code]] = {}
    """The calls that make each of those schemas."""
    media_tags: dict[str, Code | None] = {}


class Scan:
    def __init__(
        self,
        modules: Modules,
        tag_assigners: Callable[[], Iterable[str]],
        has_a11_registries: Callable[[], bool] = bool,
    ) -> None:
        self._has_a11_registries = has_a11_registries
        self.modules = modules
        self._tag_assigners = tag_assigners
        self._names = Names(modules)
        self._declared: dict[str, Declared] = {}
        self._registrations: dict[str, list[Registration]] = {}
        self._wirings: dict[str, Wiring] = {}
        self._registered: dict[str, dict[Registration, Definition | None]] = {}
        self._assigned: dict[ast.AST, tuple[str, Code]] | None = None

    def forget(self, path: str) -> None:
        """Drop what one file declares. No other file may refer to it."""
        for known in (self._declared, self._registrations, self._wirings, self._registered):
            known.pop(path, None)
        self._names.forget(path)

    def values(self) -> Values:
        return Values(self._names)

    def declared(self, path: str) -> Declared:
        if path not in self._declared:
            self._declared[path] = declared = Declared()
            for call in self._schema_calls(self.modules.load(path)):
                reader = SchemaReader(self.values(), self.tag_of)
                if action := self._action(reader, call):
                    declared.actions.setdefault(action.name, []).append(action)
                    declared.calls.setdefault(action.name, []).append(call)
                for tag, python_type in reader.tags.items():
                    declared.media_tags[tag] = python_type or declared.media_tags.get(tag)
        return self._declared[path]

    def registrations(self, path: str) -> list[Registration]:
        if path not in self._registrations:
            self._registrations[path] = list(registrations(self.modules.load(path), self._names))
        return self._registrations[path]

    def all_registrations(self, path: str) -> list[Registration]:
        """The file's registrations, with those of renamed flows, which take longer to find."""
        may_rename = any(map(may_register_flow, self.modules.load(path).calls))
        return self.registrations(path) + (self.wiring(path).renamed_flows if may_rename else [])

    def wiring(self, path: str) -> Wiring:
        if path not in self._wirings:
            reader = WiringReader(self.modules.load(path), self.modules, self._names)
            self._wirings[path] = reader.read()
        return self._wirings[path]

    def gaps(self, path: str) -> Iterator[RegistryGap]:
        if self.modules.load(path).unread:
            yield RegistryGap(Origin(path, 0), "could not be parsed in full")
        for each in self.all_registrations(path):
            if each.name is None:
                yield RegistryGap(each.place.origin, "registers a computed name", each.registry)
        yield from self.wiring(path).gaps

    def action_names(self, path: str) -> list[str]:
        registered = (each.name for each in self.registrations(path) if each.name)
        return [*self.declared(path).actions, *registered]

    def definitions(self, name: str, path: str) -> list[Definition]:
        declared = [Definition(path, each) for each in self.declared(path).actions.get(name, ())]
        return declared + self.defined_by(r for r in self.registrations(path) if r.name == name)

    def defined_by(self, found: Iterable[Registration]) -> list[Definition]:
        definitions = []
        for each in found:
            known = self._registered.setdefault(each.path, {})
            if each not in known:
                known[each] = self._definition(each)
            definitions.append(known[each])
        return list(filter(None, definitions))

    def registry_named(self, path: str, name: str) -> ast.AST | None:
        """The `Registry.node` that `MODULE:NAME` means. Without a name, the module's only one."""
        scope, values = self.modules.load(path).scope, self.values()
        with suppress(*TOO_MUCH):
            if not name:
                named = (
                    registry_of(Code(ast.Name(each), scope), values)
                    for each in list(scope.bindings)
                )
                nodes = {each.node for each in named if each and each.is_likely}
                return nodes.pop() if len(nodes) == 1 else None
            first, *attributes = name.split(".")
            written = Code(
                reduce(ast.Attribute, attributes, cast(ast.expr, ast.Name(first))), scope
            )
            callee = callee_of(written, values)
            found = made_by(callee.function, values) if callee else registry_of(written, values)
            return found.node if found else None
        return None

    def _schema_calls(self, module: Module) -> Iterator[Code]:
        for call in module.calls:
            with suppress(*TOO_MUCH):
                values = self.values()
                if SchemaReader(values, self.tag_of).makes_schema(call):
                    yield from passes(call, values)

    def unread_action(self, name: str, paths: Iterable[str]) -> Signature | None:
        """An action that may be declared in text that could not be parsed. It has any ports."""
        unread = [module.path for module in self.modules.loaded() if module.unread]
        origin = self.unread_mention(name, sorted({*paths, *unread}))
        return with_unknown_ports(name, origin) if origin else None

    def unread_mention(self, name: str, paths: Iterable[str]) -> Origin | None:
        """A file in which text that could not be parsed has `name` in quotes or after `def`."""
        mention = re.compile(rf"""["']{re.escape(name)}["']|\bdef\s+{re.escape(name)}\b""")
        modules = map(self.modules.load, paths)
        return next((Origin(m.path) for m in modules if mention.search(m.unread)), None)

    def tagged_classes(self, paths: Iterable[str]) -> dict[str, Code]:
        """The classes of these files that have a tag, and all that are given one from outside."""
        classes = dict(self._assigned_tags().values())
        for path in paths:
            for code, _ in list(self.modules.load(path).classes.values()):
                with suppress(*TOO_MUCH):
                    if tag := self.tag_of(code):
                        classes.setdefault(tag, code)
        return classes

    def model_at(self, dotted: str) -> Code | None:
        """The pydantic model with that import path, which is a tag for it too."""
        with suppress(*TOO_MUCH):
            found = self._names.imported(dotted)
            if isinstance(found, Code) and isinstance(found.node, ast.ClassDef):
                record = read_class(found, self.values())
                return found if record.style is Style.MODEL or record.uncertain else None
        return None

    def host_type(self, tag: str, code: Code | None) -> Type:
        if code is None:
            return tagged_type(tag)
        values = self.values()
        try:
            described = read_type(Annotations(values, self.tag_of).schema_of(code))
        except TOO_MUCH:
            return replace(tagged_type(tag), origin=code.origin)
        return replace(tagged_type(tag, described), origin=code.origin)

    def _action(self, reader: SchemaReader, call: Code) -> Signature | None:
        with suppress(*TOO_MUCH):
            return reader.action(call)
        with suppress(*TOO_MUCH):
            if name := SchemaReader(self.values(), self.tag_of).name_of(call):
                return with_unknown_ports(name, call.origin)
        return None

    def _definition(self, found: Registration) -> Definition | None:
        assert found.name is not None
        values = self.values()
        action = None
        if found.schema:
            action = self._action(SchemaReader(values, self.tag_of), found.schema)
            return Definition(found.path, action) if action else None
        with suppress(*TOO_MUCH):
            if found.function:
                action = self._of_function(found.function, found, found.name)
            elif found.flow_source:
                action = _renamed_flow(found.flow_source, found.name, found.place.origin)
        opaque = with_unknown_ports(found.name, found.place.origin)
        return Definition(found.path, action or opaque, is_opaque=action is None)

    def _of_function(self, function: Callee, found: Registration, name: str) -> Signature:
        """A registry whose class cannot be told is ours, unless the project also has A11's."""
        readers = [_READERS[found.library]] if found.library else [FunctionReader]
        if not found.library and self._has_a11_registries():
            readers.append(A11FunctionReader)
        values = self.values()
        schemas = SchemaReader(values, self.tag_of)
        return merged(
            [
                reader(values, Annotations(values, self.tag_of), schemas).action(
                    function, found.options, name
                )
                for reader in readers
            ]
        )

    def tag_of(self, code: Code) -> str | None:
        if assigned := self._assigned_tags().get(code.node):
            return assigned[0]
        return declared_tag(code, self.values())

    def _assigned_tags(self) -> dict[ast.AST, tuple[str, Code]]:
        if self._assigned is None:
            self._assigned = {}
            for path in self._tag_assigners():
                for call in self.modules.load(path).calls:
                    with suppress(*TOO_MUCH):
                        if assigned := _assigned_by(call, self.values()):
                            self._assigned[assigned[1].node] = assigned
        return self._assigned


def _renamed_flow(source: str, name: str, origin: Origin) -> Signature | None:
    from flow_lsp.resolve.export import exported_flows

    flows = Catalogue(exported_flows(source.encode(), origin.file)).with_origins(lambda _: origin)
    return replace(*flows.actions.values(), name=name) if len(flows.actions) == 1 else None


def _assigned_by(call: Code, values: Values) -> tuple[str, Code] | None:
    if isinstance(call.node, ast.Call) and last_name(call.node.func) in _TAG_SETTERS:
        given = values.arguments(call, ("obj_type", "tag")).entries
        code = values.definition(given.get("obj_type") or given.get("model"))
        tag = values.text(given.get("tag"))
        if tag and code and isinstance(code.node, ast.ClassDef):
            return tag, code
    return None
