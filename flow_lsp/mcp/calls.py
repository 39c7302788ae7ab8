"""One call of a served tool, which tells its client of progress and asks it for approvals."""

import asyncio
from collections import deque
from typing import Any

from mcp import MCPError, types
from mcp.server.session import ServerSession
from msgspec import Struct

from flow_lsp.llm.toolbox import Outcome
from flow_lsp.runtime.api.events import ApprovalAsked, Event, StepStarted
from flow_lsp.runtime.api.values import displayed, jsonable, text, utf8_json

_MAX_UNSENT = 64
"""Past this, the oldest notes of progress are dropped, so that they never hold a run back."""
_LONGEST_NOTE = 200
_DECISION = "approve"
_FORM = {
    "type": "object",
    "properties": {_DECISION: {"type": "boolean", "title": "Approve", "default": False}},
    "required": [_DECISION],
}


class Question(Struct):
    request: ApprovalAsked
    decision: asyncio.Future[bool]

    @property
    def form(self) -> types.ElicitRequestFormParams:
        arguments = utf8_json(jsonable(self.request.arguments, displayed), indent=2)
        message = f"{self.request.name} needs approval:\n{arguments}"
        return types.ElicitRequestFormParams(message=message, requested_schema=_FORM)

    def settle(self, answer: object) -> None:
        is_accepted = isinstance(answer, types.ElicitResult) and answer.action == "accept"
        given = getattr(answer, "content", None) or {}
        if not self.decision.done():
            self.decision.set_result(is_accepted and given.get(_DECISION) is True)


class PendingCall:
    def __init__(self) -> None:
        self.task: asyncio.Task[Outcome]
        self._changed = asyncio.Event()
        self._notes: deque[tuple[int, str]] = deque(maxlen=_MAX_UNSENT)
        self._count = 0
        self._questions: deque[Question] = deque()

    def follow(self, task: asyncio.Task[Outcome]) -> None:
        self.task = task
        task.add_done_callback(lambda _: self._changed.set())

    def on_value(self, port: str, value: Any) -> None:
        self._note(f"{port}: {text(value)[:_LONGEST_NOTE]}")

    def on_event(self, event: Event) -> None:
        if isinstance(event, StepStarted) and event.kind in ("run", "call"):
            self._note(f"running {event.name}")

    def _note(self, message: str) -> None:
        self._count += 1
        self._notes.append((self._count, message))
        self._changed.set()

    async def approve(self, request: ApprovalAsked) -> bool:
        question = Question(request, asyncio.get_running_loop().create_future())
        self._questions.append(question)
        self._changed.set()
        return await question.decision

    async def next_result(self, session: ServerSession) -> Outcome | Question:
        """Report progress until the end, or until a question that has to be the request's result.

        Only clients of the older protocol can be asked in the middle of a request.
        """
        while True:
            self._changed.clear()
            while self._notes:
                count, message = self._notes.popleft()
                await session.report_progress(count, message=message)
            if self.task.done():
                return self.task.result()
            if not self._questions:
                await self._changed.wait()
            elif not (question := self._questions.popleft()).decision.done():
                if not session.can_send_request:
                    return question
                question.settle(await _answer(session, question))


async def _answer(session: ServerSession, question: Question) -> types.ElicitResult | None:
    try:
        return await session.send_request(
            types.ElicitRequest(params=question.form), types.ElicitResult
        )
    except MCPError:
        return None
