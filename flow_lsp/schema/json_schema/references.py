"""`$ref`. Only a reference into the same schema is followed, so nothing is ever fetched."""

from itertools import count
from typing import Any
from urllib.parse import unquote

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.schema.json_schema.keywords import Schema

DEFINITIONS = "$defs"
_MAX_EXPANSIONS = 200


def reference_to(name: str) -> Schema:
    """A reference to the definition with this name, which must need no escape."""
    return {"$ref": f"#/{DEFINITIONS}/{name}"}


def as_components(schema: Schema, name: str, prefix: str) -> dict[str, Schema]:
    """A schema and each of its definitions under a name of its own, as OpenAPI has them."""
    own = f"#/{DEFINITIONS}/"

    def moved(node: Any) -> Any:
        if not isinstance(node, dict):
            return list(map(moved, node)) if isinstance(node, list) else node
        copy = {key: moved(item) for key, item in node.items()}
        if isinstance(target := node.get("$ref"), str) and target.startswith(own):
            copy["$ref"] = f"{prefix}{name}.{target.removeprefix(own)}"
        return copy

    definitions = (root := moved(schema)).pop(DEFINITIONS, {})
    return {name: root} | {f"{name}.{key}": each for key, each in definitions.items()}


def target_of(reference: str, root: object) -> object:
    """The part of `root` that a reference points to, or None."""
    from jsonpointer import resolve_pointer

    is_local = reference == "#" or reference.startswith("#/")
    try:
        return resolve_pointer(root, unquote(reference[1:]), None) if is_local else None
    except Exception:  # jsonpointer raises its own errors, and others for a malformed index.
        return None


def inlined(part: object, root: object) -> Any:
    """A copy with each reference replaced by its target. A circle ends in `{}`, which fits all."""
    expansions = count()

    def copy(node: object, outer: tuple[str, ...], levels: int) -> Any:
        if not isinstance(node, list | dict):
            return node
        if not levels:
            return type(node)()
        if isinstance(node, list):
            return [copy(item, outer, levels - 1) for item in node]
        rest = {key: copy(value, outer, levels - 1) for key, value in node.items()}
        if not isinstance(reference := node.get("$ref"), str):
            return rest
        del rest["$ref"]
        is_cut = reference in outer or next(expansions) > _MAX_EXPANSIONS
        target = None if is_cut else copy(target_of(reference, root), (*outer, reference), levels)
        return target | rest if isinstance(target, dict) else rest

    return copy(part, (), MAX_TYPE_DEPTH)
