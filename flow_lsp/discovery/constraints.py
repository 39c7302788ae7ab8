"""The constraints that an annotation states, through pydantic or `annotated_types`."""

import ast
from contextlib import suppress
from datetime import timedelta
from typing import Any

from flow_lsp.discovery.scopes import Code
from flow_lsp.discovery.values import Table, Values
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.python_types import LIMIT_NAMES, limited

_MARKERS = {
    **{name.title(): (name,) for name in ("gt", "ge", "lt", "le")},
    "MultipleOf": ("multiple_of",),
    "MinLen": ("min_length",),
    "MaxLen": ("max_length",),
    "Len": ("min_length", "max_length"),
    "Interval": (),
    "StringConstraints": (),
}
"""What may stand in `Annotated` besides `Field`, with the names of its positional arguments."""
_UNITS = ("days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")


def marker_options(call: Code, values: Values) -> Table | None:
    """The arguments of `Gt(0)` and its like, under the names that `Field` has for them."""
    callee = values.callee(call) or ""
    library, name = callee.partition(".")[0], callee.rpartition(".")[2]
    if (library, name) == ("pydantic", "Strict"):
        given = values.arguments(call, ("strict",)).entries
        return Table({"strict": call.at(ast.Constant(value=True)), **given})
    if library in ("pydantic", "annotated_types") and name in _MARKERS:
        return Table(values.arguments(call, _MARKERS[name]).entries)
    return None


def with_limits(schema: Schema, options: Table, values: Values) -> Schema:
    stated = options.entries.keys() & LIMIT_NAMES
    if not stated:
        return schema
    return limited(schema, {name: _limit(options.entries[name], values) for name in stated})


def _limit(written: Code, values: Values) -> Any:
    call = values.definition(written)
    if call and isinstance(call.node, ast.Call):
        given = values.arguments(call, _UNITS)
        arguments = {name: values.constant(each) for name, each in given.entries.items()}
        with suppress(TypeError, ValueError, OverflowError):
            if values.callee(call) == "datetime.timedelta" and not given.open:
                return timedelta(**arguments)
            if values.callee(call) == "decimal.Decimal":
                return float(*arguments.values())
    return values.constant(written)
