"""A provider's model, asked through pydantic-ai one request at a time."""

import asyncio
import random
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from itertools import count

import httpx2
from pydantic_ai import messages as wire
from pydantic_ai import models
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ContentFilterError, ModelConnectionError

from flow_lsp.base.status import StatusException
from flow_lsp.llm.config import read_config
from flow_lsp.llm.messages import Model, Piece, Reply, Request
from flow_lsp.llm.providers import errors, translation
from flow_lsp.llm.providers.clients import http_client, model_at
from flow_lsp.llm.providers.endpoints import Endpoint
from flow_lsp.llm.providers.output_modes import parameters_of
from flow_lsp.llm.providers.settings import Settings
from flow_lsp.llm.providers.spelling import Spelling
from flow_lsp.llm.spending import charge, require_budget
from flow_lsp.runtime.api.actions import Action, activation_of

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60
_BYTES_PER_TOKEN = 3
"""Fewer than in most text, so that an estimate errs on the side of the budget."""
_WHOLE_ANSWERS = {
    "anthropic": ("end_turn", "stop_sequence", "tool_use"),
    "google": ("STOP",),
    "openai": ("stop", "tool_calls", "function_call", "completed"),
}
"""Each protocol's finish reasons for an answer that the model ended itself."""


@asynccontextmanager
async def connected(endpoint: Endpoint, action: Action) -> AsyncIterator[Model]:
    """The action's run gets the warnings, and pays for the requests that give no reply."""
    async with http_client(endpoint) as client:
        yield _Connection(endpoint, client, action)


class _Connection:
    def __init__(self, endpoint: Endpoint, client: httpx2.AsyncClient, action: Action) -> None:
        self._endpoint, self._client, self._action = endpoint, client, action
        self._model: models.Model | None = None

    async def answer(self, request: Request) -> AsyncGenerator[Piece | Reply]:
        """A failure is tried again only while nothing of the answer has been passed on."""
        retries, has_begun = read_config(request.config).max_retries, False
        for attempt in count():
            try:
                async with aclosing(self._attempt(request)) as parts:
                    async for part in parts:
                        has_begun = True
                        yield part
                return
            except StatusException:
                raise
            except Exception as error:  # On a malformed stream, a library can raise anything.
                status, pause = errors.status_of(error, self._endpoint), _pause(error, attempt)
            # Raised out here, so that it has no link to an exception that may hold the key.
            require_budget(self._action)
            if has_begun or attempt == retries or pause is None:
                raise StatusException(status)
            await asyncio.sleep(pause)
            require_budget(self._action)

    async def _attempt(self, request: Request) -> AsyncGenerator[Piece | Reply]:
        endpoint, config = self._endpoint, read_config(request.config)
        api = config.api or endpoint.default_api
        if self._model is None:
            self._model = await asyncio.to_thread(model_at, endpoint, self._client, api)
        settings = Settings(config, endpoint, self._model, api)
        await self._warn_once(settings.warnings)
        spelling = Spelling(request.tools, endpoint.provider)
        sending = model_request_stream(
            self._model,
            translation.messages_of(request, spelling),
            model_settings=settings.sent,
            model_request_parameters=parameters_of(
                spelling.definitions, config, self._model, endpoint
            ),
        )
        stream = None
        try:
            async with sending as stream:
                async for event in stream:
                    if (piece := _piece_in(event)).text:
                        yield piece
            self._require_an_end(response := stream.get())
        except BaseException as error:
            response = stream.get() if stream else wire.ModelResponse([])
            if not isinstance(error, Exception):
                _estimate_usage(request, response)
            has_ended = "finish_reason" in (response.provider_details or {})
            if response.parts or response.usage.total_tokens or has_ended:
                charge(self._action, translation.reply_of(response, spelling, endpoint))
            raise
        yield translation.reply_of(response, spelling, endpoint)

    def _require_an_end(self, response: wire.ModelResponse) -> None:
        """The turn decides about an answer that reached the limit of tokens."""
        details = response.provider_details or {}
        reason = details.get("finish_reason")
        if response.finish_reason == "content_filter":
            why = details.get("refusal") or details.get("block_reason") or reason or "refused"
            raise ContentFilterError(f"the answer was withheld ({why})")
        is_whole = reason in _WHOLE_ANSWERS[self._endpoint.provider.protocol]
        if not is_whole and response.finish_reason != "length":
            why = f"the answer ended early ({reason or 'the stream was cut short'})"
            raise ModelConnectionError(self._endpoint.model, why)

    async def _warn_once(self, warnings: list[str]) -> None:
        """Once in the whole run, however many turns it takes."""
        run = activation_of(self._action).run
        given = run.outermost.memo.setdefault(Settings, set()) if run else set()
        for warning in warnings:
            if warning not in given:
                given.add(warning)
                await self._action.log(warning, level="warning")


def _estimate_usage(request: Request, response: wire.ModelResponse) -> None:
    """A request that we cancel is billed, but ends before the provider says for how much."""

    def tokens(*texts: object) -> int:
        return sum(len(str(each).encode(errors="replace")) for each in texts) // _BYTES_PER_TOKEN

    usage = response.usage
    if not usage.input_tokens:
        said = (part for m in request.messages for part in (m.text, *m.calls, *m.results))
        usage.input_tokens = 1 + tokens(request.instructions, *request.tools, *said)
    written = (getattr(part, "content", getattr(part, "args", "")) for part in response.parts)
    usage.output_tokens = max(usage.output_tokens, tokens(*written))


def _piece_in(event: object) -> Piece:
    """The first text of a part comes with its start, and its end repeats all of it."""
    match event:
        case wire.PartStartEvent(part=wire.TextPart(content=text)):
            return Piece(text)
        case wire.PartDeltaEvent(delta=wire.TextPartDelta(content_delta=text)):
            return Piece(text)
        case wire.PartStartEvent(part=wire.ThinkingPart(content=text)):
            return Piece(text, is_thought=True)
        case wire.PartDeltaEvent(delta=wire.ThinkingPartDelta(content_delta=str(text))):
            return Piece(text, is_thought=True)
    return Piece("")


def _pause(error: Exception, attempt: int) -> float | None:
    """How long to wait before the next attempt, or None if there is no point in one."""
    if not errors.is_transient(error):
        return None
    asked: float | None = getattr(error, "retry_after", None)
    if asked is None:
        return min(_FIRST_PAUSE_SECONDS * 2.0**attempt, 30) * random.uniform(0.5, 1)
    return asked if asked <= _LONGEST_PAUSE_SECONDS else None
