"""A Python function that answers messages, as the one step of a flow to chat with."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from copy import deepcopy
from dataclasses import dataclass
from inspect import isasyncgenfunction
from typing import Any, TypeAlias, cast

from flow_lsp.chat.engine import Engine
from flow_lsp.chat.fluent import Flow
from flow_lsp.chat.messages import Context, Message
from flow_lsp.chat.tools import ToolContext
from flow_lsp.chat.writing import OWN_ACTION, Names
from flow_lsp.flow import FlowPlan, register
from flow_lsp.llm.contents import read_content
from flow_lsp.llm.interactions import Interaction
from flow_lsp.runtime.host.action import Action
from flow_lsp.runtime.host.registry import ActionRegistry
from flow_lsp.runtime.host.schemas import ActionSchema
from flow_lsp.runtime.running.headers import API_KEY

_SOURCE = """\
flow {flow} {{
  in  message:  string required
  in  history:  any stream
  in  state:    object
  out reply:    string stream
  out remember: object

  agent = run {action}(message: message, history: history, state: state)
  agent.reply -> reply
  agent.remember -> remember
}}
"""


@dataclass(frozen=True)
class ChatMessage:
    text: str


class ChatSession:
    """The conversation, as an agent has it for one turn."""

    def __init__(
        self,
        action: Action,
        executor: ActionRegistry,
        state: dict[str, Any],
        history: list[Message],
    ) -> None:
        self._action = action
        self.executor = executor
        """The chat's actions."""
        self.state = state
        """What the agent changes in it is kept if the turn ends well."""
        self.history = history

    def context(self) -> ToolContext:
        return ToolContext(self._action, self.state)


Agent: TypeAlias = Callable[[ChatMessage, ChatSession], AsyncIterator[str]]


def is_agent(answerer: object) -> bool:
    return isinstance(answerer, Flow) or isasyncgenfunction(answerer)


def _as_agent(built: Flow) -> Agent:
    async def chat(message: ChatMessage, session: ChatSession) -> AsyncIterator[str]:
        context = Context([*session.history, asked := Message.user(message.text)])
        await built.execute(context, Engine(registry=session.executor))
        if context.messages[-1:] not in ([], [asked]):
            yield context.messages[-1].content

    return chat


def agent_plan(given: Agent | Flow, actions: ActionRegistry | None) -> FlowPlan:
    """Its registry has the actions, and the agent's own step."""
    agent = _as_agent(given) if isinstance(given, Flow) else given
    executor = actions or ActionRegistry()

    async def answer(action: Action) -> None:
        message = ChatMessage(await action["message"].consume())
        before = await action["state"].consume(allow_none=True) or {}
        said = [_as_message(each) async for each in action["history"]]
        history = [each for each in said if each.content]
        session = ChatSession(action, executor, deepcopy(before), history)
        async with aclosing(cast(AsyncGenerator[str], agent(message, session))) as pieces:
            async for piece in pieces:
                await action["reply"].put(piece)
        await action["remember"].put(_changes(before, session.state))

    names, registry = Names(executor.list_registered_actions()), executor.copy()
    flow = names.fresh(getattr(agent, "__name__", "agent"))
    step = f"{OWN_ACTION}agent"
    one, many = {"type": "application/json", "unary": True}, {"type": "application/json"}
    ports = {"message": one, "history": many, "state": one}, {"reply": many, "remember": one}
    registry.register(step, ActionSchema(step, "", *ports, {API_KEY: {}}), answer)
    return register(_SOURCE.format(flow=flow, action=step), registry, f"{flow}.flow")[flow]


def _as_message(interaction: Interaction) -> Message:
    return Message(interaction.role, read_content(interaction.content)[0])


def _changes(before: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """Only these are remembered, so that an edit of another key during the turn stays."""
    changed = {key: value for key, value in now.items() if repr(before.get(key)) != repr(value)}
    return dict.fromkeys(before.keys() - now.keys()) | changed
