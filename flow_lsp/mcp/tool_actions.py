"""An MCP server's tools as actions. Their ports are named as A11 names them."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from mcp import types

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.types import ANY_RECORD, STRING, UNKNOWN, Kind
from flow_lsp.runtime.actions.action import Action, ActionRegistry
from flow_lsp.runtime.actions.deadlines import in_time
from flow_lsp.runtime.schemas import schema_from
from flow_lsp.runtime.values.conversions import jsonable
from flow_lsp.runtime.values.json_values import without_decimals
from flow_lsp.runtime.values.media import JSON
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.signature import PortSignature, Signature, by_name

CallTool = Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]]

_NOT_IN_A_NAME = re.compile(r"[^\w$-]|-(?![\w$])|^-")


@contextmanager
def registered_tools(
    registry: ActionRegistry, tools: Iterable[types.Tool], call: CallTool, prefix: str
) -> Iterator[None]:
    actions: dict[str, _ToolAction] = {}
    # A tool that needs no renaming keeps its name, whatever the order of the list.
    for tool in sorted(tools, key=lambda tool: _flow_name(tool.name) != tool.name):
        name = _free(_flow_name(prefix + tool.name), actions)
        actions[name] = _ToolAction(name, tool, call)
    if taken := [name for name in actions if registry.is_registered(name)]:
        message = f"an MCP server's tools would replace {listed(taken)}; give them a prefix"
        raise failure(StatusCode.ALREADY_EXISTS, message)
    for name, action in actions.items():
        registry.register(name, action.schema, action.perform)
    try:
        yield
    finally:
        for name in filter(registry.is_registered, actions):
            registry.unregister(name)


class _ToolAction:
    def __init__(self, name: str, tool: types.Tool, call: CallTool) -> None:
        self._tool_name, self._call = tool.name, call
        self._arguments: dict[str, str | None] = {}
        """The argument that each input fills. None stands for all of them, as one object."""
        inputs = self._inputs(tool.input_schema)
        self._text, self._content, self._structured = (
            _free(port, inputs) for port in ("text", "content", "structured_content")
        )
        outputs = (
            PortSignature(self._text, STRING, True, False, "Each text of the result."),
            PortSignature(self._content, UNKNOWN, True, False, "Its images, audio and resources."),
            PortSignature(
                self._structured,
                read_type(tool.output_schema),
                description="The result as data, if the tool gives that.",
                media_type=JSON,
            ),
        )
        description = tool.description or tool.title or ""
        self.schema = schema_from(Signature(name, description, inputs, by_name(outputs)))

    def _inputs(self, schema: dict[str, Any]) -> dict[str, PortSignature]:
        """An array of like things is a stream."""
        inputs: dict[str, PortSignature] = {}
        for argument, field in read_type(schema | {"type": "object"}).fields.items():
            type_, name = field.type, _free(_flow_name(argument), inputs)
            is_tuple = type_.members or "prefixItems" in type_.constraints.keywords
            is_stream = type_.kind is Kind.LIST and not is_tuple
            facts = type_.element if is_stream else type_, is_stream, field.required
            inputs[name] = PortSignature(name, *facts, field.description, media_type=JSON)
            self._arguments[name] = argument
        if not inputs and schema.get("additionalProperties"):
            self._arguments["arguments"] = None
            inputs["arguments"] = PortSignature("arguments", ANY_RECORD, media_type=JSON)
        return inputs

    async def perform(self, action: Action) -> None:
        async with in_time(action):
            result = await self._call(self._tool_name, await self._read(action))
        texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
        if result.is_error:
            raise failure(*_failure_in("\n".join(texts) or f"{quoted(self._tool_name)} failed"))
        for block in result.content:
            if isinstance(block, types.TextContent):
                await action[self._text].put(block.text)
            else:
                record = block.model_dump(mode="json", by_alias=True, exclude_none=True)
                await action[self._content].put(record)
        if result.structured_content is not None:
            await action[self._structured].put(result.structured_content)

    async def _read(self, action: Action) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for name, argument in self._arguments.items():
            port = self.schema.inputs[name]
            if port.unary:
                value = jsonable(await action[name].consume(allow_none=True))
            else:
                items = [jsonable(item) async for item in action[name]]
                value = items if items or port.required else None
            if argument is None and not isinstance(value, dict | None):
                raise invalid(f"{quoted(name)} must be an object")
            # Null is no value, but a required argument that allows null cannot be left out.
            if value is not None or port.required:
                arguments |= value if argument is None else {argument: value}
        spelt: dict[str, Any] = without_decimals(arguments)
        return spelt


def _failure_in(text: str) -> tuple[StatusCode, str]:
    """MCP has no codes for a failed tool, but `flow mcp` starts the text with one."""
    name, _, message = text.partition(": ")
    code = StatusCode.__members__.get(name)
    return (code, message) if code and code is not StatusCode.OK else (StatusCode.UNKNOWN, text)


def _flow_name(name: str) -> str:
    spelt = _NOT_IN_A_NAME.sub("_", name)
    # `_` discards, and a registry hides the names that start with two.
    return spelt if re.match(r"[^\d_]|_[^_]", spelt) else f"x{spelt}"


def _free(name: str, taken: dict[str, Any]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
