"""The ports that a handler takes from its `Action`, itself or in the functions that it calls."""

import ast
from collections.abc import Mapping

from flow_lsp.discovery.callees import Callee, callee_of, returned_by
from flow_lsp.discovery.loops import passes
from flow_lsp.discovery.scopes import Code, Function
from flow_lsp.discovery.sides import PORT_METHODS, Side
from flow_lsp.discovery.values import Values

_MAX_CALLS = 8

_Arguments = Mapping[str, list[Code]]
"""What each parameter of a helper may have been given."""


class HandlerReader:
    def __init__(self, values: Values) -> None:
        self._values = values
        self.keys: list[tuple[Side, Code]] = []
        """The expressions that name a port."""
        self.unread: list[Code] = []
        self.found_any = False

    def read(self, handler: Code) -> None:
        functions = self._functions(handler, _MAX_CALLS)
        for function, parameter in functions:
            self.follow(function, parameter)
        if not functions:
            self.unread.append(handler)

    def _functions(self, handler: Code, levels: int) -> list[tuple[Code, str]]:
        """What may be called with the action, each with the parameter that takes it."""
        values, made = self._values, self._values.definition(handler)
        if made and isinstance(made.node, ast.Lambda):
            return [(made, each.arg) for each in made.node.args.args[:1]]
        as_object = handler.at(ast.Attribute(handler.node, "__call__"))  # type: ignore[arg-type]
        if callee := callee_of(handler, values) or callee_of(as_object, values):
            return [(callee.function, each.arg) for each in callee.parameters()[:1]]
        if not (levels and made and isinstance(made.node, ast.Call)):
            return []
        # A factory returns the handler, and a wrapper is given it.
        maker = callee_of(made.at(made.node.func), values)
        parts = [*map(made.at, made.node.args), *(returned_by(maker.function) if maker else ())]
        return [each for part in parts for each in self._functions(part, levels - 1)]

    def follow(
        self,
        function: Code,
        parameter: str,
        given: _Arguments | None = None,
        callers: tuple[ast.AST, ...] = (),
    ) -> None:
        self.found_any = True
        if function.node in callers or len(callers) > _MAX_CALLS:
            return
        scope = function.scope.module.bodies.get(function.node, function.scope)
        names = {parameter}

        def is_action(node: ast.AST) -> bool:
            return isinstance(node, ast.Name) and node.id in names

        def meant(node: ast.AST) -> list[Code]:
            if given and isinstance(node, ast.Name) and node.id in given:
                return given[node.id]
            return passes(Code(node, scope), self._values)

        for node in ast.walk(function.node):
            match node:
                case ast.Assign(targets=[ast.Name(id=alias)], value=value) if is_action(value):
                    names.add(alias)
                case ast.Subscript(value=owner, slice=key) if is_action(owner):
                    self.keys += ((Side.PORT, each) for each in meant(key))
                case ast.Call(func=ast.Attribute(value=owner, attr=method)) if is_action(owner):
                    keys = [*node.args, *(each.value for each in node.keywords)][:1]
                    if side := PORT_METHODS.get(method):
                        self.keys += ((side, each) for key in keys for each in meant(key))
                case ast.Call() if any(map(is_action, _arguments_of(node))):
                    helper = callee_of(Code(node.func, scope), self._values)
                    passed = _by_parameter(node, helper) if helper else {}
                    arguments = {name: meant(value) for name, value in passed.items()}
                    for name, value in passed.items():
                        if helper and is_action(value):
                            self.follow(helper.function, name, arguments, (*callers, function.node))


def _arguments_of(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(each.value for each in call.keywords)]


def _by_parameter(call: ast.Call, callee: Callee) -> dict[str, ast.expr]:
    assert isinstance(callee.function.node, Function)
    names = (each.arg for each in callee.parameters())
    named = {each.arg: each.value for each in call.keywords if each.arg}
    return dict(zip(names, call.args, strict=False)) | named
