"""One Python module: what each name is bound to, what is changed later, and its calls."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import Struct

from flow_lsp.base.span import Origin
from flow_lsp.discovery.parsing import Parsed

Function = ast.FunctionDef | ast.AsyncFunctionDef
Loop = tuple[ast.For | ast.comprehension, list[ast.stmt]]
"""The head of a loop, and the statements of its body."""

REGISTRY_METHODS = ("action", "register", "register_sync")
FROM_CALLABLE = "action_from_callable"
_CHANGING_METHODS = frozenset(
    {"update", "setdefault", "pop", "popitem", "clear", "append", "extend", "insert", "remove"}
    | {"add", "discard"}
)
_SCOPES = frozenset(
    {ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda}
    | {ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp}
)
_NOTED = frozenset(
    {ast.Call, ast.Attribute, ast.Subscript, ast.Expr, ast.For, ast.arg}
    | {ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal}
)
_PLAIN_FIELDS = ("ctx", "op", "ops", "attr", "arg", "type_comment", "is_async", "conversion")


class Code(Struct, frozen=True):
    """A piece of syntax, and the scope in which its names are looked up."""

    node: ast.AST
    scope: Scope
    altered: bool = False
    """The value was reached through a name that the program mutates."""

    def at(self, node: ast.AST) -> Code:
        return Code(node, self.scope, self.altered)

    @property
    def origin(self) -> Origin:
        module = self.scope.module
        line, offset = getattr(self.node, "lineno", 1), getattr(self.node, "col_offset", 0)
        before = "".join(module.lines[line - 1 : line]).encode(errors="replace")[:offset]
        return Origin(module.path, line, len(before.decode(errors="ignore")) + 1)


class Import(Struct, frozen=True):
    module: str
    level: int = 0
    member: str | None = None
    top_only: bool = False
    """`import a.b` binds `a`."""


Binding = Code | Import | None
"""None is a value that only running the program can tell."""


class Scope:
    def __init__(self, module: Module, parent: Scope | None, owner: Code | None = None) -> None:
        self.module = module
        self.owner = owner
        """The function or class whose body this is."""
        self.is_class: bool = owner is not None and isinstance(owner.node, ast.ClassDef)
        # A scope nested in a class does not see the class's names.
        self.parent: Scope | None = parent.parent if parent and parent.is_class else parent
        self.bindings: dict[str, list[Binding]] = {}

    def bind(self, name: str, binding: Binding) -> None:
        self.bindings.setdefault(name, []).append(binding)

    @property
    def is_in_function(self) -> bool:
        is_body = self.owner is not None and not self.is_class
        return is_body or (self.parent is not None and self.parent.is_in_function)

    def binding(self, name: str) -> Scope:
        """The scope that binds a name as it is seen from here, or else the module's."""
        scope = self
        while scope.parent and name not in scope.bindings:
            scope = scope.parent
        if scope.parent is None:
            self.module.bind_deferred(name)
        return scope


class Module:
    def __init__(self, path: str, parsed: Parsed) -> None:
        self.path = path
        self.lines = parsed.lines
        self.unread = parsed.unread
        self.scope = Scope(self, None)
        self.star_imports: list[Import] = []
        self.calls: list[Code] = []
        self.functions: list[Code] = []
        self.classes: dict[ast.AST, tuple[Code, Scope]] = {}
        """Each class statement, and the scope of its body."""
        self.bodies: dict[ast.AST, Scope] = {}
        """The scope inside each function."""
        self.callees: set[ast.AST] = set()
        """The expressions that are called."""
        self.registry_methods: list[Code] = []
        """Each `x.action` and `x.register`, called or not."""
        self._loops: dict[Scope, list[ast.AST]] = {}
        self.holders: dict[ast.AST, list[str]] = {}
        """The names and attributes to which a call's result is assigned."""
        self.altered: set[str] = set(re.findall(r"(\w+)\s*(?:\[|\.|\|=)", parsed.unread))
        """Names and attributes whose value is changed in place somewhere in the module."""
        self.handed_over: set[str] = set()
        """Names given to a function that is called only for its effects, and so may change them."""
        self._collect(parsed.tree)
        self._parsed = parsed if parsed.deferred else None
        self._asked_for: set[str] = set()
        if parsed.deferred:
            self.altered |= parsed.deferred.altered

    def bind_deferred(self, name: str) -> None:
        """A large file's definitions are parsed only when their name is looked up."""
        if self._parsed and name not in self._asked_for:
            self._asked_for.add(name)
            self._collect(ast.Module(self._parsed.deferred_statements(name), []))
            self.unread = self._parsed.unread

    def loops_around(self, code: Code) -> Iterator[Loop]:
        """The loops of its own scope that hold a piece of syntax, outermost first."""
        for loop in self._loops.get(code.scope, ()):
            if isinstance(loop, ast.For):
                if _start(loop.body[0]) <= _start(code.node) < _end(loop.body[-1]):
                    yield loop, loop.body
            else:
                yield from ((each, []) for each in getattr(loop, "generators", ()))

    def _collect(self, tree: ast.Module) -> None:
        """This visits every node of every file that is read, so it tests by exact type."""
        pending: list[tuple[list[Any], Scope]] = [(tree.body[::-1], self.scope)]
        while pending:
            nodes, scope = pending[-1]
            while nodes:
                node = nodes.pop()
                kind: Any = type(node)
                if kind is ast.Name:
                    if type(node.ctx) is not ast.Load:
                        scope.bind(node.id, None)
                elif kind is ast.Assign or kind is ast.AnnAssign:
                    nodes += self._assign(node, scope)
                elif kind in _SCOPES:
                    pending += self._enter(node, scope)
                    break
                elif fields := _child_fields(kind):
                    if kind in _NOTED:
                        self._note(node, scope)
                    _add_children(node, fields, nodes)
                elif kind.__name__ == "TypeAlias":  # Python 3.11 has no such node.
                    scope.bind(node.name.id, Code(node, scope))
            else:
                pending.pop()

    def _assign(self, node: ast.Assign | ast.AnnAssign, scope: Scope) -> list[ast.expr]:
        """Bind the plain names, and give the parts that remain to be visited."""
        if node.value is None:
            return []
        remaining = [node.value]
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if isinstance(target, ast.Name):
                scope.bind(target.id, Code(node.value, scope))
            elif parts := unpacked(target, node.value):
                for name, part in parts.items():
                    scope.bind(name, Code(part, scope))
            else:
                remaining.append(target)
            if isinstance(node.value, ast.Call):
                self.holders.setdefault(node.value, []).append(last_name(target))
        return remaining

    def _enter(self, node: ast.AST, scope: Scope) -> list[tuple[list[Any], Scope]]:
        """The parts of a node that has a scope of its own, each with its scope, the last first."""
        if not isinstance(node, Function | ast.ClassDef):
            inner = Scope(self, scope)
            self._loops[inner] = [node]
            return [([*ast.iter_child_nodes(node)][::-1], inner)]
        code = Code(node, scope)
        inner = Scope(self, scope, code)
        scope.bind(node.name, code)
        inside: list[ast.AST] = [*node.body]
        if isinstance(node, ast.ClassDef):
            self.classes[node] = code, inner
        else:
            self.functions.append(code)
            self.bodies[node] = inner
            inside.append(node.args)
        return [(inside[::-1], inner), (node.decorator_list[::-1], scope)]

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.asname or alias.name.partition(".")[0]
                scope.bind(name, Import(alias.name, top_only=not alias.asname))
            elif alias.name == "*":
                self.star_imports.append(Import(node.module or "", node.level))
            else:
                imported = Import(node.module or "", node.level, alias.name)
                scope.bind(alias.asname or alias.name, imported)

    def _note(self, node: ast.AST, scope: Scope) -> None:
        match node:
            case ast.Call(func=callee):
                self.calls.append(Code(node, scope))
                self.callees.add(callee)
                if isinstance(callee, ast.Attribute) and callee.attr in _CHANGING_METHODS:
                    self._alter(callee.value)
            case ast.Attribute(ctx=context) | ast.Subscript(ctx=context):
                if not isinstance(context, ast.Load):
                    self._alter(node.value)
                elif last_name(node) in REGISTRY_METHODS:
                    self.registry_methods.append(Code(node, scope))
            case ast.Expr(value=ast.Call() as call) if not last_name(call.func)[:1].isupper():
                self._hand_over(call)
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.For():
                self._loops.setdefault(scope, []).append(node)
            case ast.arg(arg=name):
                scope.bind(name, None)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                outer = scope.parent if isinstance(node, ast.Nonlocal) else None
                for name in names:
                    (outer or self.scope).bind(name, None)

    def _hand_over(self, call: ast.Call) -> None:
        for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
            self.handed_over.add(last_name(argument))
            if last_name(argument) in ("inputs", "outputs"):
                self._alter(argument)

    def _alter(self, node: ast.expr) -> None:
        while isinstance(node, ast.Attribute | ast.Subscript):
            if isinstance(node, ast.Attribute):
                self.altered.add(node.attr)
            node = node.value
        if isinstance(node, ast.Name):
            self.altered.add(node.id)


def unpacked(target: ast.expr, value: ast.expr) -> dict[str, ast.expr]:
    """What `schema, handler = action_from_callable(...)` binds. Other tuples are not followed."""
    match target, value:
        case ast.Tuple(elts=[ast.Name() as schema, ast.Name() as handler]), ast.Call(func=callee):
            if last_name(callee) == FROM_CALLABLE:
                names = enumerate((schema.id, handler.id))
                return {name: ast.Subscript(value, ast.Constant(at)) for at, name in names}
    return {}


@cache
def _child_fields(kind: type) -> tuple[str, ...]:
    """The fields that may hold nodes of interest, the last first. A plain value has none."""
    if kind is ast.Constant or kind.__name__ == "TypeAlias":
        return ()
    return tuple(f for f in reversed(getattr(kind, "_fields", ())) if f not in _PLAIN_FIELDS)


def _add_children(node: ast.AST, fields: tuple[str, ...], nodes: list[Any]) -> None:
    for field in fields:
        if type(child := getattr(node, field)) is list:
            nodes += reversed(child)
        elif child is not None:
            nodes.append(child)


def _start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _end(node: ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


def assigned_to(name: Code) -> Code | None:
    """The expression that a name is given, if it is given just one."""
    if not isinstance(name.node, ast.Name):
        return None
    bindings = name.scope.binding(name.node.id).bindings.get(name.node.id, [])
    return bindings[0] if len(bindings) == 1 and isinstance(bindings[0], Code) else None


def last_name(node: ast.AST) -> str:
    """The `c` of `c` or `a.b.c`, and nothing for any other expression."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""
