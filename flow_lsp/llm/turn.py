"""One turn with a model: it is asked, and its tools are run, until it has answered."""

from contextlib import aclosing
from secrets import token_hex
from typing import Any

from flow_lsp.base.status import Status, StatusCode, failure, invalid
from flow_lsp.base.wording import counted, quoted
from flow_lsp.generation.reference import reference
from flow_lsp.llm.config import Config, given_settings, read_config
from flow_lsp.llm.conversation import Conversation, as_interaction, interaction_of
from flow_lsp.llm.interactions import Interaction
from flow_lsp.llm.messages import Message, Model, Piece, Reply, Request
from flow_lsp.llm.remembered import RememberedAnswers
from flow_lsp.llm.runner import execute_actions_from_interaction
from flow_lsp.llm.spending import charge, require_budget
from flow_lsp.llm.toolbox import Toolbox
from flow_lsp.runtime.api.actions import Action
from flow_lsp.runtime.api.values import deep_normalize

_TAKE_FLOWS = ("flow_check", "flow_run")
_CUT = "the answer was cut at the limit of tokens"


class Turn:
    """One turn, on the ports of an `interact_with_llm` action."""

    def __init__(self, action: Action, model: Model) -> None:
        self._action = action
        self._model = model
        self._conversation = Conversation()
        self._config = Config()
        self._answers = RememberedAnswers(action)

    async def take(self) -> None:
        action, conversation = self._action, self._conversation
        async for value in action["interactions"]:
            conversation.add(as_interaction(value))
        settings = given_settings(await action["config"].consume(allow_none=True))
        config = self._config = read_config(settings)
        given = await self._given_tools()
        if not conversation.messages():
            raise invalid("`interactions` has nothing for the model to answer")
        for _ in range(config.max_tool_rounds):
            if not (asked := await self._ask(given, settings)).action_calls:
                return
            await self._run_tools(asked)
        if (asked := await self._ask(given, settings)).action_calls:
            rounds = counted(config.max_tool_rounds, "round")
            message = f"the model still calls tools after {rounds}; see `config.max_tool_rounds`"
            await self._run_tools(asked, Status(StatusCode.RESOURCE_EXHAUSTED, message))
            raise failure(StatusCode.RESOURCE_EXHAUSTED, message)

    async def _given_tools(self) -> list[dict[str, Any]] | None:
        """The allowed tools on the `tools` port. None if the port has no values."""
        toolbox = Toolbox(self._action)
        given = [_definition(value) async for value in self._action["tools"]]
        if not given:
            return None
        offered = {}
        for tool in given:
            if tool["name"] in toolbox.allowed:
                offered[tool["name"]] = tool
            else:
                refusal = toolbox.allowed.refusal(tool["name"]).status.message
                await self._action.log(f"a tool is not offered: {refusal}", level="warning")
        return list(offered.values())

    async def _ask(
        self, tools: list[dict[str, Any]] | None, settings: dict[str, Any]
    ) -> Interaction:
        conversation = self._conversation
        if tools is None:  # Listed for each request, since an MCP server's tools can change.
            tools = [tool.definition for tool in Toolbox(self._action).tools()]
        takes_flows = any(tool["name"] in _TAKE_FLOWS for tool in tools)
        if takes_flows and reference().strip() not in conversation.instructions:
            conversation.instruct(reference())
        request = Request(conversation.instructions, conversation.messages(), tools, settings)
        reply = await self._reply(request)
        if is_cut := reply.finish_reason == "length":
            # A call may lack its last arguments, and reasoning its signature.
            has_calls = bool(reply.message.calls)
            reply.message = Message(reply.message.role, reply.message.text)
        conversation.call_ids.update(call.id for call in reply.message.calls)
        interaction = interaction_of(reply, conversation.last_id)
        await self._report(reply)
        if is_cut:
            await self._accept_cut_answer(has_calls)
        await self._add(interaction)
        return interaction

    async def _reply(self, request: Request) -> Reply:
        if known := self._answers.next():
            pieces, reply = known
            for piece in pieces:
                await self._write(piece)
            return reply
        require_budget(self._action)
        pieces = []
        async with aclosing(self._model.answer(request)) as answer:
            while isinstance(part := await anext(answer), Piece):
                pieces.append(part)
                await self._write(part)
        taken = set(self._conversation.call_ids)
        for call in part.message.calls:
            # Some servers number the calls of every answer from 0.
            if not call.id or call.id in taken:
                call.id = f"call_{token_hex(8)}"
            taken.add(call.id)
        charge(self._action, part)
        await self._answers.keep(pieces, part)
        return part

    async def _write(self, piece: Piece) -> None:
        await self._action["thoughts" if piece.is_thought else "text_output"].put(piece.text)
        await self._event("thought" if piece.is_thought else "text", text=piece.text)

    async def _report(self, reply: Reply) -> None:
        for call in reply.message.calls:
            await self._event("tool_call", id=call.id, name=call.name, arguments=call.arguments)
        counts = reply.usage.model_dump(exclude_none=True)
        await self._event("end", model=reply.model, finish_reason=reply.finish_reason, usage=counts)

    async def _accept_cut_answer(self, has_calls: bool) -> None:
        message = f"{_CUT}, and its tool calls were not run" if has_calls else _CUT
        if not self._config.allow_truncated:
            raise failure(StatusCode.OUT_OF_RANGE, f"{message}; raise `config.max_tokens`")
        for port in self._action.schema.outputs:
            self._action[port].channel.mark_incomplete(_CUT)
        await self._action.log(message, level="warning")

    async def _run_tools(self, asked: Interaction, refusal: Status | None = None) -> None:
        rejected = {call.id: refusal for call in asked.action_calls if refusal}
        executed = await execute_actions_from_interaction(asked, self._action, None, rejected)
        for call in asked.action_calls:
            ok, text = call.id not in executed.errors, executed.text(call.id)
            await self._event("tool_result", id=call.id, name=call.name, ok=ok, text=text)
        await self._add(executed.to_interaction(asked.id))

    async def _add(self, interaction: Interaction) -> None:
        self._answers.stamp(interaction)
        self._conversation.add(interaction)
        await self._action["new_interactions"].put(interaction)

    async def _event(self, kind: str, **fields: object) -> None:
        await self._action["event_stream"].put({"type": kind, **fields})


def _definition(value: Any) -> dict[str, Any]:
    match definition := deep_normalize(value):
        case {"name": str(name), "input_schema": dict(schema)}:
            description = str(definition.get("description") or "")
            return {"name": name, "description": description, "input_schema": schema}
    wanted = "an object with a `name` and an `input_schema`, as `get_tool_definitions` makes them"
    raise invalid(f"each value of `tools` must be {wanted}, not {quoted(str(definition))}")
