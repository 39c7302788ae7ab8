"""Tells which terms and streams are constant, and what their value is."""

from msgspec import UNSET

from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph


def constant_of(part: graph.Term | graph.Stream | None) -> Value:
    """The value of a literal, or of a list or object of literals. Otherwise UNSET."""
    if type(part) is graph.Constant:
        return part.value
    if type(part) is graph.Computed:
        return constant_of(part.term)
    if type(part) is graph.ListOf:
        items = [constant_of(item) for item in part.items]
        return UNSET if any(item is UNSET for item in items) else items
    if type(part) is graph.ObjectOf:
        pairs = {key.text if key else None: constant_of(term) for key, term in part.entries}
        return UNSET if any(value is UNSET for value in pairs.values()) else pairs
    return UNSET


def constant_input(call: graph.CallStep, port: str) -> Value:
    """An input's value if it gets just one constant, None if it gets nothing, and else UNSET."""
    writes = call.inputs[port].writes if port in call.inputs else []
    if not writes:
        return None
    return constant_of(writes[0].root.stream) if len(writes) == 1 and writes[0].root else UNSET
