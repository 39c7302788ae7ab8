"""The arguments that a tool's input schema names, wherever in it they stand."""

from typing import Any

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.schema.json_schema.dialects import upgraded
from flow_lsp.schema.json_schema.keywords import Schema, keyword
from flow_lsp.schema.json_schema.references import target_of

_Arguments = tuple[dict[str, Any], list[str]]
"""The schema of each argument, and the names of those that are required."""


def flattened(schema: Schema) -> Schema:
    """One object in the dialect 2020-12, with every argument among its own `properties`."""
    root = upgraded(schema)
    properties, required = _Collector(root).collect(root, MAX_TYPE_DEPTH)
    kept = {key: root[key] for key in ("$defs", "definitions") if key in root}
    unlisted: Schema = {name: {} for name in required if name not in properties}
    return kept | {"type": "object", "properties": properties | unlisted, "required": required}


class _Collector:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._known: dict[int, _Arguments] = {}

    def collect(self, part: object, levels: int) -> _Arguments:
        if not isinstance(part, dict) or not levels:
            return {}, []
        if id(part) not in self._known:
            self._known[id(part)] = {}, []  # What a circle of references finds.
            self._known[id(part)] = self._collect(part, levels - 1)
        return self._known[id(part)]

    def _collect(self, part: Schema, levels: int) -> _Arguments:
        properties = dict(keyword(part, "properties", dict))
        required = [name for name in keyword(part, "required", list) if isinstance(name, str)]
        target = target_of(keyword(part, "$ref", str), self._root)
        for each in (target, *keyword(part, "allOf", list)):
            more, needed = self.collect(each, levels)
            properties |= {name: _both(properties.get(name), one) for name, one in more.items()}
            required += needed
        # An argument of an alternative may be left out, and the server says which go together.
        options: dict[str, list[Any]] = {}
        alternatives = (*keyword(part, "anyOf", list), *keyword(part, "oneOf", list))
        for each in (*alternatives, part.get("then"), part.get("else")):
            for name, one in self.collect(each, levels)[0].items():
                options.setdefault(name, []).append(one)
        for name, found in options.items():
            is_alike = all(one == found[0] for one in found)
            properties.setdefault(name, found[0] if is_alike else {"anyOf": found})
        return properties, list(dict.fromkeys(required))


def _both(first: Any, second: Any) -> Any:
    if not isinstance(first, dict) or not isinstance(second, dict):
        return first if isinstance(first, dict) else second
    shared = (first.keys() & second.keys()) - {"default", "description", "title"}
    if all(first[key] == second[key] for key in shared):
        return second | first
    # The empty schema keeps `read_type` from taking the second for the whole type.
    return first | {"allOf": [*keyword(first, "allOf", list), second, {}]}
