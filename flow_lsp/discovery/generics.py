"""Generic classes and aliases. `Page[Order]` is `Page` in a scope where `T` means `Order`."""

import ast

from flow_lsp.discovery.scopes import Code, Scope, last_name
from flow_lsp.discovery.values import Values


def parameters_of(code: Code) -> list[Code]:
    """What stands between the brackets of `X[...]`."""
    if not isinstance(code.node, ast.Subscript):
        return []
    inside = code.node.slice
    return [code.at(part) for part in (inside.elts if isinstance(inside, ast.Tuple) else [inside])]


def specialized(code: Code, values: Values) -> Code | None:
    """The class or alias of the project that `X[...]` names, with its arguments in scope."""
    if not isinstance(code.node, ast.Subscript):
        return None
    if (generic := values.definition(code.at(code.node.value))) is None:
        return None
    scope = Scope(generic.scope.module, None)
    scope.parent = generic.scope
    for name, argument in zip(_variables(generic, values), parameters_of(code), strict=False):
        scope.bind(name, argument)
    return Code(generic.node, scope)


def arguments_of(cls: Code) -> list[Code]:
    """The arguments with which `specialized` gave a class. A plain class has none."""
    if cls.scope is cls.scope.module.classes[cls.node][0].scope:
        return []
    return [each for (each, *_) in cls.scope.bindings.values() if isinstance(each, Code)]


def aliased(code: Code, values: Values) -> Code | None:
    """What `type X = ...` or `TypeAliasType("X", ...)` stands for."""
    node = code.node
    if type(node).__name__ == "TypeAlias":  # Python 3.11 has no such node.
        return code.at(vars(node)["value"])
    if _calls(code, "TypeAliasType", values):
        return values.arguments(code, ("name", "value")).entries.get("value")
    return None


def _variables(generic: Code, values: Values) -> list[str]:
    """The names of the type variables, in the order in which arguments are given."""
    node = generic.node
    if declared := getattr(node, "type_params", None):
        return [each.name for each in declared]
    parts: list[ast.AST] = [node]
    if isinstance(node, ast.ClassDef):
        bases = [base for base in node.bases if isinstance(base, ast.Subscript)]
        parts = [*([base for base in bases if last_name(base.value) == "Generic"] or bases)]
    elif isinstance(node, ast.Call):
        parts = [each.value for each in node.keywords if each.arg == "type_params"]
    names = [each for part in parts for each in ast.walk(part) if isinstance(each, ast.Name)]
    names.sort(key=lambda name: (name.lineno, name.col_offset))
    found = (name.id for name in names if _calls(generic.at(name), "TypeVar", values))
    return list(dict.fromkeys(found))


def _calls(code: Code, function: str, values: Values) -> bool:
    call = values.definition(code)
    return call is not None and (values.callee(call) or "").endswith(f".{function}")
