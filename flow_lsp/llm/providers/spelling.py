"""The names of tools and of their arguments, respelt to a provider's rules and back."""

import json
import re
from typing import Any

from pydantic_ai import messages as wire
from pydantic_ai.tools import ToolDefinition

from flow_lsp.llm.messages import ToolCall
from flow_lsp.llm.providers.endpoints import Provider
from flow_lsp.llm.tools import respelt, tool_name

_ARGUMENT_NAMES = {
    "anthropic": re.compile(r"[A-Za-z0-9_.-]{1,64}"),
    "google": re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}"),
}
_JSON_KEY = re.compile(r'"(\w+)"(?=\s*:)')
_OF_VALUES = ("const", "default", "enum", "examples")
"""Keywords that hold values, and not schemas."""


class Spelling:
    """A respelt name ends in a hash of its own, so it is the same in every tool and every turn."""

    def __init__(self, tools: list[dict[str, Any]], provider: Provider) -> None:
        self._rule = _ARGUMENT_NAMES.get(provider.protocol)
        self._actions = {tool_name(tool["name"]): tool["name"] for tool in tools}
        self._respelt: dict[str, str] = {}
        self.definitions = [
            ToolDefinition(
                name=tool_name(tool["name"]),
                description=tool["description"],
                parameters_json_schema=self._schema(tool["input_schema"]),
                strict=False,
            )
            for tool in tools
        ]
        self._originals = {new: old for old, new in self._respelt.items()}

    def for_model(self, value: Any) -> Any:
        """Arguments as the model spelt them."""
        if not self._respelt:
            return value
        if isinstance(value, dict):
            return {self._respelt.get(k, k): self.for_model(each) for k, each in value.items()}
        return list(map(self.for_model, value)) if isinstance(value, list) else value

    def call_of(self, part: wire.ToolCallPart) -> ToolCall:
        arguments = part.args or {}
        if self._originals:
            # The text is not parsed, so that numbers keep their digits and a mistake stays one.
            written = arguments if isinstance(arguments, str) else json.dumps(arguments)
            arguments = _JSON_KEY.sub(self._original_key, written)
        name = self._actions.get(part.tool_name, part.tool_name)
        return ToolCall(name, arguments, part.tool_call_id)

    def _original_key(self, key: re.Match[str]) -> str:
        return json.dumps(self._originals.get(key[1], key[1]), ensure_ascii=False)

    def _schema(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return list(map(self._schema, schema))
        if not isinstance(schema, dict) or self._rule is None:
            return schema
        copy: dict[str, Any] = {}
        for keyword, part in schema.items():
            if keyword == "properties" and isinstance(part, dict):
                copy[keyword] = dict(self._property(*each) for each in part.items())
            elif keyword == "required" and isinstance(part, list):
                copy[keyword] = list(map(self._name, part))
            else:
                copy[keyword] = part if keyword in _OF_VALUES else self._schema(part)
        return copy

    def _property(self, name: str, schema: Any) -> tuple[str, Any]:
        """The description gives the real name, which errors and other descriptions use."""
        spelt, schema = self._name(name), self._schema(schema)
        if spelt != name and isinstance(schema, dict):
            schema["description"] = f"`{name}`. {schema.get('description', '')}".strip()
        return spelt, schema

    def _name(self, name: Any) -> Any:
        if not isinstance(name, str) or self._rule is None or self._rule.fullmatch(name):
            return name
        return self._respelt.setdefault(name, respelt(name).replace("-", "_"))
