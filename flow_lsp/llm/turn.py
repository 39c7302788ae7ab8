"""One turn with a model: it is asked, and its tools are run, until it has answered."""

from contextlib import aclosing
from secrets import token_hex
from typing import Any

from flow_lsp.base.status import Status, StatusCode, failure, invalid
from flow_lsp.base.wording import counted, quoted
from flow_lsp.generation.reference import reference
from flow_lsp.llm.config import given_settings, read_config
from flow_lsp.llm.conversation import Conversation, as_interaction, interaction_of
from flow_lsp.llm.interactions import Interaction
from flow_lsp.llm.messages import Model, Piece, Reply, Request
from flow_lsp.llm.runner import execute_actions_from_interaction
from flow_lsp.llm.toolbox import Toolbox
from flow_lsp.runtime.actions.action import Action, activation_of
from flow_lsp.runtime.execution.events import ModelUsed
from flow_lsp.runtime.values.sizes import deep_normalize

_TAKE_FLOWS = ("flow_check", "flow_run")


class Turn:
    """It works on the ports of an `interact_with_llm` action."""

    def __init__(self, action: Action, model: Model) -> None:
        self._action = action
        self._model = model
        self._conversation = Conversation()

    async def take(self) -> None:
        action, conversation = self._action, self._conversation
        async for value in action["interactions"]:
            conversation.add(as_interaction(value))
        settings = given_settings(await action["config"].consume(allow_none=True))
        config = read_config(settings)
        tools = await self._offered_tools()
        if not conversation.messages():
            raise invalid("`interactions` has nothing for the model to answer")
        is_taught = reference().strip() in conversation.instructions
        if not is_taught and any(tool["name"] in _TAKE_FLOWS for tool in tools):
            conversation.instruct(reference())
        for _ in range(config.max_tool_rounds):
            if not (asked := await self._ask(tools, settings)).action_calls:
                return
            await self._run_tools(asked)
        if (asked := await self._ask(tools, settings)).action_calls:
            rounds = counted(config.max_tool_rounds, "round")
            message = f"the model still calls tools after {rounds}; see `config.max_tool_rounds`"
            await self._run_tools(asked, Status(StatusCode.RESOURCE_EXHAUSTED, message))
            raise failure(StatusCode.RESOURCE_EXHAUSTED, message)

    async def _offered_tools(self) -> list[dict[str, Any]]:
        """Those on the `tools` port that are allowed, or without any there, all that are."""
        toolbox = Toolbox(self._action)
        given = [_definition(value) async for value in self._action["tools"]]
        if not given:
            return [tool.definition for tool in toolbox.tools()]
        offered = {}
        for tool in given:
            if tool["name"] in toolbox.allowed:
                offered[tool["name"]] = tool
            else:
                refusal = toolbox.allowed.refusal(tool["name"]).status.message
                await self._action.log(f"a tool is not offered: {refusal}", level="warning")
        return list(offered.values())

    async def _ask(self, tools: list[dict[str, Any]], settings: dict[str, Any]) -> Interaction:
        conversation = self._conversation
        request = Request(conversation.instructions, conversation.messages(), tools, settings)
        async with aclosing(self._model.answer(request)) as answer:
            while isinstance(part := await anext(answer), Piece):
                await self._write(part)
        for call in part.message.calls:
            # Some servers number the calls of every answer from 0.
            if not call.id or call.id in conversation.call_ids:
                call.id = f"call_{token_hex(8)}"
            conversation.call_ids.add(call.id)
        interaction = interaction_of(part, conversation.last_id)
        await self._report(part)
        await self._add(interaction)
        return interaction

    async def _write(self, piece: Piece) -> None:
        await self._action["thoughts" if piece.is_thought else "text_output"].put(piece.text)
        await self._event("thought" if piece.is_thought else "text", text=piece.text)

    async def _report(self, reply: Reply) -> None:
        activation, usage = activation_of(self._action), reply.usage
        if activation.run:
            read, written = usage.input_tokens, usage.output_tokens
            cache = usage.cached_input_tokens, usage.cache_write_tokens
            used = ModelUsed(activation.step, reply.provider, reply.model, read, written, *cache)
            activation.run.charge(used)
        for call in reply.message.calls:
            await self._event("tool_call", id=call.id, name=call.name, arguments=call.arguments)
        counts = usage.model_dump(exclude_none=True)
        await self._event("end", model=reply.model, finish_reason=reply.finish_reason, usage=counts)
        if reply.finish_reason == "length":
            await self._action.log("the answer was cut at the limit of tokens", level="warning")

    async def _run_tools(self, asked: Interaction, refusal: Status | None = None) -> None:
        rejected = {call.id: refusal for call in asked.action_calls if refusal}
        executed = await execute_actions_from_interaction(asked, self._action, None, rejected)
        for call in asked.action_calls:
            ok, text = call.id not in executed.errors, executed.text(call.id)
            await self._event("tool_result", id=call.id, name=call.name, ok=ok, text=text)
        await self._add(executed.to_interaction(asked.id))

    async def _add(self, interaction: Interaction) -> None:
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
