"""How a module passes registries around, and where it fills one in a way that we cannot read."""

import ast
import sys
from contextlib import suppress

from msgspec import Struct

from flow_lsp.base.span import Origin
from flow_lsp.discovery.callees import callee_of, constructor_of
from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.loops import passes
from flow_lsp.discovery.modules import Modules
from flow_lsp.discovery.names import External, Names
from flow_lsp.discovery.registrations import Registration
from flow_lsp.discovery.registries import Registry, registry_of
from flow_lsp.discovery.scopes import Code, Function, Import, Module, last_name
from flow_lsp.discovery.values import TOO_MUCH, Values

_HARMLESS_LIBRARIES = sys.stdlib_module_names | {"pydantic", "pytest"}
_ONLY_USING = ("register_all", "invoke", "start", "bind_registry")
"""Methods that take a registry and add nothing to it but flows, which are found by themselves."""
_ADDING_VERBS = ("register", "install", "add", "attach", "mount", "connect_mcp")
_ADDING_STANDARD_ACTIONS = (
    "register_standard_actions",
    "register_flow_tools",
    "register_model_steps",
)


class RegistryGap(Struct, frozen=True):
    """A place that may register any action."""

    origin: Origin
    cause: str
    registry: ast.AST | None = None


class Wiring(Struct):
    includes: list[tuple[ast.AST | None, ast.AST | None]] = []
    """Pairs of registries, as `Registry.node`. The first gets the actions of the second."""
    used: set[ast.AST] = set()
    """The registries that the module imports by that word, or gives to a function."""
    homes: dict[ast.AST | None, str] = {}
    """The file of each registry above."""
    gaps: list[RegistryGap] = []
    renamed_flows: list[Registration] = []


class WiringReader:
    def __init__(self, module: Module, modules: Modules, names: Names) -> None:
        self._module = module
        self._modules = modules
        self._names = names
        self._wiring = Wiring()

    def read(self) -> Wiring:
        module = self._module
        for name, bindings in list(module.scope.bindings.items()):
            if "registry" in name.lower() and not name.endswith("Registry"):
                with suppress(*TOO_MUCH):
                    is_imported = isinstance(bindings[0], Import)
                    self._note_global(Code(ast.Name(name), module.scope), is_imported)
        for call in filter(_may_pass_registry, module.calls):
            with suppress(*TOO_MUCH):
                for each in passes(call, Values(self._names)):
                    self._note_call(each, Values(self._names))
        return self._wiring

    def _registry(self, written: Code, values: Values) -> Registry | None:
        if (found := registry_of(written, values)) and found.node:
            self._wiring.homes[found.node] = found.home
        return found

    def _note_global(self, name: Code, is_imported: bool) -> None:
        values = Values(self._names)
        if is_imported and (registry := self._registry(name, values)) and registry.node:
            self._wiring.used.add(registry.node)
        source = values.resolve(name)
        if isinstance(source, Code) and isinstance(source.node, ast.Call):
            source = values.resolve(source.at(source.node.func))
        is_foreign = isinstance(source, External) and source.library not in (
            _HARMLESS_LIBRARIES | SCHEMA_LIBRARIES
        )
        if (
            isinstance(source, External)
            and is_foreign
            and not self._modules.is_installed(source.library)
        ):
            cause = f"takes a registry from `{source.library}`, which is not installed"
            self._wiring.gaps.append(RegistryGap(Origin(self._module.path, 0), cause))

    def _note_call(self, code: Code, values: Values) -> None:
        call = code.node
        assert isinstance(call, ast.Call)
        if isinstance(call.func, ast.Attribute) and call.func.attr in ("copy", "update"):
            owner = self._registry(code.at(call.func.value), values)
            if owner and owner.is_likely:
                self._note_merge(code, call, owner, values)
                return
        arguments = [*enumerate(call.args), *((each.arg, each.value) for each in call.keywords)]
        for key, argument in arguments:
            if _may_be_registry(argument):
                registry = self._registry(code.at(argument), values)
                if registry and registry.is_likely:
                    self._wiring.used.update(filter(None, [registry.node]))
                    self._note_handover(code, call, key, registry, values)

    def _note_merge(self, code: Code, call: ast.Call, owner: Registry, values: Values) -> None:
        if last_name(call.func) == "copy":
            self._wiring.includes.append((call, owner.node))
        elif call.args and not isinstance(call.args[0], ast.Dict | ast.DictComp):
            other = self._registry(code.at(call.args[0]), values)
            self._wiring.includes.append((owner.node, other.node if other else None))
            if not (other and other.node):
                self._add_gap(code, "adds a registry that could not be followed", owner)

    def _note_handover(
        self, code: Code, call: ast.Call, key: int | str | None, registry: Registry, values: Values
    ) -> None:
        function = code.at(call.func)
        target = values.definition(function)
        is_class = target is not None and isinstance(target.node, ast.ClassDef)
        callee = (
            constructor_of(target, values) if target and is_class else callee_of(function, values)
        )
        if callee and isinstance(callee.function.node, Function):
            positional = callee.parameters()
            for at, parameter in enumerate([*positional, *callee.function.node.args.kwonlyargs]):
                if key == parameter.arg or (key == at and at < len(positional)):
                    self._wiring.includes.append((registry.node, parameter))
                    self._wiring.homes[parameter] = callee.function.scope.module.path
            return
        name, library = last_name(call.func), self._library_behind(function, values)
        if is_class or name in _ONLY_USING or library in _HARMLESS_LIBRARIES:
            return
        if library in SCHEMA_LIBRARIES and name == "register":
            # `plan.register(registry, name)` adds a flow under another name.
            renamed = values.arguments(code, ("registry", "name")).entries.get("name")
            if renamed and key in (0, "registry") and values.constant(renamed) is not None:
                found = Registration(code, values.text(renamed), registry.node)
                self._wiring.renamed_flows.append(found)
        elif library not in SCHEMA_LIBRARIES or (
            name.startswith(_ADDING_VERBS) and name not in _ADDING_STANDARD_ACTIONS
        ):
            self._add_gap(code, f"gives a registry to `{name or 'a function'}`", registry)

    def _library_behind(self, code: Code, values: Values) -> str | None:
        """The library with which a chain such as `flow.load(path)["main"].register` starts."""
        meaning = values.resolve(code)
        if isinstance(meaning, External):
            return meaning.library
        code = meaning if isinstance(meaning, Code) else code
        match code.node:
            case ast.Call(func=inner) | ast.Attribute(value=inner) | ast.Subscript(value=inner):
                return self._library_behind(code.at(inner), values)
        return None

    def _add_gap(self, call: Code, cause: str, registry: Registry) -> None:
        self._wiring.gaps.append(RegistryGap(call.origin, cause, registry.node))


def may_register_flow(call: Code) -> bool:
    """Whether a call looks like `plan.register(registry, name)`."""
    match call.node:
        case ast.Call(func=ast.Attribute(attr="register"), args=given, keywords=named):
            return len(given) + len(named) == 2 and all(map(_may_be_registry, given[:1]))
    return False


def _may_pass_registry(call: Code) -> bool:
    assert isinstance(call.node, ast.Call)
    arguments = (*call.node.args, *(each.value for each in call.node.keywords))
    return last_name(call.node.func) in ("copy", "update") or any(map(_may_be_registry, arguments))


def _may_be_registry(node: ast.expr) -> bool:
    """Whether it looks like one. Following every argument would parse most of a project."""
    name = last_name(node.func if isinstance(node, ast.Call) else node).lower()
    return isinstance(node, ast.Name) or "registry" in name or name in ("copy", "actions")
