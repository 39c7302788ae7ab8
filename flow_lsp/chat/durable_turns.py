"""Turns that outlive the process which serves the page, while they wait for an approval.

A turn that may ask for one is a durable run, which is deleted once the turn is stored. After a
restart, one that was waiting is resumed. Any other is only played back, for its reply, trace and
cost: nobody is there to want its effects, and a call that was under way would run twice.
"""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from secrets import token_hex
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.status import Status, StatusCode, StatusException, failure
from flow_lsp.base.wording import listed, quoted
from flow_lsp.chat.agents import runs_agent
from flow_lsp.chat.conversations import Chat, Conversation, checked_message
from flow_lsp.chat.ports import STATE, chat_ports
from flow_lsp.chat.turn_run import TurnRun
from flow_lsp.chat.turn_store import UnfinishedTurn, turn_of
from flow_lsp.chat.turns import Turn
from flow_lsp.flow import FlowPlan
from flow_lsp.loader.programs import handler_of
from flow_lsp.runtime.api.actions import PortValues, RunOptions
from flow_lsp.runtime.api.durable import Store, input_values
from flow_lsp.runtime.api.events import Usage
from flow_lsp.runtime.api.playback import PlayedRun, Recording
from flow_lsp.runtime.api.policy import as_headers
from flow_lsp.runtime.api.traces import Record, records


class TurnListeners(Struct):
    """The callbacks that follow a turn as it goes on."""

    on_text: Callable[[str], object]
    on_record: Callable[[Record], object]
    options: Callable[[Usage], RunOptions]
    """Gives the run's options, from what the conversation has spent before the turn."""


class DurableTurns:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._opened = chat._turn_store.open()
        """The store of runs. None if the chat is kept in memory."""
        self.keeps_waiting_turns = False
        """Whether a turn that is cancelled while it waits is left for the next process."""

    async def close(self) -> None:
        if self._opened:
            await self._opened.close()

    async def unfinished(self, conversation: str | None = None) -> list[UnfinishedTurn]:
        """The turns that no process holds. A run whose turn or conversation is over is deleted."""
        found: list[UnfinishedTurn] = []
        if not (self._opened and self._chat._turn_store.exists):
            return found
        for run in await self._opened.runs(owner=conversation):
            if run.is_active and conversation:
                message = "the conversation is still answering a message, in another process"
                raise failure(StatusCode.FAILED_PRECONDITION, message)
            if not run.is_active and (turn := await turn_of(self._opened, run)):
                if self._is_over(turn):
                    await self._forget(turn)
                else:
                    found.append(turn)
        return found

    def _is_over(self, turn: UnfinishedTurn) -> bool:
        try:
            stored = self._chat.open(turn.conversation).turns()
        except StatusException as error:
            return error.status.code is StatusCode.NOT_FOUND
        return any(each.started == turn.started for each in stored)

    async def send(
        self,
        conversation: Conversation,
        message: str,
        flow: FlowPlan | None,
        listeners: TurnListeners,
    ) -> Turn:
        """As `Conversation.send`. An earlier turn that could not be recovered is ended first."""
        chat, message = self._chat, checked_message(message)
        with chat._taking_turn(conversation.id):
            for earlier in await self.unfinished(conversation.id):
                await self._end_unplayed(conversation, earlier)
            plan, registry = await conversation._picked(flow or chat.flow, message)
            turn = UnfinishedTurn(
                conversation=conversation.id,
                run_id=token_hex(8),
                message=message,
                flow=plan.name,
                file=_file_of(flow) if flow else "",
                started=time.time(),
            )
            running = TurnRun(plan, message, listeners.on_text, listeners.on_record, turn.started)
            options = listeners.options(conversation.usage)
            # An agent's Python would run again from its start, with whatever effects it has.
            if self._opened and not runs_agent(plan):
                launch = msgspec.to_builtins(turn)
                options = replace(self._durable(options, turn), launch=launch)
            try:
                await running.run(conversation._inputs(plan), registry, chat.headers, None, options)
            except BaseException:
                if not (self.keeps_waiting_turns and await self._is_waiting(turn)):
                    await self._keep(conversation, turn, running, running.turn())
                raise
            return await self._keep(conversation, turn, running, running.turn())

    async def recover(
        self,
        conversation: Conversation,
        turn: UnfinishedTurn,
        plans: Iterable[FlowPlan],
        listeners: TurnListeners,
    ) -> Turn:
        """Resume or play back a turn. If a waiting one cannot go on, this raises, and it stays."""
        with self._chat._taking_turn(conversation.id):
            recording = await self._recording(turn)
            is_waiting = await self._is_waiting(turn)
            try:
                plan = await self._plan_of(conversation, turn, recording, plans)
            except StatusException:
                if is_waiting:
                    raise
                return await self._end_unplayed(conversation, turn)
            if is_waiting:
                return await self._resume(conversation, turn, plan, listeners)
            return await self._play(conversation, turn, plan, recording, listeners)

    async def _plan_of(
        self,
        conversation: Conversation,
        turn: UnfinishedTurn,
        recording: Recording,
        plans: Iterable[FlowPlan],
    ) -> FlowPlan:
        found = [each for each in plans if (each.name, _file_of(each)) == (turn.flow, turn.file)]
        if not turn.file and self._chat.flow:
            state = next(iter(recording.inputs({}).get(STATE, ())), None)
            found = [(await conversation._picked(self._chat.flow, turn.message, state))[0]]
        if found and found[0].name == turn.flow:
            return found[0]
        raise _cannot_resume(f"the flow {quoted(turn.flow)} is gone or has errors")

    async def _resume(
        self,
        conversation: Conversation,
        turn: UnfinishedTurn,
        plan: FlowPlan,
        listeners: TurnListeners,
    ) -> Turn:
        chat = self._chat
        try:
            stored = await input_values(self._runs, turn.run_id, as_headers(chat.headers))
            [message] = stored.pop(chat_ports(plan).message, [turn.message])
        except StatusException as error:
            raise _cannot_resume(error.status.message) from None
        inputs: dict[str, Any] = {name: PortValues(values) for name, values in stored.items()}
        running = TurnRun(plan, message, listeners.on_text, listeners.on_record, turn.started)
        options = self._durable(listeners.options(conversation.usage), turn)

        async def keep() -> Turn:
            # A replay that stops early has not told of all that was spent.
            whole = replace(running.turn(), usage=(await self._recording(turn)).usage)
            return await self._keep(conversation, turn, running, whole)

        try:
            await running.run(inputs, chat.registry, chat.headers, None, options)
        except BaseException:
            if not (self.keeps_waiting_turns and await self._is_waiting(turn)):
                await keep()
            raise
        if await self._is_waiting(turn):  # An action is missing, say, or an edit does not fit.
            raise _cannot_resume(running.turn().status.message)
        return await keep()

    async def _play(
        self,
        conversation: Conversation,
        turn: UnfinishedTurn,
        plan: FlowPlan,
        recording: Recording,
        listeners: TurnListeners,
    ) -> Turn:
        chat, registry = self._chat, self._chat.registry or plan.registry
        running = TurnRun(plan, turn.message, listeners.on_text, listeners.on_record, turn.started)
        start = partial(PlayedRun, handler_of(plan), recording, registry)
        options = replace(chat.run_options, listeners=(), log=lambda _: None, trace=None)
        await running.follow(start, registry, chat.headers, options)
        played = replace(running.turn(), usage=recording.usage, seconds=recording.seconds)
        if not (recording.has_ended or played.status.is_ok()):
            played = replace(played, status=_interrupted(recording))
        return await self._keep(conversation, turn, running, played)

    async def _end_unplayed(self, conversation: Conversation, turn: UnfinishedTurn) -> Turn:
        recording = await self._recording(turn)
        ended = Turn(
            number=0,
            message=turn.message,
            reply="",
            flow=turn.flow,
            status=_interrupted(recording),
            usage=recording.usage,
            started=turn.started,
            seconds=recording.seconds,
        )
        trace = records.encode(records.Heading(records.FORMAT)) + b"\n"
        ended = self._chat._store.add(conversation.id, ended, {}, [], trace)
        await self._forget(turn)
        return ended

    @property
    def _runs(self) -> Store:
        assert self._opened
        return self._opened

    def _durable(self, options: RunOptions, turn: UnfinishedTurn) -> RunOptions:
        return replace(options, store=self._runs, run_id=turn.run_id, owner=turn.conversation)

    async def _recording(self, turn: UnfinishedTurn) -> Recording:
        return await Recording.read(self._runs, turn.run_id)

    async def _is_waiting(self, turn: UnfinishedTurn) -> bool:
        with suppress(StatusException):
            return self._chat._turn_store.exists and bool(
                (await self._runs.get(turn.run_id)).approvals
            )
        return False

    async def _keep(
        self, conversation: Conversation, unfinished: UnfinishedTurn, running: TurnRun, turn: Turn
    ) -> Turn:
        turn = conversation._keep(running, turn)
        await self._forget(unfinished)
        return turn

    async def _forget(self, turn: UnfinishedTurn) -> None:
        with suppress(StatusException):  # The turn had no run, or the next start deletes it.
            if self._chat._turn_store.exists:
                await self._runs.delete(turn.run_id)


def _file_of(plan: FlowPlan) -> str:
    name = handler_of(plan).document.source.name
    return os.path.realpath(name) if os.path.isfile(name) else f"<{name}>"


def _cannot_resume(problem: str) -> StatusException:
    message = f"this turn still waits for its approval, unless you send a new message: {problem}"
    return failure(StatusCode.FAILED_PRECONDITION, message)


def _interrupted(recording: Recording) -> Status:
    message = "the server stopped during this turn, and it was not started again"
    if recording.in_doubt:
        message += f". {listed(recording.in_doubt)} had started, and may have had an effect"
    return Status(StatusCode.ABORTED, message)
