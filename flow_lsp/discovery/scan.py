"""What the parsed modules declare. A scan holds for one state of the project's files."""

import ast
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.span import Origin
from flow_lsp.discovery.annotations import Annotations
from flow_lsp.discovery.classes import Style, declared_tag, read_class
from flow_lsp.discovery.functions import DecoratedFunction, FunctionReader, decorated_functions
from flow_lsp.discovery.modules import Modules
from flow_lsp.discovery.names import Names
from flow_lsp.discovery.registrations import Registration, registrations
from flow_lsp.discovery.schemas import SchemaReader
from flow_lsp.discovery.scopes import Code, last_name
from flow_lsp.discovery.values import StepLimitError, Values
from flow_lsp.language.types import Type
from flow_lsp.schema.json_schema.reader import read_type, tagged_type
from flow_lsp.schema.signature import Signature, with_unknown_ports

_TAG_SETTERS = ("set_type_tag", "set_global_type_tag", "register_type")
_TOO_MUCH = (StepLimitError, RecursionError)


class Declared(Struct):
    """What one file declares."""

    actions: dict[str, list[Signature]] = {}
    media_tags: dict[str, Code | None] = {}


class Scan:
    def __init__(self, modules: Modules, tag_assigners: Callable[[], Iterable[str]]) -> None:
        self._modules = modules
        self._tag_assigners = tag_assigners
        self._names = Names(modules)
        self._declared: dict[str, Declared] = {}
        self._registrations: dict[str, list[Registration]] = {}
        self._assigned: dict[ast.AST, tuple[str, Code]] | None = None

    def declared(self, path: str) -> Declared:
        if path not in self._declared:
            self._declared[path] = declared = Declared()
            for call in self._modules.load(path).calls:
                reader = SchemaReader(Values(self._names), self._tag_of)
                if action := self._action(reader, call):
                    declared.actions.setdefault(action.name, []).append(action)
                for tag, python_type in reader.tags.items():
                    declared.media_tags[tag] = python_type or declared.media_tags.get(tag)
            with suppress(*_TOO_MUCH):
                for decorated in decorated_functions(self._modules.load(path), Values(self._names)):
                    if action := self._function_action(decorated):
                        declared.actions.setdefault(action.name, []).append(action)
        return self._declared[path]

    def registrations(self, path: str) -> list[Registration]:
        if path not in self._registrations:
            try:
                found = list(registrations(self._modules.load(path), self._names))
            except _TOO_MUCH:
                found = [Registration(None, handled=True)]
            self._registrations[path] = found
        return self._registrations[path]

    def unread_action(self, name: str, paths: Iterable[str]) -> Signature | None:
        """An action that may be declared in text that could not be parsed. It has any ports."""
        unread = [module.path for module in self._modules.loaded() if module.unread]
        origin = self.unread_mention(name, sorted({*paths, *unread}))
        return with_unknown_ports(name, origin) if origin else None

    def unread_mention(self, name: str, paths: Iterable[str]) -> Origin | None:
        """A file in which text that could not be parsed has `name` in quotes or after `def`."""
        mention = re.compile(rf"""["']{re.escape(name)}["']|\bdef\s+{re.escape(name)}\b""")
        modules = map(self._modules.load, paths)
        return next((Origin(m.path) for m in modules if mention.search(m.unread)), None)

    def tagged_classes(self, paths: Iterable[str]) -> dict[str, Code]:
        """The classes of these files that have a tag, and all that are given one from outside."""
        classes = dict(self._assigned_tags().values())
        for path in paths:
            for code, _ in self._modules.load(path).classes.values():
                with suppress(*_TOO_MUCH):
                    if tag := self._tag_of(code):
                        classes.setdefault(tag, code)
        return classes

    def model_at(self, dotted: str) -> Code | None:
        """The pydantic model with that import path, which is a tag for it too."""
        with suppress(*_TOO_MUCH):
            found = self._names.imported(dotted)
            if isinstance(found, Code) and isinstance(found.node, ast.ClassDef):
                record = read_class(found, Values(self._names))
                return found if record.style is Style.MODEL or record.uncertain else None
        return None

    def host_type(self, tag: str, code: Code | None) -> Type:
        if code is None:
            return tagged_type(tag)
        values = Values(self._names)
        try:
            described = read_type(Annotations(values, self._tag_of).schema_of(code))
            members = read_class(code, values).members
        except _TOO_MUCH:
            return replace(tagged_type(tag), origin=code.origin)
        for name in described.fields.keys() & members.keys():
            described.fields[name].origin = members[name].place.origin
        return replace(tagged_type(tag, described), origin=code.origin)

    def _action(self, reader: SchemaReader, call: Code) -> Signature | None:
        with suppress(*_TOO_MUCH):
            return reader.action(call)
        with suppress(*_TOO_MUCH):
            if name := SchemaReader(Values(self._names), self._tag_of).name_of(call):
                return with_unknown_ports(name, call.origin)
        return None

    def _function_action(self, decorated: DecoratedFunction) -> Signature | None:
        values = Values(self._names)
        if (name := decorated.name(values)) is None:
            return None
        try:
            return FunctionReader(values, Annotations(values, self._tag_of)).action(decorated, name)
        except _TOO_MUCH:
            return with_unknown_ports(name, decorated.function.origin)

    def _tag_of(self, code: Code) -> str | None:
        if assigned := self._assigned_tags().get(code.node):
            return assigned[0]
        return declared_tag(code, Values(self._names))

    def _assigned_tags(self) -> dict[ast.AST, tuple[str, Code]]:
        if self._assigned is None:
            self._assigned = {}
            for path in self._tag_assigners():
                for call in self._modules.load(path).calls:
                    with suppress(*_TOO_MUCH):
                        if assigned := _assigned_by(call, Values(self._names)):
                            self._assigned[assigned[1].node] = assigned
        return self._assigned


def _assigned_by(call: Code, values: Values) -> tuple[str, Code] | None:
    if isinstance(call.node, ast.Call) and last_name(call.node.func) in _TAG_SETTERS:
        given = values.arguments(call, ("obj_type", "tag")).entries
        code = values.definition(given.get("obj_type") or given.get("model"))
        tag = values.text(given.get("tag"))
        if tag and code and isinstance(code.node, ast.ClassDef):
            return tag, code
    return None
