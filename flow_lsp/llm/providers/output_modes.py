"""How a provider is asked for JSON: held to a schema, or only shown one that it cannot enforce."""

from dataclasses import replace
from typing import Any

from pydantic_ai.exceptions import ModelRequestRejectedError, UserError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from flow_lsp.base.status import invalid
from flow_lsp.llm.config import Config
from flow_lsp.llm.providers.endpoints import Endpoint

_ANNOTATIONS = frozenset({"$defs", "$schema", "default", "description", "examples", "title"})
_NEVER_CARRIED = frozenset(
    {"allOf", "definitions", "if", "minProperties", "not", "patternProperties", "prefixItems"}
)


def parameters_of(
    tools: list[ToolDefinition], config: Config, model: Model, endpoint: Endpoint
) -> ModelRequestParameters:
    """Raises a status for a schema that would not be enforced, unless the config allows that."""
    plain, schema = ModelRequestParameters(function_tools=tools), config.json_schema
    if schema is None and not config.json_output:
        return plain
    output = OutputObjectDefinition(schema or {"type": "object"})
    shown = replace(plain, output_mode="prompted", output_object=output)
    if not schema:
        return shown
    protocol = endpoint.provider.protocol
    if protocol == "openai" and not _is_closed(schema):
        # Unless `strict` is false, pydantic-ai closes every object, and an open one becomes `{}`.
        output = replace(output, strict=False)
    held = replace(plain, output_mode="native", output_object=output)
    if not (obstacle := _obstacle(schema, held, model, protocol)):
        return held
    if config.allow_unenforced_schema:
        return shown
    raise invalid(
        f"{endpoint.model_label} cannot be held to the setting `json_schema`: {obstacle}; "
        "use `extract`, which validates the answer, or set `allow_unenforced_schema: true`"
    )


def _obstacle(
    schema: dict[str, Any], held: ModelRequestParameters, model: Model, protocol: str
) -> str:
    """Why the provider would not enforce the schema, or the empty text."""
    if not model.profile.get("supports_json_schema_output"):
        return "it has no structured output"
    if protocol == "openai":
        return ""
    if not _is_closed(schema):
        return "it needs a plain type for every value, and a list of every object's properties"
    if protocol == "google":
        is_refused = held.function_tools and not model.profile.get(
            "google_supports_tool_combination"
        )
        return "it takes no schema together with tools" if is_refused else ""
    try:
        model.prepare_request(None, held)
    except (ModelRequestRejectedError, UserError, ValueError):
        return "the schema is recursive or too large"
    return ""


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
