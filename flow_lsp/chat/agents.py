"""A Python function that answers messages, as the one step of a flow to chat with."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from copy import deepcopy
from dataclasses import dataclass
from inspect import isasyncgenfunction
from typing import Any, TypeAlias, cast

from flow_lsp.builders.fluent.builder import Flow
from flow_lsp.builders.fluent.engine import Engine
from flow_lsp.builders.messages import Context, Message
from flow_lsp.builders.tools import ToolContext
from flow_lsp.builders.writing import OWN_ACTION, Names
from flow_lsp.flow import FlowPlan, register
from flow_lsp.llm.contents import read_content
from flow_lsp.llm.interactions import Interaction
from flow_lsp.runtime.api.actions import Action, ActionRegistry, ActionSchema
from flow_lsp.runtime.api.policy import API_KEY

_STEP = f"{OWN_ACTION}agent"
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
        """The agent's changes to the state are kept if the turn ends well."""
        self.history = history

    def context(self) -> ToolContext:
        return ToolContext(self._action, self.state)


Agent: TypeAlias = Callable[[ChatMessage, ChatSession], AsyncIterator[str]]


def is_agent(answerer: object) -> bool:
    return isinstance(answerer, Flow) or isasyncgenfunction(answerer)


def runs_agent(plan: FlowPlan) -> bool:
    return plan.registry is not None and plan.registry.is_registered(_STEP)


async def _reply(
    agent: Agent | Flow,
    message: ChatMessage,
    session: ChatSession,
    put: Callable[[str], Awaitable[object]],
) -> None:
    if not isinstance(agent, Flow):
        async with aclosing(cast(AsyncGenerator[str], agent(message, session))) as pieces:
            async for piece in pieces:
                await put(piece)
        return
    has_streamed = False

    async def stream(piece: str) -> None:
        nonlocal has_streamed
        has_streamed = True
        await put(piece)

    context = Context([*session.history, asked := Message.user(message.text)])
    await agent.execute(context, Engine(registry=session.executor), on_text=stream)
    if not has_streamed and context.messages[-1:] not in ([], [asked]):
        await put(context.messages[-1].content)


def agent_plan(agent: Agent | Flow, actions: ActionRegistry | None) -> FlowPlan:
    """A flow that runs the agent, with a registry of `actions` and the agent's step."""
    executor = actions or ActionRegistry()

    async def answer(action: Action) -> None:
        message = ChatMessage(await action["message"].consume())
        before = await action["state"].consume(allow_none=True) or {}
        said = [_as_message(each) async for each in action["history"]]
        history = [each for each in said if each.content]
        session = ChatSession(action, executor, deepcopy(before), history)
        await _reply(agent, message, session, action["reply"].put)
        await action["remember"].put(_changes(before, session.state))

    names, registry = Names(executor.list_registered_actions()), executor.copy()
    flow = names.fresh(agent.name if isinstance(agent, Flow) else getattr(agent, "__name__", ""))
    one, many = {"type": "application/json", "unary": True}, {"type": "application/json"}
    ports = {"message": one, "history": many, "state": one}, {"reply": many, "remember": one}
    registry.register(_STEP, ActionSchema(_STEP, "", *ports, {API_KEY: {}}), answer)
    return register(_SOURCE.format(flow=flow, action=_STEP), registry, f"{flow}.flow")[flow]


def _as_message(interaction: Interaction) -> Message:
    return Message(interaction.role, read_content(interaction.content)[0])


def _changes(before: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """The changed keys. Only these are stored, so that an edit of another key meanwhile stays."""
    changed = {key: value for key, value in now.items() if repr(before.get(key)) != repr(value)}
    return dict.fromkeys(before.keys() - now.keys()) | changed
