"""A provider's model, asked through pydantic-ai one request at a time."""

import asyncio
import random
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from itertools import count

from pydantic_ai import messages as wire
from pydantic_ai import models
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ContentFilterError, ModelConnectionError

from flow_lsp.base.status import StatusException
from flow_lsp.llm.config import Config, read_config
from flow_lsp.llm.messages import Model, Piece, Reply, Request
from flow_lsp.llm.providers import errors, translation
from flow_lsp.llm.providers.clients import http_client, model_at
from flow_lsp.llm.providers.endpoints import Endpoint

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60


@asynccontextmanager
async def connected(endpoint: Endpoint) -> AsyncIterator[Model]:
    async with http_client(endpoint) as client:
        yield _Connection(endpoint, await asyncio.to_thread(model_at, endpoint, client))


class _Connection:
    def __init__(self, endpoint: Endpoint, model: models.Model) -> None:
        self._endpoint = endpoint
        self._model = model

    async def answer(self, request: Request) -> AsyncGenerator[Piece | Reply]:
        """A failure is tried again only while nothing of the answer has been passed on."""
        config = read_config(request.config)
        messages = translation.messages_of(request)
        has_begun = False
        for attempt in count():
            try:
                async with aclosing(self._attempt(request, messages, config)) as parts:
                    async for part in parts:
                        has_begun = True
                        yield part
                return
            except Exception as error:  # On a malformed stream, a library can raise anything.
                status, pause = errors.status_of(error, self._endpoint), _pause(error, attempt)
            # Raised out here, so that it has no link to an exception that may hold the key.
            if has_begun or attempt == config.max_retries or pause is None:
                raise StatusException(status)
            await asyncio.sleep(pause)

    async def _attempt(
        self, request: Request, messages: list[wire.ModelMessage], config: Config
    ) -> AsyncGenerator[Piece | Reply]:
        async with model_request_stream(
            self._model,
            messages,
            model_settings=translation.settings_of(config, self._endpoint),
            model_request_parameters=translation.parameters_of(request, config, self._model),
        ) as stream:
            async for event in stream:
                if (piece := _piece_in(event)).text:
                    yield piece
            response = stream.get()
        reason = (response.provider_details or {}).get("finish_reason")
        if response.finish_reason == "content_filter":
            raise ContentFilterError(f"the answer was withheld ({reason or 'refused'})")
        if response.finish_reason == "error" or not (response.finish_reason or reason):
            why = f"the answer ended early ({reason or 'the stream was cut short'})"
            raise ModelConnectionError(self._endpoint.model, why)
        yield translation.reply_of(response, request, self._endpoint)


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
    if not errors.may_pass(error):
        return None
    asked: float | None = getattr(error, "retry_after", None)
    if asked is None:
        return min(_FIRST_PAUSE_SECONDS * 2.0**attempt, 30) * random.uniform(0.5, 1)
    return asked if asked <= _LONGEST_PAUSE_SECONDS else None
