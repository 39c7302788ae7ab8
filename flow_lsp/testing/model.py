"""A model that says what a test tells it to. The tools that it calls are really run."""

import asyncio
import re
from collections import deque
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import TypeAlias

from msgspec import Struct, structs

from flow_lsp.base.status import Status, StatusCode, StatusException, failure
from flow_lsp.base.wording import counted, quoted
from flow_lsp.llm.interact import INTERACT_WITH_LLM_SCHEMA
from flow_lsp.llm.interactions import Role, UsageMetadata
from flow_lsp.llm.messages import Message, Piece, Reply, Request, ToolCall
from flow_lsp.llm.turn import Turn
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    Timeout,
    in_time,
    own_registry,
    seconds_of,
)

_NAME = "scripted"
_WORD = re.compile(r"\s*\S+|\s+")


class Thought(Struct):
    text: str


_Part: TypeAlias = str | Thought | ToolCall | Status
_Answer: TypeAlias = _Part | Sequence[_Part]


class ScriptedModel:
    """Stands in for `interact_with_llm`, and gives the next answer to each request.

    An answer is a text, a `Thought`, a `ToolCall`, a `Status` to fail with, a list of those, or
    a function that makes one from the request. Texts come word by word, `delay` apart,
    and a word counts as a token. With `forever`, the last answer is never used up.
    """

    def __init__(
        self,
        *answers: _Answer | Callable[[Request], _Answer],
        delay: Timeout = 0,
        forever: bool = False,
    ) -> None:
        self._forever = forever
        self._answers = deque(answers)
        self._delay = seconds_of(delay or 0)
        self.requests: list[Request] = []
        """The requests so far, each with `instructions`, `messages`, `tools` and `config`."""

    def register(self, registry: ActionRegistry) -> "ScriptedModel":
        registry = own_registry(registry)
        registry.register(INTERACT_WITH_LLM_SCHEMA.name, INTERACT_WITH_LLM_SCHEMA, self)
        return self

    async def __call__(self, action: Action) -> None:
        async with in_time(action):
            await Turn(action, self).take()

    async def answer(self, request: Request) -> AsyncGenerator[Piece | Reply]:
        message, written = Message(Role.ASSISTANT), 0
        for part in self._next_parts(request):
            if isinstance(part, Status):
                raise StatusException(part)
            if isinstance(part, ToolCall):
                message.calls.append(structs.replace(part))
                continue
            is_thought = isinstance(part, Thought)
            text = part.text if isinstance(part, Thought) else part
            for word in _WORD.findall(text):
                await asyncio.sleep(self._delay)
                written += 1
                yield Piece(word, is_thought)
            message.text += "" if is_thought else text
        read = _words_in(request)
        usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
        yield Reply(message, _NAME, _NAME, usage, "tool_call" if message.calls else "stop")

    def _next_parts(self, request: Request) -> Sequence[_Part]:
        self.requests.append(request)
        if not self._answers:
            last = request.messages[-1]
            said = quoted(last.results[-1].text if last.results else last.text)
            asked = counted(len(self.requests), "request")
            message = f"the script has too few answers for {asked}; the last ends with {said}"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        stays = self._forever and len(self._answers) == 1
        answer = self._answers[0] if stays else self._answers.popleft()
        answer = answer(request) if callable(answer) else answer
        return [answer] if isinstance(answer, str | Thought | ToolCall | Status) else answer


def _words_in(request: Request) -> int:
    texts = [message.text for message in request.messages]
    texts += [result.text for message in request.messages for result in message.results]
    return sum(len(text.split()) for text in (request.instructions, *texts))
