"""The function behind an expression: a plain one, a bound method or a partial."""

import ast
from collections.abc import Iterator

from msgspec import Struct

from flow_lsp.discovery.scopes import Code, Function, Scope, assigned_to
from flow_lsp.discovery.values import Values


class Callee(Struct, frozen=True):
    function: Code
    skipped: int = 0
    """How many of its first parameters are already given, as `self` is."""
    bound: frozenset[str] = frozenset()
    """The parameters that a partial gives by name."""
    is_partial: bool = False

    def parameters(self) -> list[ast.arg]:
        """The parameters that a caller can still give by position."""
        assert isinstance(self.function.node, Function)
        arguments = self.function.node.args
        return [*arguments.posonlyargs, *arguments.args][self.skipped :]


def callee_of(written: Code, values: Values) -> Callee | None:
    found = values.definition(written)
    if found and isinstance(found.node, Function):
        return Callee(found, _is_decorated(found.node, "classmethod"))
    if found and isinstance(found.node, ast.Call):
        return _made_by_call(found, found.node, values)
    if isinstance(written.node, ast.Attribute):
        return _method(written.at(written.node.value), written.node.attr, values)
    # `Names` does not follow a name that stands for a bound method.
    if given := assigned_to(written):
        values.resolve(given)  # Counts a step, which ends a circle of names.
        return callee_of(given, values)
    return None


def constructor_of(cls: Code, values: Values) -> Callee | None:
    found = _member(cls, "__init__", values)
    return Callee(found, 1) if found else None


def parameter_of(written: Code) -> tuple[Code, Code] | None:
    """The function and the parameter that a name stands for, if it is never assigned."""
    if not isinstance(written.node, ast.Name):
        return None
    scope = written.scope.binding(written.node.id)
    function = scope.owner
    if function and isinstance(function.node, Function):
        arguments = function.node.args
        for parameter in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
            if parameter.arg == written.node.id and len(scope.bindings[parameter.arg]) == 1:
                return function, function.at(parameter)
    return None


def returned_by(function: Code) -> Iterator[Code]:
    """What a function returns, or yields as a context manager or a fixture does."""
    body = function.scope.module.bodies[function.node]
    pending = list(ast.iter_child_nodes(function.node))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Return | ast.Yield) and node.value:
            yield Code(node.value, body)
        elif not isinstance(node, Function | ast.Lambda | ast.ClassDef):
            pending += ast.iter_child_nodes(node)


def inlined(call: Code, values: Values) -> Code | None:
    """What a call gives, if its function only assigns names and then returns."""
    function = (
        values.definition(call.at(call.node.func)) if isinstance(call.node, ast.Call) else None
    )
    if not (function and isinstance(node := function.node, ast.FunctionDef)) or node.decorator_list:
        return None
    *statements, last = node.body[ast.get_docstring(node, clean=False) is not None :] or node.body
    if not (isinstance(last, ast.Return) and last.value):
        return None
    scope, declared = Scope(function.scope.module, function.scope), node.args
    positional = [each.arg for each in (*declared.posonlyargs, *declared.args)]
    defaults = dict(zip(reversed(positional), reversed(declared.defaults), strict=False))
    defaults |= {
        p.arg: d for p, d in zip(declared.kwonlyargs, declared.kw_defaults, strict=True) if d
    }
    given = values.arguments(call, positional)
    for name in (*positional, *(each.arg for each in declared.kwonlyargs)):
        default = function.at(defaults[name]) if name in defaults and not given.open else None
        scope.bind(name, given.entries.get(name) or default)
    for rest in filter(None, (declared.vararg, declared.kwarg)):
        scope.bind(rest.arg, None)
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                scope.bind(name, Code(value, scope))
            case _:
                return None
    return Code(last.value, scope)


def _made_by_call(code: Code, call: ast.Call, values: Values) -> Callee | None:
    maker = values.callee(code)
    if not call.args or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    first = code.at(call.args[0])
    if maker == "builtins.getattr" and len(call.args) == 2:
        name = values.text(code.at(call.args[1]))
        member = ast.Attribute(call.args[0], name) if name else None
        return callee_of(code.at(member), values) if member else None
    if maker == "functools.partial" and (inner := callee_of(first, values)):
        named = values.keywords(code, call)
        skipped, bound = inner.skipped + len(call.args) - 1, inner.bound.union(named.entries)
        return None if named.open else Callee(inner.function, skipped, bound, is_partial=True)
    return None


def _method(owner: Code, name: str, values: Values) -> Callee | None:
    cls = values.definition(owner)
    is_instance = not (cls and isinstance(cls.node, ast.ClassDef))
    if is_instance:
        cls = _class_of(owner, values)
    method = _member(cls, name, values) if cls else None
    if method is None or not isinstance(method.node, Function):
        return None
    if _is_decorated(method.node, "property") or _is_decorated(method.node, "cached_property"):
        return None
    is_bound = is_instance or _is_decorated(method.node, "classmethod")
    return Callee(method, is_bound and not _is_decorated(method.node, "staticmethod"))


def _class_of(instance: Code, values: Values) -> Code | None:
    """The class of `Shop()`, `self`, `shop: Shop`, or a call with a declared result."""
    if found := parameter_of(instance):
        function, parameter = found
        if annotation := getattr(parameter.node, "annotation", None):
            return _as_class(function.at(annotation), values)
        is_first = Callee(function).parameters()[:1] == [parameter.node]
        return function.scope.owner if is_first and function.scope.is_class else None
    made = values.definition(instance)
    if made is None or not isinstance(made.node, ast.Call):
        return None
    maker = values.definition(made.at(made.node.func))
    if maker and isinstance(maker.node, Function) and maker.node.returns:
        return _as_class(maker.at(maker.node.returns), values)
    return maker if maker and isinstance(maker.node, ast.ClassDef) else None


def _as_class(annotation: Code, values: Values) -> Code | None:
    if isinstance(annotation.node, ast.Constant) and isinstance(annotation.node.value, str):
        annotation = annotation.at(ast.Name(annotation.node.value))
    found = values.definition(annotation)
    return found if found and isinstance(found.node, ast.ClassDef) else None


def _member(cls: Code, name: str, values: Values) -> Code | None:
    """A function of a class or of one of its bases."""
    found = values.names.member(cls, name)
    if isinstance(found, Code):
        return found if isinstance(found.node, Function) else None
    bases = (_as_class(cls.at(base), values) for base in getattr(cls.node, "bases", ()))
    return next(filter(None, (_member(base, name, values) for base in bases if base)), None)


def _is_decorated(function: Function, name: str) -> bool:
    return any(getattr(decorator, "id", "") == name for decorator in function.decorator_list)
