"""An MCP server's tools as actions. Their ports are named as A11 names them."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp import types
from referencing.exceptions import Unresolvable

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.types import ANY_RECORD, STRING, UNKNOWN, Kind, or_null
from flow_lsp.mcp.arguments import alternatives_in, flattened
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    activation_of,
    in_time,
    needs_value,
    schema_from,
)
from flow_lsp.runtime.api.events import logger
from flow_lsp.runtime.api.values import JSON, jsonable, without_decimals
from flow_lsp.schema.json_schema.dialects import Validator, dialect_of, upgraded
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.signature import PortSignature, Signature, by_name

CallTool = Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]]

_NOT_IN_A_NAME = re.compile(r"[^\w$-]|-(?![\w$])|^-")
_LONGEST_PROBLEM = 300


class ToolActions:
    """Keeps one server's tools in a registry. A tool has the same name for as long as it lasts."""

    def __init__(self, registry: ActionRegistry, call: CallTool, prefix: str) -> None:
        self._registry, self._call, self._prefix = registry, call, prefix
        self._actions: dict[str, _ToolAction] = {}
        self._is_first = True

    def update(self, tools: list[types.Tool]) -> None:
        """A clash with another action fails the first listing. Later, that tool is left out."""
        registry, before = self._registry, self._actions
        names = {action.tool.name: name for name, action in before.items()}
        wanted = {names[tool.name]: tool for tool in tools if tool.name in names}
        # A tool that needs no renaming keeps its name, whatever the order of the list.
        for tool in sorted(tools, key=lambda tool: _flow_name(tool.name) != tool.name):
            if tool.name not in names:
                wanted[_free(_flow_name(self._prefix + tool.name), wanted)] = tool
        if taken := [n for n in wanted if n not in before and registry.is_registered(n)]:
            message = f"an MCP server's tools would replace {listed(taken)}; give them a prefix"
            if self._is_first:
                raise failure(StatusCode.ALREADY_EXISTS, message)
            logger.warning("%s", message)
        self._is_first = False
        self._actions = {
            name: before[name]
            if name in before and before[name].tool == tool
            else _ToolAction(name, tool, self._call)
            for name, tool in wanted.items()
            if name not in taken
        }
        for name, action in self._actions.items():
            if action is not before.get(name):
                registry.register(name, action.schema, action.perform)
        for name in filter(registry.is_registered, before.keys() - self._actions.keys()):
            registry.unregister(name)


class _ToolAction:
    def __init__(self, name: str, tool: types.Tool, call: CallTool) -> None:
        self.tool, self._call = tool, call
        self._arguments: dict[str, str | None] = {}
        """The argument that each input fills. None stands for all of them, as one object."""
        self._input_schema = flattened(tool.input_schema)
        inputs = self._inputs()
        self._text, self._content, self._structured = (
            _free(port, inputs) for port in ("text", "content", "structured_content")
        )
        outputs = (
            PortSignature(self._text, STRING, True, False, "Each text of the result."),
            PortSignature(self._content, UNKNOWN, True, False, "Its images, audio and resources."),
            PortSignature(
                self._structured,
                read_type(upgraded(tool.output_schema or {})),
                description="The result as data, if the tool gives that.",
                media_type=JSON,
            ),
        )
        about = tool.description or tool.title, alternatives_in(tool.input_schema)
        description = "\n\n".join(filter(None, about))
        is_destructive = bool(tool.annotations and tool.annotations.destructive_hint)
        hints = tool.annotations
        once = not (hints and (hints.read_only_hint or hints.idempotent_hint))
        self.schema = schema_from(
            Signature(
                name, description, inputs, by_name(outputs), destructive=is_destructive, once=once
            )
        )

    def _inputs(self) -> dict[str, PortSignature]:
        """An array of like things is a stream."""
        inputs: dict[str, PortSignature] = {}
        for argument, field in read_type(self._input_schema).fields.items():
            type_, name = field.type, _free(_flow_name(argument), inputs)
            is_tuple = type_.members or "prefixItems" in type_.constraints.keywords
            is_stream = type_.kind is Kind.LIST and not is_tuple
            if is_stream:  # A null in place of the array arrives as one of the stream's values.
                type_ = or_null(type_.element) if type_.nullable else type_.element
            facts = type_, is_stream, field.required
            inputs[name] = PortSignature(name, *facts, field.description, media_type=JSON)
            self._arguments[name] = argument
        others = map(self.tool.input_schema.get, ("additionalProperties", "patternProperties"))
        if not inputs and any(each is not None and each is not False for each in others):
            self._arguments["arguments"] = None
            inputs["arguments"] = PortSignature("arguments", ANY_RECORD, media_type=JSON)
        return inputs

    async def perform(self, action: Action) -> None:
        for schema in filter(None, (self.tool.input_schema, self.tool.output_schema)):
            if dialect_of(schema) is None:
                dialect = f"the dialect {quoted(str(schema['$schema']))} of JSON Schema"
                message = f"{quoted(self.tool.name)} uses {dialect}, which is not supported"
                raise failure(StatusCode.UNIMPLEMENTED, message)
        async with in_time(action):
            result = await self._call(self.tool.name, await self._read(action))
        texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
        if result.is_error:
            raise failure(*_failure_in("\n".join(texts) or f"{quoted(self.tool.name)} failed"))
        if problem := self._problem_of(result):
            message = f"{quoted(self.tool.name)} ran, but its server answered wrongly: {problem}"
            raise failure(StatusCode.INTERNAL, message)
        for block in result.content:
            if isinstance(block, types.TextContent):
                await action[self._text].put(block.text)
            else:
                record = block.model_dump(mode="json", by_alias=True, exclude_none=True)
                await action[self._content].put(record)
        if result.structured_content is not None:
            await action[self._structured].put(result.structured_content)

    def _problem_of(self, result: types.CallToolResult) -> str | None:
        if self.tool.output_schema is None:
            return None
        if "structured_content" not in result.model_fields_set:
            return "it has an output schema, and gave no structured content"
        validator = Validator(self.tool.output_schema)
        if problem := validator.own_problem():
            return f"its output schema is not one: {problem.message[-_LONGEST_PROBLEM:]}"
        try:
            problem = validator.problem(result.structured_content)
        except (Unresolvable, RecursionError):
            return "a `$ref` of its output schema leads to no schema"
        return (
            f"at `{problem.json_path}`, {problem.message[-_LONGEST_PROBLEM:]}" if problem else None
        )

    async def _read(self, action: Action) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        empty_streams = activation_of(action).empty_streams()
        for name, argument in self._arguments.items():
            port, values = self.schema.inputs[name], [jsonable(v) async for v in action[name]]
            if port.unary and len(values) > 1:
                raise invalid(f"{quoted(name)} takes only one value")
            if not values and name not in empty_streams and not port.required:
                continue
            if port.unary:
                value = next(iter(values), None)
            elif values == [None] and not self._allows(argument, values):
                value = None  # `ids: null` is a stream of one null.
            else:
                value = values or empty_streams.get(name, [])
            if argument is None:
                if not isinstance(value, dict | None):
                    raise invalid(f"{quoted(name)} must be an object")
                arguments |= value or {}
            elif value is not None or self._allows(argument, None):
                arguments[argument] = value
            elif port.required:
                raise needs_value(self.schema.name, name, got="null")
        spelt: dict[str, Any] = without_decimals(arguments)
        return spelt

    def _allows(self, argument: str | None, value: Any) -> bool:
        """Where the schema is broken, the server decides."""
        whole = self._input_schema
        with suppress(Exception):
            return not Validator(whole | {"required": []}).problem({argument: value})
        return True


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
