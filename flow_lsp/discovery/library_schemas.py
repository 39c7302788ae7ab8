"""The schemas that `flow_lsp` and `a11` export, from which a project's own may take ports."""

import ast

from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.names import External, Meaning, Names
from flow_lsp.discovery.scopes import Code
from flow_lsp.schema.signature import PortSignature, Signature
from flow_lsp.schema.standard import standard_catalogue

_SIDES = ("inputs", "outputs", "headers")
_SUFFIX = "_SCHEMA"
_MAX_REEXPORTS = 5


class StandardSchema(ast.expr):
    """Stands in the syntax for the schema of a standard action."""

    action: Signature


class StandardPort(ast.expr):
    """Stands in the syntax for one of its ports or headers."""

    port: PortSignature


def library_meaning(external: External, user: Code, names: Names) -> Meaning:
    """A library's `X_SCHEMA` or an attribute of one, as syntax. Anything else is itself."""
    if external.library not in SCHEMA_LIBRARIES or _SUFFIX not in external.dotted:
        return external
    module, _, rest = external.dotted.partition(_SUFFIX)
    name, attribute = module.rpartition(".")[2].lower(), rest.removeprefix(".")
    standard = standard_catalogue().actions
    action = standard.get(name) or standard.get(name.replace("_", "-"))
    if action is None:
        return _in_installed_source(external, names)
    if rest:
        return user.at(part) if (part := parts_of(action).get(attribute)) else external
    schema = StandardSchema()
    schema.action = action
    return user.at(schema)


def parts_of(action: Signature) -> dict[str, ast.expr]:
    """The arguments with which `ActionSchema` would make this action's schema."""
    parts: dict[str, ast.expr] = {
        "name": ast.Constant(action.name),
        "description": ast.Constant(action.description),
    }
    for side in _SIDES:
        ports: dict[str, PortSignature] = getattr(action, side)
        parts[side] = ast.Dict([*map(ast.Constant, ports)], [*map(_node_of, ports.values())])
    return parts


def _node_of(port: PortSignature) -> ast.expr:
    node = StandardPort()
    node.port = port
    return node


def _in_installed_source(external: External, names: Names) -> Meaning:
    meaning: Meaning = external
    for _ in range(_MAX_REEXPORTS):
        if isinstance(meaning, External):
            meaning = names.in_library(meaning)
    return meaning if isinstance(meaning, Code) else external
