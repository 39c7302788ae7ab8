"""How a provider is asked for JSON: held to a schema where it can carry that, or else shown it."""

from dataclasses import replace
from typing import Any

from pydantic_ai.exceptions import ModelRequestRejectedError, UserError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from flow_lsp.llm.config import Config
from flow_lsp.llm.providers.endpoints import Provider

_ANNOTATIONS = frozenset({"$defs", "$schema", "default", "description", "examples", "title"})
_NEVER_CARRIED = frozenset(
    {"allOf", "definitions", "if", "minProperties", "not", "patternProperties", "prefixItems"}
)


def parameters_of(
    tools: list[ToolDefinition], config: Config, model: Model, provider: Provider
) -> ModelRequestParameters:
    plain = ModelRequestParameters(function_tools=tools)
    if config.json_schema is None and not config.json_output:
        return plain
    output = OutputObjectDefinition(config.json_schema or {"type": "object"})
    shown = replace(plain, output_mode="prompted", output_object=output)
    if not config.json_schema or not model.profile.get("supports_json_schema_output"):
        return shown
    held = replace(shown, output_mode="native")
    if provider.protocol == "openai":
        # Unless `strict` is false, pydantic-ai closes every object, and an open one becomes `{}`.
        loose = replace(held, output_object=replace(output, strict=False))
        return held if _is_closed(config.json_schema) else loose
    if not _is_closed(config.json_schema):
        return shown
    if provider.protocol == "google":
        return held if model.profile.get("google_supports_tool_combination") or not tools else shown
    try:
        model.prepare_request(None, held)
    except (ModelRequestRejectedError, UserError, ValueError):  # It is recursive, or too large.
        return shown
    return held


def _is_closed(schema: Any) -> bool:
    """Whether every value has a stated type, and every object lists all the keys that it needs."""
    if not isinstance(schema, dict) or _NEVER_CARRIED & schema.keys():
        return False
    definitions = schema.get("$defs", {})
    if not isinstance(definitions, dict) or not all(map(_is_closed, definitions.values())):
        return False
    stated = schema.keys() - _ANNOTATIONS
    if "$ref" in schema:
        return stated == {"$ref"}
    for keyword in stated & {"anyOf", "oneOf"}:
        options = schema[keyword]
        return len(stated) == 1 and isinstance(options, list) and all(map(_is_closed, options))
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        return isinstance(choices, list) and not any(isinstance(c, list | dict) for c in choices)
    kind = schema.get("type")
    kinds = kind if isinstance(kind, list) else [kind]
    if "array" in kinds and not _is_closed(schema.get("items")):
        return False
    return kind is not None and ("object" not in kinds or _lists_its_keys(schema))


def _lists_its_keys(schema: dict[str, Any]) -> bool:
    match schema.get("properties"), schema.get("required", []):
        case dict(properties), list(required) if properties:
            return (
                schema.get("additionalProperties", False) is False
                and all(name in list(properties) for name in required)
                and all(map(_is_closed, properties.values()))
            )
    return False
