"""A statement in a loop over a literal, once for each pass."""

import ast
from collections.abc import Iterator

from flow_lsp.discovery.scopes import Code, Function, Scope, unpacked
from flow_lsp.discovery.values import Values

_MAX_PASSES = 2000
_COPIES = frozenset(
    f"builtins.{name}" for name in ("list", "tuple", "set", "frozenset", "sorted", "reversed")
)


def passes(code: Code, values: Values) -> list[Code]:
    """The same syntax in a scope for each pass. The names of any other loop stay unknown."""
    scopes = [code.scope]
    for loop, body in code.scope.module.loops_around(code):
        inner = [each for scope in scopes for each in _unrolled(loop, body, scope, values)]
        scopes = inner if len(inner) <= _MAX_PASSES else scopes
    return [Code(code.node, scope) for scope in scopes]


def _unrolled(
    loop: ast.For | ast.comprehension, body: list[ast.stmt], outer: Scope, values: Values
) -> Iterator[Scope]:
    items = _items(Code(loop.iter, outer), values)
    if items is None:
        yield outer
    for item in items or ():
        scope = Scope(outer.module, outer)
        _bind(loop.target, item, scope, values)
        for statement in body:
            _bind_again(statement, scope)
        yield scope


def _bind(target: ast.expr, item: Code | list[Code], scope: Scope, values: Values) -> None:
    if isinstance(target, ast.Name) and isinstance(item, Code):
        scope.bind(target.id, item)
    elif isinstance(target, ast.Tuple | ast.List):
        parts = item if isinstance(item, list) else _items(item, values)
        if parts is not None and len(parts) == len(target.elts):
            for name, part in zip(target.elts, parts, strict=True):
                _bind(name, part, scope, values)


def _bind_again(statement: ast.AST, scope: Scope) -> None:
    """Give a pass its own bindings for what the body assigns, which may use the loop's names."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            scope.bind(name, Code(value, scope))
        case ast.Assign(targets=[target], value=value) if parts := unpacked(target, value):
            for name, part in parts.items():
                scope.bind(name, Code(part, scope))
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            scope.bind(name, Code(value, scope))
        case ast.Name(id=name, ctx=ast.Store()):
            scope.bind(name, None)
        case _ if isinstance(statement, Function):
            scope.bind(statement.name, Code(statement, scope))
        case _ if not isinstance(statement, ast.For | ast.ClassDef | ast.comprehension):
            for child in ast.iter_child_nodes(statement):
                _bind_again(child, scope)


def _items(written: Code, values: Values) -> list[Code | list[Code]] | None:
    """What a loop over this goes through, where a list is a pair. None if we cannot tell."""
    if (code := values.definition(written)) is None or code.altered:
        return None
    match code.node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            parts: list[list[Code | list[Code]] | None] = [
                _items(code.at(item.value), values)
                if isinstance(item, ast.Starred)
                else [code.at(item)]
                for item in items
            ]
            return _joined(parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _joined([_items(code.at(left), values), _items(code.at(right), values)])
        case ast.Call(args=[original]) if values.callee(code) in _COPIES:
            return _items(code.at(original), values)
        case ast.Call(func=ast.Attribute(value=table, attr="items" | "keys" | "values" as part)):
            return _entries(code.at(table), part, values)
    return _entries(code, "keys", values)


def _joined(parts: list[list[Code | list[Code]] | None]) -> list[Code | list[Code]] | None:
    if None in parts or sum(len(part or ()) for part in parts) > _MAX_PASSES:
        return None
    return [item for part in parts for item in part or ()]


def _entries(written: Code, part: str, values: Values) -> list[Code | list[Code]] | None:
    table = values.table(written)
    if table.open:
        return None
    pairs = [[written.at(ast.Constant(key)), value] for key, value in table.entries.items()]
    return [pair if part == "items" else pair[part == "values"] for pair in pairs]
