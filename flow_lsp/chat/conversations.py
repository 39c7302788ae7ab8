"""An application's conversations, and taking a turn in one."""

import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from inspect import isawaitable
from typing import Any, Self, TypeAlias

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.builders.fluent.builder import Flow
from flow_lsp.chat import graph
from flow_lsp.chat.agents import Agent, agent_plan, is_agent
from flow_lsp.chat.database import Database
from flow_lsp.chat.ports import HISTORY, STATE, chat_ports
from flow_lsp.chat.store import ConversationStore, storable
from flow_lsp.chat.turn_run import TurnRun
from flow_lsp.chat.turn_store import TurnStore
from flow_lsp.chat.turns import Summary, Turn
from flow_lsp.flow import FlowPlan
from flow_lsp.llm.interactions import Interaction
from flow_lsp.runtime.api.actions import ActionRegistry, RunOptions, Timeout, own_registry
from flow_lsp.runtime.api.events import Usage
from flow_lsp.runtime.api.traces import Record

MAX_MESSAGE_LENGTH = 2**20
_Picked: TypeAlias = FlowPlan | Flow | Agent
Answerer: TypeAlias = _Picked | Callable[[str, dict[str, Any]], _Picked | Awaitable[_Picked]]
"""A flow, an agent, or a function that picks one from the message and the conversation's state."""


class Chat:
    """The conversations of one database. Without a database they are kept in memory."""

    def __init__(
        self,
        flow: Answerer | None = None,
        database: str | os.PathLike[str] | None = None,
        *,
        registry: ActionRegistry | None = None,
        headers: Mapping[str, object] | None = None,
        run_options: RunOptions | None = None,
    ) -> None:
        if isinstance(flow, FlowPlan):
            chat_ports(flow)
        elif not (flow is None or callable(flow) or is_agent(flow)):
            raise _cannot_answer(flow)
        self.flow = flow
        self.registry = registry and own_registry(registry)
        self.headers = dict(headers or {})
        self.run_options = run_options or RunOptions()
        self._database = Database(database)
        self._store = ConversationStore(self._database)
        self._turn_store = TurnStore(self._database.name)
        self._busy: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_raised: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def create(self, title: str = "", state: Mapping[str, Any] | None = None) -> "Conversation":
        """Without a title, a conversation is named after the start of its first message."""
        return Conversation(self, self._store.create(title, state or {}))

    def open(self, conversation_id: str) -> "Conversation":
        return Conversation(self, self._store.summary(conversation_id).id)

    def conversations(self) -> list[Summary]:
        """Every conversation, the most recently used first."""
        return self._store.summaries()

    def delete(self, conversation_id: str) -> None:
        self._refuse_if_busy(conversation_id)
        self._turn_store.delete_all(conversation_id)
        self._store.delete(conversation_id)

    @contextmanager
    def _taking_turn(self, conversation_id: str) -> Iterator[None]:
        self._refuse_if_busy(conversation_id)
        self._busy.add(conversation_id)
        try:
            yield
        finally:
            self._busy.discard(conversation_id)

    def _refuse_if_busy(self, conversation_id: str) -> None:
        if conversation_id in self._busy:
            message = "the conversation is still answering a message"
            raise failure(StatusCode.FAILED_PRECONDITION, message)


class Conversation:
    """One conversation of a `Chat`. Every property reads the database afresh."""

    def __init__(self, chat: Chat, conversation_id: str) -> None:
        self._chat = chat
        self._store = chat._store
        self.id = conversation_id

    def __repr__(self) -> str:
        return f"<Conversation {self.id}>"

    @property
    def summary(self) -> Summary:
        return self._store.summary(self.id)

    @property
    def usage(self) -> Usage:
        """The usage of all turns, failed ones too."""
        return self.summary.usage

    @property
    def state(self) -> dict[str, Any]:
        """A copy of the state. Assign to this property to replace the state."""
        return self._store.state(self.id)

    @state.setter
    def state(self, state: Mapping[str, Any]) -> None:
        self._store.set_state(self.id, state)

    def turns(self) -> list[Turn]:
        return self._store.turns(self.id)

    def history(self) -> list[Interaction]:
        return self._store.interactions(self.id)

    def trace(self, number: int) -> bytes:
        """A turn's trace, as the contents of a trace file."""
        return self._store.trace(self.id, number)

    async def send(
        self,
        message: str,
        *,
        flow: Answerer | None = None,
        on_text: Callable[[str], object] | None = None,
        on_record: Callable[[Record], object] | None = None,
        run_options: RunOptions | None = None,
        timeout: Timeout = None,
    ) -> Turn:
        """Take a turn, and store it however it ends. A flow's failure is the turn's `status`."""
        chat, message = self._chat, checked_message(message)
        with chat._taking_turn(self.id):
            plan, registry = await self._picked(flow or chat.flow, message)
            running, inputs = TurnRun(plan, message, on_text, on_record), self._inputs(plan)
            options = run_options or chat.run_options
            try:
                await running.run(inputs, registry, chat.headers, timeout, options)
            finally:
                turn = self._keep(running, running.turn())
            return turn

    def _keep(self, running: TurnRun, turn: Turn) -> Turn:
        kept = running.remembered(), running.interactions(), running.trace()
        return self._store.add(self.id, turn, *kept)

    async def _picked(
        self, flow: Any, message: str, state: dict[str, Any] | None = None
    ) -> tuple[FlowPlan, ActionRegistry | None]:
        if state is None:
            state = self.state  # This also refuses a conversation that has been deleted.
        picked = flow(message, state) if callable(flow) and not is_agent(flow) else flow
        picked = await picked if isawaitable(picked) else picked
        if is_agent(picked):
            plan = agent_plan(picked, self._chat.registry)
            return plan, plan.registry
        if not isinstance(picked, FlowPlan):
            raise _cannot_answer(picked)
        return picked, self._chat.registry

    def _inputs(self, plan: FlowPlan) -> dict[str, list[Any]]:
        inputs: dict[str, list[Any]] = {}
        if port := plan.inputs.get(HISTORY):
            inputs[HISTORY] = [self.history()] if port.unary else self.history()
        if STATE in plan.inputs:
            inputs[STATE] = [self.state]
        return inputs


def _cannot_answer(given: object) -> StatusException:
    wanted = "a flow such as `program[name]`, a fluent flow or an agent"
    advice = "; an agent can run a state graph" * isinstance(given, graph.Flow)
    return invalid(f"a message needs {wanted}, not {given!r}{advice}")


def checked_message(message: str) -> str:
    if not isinstance(message, str) or not message.strip():
        raise invalid("a message is a text that is not empty")
    if len(message) > MAX_MESSAGE_LENGTH:
        limit = f"{MAX_MESSAGE_LENGTH:,} characters"
        raise failure(StatusCode.RESOURCE_EXHAUSTED, f"the message is longer than {limit}")
    return storable(message)
