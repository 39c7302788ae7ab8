"""One turn under way: a flow's run, and what a conversation keeps of it."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from flow_lsp.base.status import Status, StatusCode, StatusException, invalid
from flow_lsp.chat.ports import NEW_INTERACTIONS, REMEMBER, chat_ports
from flow_lsp.chat.store import storable
from flow_lsp.chat.turns import Turn
from flow_lsp.flow import FlowPlan, FlowRun
from flow_lsp.llm.conversation import as_interaction
from flow_lsp.llm.interactions import Interaction, Role
from flow_lsp.runtime.api.actions import ActionRegistry, RunOptions, Timeout
from flow_lsp.runtime.api.events import Meter
from flow_lsp.runtime.api.policy import as_headers
from flow_lsp.runtime.api.traces import Tracer, records
from flow_lsp.runtime.api.values import Instant, instant_text, jsonable, kind_name, text

MAX_REPLY_LENGTH = 2**24


class TurnRun:
    def __init__(
        self,
        plan: FlowPlan,
        message: str,
        on_text: Callable[[str], object] | None,
        on_record: Callable[[records.Record], object] | None,
        started: float | None = None,
    ) -> None:
        """`started` is in seconds since 1970, and may be in an earlier process."""
        self._plan = plan
        self._ports = chat_ports(plan)
        self._message = message
        self._on_text = on_text
        self._on_record = on_record
        self._started = started or time.time()
        self._clock_at_start = time.monotonic() - max(time.time() - self._started, 0)
        self._status = Status(StatusCode.CANCELLED, "the turn was cancelled")
        self._meter = Meter()
        self._pieces: list[str] = []
        self._length = 0
        self._lines: list[bytes] = []
        self._remembered: dict[str, Any] = {}
        self._said: list[Interaction] = []

    async def run(
        self,
        inputs: dict[str, Any],
        registry: ActionRegistry | None,
        headers: Mapping[str, object] | None,
        timeout: Timeout,
        options: RunOptions,
    ) -> None:
        def start(listening: RunOptions) -> FlowRun:
            return self._plan.start(
                {self._ports.message: self._message, **inputs},
                registry=registry,
                headers=headers,
                timeout=timeout,
                run_options=listening,
            )

        await self.follow(start, registry, headers, options)

    async def follow(
        self,
        start: Callable[[RunOptions], FlowRun],
        registry: ActionRegistry | None,
        headers: Mapping[str, object] | None,
        options: RunOptions,
    ) -> None:
        previews, began = options.trace_previews, instant_text(Instant(int(self._started * 10**9)))
        self._lines = [records.encode(records.Heading(records.FORMAT, began, previews))]
        registry = registry or self._plan.registry
        tracer = Tracer(self._record, registry, as_headers(headers), previews=previews)
        options = replace(options, listeners=(*options.listeners, self._meter, tracer))
        try:
            async with start(options) as run:
                async for port, value in run:
                    self._take(port, value)
        except StatusException as error:
            message = tracer.redactor().message(storable(error.status.message))
            self._status = Status(error.status.code, message)
        else:
            self._status = Status()
        finally:
            self._keep_redacted_exchange(tracer)

    def _keep_redacted_exchange(self, tracer: Tracer) -> None:
        """Add the message and the reply to the trace without secrets, which are known only now."""
        said = [self._message, "".join(self._pieces)]
        if (hidden := list(map(tracer.redactor().message, said))) != said:
            t = round(time.monotonic() - self._clock_at_start, 6)
            self._lines.append(records.encode(records.Exchange(*hidden, t=t)))

    def _record(self, record: records.Record) -> None:
        self._lines.append(records.encode(record))
        if self._on_record:
            self._on_record(record)

    def _take(self, port: str, value: Any) -> None:
        if value is None:
            return
        if port == self._ports.reply:
            self._reply(storable(text(value)))
        elif port == REMEMBER:
            if not isinstance(changes := jsonable(value), dict):
                raise invalid(f"`{REMEMBER}` takes objects, not {kind_name(value)}")
            self._remembered |= changes
        elif port == NEW_INTERACTIONS:
            self._said.append(as_interaction(value))

    def _reply(self, piece: str) -> None:
        self._length += len(piece)
        if self._length > MAX_REPLY_LENGTH:
            message = f"the reply is longer than {MAX_REPLY_LENGTH:,} characters"
            raise Status(StatusCode.RESOURCE_EXHAUSTED, message).to_exception()
        self._pieces.append(piece)
        if self._on_text:
            self._on_text(piece)

    def turn(self) -> Turn:
        """The turn so far, without its number, which the store assigns."""
        return Turn(
            number=0,
            message=self._message,
            reply="".join(self._pieces),
            flow=self._plan.name,
            status=self._status,
            usage=self._meter.total,
            started=self._started,
            seconds=time.monotonic() - self._clock_at_start,
        )

    def remembered(self) -> dict[str, Any]:
        return self._remembered if self._status.is_ok() else {}

    def interactions(self) -> list[dict[str, Any]]:
        """What later turns find in `history`."""
        if not self._status.is_ok():
            return []
        said, reply = self._said, "".join(self._pieces)
        if reply and not said:
            said = [Interaction.model_validate({"role": Role.ASSISTANT, "content": reply})]
        asked = as_interaction(self._message)
        return [each.model_dump(mode="json", exclude_defaults=True) for each in (asked, *said)]

    def trace(self) -> bytes:
        return b"".join(line + b"\n" for line in self._lines)
