"""Where actions are registered: under which name, in which registry, and with what."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct, field
from msgspec.structs import replace

from flow_lsp.discovery.callees import Callee, callee_of
from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.loops import passes
from flow_lsp.discovery.names import Names
from flow_lsp.discovery.registries import Registry, registry_of
from flow_lsp.discovery.schemas import SchemaReader
from flow_lsp.discovery.scopes import FROM_CALLABLE, REGISTRY_METHODS, Code, Module, last_name
from flow_lsp.discovery.values import TOO_MUCH, Table, Values

REGISTER_PARAMETERS = ("name", "schema", "handler")


class Registration(Struct, frozen=True, eq=False):
    place: Code
    name: str | None
    """None if it is computed, so that this may be any action."""
    registry: ast.AST | None = None
    """As `Registry.node`."""
    handled: bool = True
    """False only if it is certain that no handler is given."""
    confirm: bool = False
    schema: Code | None = None
    function: Callee | None = None
    """With neither this nor `schema`, the action's ports are not known."""
    options: Table = field(default_factory=Table)
    """What `registry.action` is given beside the function."""
    site: Code | None = None
    """The `register(...)`, or what takes the `options`, which may be a bare `registry.action`."""
    library: str = ""
    """Whose rules make ports of the `function`, as `Registry.library`."""
    registered_as: Code | None = None
    """The name that `register` is given, beside what `action_from_callable` made."""
    flow_source: str | None = None
    """The text that `registry.flow` registers under a name of its own."""
    once: bool = False

    @property
    def path(self) -> str:
        return self.place.scope.module.path


def registrations(module: Module, names: Names) -> Iterator[Registration]:
    if ".register" in module.unread or ".action" in module.unread:
        yield Registration(Code(ast.Pass(), module.scope), None)
    decorators = {}
    for function in module.functions:
        for decorator in getattr(function.node, "decorator_list", ()):
            if _method_of(decorator) == "action":
                decorators[decorator] = function
    for decorator, function in decorators.items():
        yield from _in_each_pass(function, names, decorator)
    for call in module.calls:
        if call.node not in decorators and _method_of(call.node) in REGISTRY_METHODS:
            yield from _in_each_pass(call, names)
        elif _method_of(call.node) == "flow":
            with suppress(*TOO_MUCH):
                for each in passes(call, Values(names)):
                    yield from _of_flow(each, Values(names))
    for method in module.registry_methods:
        if method.node not in module.callees and method.node not in decorators:
            with suppress(*TOO_MUCH):
                yield from _passed_on(method, method.node, Values(names))


def _of_flow(call: Code, values: Values) -> Iterator[Registration]:
    """`registry.flow(source, name=...)`. Under its own name, a flow is found by its text."""
    given = values.arguments(call, ("source",)).entries
    match call.node:
        case ast.Call(func=ast.Attribute(value=owner)) if "name" in given:
            registry = registry_of(call.at(owner), values)
            if registry and registry.is_likely and values.constant(given["name"]) is not None:
                name, source = values.text(given["name"]), values.text(given.get("source"))
                yield Registration(
                    call, name, registry.node, registered_as=given["name"], flow_source=source
                )


def _passed_on(place: Code, method: ast.AST, values: Values) -> Iterator[Registration]:
    """A method or decorator that is kept for later, as in `tool = registry.action`."""
    registry = (
        registry_of(place.at(method.value), values) if isinstance(method, ast.Attribute) else None
    )
    if registry and registry.is_likely:
        yield Registration(place, None, registry.node)


def _method_of(node: ast.AST) -> str:
    """The `m` of `x.m`, `x.m(...)` or `x.m(...)(...)`."""
    while isinstance(node, ast.Call):
        node = node.func
    return node.attr if isinstance(node, ast.Attribute) else ""


def _in_each_pass(
    code: Code, names: Names, decorator: ast.expr | None = None
) -> Iterator[Registration]:
    with suppress(*TOO_MUCH):
        for each in passes(code, Values(names)):
            if decorator:
                yield from _of_function(each, each.at(decorator), Table(), Values(names))
            else:
                yield from _of_call(each, Values(names))
        return
    yield Registration(code, None)


def _of_call(call: Code, values: Values) -> Iterator[Registration]:
    if call.node in call.scope.module.callees:
        return  # It makes a decorator, and the call around it applies that.
    match call.node:
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method != "action":
            yield from _of_schema(call, call.at(owner), values)
        case ast.Call(func=callee, args=[given]) if values.text(call.at(given)) is None:
            options = values.arguments(call, ("function",))
            site = call.at(callee) if isinstance(callee, ast.Call) else call
            for each in _of_function(call.at(given), call.at(callee), options, values):
                yield replace(each, site=site)
        case ast.Call(func=callee):
            yield from _passed_on(call, callee, values)


def _of_function(
    given: Code, decorator: Code, more: Table, values: Values
) -> Iterator[Registration]:
    """`decorator` is `registry.action` or `registry.action(...)`."""
    node = decorator.node
    is_called = isinstance(node, ast.Call)
    method = node.func if isinstance(node, ast.Call) else node
    if not isinstance(method, ast.Attribute) or method.attr != "action":
        return
    registry, callee = registry_of(decorator.at(method.value), values), callee_of(given, values)
    if registry is None or not (callee or registry.is_likely):
        return
    options = values.arguments(decorator, ("name",)) if is_called else Table()
    options.update(more)
    name = _name_of(callee, options, values)
    is_unnamed = name is None and not (callee or options.open or "name" in options.entries)
    if is_unnamed and (isinstance(given.node, ast.Attribute) or values.names.external(given)):
        # The name is likely that of the attribute, and may yet be any.
        yield Registration(given, last_name(given.node), registry.node)
    confirm = values.constant(options.entries.get("confirm")) is True
    yield Registration(
        given,
        name,
        registry.node,
        True,
        confirm,
        None,
        callee,
        options,
        decorator,
        registry.library,
        once=values.constant(options.entries.get("once")) is True,
    )


def _name_of(callee: Callee | None, options: Table, values: Values) -> str | None:
    if (written := options.entries.get("name")) and values.constant(written) is not None:
        return values.text(written)
    is_unknown = options.open or callee is None or callee.is_partial
    return None if is_unknown else getattr(callee and callee.function.node, "name", None)


def _of_schema(call: Code, owner: Code, values: Values) -> Iterator[Registration]:
    given = values.arguments(call, REGISTER_PARAMETERS)
    handler, schema = given.entries.get("handler"), given.entries.get("schema")
    written = given.entries.get("name") or given.entries.get("action_name")
    handled = given.open or (handler is not None and values.constant(handler) is not None)
    confirm = values.constant(given.entries.get("confirm")) is True
    once = values.constant(given.entries.get("once")) is True
    registry = registry_of(owner, values)
    node = registry.node if registry else None
    if derived := _from_callable(call, schema, values):
        name = values.text(written) or derived.name
        facts = {"registry": node, "handled": handled, "confirm": confirm, "once": once}
        yield replace(derived, name=name, registered_as=written, **facts)
    elif name := SchemaReader(values, lambda _: None).name_of(schema):
        made = values.definition(schema)
        yield Registration(call, name, node, handled, confirm, made, site=call, once=once)
    elif registry and _takes_actions(registry, schema, given):
        first = registry_of(written, values) if written else None
        if not (first and first.is_likely):  # That is `plan.register(registry, name)`.
            yield Registration(call, values.text(written), node, handled, confirm, once=once)


def _from_callable(call: Code, schema: Code | None, values: Values) -> Registration | None:
    """What a `register` is given, if `action_from_callable` made it."""
    found = values.definition(schema)
    match call.node, found and found.node:
        case ast.Call(args=[_, ast.Starred(value=pair)]), _:
            made = values.definition(call.at(pair))
        case _, ast.Subscript(value=pair, slice=ast.Constant(value=0)) if found:
            made = values.definition(found.at(pair))
        case _:
            return None
    dotted = (values.callee(made) if made else None) or ""
    library = dotted.partition(".")[0]
    if not (made and library in SCHEMA_LIBRARIES and dotted.endswith(f".{FROM_CALLABLE}")):
        return None
    options = values.arguments(made, ("fn",))
    function = options.entries.get("fn")
    callee = callee_of(function, values) if function else None
    name = _name_of(callee, options, values)
    return Registration(call, name, function=callee, options=options, site=made, library=library)


def _takes_actions(registry: Registry, schema: Code | None, given: Table) -> bool:
    """Tells our `register` from the many others, such as `site.register(Order, OrderAdmin)`."""
    if schema is None:
        return given.open
    return registry.is_likely or "handler" in given.entries
