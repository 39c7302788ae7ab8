"""Which registry an expression is."""

import ast

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.discovery.callees import Callee, callee_of, parameter_of, returned_by
from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.names import External, Meaning
from flow_lsp.discovery.scopes import Code, Function, last_name
from flow_lsp.discovery.values import Values

_CLASS = "ActionRegistry"


class Registry(Struct, frozen=True):
    """Something that is or may be a registry of actions."""

    node: ast.AST | None = None
    """The call that makes it or the parameter that takes it. None if it cannot be followed."""
    is_likely: bool = False
    """Its class, its annotation or its name says so. Otherwise only its use can."""
    library: str = ""
    """`a11` or `flow_lsp`, if its class is known."""
    home: str = ""
    """The file that `node` is in."""


def registry_of(written: Code, values: Values) -> Registry | None:
    """The registry that an expression may be. None if it is surely not, like Django's `admin`."""
    found = _followed(written, values)
    if found and not found.is_likely and "registry" in last_name(written.node).lower():
        return replace(found, is_likely=True)
    return found


def made_by(function: Code, values: Values) -> Registry | None:
    """The registry that a function gives."""
    found = {registry_of(each, values) for each in returned_by(function)}
    return found.pop() if len(found) == 1 else Registry() if any(found) else None


def _argument_for(
    parameter: ast.AST | None, callee: Callee, call: Code, values: Values
) -> Code | None:
    given = values.arguments(call, [each.arg for each in callee.parameters()]).entries
    return given.get(parameter.arg) if isinstance(parameter, ast.arg) else None


def _followed(written: Code, values: Values) -> Registry | None:
    meaning = values.resolve(written)
    if isinstance(meaning, External):
        is_undefined = meaning.library == "builtins"
        is_instance = "registry" in meaning.name.lower() and not meaning.name.endswith("Registry")
        return Registry() if is_undefined or is_instance else None
    if meaning is None:
        if (found := parameter_of(written)) is None:
            return Registry()
        function = found[0]
        if function.scope.is_class and Callee(function).parameters()[:1] == [found[1].node]:
            # `self` is whichever instance, and other classes have a `register` of their own.
            library = _library_of(function.scope.owner, values)
            return Registry(None, True, library) if library else None
        annotation = getattr(found[1].node, "annotation", None)
        is_annotated = annotation is not None and _CLASS in ast.unparse(annotation)
        cls = values.resolve(function.at(annotation)) if annotation and is_annotated else None
        library = _library_of(cls, values) or ""
        return Registry(found[1].node, is_annotated, library, written.scope.module.path)
    if isinstance(meaning, Code) and isinstance(meaning.node, ast.Call):
        return _result_of(meaning, meaning.node, values)
    is_computed = isinstance(meaning, Code) and isinstance(meaning.node, ast.BoolOp | ast.IfExp)
    return Registry() if is_computed else None


def _result_of(code: Code, call: ast.Call, values: Values) -> Registry | None:
    if isinstance(call.func, ast.Attribute) and call.func.attr == "copy":
        original = registry_of(code.at(call.func.value), values)
        return original and replace(original, node=call, home=code.scope.module.path)
    maker = values.resolve(code.at(call.func))
    if library := _library_of(maker, values):
        return Registry(call, True, library, code.scope.module.path)
    if callee := callee_of(code.at(call.func), values):
        result = made_by(callee.function, values)
        given = _argument_for(result.node, callee, code, values) if result else None
        return registry_of(given, values) if given else result
    is_known = isinstance(maker, External) or (
        isinstance(maker, Code) and isinstance(maker.node, ast.ClassDef | Function)
    )
    return None if is_known else Registry()


def _library_of(cls: Meaning, values: Values) -> str | None:
    """Whose `ActionRegistry` a class is or derives from."""
    if isinstance(cls, External):
        return cls.library if cls.library in SCHEMA_LIBRARIES and cls.name == _CLASS else None
    if isinstance(cls, Code) and isinstance(cls.node, ast.ClassDef):
        bases = (_library_of(values.resolve(cls.at(base)), values) for base in cls.node.bases)
        return next(filter(None, bases), None)
    return None
