"""The model behind a fluent flow."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, create_model

from flow_lsp.base.status import Status, invalid
from flow_lsp.builders.fluent.source import PIECES, REPLY_FLOW, REPLY_SOURCE
from flow_lsp.builders.hosting import ModelHandler, RunSettings, step_schema
from flow_lsp.builders.messages import Context, Message, as_message, to_records
from flow_lsp.builders.writing import compiled
from flow_lsp.llm import output_schemas
from flow_lsp.llm.asking import DEFAULT_ATTEMPTS, ask_for
from flow_lsp.llm.interact import interact_with_llm
from flow_lsp.llm.messages import ToolCall
from flow_lsp.runtime.api.actions import Action, ActionRegistry, RunOptions, call_tool
from flow_lsp.runtime.api.values import json_text
from flow_lsp.testing.model import ScriptedModel, Thought

_Model = TypeVar("_Model", bound=BaseModel)
_Option = TypeVar("_Option")


class Decision(BaseModel):
    """The result is true for yes."""

    result: bool


class Engine:
    """Without `llm`, it asks the registry's model, or else the one that `headers` choose.

    The methods do not change the context, and their instructions apply to one request.
    """

    def __init__(
        self,
        llm: ModelHandler | None = None,
        *,
        registry: ActionRegistry | None = None,
        headers: Mapping[str, object] | None = None,
        run_options: RunOptions | None = None,
        attempts: int = DEFAULT_ATTEMPTS,
    ) -> None:
        if llm is None and not (registry and registry.is_registered(interact_with_llm.__name__)):
            llm = interact_with_llm
        self._settings = RunSettings(registry, llm, headers, run_options)
        self._attempts = attempts

    async def reply(self, context: Context, *instructions: Message | str) -> Message:
        plan, inputs = compiled(REPLY_SOURCE, REPLY_FLOW), [_said(context, instructions)]
        with self._settings.starting() as (headers, options):
            outputs = await plan.invoke(
                messages=inputs,
                registry=self._settings.registry(),
                headers=headers,
                run_options=options,
            )
        return Message.assistant("".join(outputs[PIECES]))

    async def create(
        self, context: Context, model: type[_Model], *instructions: Message | str
    ) -> _Model:
        """A value of a pydantic model, as `extract` gets it."""
        wanted, said = output_schemas.of_model(model), _said(context, instructions)

        async def extract(action: Action) -> None:
            await action["result"].put(await ask_for(action, wanted, said, "", {}, self._attempts))

        schema = step_schema("extract", ())
        action = Action(schema, handler=extract, registry=self._settings.registry())
        with self._settings.starting() as (headers, options):
            action.headers.update(headers)
            created: _Model = (await call_tool(action, {}, options))["result"][0]
        return created

    async def decide(self, context: Context, *instructions: Message | str) -> bool:
        return (await self.create(context, Decision, *instructions)).result

    async def choose(
        self, context: Context, options: Iterable[_Option], *instructions: Message | str
    ) -> _Option:
        """The model is shown the text of each option."""
        by_text = {str(option): option for option in options}
        if not by_text:
            raise invalid("there are no options to choose from")
        field: Any = Literal[tuple(by_text)], ...
        choice: Any = create_model("Choice", result=field)
        chosen = (await self.create(context, choice, *instructions)).result
        if chosen not in by_text:
            raise invalid(f"{chosen!r} is not among the options")
        return by_text[chosen]


def _said(context: Context, instructions: Iterable[Message | str]) -> list[dict[str, Any]]:
    return to_records([*context.messages, *(as_message(each, "user") for each in instructions)])


def settings_of(engine: Engine) -> RunSettings:
    return engine._settings


class MockLLM(ScriptedModel):
    """A `ScriptedModel` whose answers are a list. A value that is no text is given as its JSON."""

    def __init__(self, responses: Iterable[Any] = ()) -> None:
        super().__init__(*map(_as_answer, [responses] if isinstance(responses, str) else responses))


def _as_answer(response: Any) -> Any:
    if isinstance(response, Message):
        return response.content
    if isinstance(response, BaseModel):
        return response.model_dump_json(by_alias=True)
    is_answer = isinstance(response, str | Status | Thought | ToolCall) or callable(response)
    return response if is_answer else json_text(response)
