"""Answers the page's requests about flows, conversations and the runs that are under way."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from time import monotonic

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import Status, StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.chat import Chat, Conversation, Summary, Turn
from flow_lsp.chat.durable_turns import DurableTurns, TurnListeners
from flow_lsp.chat.turn_store import UnfinishedTurn
from flow_lsp.flow import FlowPlan, FlowRun
from flow_lsp.report.escapes import indented_json
from flow_lsp.runtime.api.actions import RunOptions, check_values, host_types_of
from flow_lsp.runtime.api.events import Budget, Usage
from flow_lsp.runtime.api.policy import as_headers
from flow_lsp.runtime.api.programs import batches_of
from flow_lsp.runtime.api.traces import StatusRedactor, Trace, Tracer, decode_trace, records
from flow_lsp.ui import requests
from flow_lsp.ui.conversations import edit_state, redacted_turn, shown_turn, shown_usage
from flow_lsp.ui.drawings import for_the_page
from flow_lsp.ui.flow_entries import ARGUMENT_COUNT, FlowEntry, FlowList, FollowedProject
from flow_lsp.ui.forms import inputs_from
from flow_lsp.ui.pages import replay_page
from flow_lsp.ui.runs import MAX_RECORDS, LiveRun

MAX_RUNS = 32
"""The most runs that may be under way at once."""
_logger = logging.getLogger("flow_lsp.ui")


class Application:
    """`budget` makes each run's budget from what its conversation has spent so far."""

    def __init__(
        self,
        chat: Chat,
        entries: Iterable[FlowEntry],
        title: str,
        suggestions: Iterable[str] = (),
        budget: Callable[[Usage], Budget] | None = None,
        project: FollowedProject | None = None,
    ) -> None:
        self._chat = chat
        self._title = title
        self._suggestions = list(suggestions)
        self._budget = budget
        self._project = project
        self._flows = FlowList(entries)
        self._durable = DurableTurns(chat)
        self._stranded: dict[str, UnfinishedTurn] = {}
        """The turns of an earlier process that have not been stored yet, by conversation."""
        self._is_open = asyncio.Event()
        self._loads = 0
        self._next_look = 0.0
        self._forms: dict[str, LiveRun] = {}
        """The latest run of each flow's form."""
        self._turns: dict[str, LiveRun] = {}
        """The latest turn of each recent conversation. Every running turn is here."""

    async def answer(self, request: requests.Request) -> object:
        await self._is_open.wait()
        match request:
            case requests.Overview():
                self._follow_edits()
                return self._overview()
            case requests.Changes():
                return self._changes()
            case requests.Draw(flow):
                return self._entry(flow).draw(self._chat.registry)
            case requests.Open(conversation):
                return self._opened(self._chat.open(conversation))
            case requests.Delete(conversation):
                self._chat.delete(conversation)
                self._turns.pop(conversation, None)
                self._stranded.pop(conversation, None)
            case requests.Edit(conversation, before, after):
                edit_state(self._chat.open(conversation), before, after)
            case requests.Send():
                return self._send(request)
            case requests.Start():
                return self._start(request)
            case requests.Follow(run, version, known):
                return await self._run(run).poll(version, max(0, known))
            case requests.Decide(run, approval, approved):
                self._run(run).decide(approval, approved=approved)
            case requests.Stop(run):
                self._run(run).task.cancel()
            case requests.Recall(conversation, turn):
                return for_the_page(self._trace(conversation, turn).records[:MAX_RECORDS])
            case requests.Save():
                return self._replay(request)
        return None

    async def open(self) -> None:
        """Take up the turns that an earlier process has left."""
        try:
            self._stranded = {each.conversation: each for each in await self._durable.unfinished()}
        except StatusException as error:
            _logger.warning("waiting turns cannot be taken up: %s", error.status.message)
        self._recover_turns()
        self._is_open.set()

    async def close(self) -> None:
        self._durable.keeps_waiting_turns = True
        tasks = [run.task for run in self._runs]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._durable.close()

    # Following edits

    def _follow_edits(self) -> None:
        began = monotonic()
        if self._project and (reloaded := self._project.reload()):
            if reloaded.chat is not self._chat:
                self._durable = DurableTurns(reloaded.chat)
            self._chat, self._flows = reloaded.chat, FlowList(reloaded.entries)
            self._loads += 1
            self._recover_turns()
            for id_, run in list(self._forms.items()):
                run.is_outdated |= id_ not in self._flows.by_id or bool(
                    run.files & reloaded.changed
                )
                if run.is_outdated and run.task.done():
                    del self._forms[id_]
        # Scanning a large project is slow, so it gets at most a tenth of the time.
        self._next_look = monotonic() + 10 * (monotonic() - began)

    def _changes(self) -> object:
        if monotonic() >= self._next_look:
            self._follow_edits()
        runs = [(run.id, run.task.done(), run.is_asking) for run in self._runs]
        return self._loads, self._notices(), runs

    def _notices(self) -> list[str]:
        return self._project.notices() if self._project else []

    # Looking things up

    @property
    def _runs(self) -> list[LiveRun]:
        return [*self._forms.values(), *self._turns.values()]

    def _run(self, key: str) -> LiveRun:
        if run := next((each for each in self._runs if each.id == key), None):
            return run
        raise failure(StatusCode.NOT_FOUND, "the server no longer has that run")

    def _entry(self, key: str) -> FlowEntry:
        return self._flows.by_id[self._flows.id_of(key)]

    def _plan(self, key: str) -> FlowPlan:
        if plan := self._entry(key).plan:
            return plan
        raise failure(StatusCode.FAILED_PRECONDITION, f"the file of {quoted(key)} has errors")

    def _trace(self, conversation: str, turn: int) -> Trace:
        return decode_trace(self._chat.open(conversation).trace(turn), f"turn {turn}")

    def _overview(self) -> object:
        return {
            "title": self._title,
            "suggestions": self._suggestions,
            "picks": not isinstance(self._chat.flow, FlowPlan | None),
            "loads": self._loads,
            "notices": self._notices(),
            "flows": list(map(self._flow_listing, self._flows.by_id)),
            "conversations": list(map(self._listing, self._chat.conversations())),
        }

    def _flow_listing(self, id_: str) -> dict[str, object]:
        run = self._forms.get(id_)
        return self._flows.listing(id_) | {
            "run": run and run.id,
            "isOutdated": run and run.is_outdated,
            "isAsking": run and run.is_asking,
        }

    def _listing(self, summary: Summary) -> dict[str, object]:
        run = self._turns.get(summary.id)
        # A turn that ended without being stored stays pending, so that the page can say why.
        pending = {"run": run.id, "message": run.message} if run and run.turn is None else None
        return {
            "id": summary.id,
            "title": summary.title or (run.message[:80] if run else ""),
            "usage": shown_usage(summary.usage),
            "pending": pending,
            "isBusy": run is not None and not run.task.done(),
            "isAsking": run is not None and run.is_asking,
            "isDamaged": summary.is_damaged,
        }

    def _opened(self, conversation: Conversation) -> object:
        turns = conversation.turns()
        return self._listing(conversation.summary) | {
            "turns": list(map(shown_turn, turns)),
            "state": indented_json(conversation.state),
            "flow": self._answerer(conversation, turns[-1]) if turns else None,
        }

    def _answerer(self, conversation: Conversation, turn: Turn) -> str | None:
        """The id of the flow that answered a turn. For flows of one name, the trace decides."""
        named = {id_: each for id_, each in self._flows.by_id.items() if each.flow == turn.flow}
        if len(named) > 1:
            with suppress(InputError, StatusException):  # A damaged trace names no file.
                trace = self._trace(conversation.id, turn.number).records
                source = next((each for each in trace if isinstance(each, records.Document)), None)
                for id_, entry in named.items():
                    if source and entry.is_in(source.name, source.text):
                        return id_
        return next(iter(named), None)

    def _replay(self, request: requests.Save) -> str:
        if request.run is None:
            trace = self._trace(request.conversation, request.turn)
            turn = self._chat.open(request.conversation).turns()[request.turn - 1]
            shown = shown_turn(redacted_turn(turn, trace, as_headers(self._chat.headers)))
            return replay_page(trace, f"{self._title}, turn {turn.number}", shown)
        run = self._run(request.run)
        heading = records.Heading(records.FORMAT, previews=self._chat.run_options.trace_previews)
        trace = Trace(heading, run.records, run.status is None or len(run.records) >= MAX_RECORDS)
        return replay_page(trace, self._title, run.saved())

    # Starting runs

    def _require_capacity(self, earlier: LiveRun | None, what: str) -> None:
        if earlier and not earlier.task.done():
            raise failure(StatusCode.FAILED_PRECONDITION, f"{what} is still running")
        if sum(not run.task.done() for run in self._runs) >= MAX_RUNS:
            message = f"{MAX_RUNS} runs are under way, which is the limit; stop one"
            raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
        ended = [key for key, run in self._turns.items() if run.task.done()]
        for key in ended[:-MAX_RUNS]:
            del self._turns[key]

    def _options(self, run: LiveRun, spent: Usage) -> RunOptions:
        options = replace(self._chat.run_options, approver=run.ask)
        return replace(options, budget=self._budget(spent)) if self._budget else options

    def _send(self, request: requests.Send) -> object:
        self._follow_edits()
        plan = None if request.flow is None else self._plan(request.flow)
        key, message = request.conversation, request.message
        if not message.strip():
            raise invalid("the message is empty")
        self._require_capacity(self._turns.get(key or ""), "the last message")
        conversation = self._chat.create() if key is None else self._chat.open(key)

        self._stranded.pop(conversation.id, None)
        take = partial(self._durable.send, conversation, message, plan)
        return {"conversation": conversation.id, "run": self._begin(conversation, message, take).id}

    def _recover_turns(self) -> None:
        """Resume the stranded turns. One whose flow is missing or has changed waits for an edit."""
        plans = [entry.plan for entry in self._flows.by_id.values() if entry.plan]
        for key, unfinished in list(self._stranded.items()):
            run = self._turns.get(key)
            if run and run.turn:
                del self._stranded[key]
            elif run is None or run.task.done():
                with suppress(StatusException):  # A damaged conversation can only be deleted.
                    conversation = self._chat.open(key)
                    take = partial(self._durable.recover, conversation, unfinished, plans)
                    self._begin(conversation, unfinished.message, take)

    def _begin(
        self,
        conversation: Conversation,
        message: str,
        take: Callable[[TurnListeners], Awaitable[Turn]],
    ) -> LiveRun:
        async def take_turn(run: LiveRun) -> Status:
            def write(piece: str) -> None:
                run.write("reply", [piece])

            earlier = conversation.summary
            try:
                turn = await take(TurnListeners(write, run.record, partial(self._options, run)))
            finally:
                # A turn that is stopped is stored too, and one that finds no flow is not.
                turns = conversation.summary.turns
                run.turn = turns if turns > earlier.turns else None
            return turn.status

        self._turns.pop(conversation.id, None)
        run = self._turns[conversation.id] = LiveRun(take_turn, message)
        return run

    def _start(self, request: requests.Start) -> str:
        self._follow_edits()
        id_, plan, chat = self._flows.id_of(request.flow), self._plan(request.flow), self._chat
        inputs = inputs_from(request.inputs, self._entry(request.flow).ports)
        if not plan.name:
            inputs["argv"] = [self._entry(request.flow).file, *inputs.get("argv", ())]
            inputs[ARGUMENT_COUNT] = [len(inputs["argv"])]
        # Any other header, such as a model's address, is the application's to set.
        declared = {name: request.headers.get(name) for name in plan.schema.headers}
        headers = chat.headers | {name: value for name, value in declared.items() if value}
        registry = chat.registry or plan.registry
        start = partial(plan.start, inputs, registry=registry, headers=headers)
        check_values(plan.schema, inputs, host_types_of(registry))
        self._require_capacity(self._forms.get(id_), quoted(request.flow))

        def prepare(run: LiveRun) -> Awaitable[Status]:
            options = self._options(run, Usage())
            previews = options.trace_previews
            tracer = Tracer(run.record, registry, as_headers(headers), previews=previews)
            run.inputs, run.redactor = inputs, tracer.redactor if previews else None
            listeners = (
                *options.listeners,
                tracer,
                statuses := StatusRedactor(as_headers(headers)),
            )
            options = replace(options, listeners=listeners, validate_inputs=True)
            return _to_the_end(start(run_options=options), run, statuses)

        run = self._forms[id_] = LiveRun(prepare)
        return run.id


async def _to_the_end(running: FlowRun, run: LiveRun, statuses: StatusRedactor) -> Status:
    try:
        async with running:
            async for port, values in batches_of(running):
                run.write(port, values)
    except StatusException as error:
        return statuses.status(error.status)
    return Status()
