"""An action as an MCP tool: its listing, and its outputs as a result."""

import base64
import re
from typing import Any

from jsonschema import Draft202012Validator
from mcp import types
from referencing import Registry

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.language.types import UNKNOWN
from flow_lsp.llm.toolbox import Outcome
from flow_lsp.llm.tools import Tool, tool_name
from flow_lsp.runtime.api.values import (
    BYTES,
    Chunk,
    dump_json,
    escape_surrogates,
    jsonable,
    with_floats,
    without_decimals,
)
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.standard import FLOW_TOOLS

_TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_MEDIA = {"image": types.ImageContent, "audio": types.AudioContent}


class ServedTool:
    def __init__(self, tool: Tool) -> None:
        self.action = name = tool.schema.name
        is_fit = _TOOL_NAME.fullmatch(name)
        self._outputs = tool.schema.outputs
        output_schema = _shape_of(tool.output_schema) | {"type": "object"}
        self._validator = Draft202012Validator(output_schema, registry=Registry())
        self.listing = types.Tool(
            name=name if is_fit else tool_name(name),
            title=None if is_fit else name,
            description=tool.schema.description,
            input_schema=tool.input_schema,
            output_schema=output_schema,
        )

    def result(self, outcome: Outcome) -> types.CallToolResult:
        if not outcome.status.is_ok():
            return failed_result(outcome.status)
        attachments: list[types.ContentBlock] = []
        structured = {}
        try:
            for name, values in outcome.outputs.items():
                if not values and self.action in FLOW_TOOLS:
                    continue  # A model hears of `warnings` only if there are any.
                shown = [jsonable(_detached(value, name, attachments)) for value in values]
                is_one = self._outputs[name].unary and len(shown) <= 1
                structured[name] = next(iter(shown), None) if is_one else shown
            text = dump_json(structured, ensure_ascii=False, separators=(",", ":"))
        except StatusException as error:
            return failed_result(error.status)
        text = escape_surrogates(text)
        # The SDK writes the structured copy, and has no exact numbers. The text has every digit.
        spelt = without_decimals(structured)
        structured = spelt if self._validator.is_valid(spelt) else with_floats(structured, UNKNOWN)
        # A run does not hold outputs to their types, but a client refuses one that breaks them.
        if mismatch := next(self._validator.iter_errors(structured), None):
            path = quoted(mismatch.json_path.removeprefix("$."))
            message = f"it ran, but the output {path} is not of its declared type: {text}"
            return failed_result(Status(StatusCode.INTERNAL, message))
        content = [types.TextContent(text=text), *attachments]
        return types.CallToolResult(content=content, structured_content=structured)


def failed_result(status: Status) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=str(status))], is_error=True)


def _detached(value: Any, port: str, attachments: list[types.ContentBlock]) -> Any:
    """Bytes that are not text become a block of the result, and a note takes their place."""
    if not isinstance(value, bytes | Chunk):
        return value
    data, media = (value.data, value.mimetype) if isinstance(value, Chunk) else (value, BYTES)
    try:
        data.decode()
    except UnicodeDecodeError:
        encoded, position = base64.b64encode(data).decode(), len(attachments) + 1
        if block := _MEDIA.get(media.partition("/")[0]):
            attachments.append(block(data=encoded, mime_type=media))
        else:
            uri = f"flow://output/{position}"
            blob = types.BlobResourceContents(uri=uri, blob=encoded, mime_type=media)
            attachments.append(types.EmbeddedResource(resource=blob))
        return f"[{len(data):,} bytes of {media} from {port}, in content block {position}]"
    return value


def _shape_of(schema: Any) -> Schema:
    """Only the types and fields, each of which may be null or absent, as in Flow."""
    if not isinstance(schema, dict):
        return {}
    shape = {key: schema[key] for key in ("$ref", "description", "title") if key in schema}
    if kind := schema.get("type"):
        shape["type"] = list(dict.fromkeys([*([kind] if isinstance(kind, str) else kind), "null"]))
    for key in ("properties", "$defs"):
        if key in schema:
            shape[key] = {name: _shape_of(part) for name, part in schema[key].items()}
    if "items" in schema and "prefixItems" not in schema:
        shape["items"] = _shape_of(schema["items"])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        shape["anyOf"] = list(map(_shape_of, options))
    return shape
