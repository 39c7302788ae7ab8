"""The JSON Schema of a tool, cut into one self-contained schema for each port."""

from typing import Any
from urllib.parse import unquote

from flow_lsp.schema.python_types import Schema

_DEFINITIONS = ("$defs", "definitions")
_LITERALS = ("const", "default", "enum", "examples")


def standing_alone(part: Any, root: Schema) -> Schema:
    """A copy of a part of `root`, with all that it refers to under a `$defs` of its own."""
    names: dict[str, str] = {}
    definitions: dict[str, Any] = {}

    def copied(node: Any, *, holds_names: bool = False) -> Any:
        if isinstance(node, list):
            return [copied(item) for item in node]
        if not isinstance(node, dict):
            return node
        if holds_names:
            return {name: copied(member) for name, member in node.items()}
        copy = {
            key: value if key in _LITERALS else copied(value, holds_names=key == "properties")
            for key, value in node.items()
            if key not in (*_DEFINITIONS, "$id", "$schema")
        }
        if (reference := copy.pop("$ref", None)) and (target := _pointed_at(reference, root)):
            if reference not in names:
                name = names[reference] = f"Part{len(names) + 1}"
                definitions[name] = copied(target)
            copy["$ref"] = f"#/$defs/{names[reference]}"
        return copy

    schema: Schema = copied(part) if isinstance(part, dict) else {}
    return schema | {"$defs": definitions} if definitions else schema


def items_of(part: Schema) -> Schema | None:
    """The schema of the items, if the part is an array of like things, or that or null."""
    options = [option for option in members(part, "anyOf", list) if option != {"type": "null"}]
    array = options[0] if len(options) == 1 and isinstance(options[0], dict) else part
    kinds, items = array.get("type"), array.get("items", {})
    is_array = kinds in ("array", ["array", "null"], ["null", "array"])
    return items if is_array and isinstance(items, dict) and "prefixItems" not in array else None


def members(schema: Schema, keyword: str, kind: type) -> Any:
    """A keyword's value, or an empty one if a server sent something else."""
    value = schema.get(keyword)
    return value if isinstance(value, kind) else kind()


def _pointed_at(reference: object, root: Schema) -> Schema | None:
    """None for whatever lies outside the schema, which is never fetched."""
    origin, *steps = str(reference).split("/")
    target: Any = root if origin == "#" else None
    for step in steps:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        target = target.get(key) if isinstance(target, dict) else None
    return target if isinstance(target, dict) else None
