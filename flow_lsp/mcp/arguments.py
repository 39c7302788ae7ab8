"""The arguments that a tool's input schema names, wherever in it they stand."""

import json
from typing import Any

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.base.wording import quoted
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


def alternatives_in(schema: Schema) -> str:
    """Says which arguments go together. Providers refuse `oneOf` at the top of a tool's schema."""
    root, sentences = upgraded(schema), []
    collector = _Collector(root)
    for name, how_many in (("oneOf", "exactly"), ("anyOf", "at least")):
        groups = [collector.collect(each, MAX_TYPE_DEPTH) for each in keyword(root, name, list)]
        if len(groups) > 1 and all(required for _, required in groups):
            spelt = "; ".join(_spelt(*group) for group in groups)
            sentences.append(f"Give {how_many} one of these sets of arguments: {spelt}.")
    return " ".join(sentences)


def _spelt(properties: dict[str, Any], required: list[str]) -> str:
    def argument(name: str) -> str:
        match properties.get(name):
            case {"const": value} | {"enum": [value]}:
                return f"{quoted(name)} = {json.dumps(value, ensure_ascii=False)}"
        return quoted(name)

    return ", ".join(map(argument, required))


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
        for choice in filter(None, (keyword(part, "anyOf", list), keyword(part, "oneOf", list))):
            first, *others = (self.collect(each, levels)[1] for each in choice)
            required += [name for name in first if all(name in other for other in others)]
        # Any other argument of an alternative may be left out. The server checks the combination.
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
