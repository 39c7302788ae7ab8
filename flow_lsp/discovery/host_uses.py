"""Where a Python module names a flow or an action that it runs, or one of their ports.

The module is followed statement by statement, with the set of things that each name may hold.
What comes from another module, or through a parameter, is not known.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from flow_lsp.discovery.host_texts import FileText, Text, text_from_call, text_from_operator
from flow_lsp.discovery.host_values import (
    UNKNOWN,
    Bindings,
    FunctionValue,
    HostUse,
    Imported,
    Items,
    Keys,
    Possible,
    Target,
    TargetKind,
    items_in,
    keys_in,
    targets_in,
    texts_in,
    union,
)
from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.scopes import Function, last_name
from flow_lsp.discovery.sides import PORT_METHODS, Side

RUN_OPTIONS = frozenset({"registry", "headers", "timeout", "node_map", "strict", "run_options"})
"""The keywords of `invoke` and `start` that are no inputs."""

_PASS_ON = ("run", "run_until_complete", "wait_for", "create_task", "ensure_future", "shield")
_TAKE_AN_ACTION = (
    *("make_action", "make_nested", "get_schema"),
    *("get_handler", "is_registered", "unregister"),
)
_GIVE_THE_ACTION = ("run", "call", "wait", "set_id", "set_header")
_FIRST_PARAMETERS = ("source", "path", "name", "action_name", "schema")
_SET_UP = ("", "__init__", "__post_init__", "setUp", "setUpClass", "asyncSetUp", "setup_method")


_KEYED = {
    TargetKind.RUN: Side.OUTPUT,
    TargetKind.OUTPUTS: Side.OUTPUT,
    TargetKind.INPUTS: Side.INPUT,
    TargetKind.ACTION: Side.PORT,
}
_PARTS = {
    (TargetKind.PROGRAM, "main"): TargetKind.PLAN,
    (TargetKind.PROGRAM, "flows"): TargetKind.PROGRAM,
    (TargetKind.PLAN, "schema"): TargetKind.SCHEMA,
    **{(kind, "inputs"): TargetKind.INPUTS for kind in (TargetKind.PLAN, TargetKind.SCHEMA)},
    **{(kind, "outputs"): TargetKind.OUTPUTS for kind in (TargetKind.PLAN, TargetKind.SCHEMA)},
}


def host_uses(tree: ast.Module, path: str) -> list[HostUse]:
    reader = _Reader(path)
    with suppress(RecursionError):
        reader.read(tree)
    return list(reader.uses)


class _Reader:
    def __init__(self, path: str) -> None:
        self.uses: dict[HostUse, None] = {}
        self._path = path
        self._pending: list[FunctionValue] = []
        self._results: dict[Function, Possible] = {}
        self._attributes: dict[tuple[ast.AST | None, str], Possible] = {}
        """What is assigned to `self.name`, by class."""
        self._classes: dict[Function, ast.ClassDef] = {}
        self._class: ast.ClassDef | None = None

    def read(self, tree: ast.Module) -> None:
        scope = Bindings(None)
        scope.bind("__file__", frozenset([Text(os.path.abspath(self._path))]))
        self._block(tree.body, scope)
        for routine in self._pending:
            self._result(routine)

    # Statements

    def _block(self, statements: Sequence[ast.stmt], scope: Bindings) -> None:
        for statement in statements:
            self._statement(statement, scope)

    def _either(self, blocks: Iterable[Sequence[ast.stmt]], scope: Bindings) -> None:
        before, ends = scope.now, []
        for block in blocks:
            scope.now = dict(before)
            self._block(block, scope)
            ends.append(scope.now)
        scope.now = ends.pop()
        for name, values in (pair for end in ends for pair in end.items()):
            if scope.now.get(name) is not values:
                scope.now[name] = union([scope.now.get(name, UNKNOWN), values])

    def _statement(self, node: ast.stmt, scope: Bindings) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                values = self._value(value, scope)
                for target in targets:
                    self._assign(target, values, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._value(value, scope), scope)
            case ast.Import() | ast.ImportFrom():
                _import(node, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._pending.append(routine := FunctionValue(node, scope))
                scope.bind(node.name, frozenset([routine]))
                if self._class:
                    self._classes[node] = self._class
            case ast.ClassDef():
                self._class_body(node, scope)
            case (
                ast.Return(value=ast.expr() as value)
                | ast.Expr(value=ast.Yield(value=ast.expr() as value))
            ):
                scope.returned = union([scope.returned, self._value(value, scope)])
            case ast.If(test=test) | ast.While(test=test):
                self._value(test, scope)
                self._either([node.body, node.orelse], scope)
            case ast.For() | ast.AsyncFor():
                self._loop_head(node.target, node.iter, scope)
                self._either([node.body, node.orelse], scope)
            case ast.With(items=items) | ast.AsyncWith(items=items):
                for item in items:
                    self._assign(item.optional_vars, self._value(item.context_expr, scope), scope)
                self._block(node.body, scope)
            case ast.Try() | ast.TryStar():
                self._block(node.body, scope)
                self._either([node.orelse, *(each.body for each in node.handlers)], scope)
                self._block(node.finalbody, scope)
            case ast.Match(subject=subject, cases=cases):
                matched = self._value(subject, scope)
                for case in cases:
                    self._compared(matched, self._pattern(case.pattern, scope))
                self._either([[], *(case.body for case in cases)], scope)
            case _:
                self._parts(node, scope)

    def _class_body(self, node: ast.ClassDef, scope: Bindings) -> None:
        outer, self._class, body = self._class, node, Bindings(scope)
        # What sets the attributes is read before what uses them.
        self._block(sorted(node.body, key=lambda e: getattr(e, "name", "") not in _SET_UP), body)
        self._class = outer
        self._attributes.update(((node, name), values) for name, values in body.now.items())
        body.ever = {}  # A method does not see the names of its class.

    def _assign(self, target: ast.expr | None, values: Possible, scope: Bindings) -> None:
        match target:
            case ast.Name(id=name):
                scope.bind(name, values)
            case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
                known = self._attributes.get((self._class, name), UNKNOWN)
                self._attributes[self._class, name] = union([known, values])
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                rows = [e.items for e in values if isinstance(e, Items)]
                for n, part in enumerate(parts):
                    self._assign(part, union(r[n] for r in rows if len(r) == len(parts)), scope)
            case ast.expr():
                self._value(target, scope)

    def _loop_head(self, target: ast.expr, source: ast.expr, scope: Bindings) -> None:
        values = self._value(source, scope)
        names = (
            replace(run, kind=TargetKind.OUTPUT_NAME) for run in targets_in(values, TargetKind.RUN)
        )
        pairs: Possible = frozenset(Items((frozenset([name]), UNKNOWN)) for name in names)
        self._assign(target, union([pairs, items_in(values)]), scope)

    def _pattern(self, pattern: ast.pattern, scope: Bindings) -> Possible:
        match pattern:
            case ast.MatchValue(value=value):
                return self._value(value, scope)
            case ast.MatchOr(patterns=patterns):
                return union(self._pattern(each, scope) for each in patterns)
            case ast.MatchMapping(keys=keys):
                return self._keys(keys, scope)
        return UNKNOWN

    def _result(self, routine: FunctionValue) -> Possible:
        """What a function returns. Its body is read once, with nothing known of its arguments."""
        node = routine.node
        if node not in self._results:
            self._results[node], scope = UNKNOWN, Bindings(routine.scope)
            outer, self._class = self._class, self._classes.get(node)
            for name in (each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)):
                outside = scope.look_up(name)
                fixtures = (
                    e for e in outside if isinstance(e, FunctionValue) and _is_fixture(e.node)
                )
                scope.bind(name, union(map(self._result, fixtures)))
            self._block(node.body, scope)
            self._class, self._results[node] = outer, scope.returned
        return self._results[node]

    # Expressions

    def _value(self, node: ast.expr, scope: Bindings) -> Possible:
        match node:
            case ast.Constant(value=str(text)):
                return frozenset([Text(text, node)])
            case ast.JoinedStr():
                self._parts(node, scope)
                return frozenset([Text(None, node)])
            case ast.Name(id=name):
                return scope.look_up(name)
            case ast.Await(value=inner):
                return self._value(inner, scope)
            case ast.NamedExpr(target=target, value=inner):
                self._assign(target, values := self._value(inner, scope), scope)
                return values
            case ast.IfExp(test=test, body=first, orelse=second):
                self._value(test, scope)
                return union(self._value(each, scope) for each in (first, second))
            case ast.BoolOp(values=parts):
                return union(self._value(each, scope) for each in parts)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                return frozenset([Items(tuple(self._value(each, scope) for each in parts))])
            case ast.Dict(keys=keys, values=parts):
                given = zip(keys, [self._value(each, scope) for each in parts], strict=True)
                return union([self._keys(keys, scope), *(each for k, each in given if k is None)])
            case ast.BinOp(left=left, op=operator, right=right):
                sides = (texts_in(self._value(each, scope)) for each in (left, right))
                return union([frozenset(text_from_operator(operator, *sides))])
            case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
                return self._attributes.get((self._class, name), UNKNOWN)
            case ast.Attribute(value=owner, attr=name):
                return _attribute(self._value(owner, scope), name)
            case ast.Subscript(value=owner, slice=key):
                return self._item(self._value(owner, scope), self._value(key, scope))
            case ast.Call():
                return self._call(node, scope)
            case ast.Compare(left=left, ops=[operator], comparators=[right]):
                self._comparison(self._value(left, scope), operator, self._value(right, scope))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node, node.generators, scope)
            case ast.Lambda(args=parameters, body=body):
                inner_scope = _nested(scope)
                for each in (*parameters.posonlyargs, *parameters.args, *parameters.kwonlyargs):
                    inner_scope.bind(each.arg, UNKNOWN)
                self._value(body, inner_scope)
            case ast.Starred(value=inner):
                return items_in(self._value(inner, scope))
            case _:
                self._parts(node, scope)
        return UNKNOWN

    def _parts(self, node: ast.AST, scope: Bindings) -> Possible:
        parts = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        return union([self._value(part, scope) for part in parts])

    def _comprehension(
        self, node: ast.AST, loops: list[ast.comprehension], outer: Bindings
    ) -> Possible:
        scope = _nested(outer)
        for loop in loops:
            self._loop_head(loop.target, loop.iter, scope)
            for condition in loop.ifs:
                self._value(condition, scope)
        return frozenset([Items((self._parts(node, scope),))])

    def _keys(self, keys: Iterable[ast.expr | None], scope: Bindings) -> Possible:
        texts = (text for key in keys if key for text in texts_in(self._value(key, scope)))
        return frozenset([Keys(tuple(texts))])

    def _note(self, target: Target, side: Side, texts: Iterable[Text]) -> None:
        for text in texts:
            if text.value is not None and isinstance(text.node, ast.Constant | ast.keyword):
                self.uses[HostUse(target, side, text.value, text.node)] = None

    def _named(self, kind: TargetKind, source: Text | FileText | None, names: Possible) -> Possible:
        found = {Target(kind, source, text.value): text for text in texts_in(names) if text.value}
        for target, text in found.items():
            self._note(target, Side.ACTION, [text])
        return frozenset(found)

    def _item(self, owners: Possible, keys: Possible) -> Possible:
        for owner in targets_in(owners, *_KEYED):
            self._note(owner, _KEYED[owner.kind], texts_in(keys))
        programs = targets_in(owners, TargetKind.PROGRAM)
        return union(
            [items_in(owners), *(self._named(TargetKind.PLAN, e.source, keys) for e in programs)]
        )

    def _comparison(self, left: Possible, operator: ast.cmpop, right: Possible) -> None:
        if isinstance(operator, ast.In | ast.NotIn):
            self._item(right, left)
            right = items_in(right)
        self._compared(left, right)
        self._compared(right, left)

    def _compared(self, values: Possible, others: Possible) -> None:
        for target in targets_in(values, TargetKind.OUTPUT_NAME):
            self._note(target, Side.OUTPUT, texts_in(others))
        for target in targets_in(values, TargetKind.OUTPUTS):
            self._note(target, Side.OUTPUT, keys_in(others))

    def _call(self, node: ast.Call, scope: Bindings) -> Possible:
        name, callee = last_name(node.func), node.func
        is_method = isinstance(callee, ast.Attribute) and last_name(callee.value) != "self"
        owners = self._parts(callee, scope) if is_method else UNKNOWN
        callees = _attribute(owners, name) if is_method else self._value(callee, scope)
        given = [self._value(each, scope) for each in node.args]
        named = {each: self._value(each.value, scope) for each in node.keywords}
        keyed = (values for each, values in named.items() if each.arg in _FIRST_PARAMETERS)
        first = given[0] if given else next(keyed, UNKNOWN)
        results = [self._result(each) for each in callees if isinstance(each, FunctionValue)]
        results += (_compiled(each, first) for each in callees if isinstance(each, Imported))
        for owner in targets_in(owners, *TargetKind):
            results.append(self._method(owner, name, first, named))
        if name in _TAKE_AN_ACTION:
            kind = TargetKind.SCHEMA if name == "get_schema" else TargetKind.ACTION
            results.append(self._named(kind, None, first))
            results.append(
                frozenset(replace(e, kind=kind) for e in targets_in(first, TargetKind.SCHEMA))
            )
        elif name == "flow" and is_method:
            sources = (each for each in first if isinstance(each, Text | FileText))
            results.append(frozenset(Target(TargetKind.PLAN, source) for source in sources))
        elif name == "ActionSchema":
            results.append(
                frozenset(Target(TargetKind.SCHEMA, None, e.value) for e in texts_in(first))
            )
        elif name == "Action":
            schemas = targets_in(first, TargetKind.SCHEMA)
            results.append(frozenset(replace(each, kind=TargetKind.ACTION) for each in schemas))
        elif name in _PASS_ON:
            results.append(frozenset(each for each in first if isinstance(each, Target | Items)))
        elif name == "gather":
            results.append(frozenset([Items(tuple(given))]))
        elif name == "dict":
            results.append(first | {Keys(tuple(Text(e.arg, e) for e in named if e.arg))})
        elif name == "assertEqual" and len(given) > 1:
            self._compared(given[0], given[1])
        files = [each for each in owners if isinstance(each, FileText)]
        made = text_from_call(name, [*texts_in(owners), *files], [texts_in(each) for each in given])
        return union([*results, frozenset(made)])

    def _method(
        self, owner: Target, name: str, first: Possible, named: dict[ast.keyword, Possible]
    ) -> Possible:
        match owner.kind, name:
            case _, "get" | "pop":
                return self._item(frozenset([owner]), first)
            case TargetKind.PLAN, "invoke" | "start":
                keywords = (Text(each.arg, each) for each in named if each.arg not in RUN_OPTIONS)
                spread = (values for each, values in named.items() if each.arg in (None, "inputs"))
                self._note(owner, Side.INPUT, [*keywords, *keys_in(union([first, *spread]))])
                return frozenset(
                    [replace(owner, kind=TargetKind.RUN if name == "start" else TargetKind.OUTPUTS)]
                )
            case TargetKind.RUN, "outputs":
                return frozenset([replace(owner, kind=TargetKind.OUTPUTS)])
            case TargetKind.PROGRAM, "register_all":
                return frozenset([owner])
            case TargetKind.ACTION, _ if name in PORT_METHODS:
                self._note(owner, PORT_METHODS[name], texts_in(first))
            case TargetKind.ACTION, _ if name in _GIVE_THE_ACTION or name.startswith("bind_"):
                return frozenset([owner])
        return UNKNOWN


def _nested(scope: Bindings) -> Bindings:
    """The scope of an expression, which sees the names around it as they are now."""
    inner = Bindings(scope.parent)
    inner.now = dict(scope.now)
    return inner


def _import(node: ast.Import | ast.ImportFrom, scope: Bindings) -> None:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            dotted = f"{'.' * node.level}{node.module or ''}.{alias.name}"
        else:
            dotted = alias.name if alias.asname else alias.name.partition(".")[0]
        name = alias.asname or alias.name.partition(".")[0]
        is_ours = dotted.partition(".")[0] in SCHEMA_LIBRARIES
        scope.bind(name, frozenset([Imported(dotted)]) if is_ours else UNKNOWN)


def _attribute(owners: Possible, name: str) -> Possible:
    found: list[Text | Target | Imported] = []
    for owner in owners:
        if isinstance(owner, Imported):
            found.append(Imported(f"{owner.dotted}.{name}"))
        elif isinstance(owner, Target) and (owner.kind, name) in _PARTS:
            found.append(replace(owner, kind=_PARTS[owner.kind, name]))
        elif isinstance(owner, Text) and owner.value and name == "parent":
            found.append(Text(os.path.dirname(owner.value)))
    return frozenset(found)


def _compiled(function: Imported, first: Possible) -> Possible:
    """The program that a function of the module `flow` gives."""
    name = function.dotted.partition(".")[2]
    sources: list[Text | FileText] = []
    if name in ("flow.loads", "flow.register"):
        sources += (each for each in first if isinstance(each, Text | FileText))
    elif name == "flow.load":
        sources += (FileText(each.value) for each in texts_in(first) if each.value)
    return frozenset(Target(TargetKind.PROGRAM, source) for source in sources)


def _is_fixture(function: Function) -> bool:
    return any("fixture" in ast.unparse(each) for each in function.decorator_list)
