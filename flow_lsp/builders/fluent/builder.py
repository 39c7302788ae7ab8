"""The fluent builder: a chain of steps over a list of messages."""

from collections.abc import Callable
from functools import partial
from inspect import getdoc, isawaitable
from types import EllipsisType
from typing import Self

from flow_lsp.base.status import invalid
from flow_lsp.builders.fluent import steps
from flow_lsp.builders.fluent.engine import Engine, settings_of
from flow_lsp.builders.fluent.source import PIECES, FluentDocument
from flow_lsp.builders.hosting import step_schema
from flow_lsp.builders.messages import Context, Message, as_message, from_records, to_records
from flow_lsp.builders.writing import compiled
from flow_lsp.flow import FlowRun
from flow_lsp.llm.steps import compress
from flow_lsp.runtime.api.actions import Action, ActionRegistry, standard_schema

_COMBINE = "Combine these results into one answer."
_SUMMARISE = "Summarise the conversation so far."


class Flow:
    """Each method adds a step to this flow, and gives it back."""

    def __init__(self, name: str = "chat", description: str = "") -> None:
        self._chain = steps.Chain(str(name), str(description))

    def __repr__(self) -> str:
        return f"<Flow {self.name}>"

    @property
    def name(self) -> str:
        return self._chain.name

    def append(self, message: Message | str) -> Self:
        return self._add(steps.Add(as_message(message), at_start=False))

    def prepend(self, message: Message | str) -> Self:
        return self._add(steps.Add(as_message(message), at_start=True))

    def reply(self, *instructions: Message | str) -> Self:
        """Append the model's answer. The instructions are for this request, and are not kept."""
        return self._add(steps.Reply([as_message(each, "user") for each in instructions]))

    def then(self, other: "Flow") -> Self:
        return self._add(steps.Then(_chain_of(other)))

    def when(self, prompt: str, then: "Flow", otherwise: "Flow | None" = None) -> Self:
        fallback = None if otherwise is None else _chain_of(otherwise)
        return self._add(steps.When(_prompt(prompt), _chain_of(then), fallback))

    def branch(self, /, prompt: str, **choices: "Flow") -> Self:
        if not choices:
            raise invalid("`branch` needs choices, such as `billing=FLOW`")
        chains = {label: _chain_of(choice) for label, choice in choices.items()}
        return self._add(steps.Branch(_prompt(prompt), chains))

    def repeat(self, body: "Flow", until: str | None = None, max_repeats: int = 5) -> Self:
        """The question `until` is asked after each pass."""
        question = None if until is None else _prompt(until)
        most = _count(max_repeats, "max_repeats", 1)
        return self._add(steps.Repeat(_chain_of(body), question, most))

    def fork(self, *flows: "Flow", aggregator: "str | Flow | None" = _COMBINE) -> Self:
        """Run flows at once, each on its own copy. The last message of each is its result."""
        if not flows:
            raise invalid("`fork` needs flows to run")
        return self._add(steps.Fork(list(map(_chain_of, flows)), _aggregator(aggregator)))

    def compress(
        self,
        n: int | None = None,
        prefix_k: int = 1,
        aggregator: "str | Flow | EllipsisType | None" = ...,
    ) -> Self:
        """Keep the first `prefix_k` and last `n` messages, and a summary of those between.

        Without an aggregator there is no summary, unless `n` is left out too.
        """
        if isinstance(aggregator, EllipsisType):
            aggregator = _SUMMARISE if n is None else None
        keep, prefix = None if n is None else _count(n, "n", 0), _count(prefix_k, "prefix_k", 0)
        return self._add(steps.Compress(keep, prefix, _aggregator(aggregator)))

    def _add(self, step: steps.Step) -> Self:
        self._chain.steps.append(step)
        return self

    def source(self) -> str:
        """The Flow document that `execute` runs. Its first flow is this one."""
        return FluentDocument(self._chain).source

    async def execute(
        self, context: Context, engine: Engine, *, on_text: Callable[[str], object] | None = None
    ) -> Context:
        """Run it on the context's messages, which are replaced if it ends well.

        If its last step is a reply, `on_text` is called with each piece of that.
        """
        if not isinstance(context, Context) or not isinstance(engine, Engine):
            given = f"a `{type(context).__name__}` and a `{type(engine).__name__}`"
            raise invalid(f"`execute` takes a `Context` and an `Engine`, not {given}")
        document = FluentDocument(self._chain)
        plan = compiled(document.source, document.name)
        inputs, kept = {"messages": [to_records(context.messages)]}, [*context.messages]
        registry, own = _actions(document, context, engine), context.messages
        try:
            with settings_of(engine).starting() as (headers, options):
                run = plan.start(inputs, registry=registry, headers=headers, run_options=options)
                kept = from_records(await _result_of(run, on_text))
        finally:
            own[:], context.messages = kept, own
        return context


def flow(function: Callable[[Context, Engine], object]) -> Flow:
    """Make a flow of one step, which calls the function and keeps its changes to the messages."""
    if not callable(function):
        raise invalid(f"`flow` takes a function of a context and an engine, not {function!r}")
    made = Flow(getattr(function, "__name__", "step"), getdoc(function) or "")
    return made._add(steps.Custom(function))


async def _result_of(run: FlowRun, on_text: Callable[[str], object] | None) -> list[dict[str, str]]:
    result = []
    async with run:
        async for port, value in run:
            if port != PIECES:
                result = value
            elif on_text and isawaitable(work := on_text(value)):
                await work
    return result


def _actions(document: FluentDocument, context: Context, engine: Engine) -> ActionRegistry:
    """Questions go through the engine, so that a subclass or a test can answer them."""
    registry = settings_of(engine).registry()

    def context_with(records: list[dict[str, object]], *, is_copy: bool = True) -> Context:
        given = context.clone() if is_copy else context
        given.messages = from_records(records)
        return given

    async def answer(action: Action) -> None:
        about = context_with([record async for record in action["interactions"]])
        question, result = await action["question"].consume(), action["result"]
        if action.contains_port("options"):
            await result.put(
                await engine.choose(about, await action["options"].consume(), question)
            )
        else:
            await result.put(bool(await engine.decide(about, question)))

    async def custom(function: Callable[..., object], is_forked: bool, action: Action) -> None:
        own = context_with(await action["messages"].consume(), is_copy=is_forked)
        if isawaitable(work := function(own, engine)):
            await work
        await action["result"].put(to_records(own.messages))

    for name, handler in (("decide", answer), ("choose", answer), ("compress", compress)):
        registry.register(name, standard_schema(name), handler)
    for name, step in document.functions.items():
        registry.register(name, step_schema(name, ("messages",)), partial(custom, *step))
    return registry


def _chain_of(given: Flow) -> steps.Chain:
    if not isinstance(given, Flow):
        hint = "; make one of a function with `@flow`" if callable(given) else ""
        raise invalid(f"a step must be a `Flow`, not a `{type(given).__name__}`{hint}")
    return given._chain


def _aggregator(given: str | Flow | None) -> str | steps.Chain | None:
    if given is None:
        return None
    return _prompt(given) if isinstance(given, str) else _chain_of(given)


def _prompt(given: str) -> str:
    if not isinstance(given, str) or not given.strip():
        raise invalid(f"a prompt is a text that is not empty, not {given!r}")
    return given


def _count(given: int, name: str, least: int) -> int:
    if type(given) is not int or given < least:
        raise invalid(f"`{name}` must be a whole number from {least} up, not {given!r}")
    return given
