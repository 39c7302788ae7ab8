"""Where actions are registered, which tells whether one has a handler."""

import ast
from collections.abc import Iterator

from msgspec import Struct

from flow_lsp.discovery.functions import decorated_functions
from flow_lsp.discovery.names import Names
from flow_lsp.discovery.schemas import SchemaReader
from flow_lsp.discovery.scopes import Code, Module, last_name
from flow_lsp.discovery.values import Values

_METHODS = ("register", "register_sync")
_PARAMETERS = ("name", "schema", "handler")


class Registration(Struct, frozen=True):
    name: str | None
    """None if it is computed, so that this may be any action."""
    handled: bool
    """False only if it is certain that no handler is given."""
    confirm: bool = False


def registrations(module: Module, names: Names) -> Iterator[Registration]:
    if ".register" in module.unread or ".action" in module.unread:
        yield Registration(None, handled=True)
    for call in module.calls:
        callee = call.node.func if isinstance(call.node, ast.Call) else call.node
        if last_name(callee) in _METHODS and (found := _registered(call, Values(names))):
            yield found
    for decorated in decorated_functions(module, Values(names)):
        yield Registration(decorated.name(Values(names)), handled=True)


def _registered(call: Code, values: Values) -> Registration | None:
    given = values.arguments(call, _PARAMETERS)
    handler = given.entries.get("handler")
    handled = given.open or (handler is not None and values.constant(handler) is not None)
    if name := SchemaReader(values, lambda _: None).name_of(given.entries.get("schema")):
        return Registration(name, handled, values.constant(given.entries.get("confirm")) is True)
    written = given.entries.get("name") or given.entries.get("action_name")
    # This may be the `register` of another library, so it never proves a handler missing.
    return Registration(values.text(written), handled=True) if handled else None
