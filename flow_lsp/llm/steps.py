"""The model steps: `decide`, `choose`, `extract` and `compress`."""

from typing import Any

from flow_lsp.base.status import invalid
from flow_lsp.llm import output_schemas
from flow_lsp.llm.asking import DEFAULT_ATTEMPTS, ask_for, ask_until_read
from flow_lsp.llm.config import given_settings
from flow_lsp.llm.conversation import as_interaction
from flow_lsp.llm.fragments import failures_in
from flow_lsp.llm.ports import optional_input
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    activation_of,
    host_types_of,
    own_registry,
    standard_schema,
)
from flow_lsp.runtime.api.values import deep_normalize

SUMMARY_LABEL = "Summary of the earlier conversation: "


def register_model_steps(registry: ActionRegistry) -> None:
    """Add the four steps, which ask the registry's `interact_with_llm`. A taken name is left."""
    for handler in (decide, choose, extract, compress):
        if not registry.is_registered(name := handler.__name__):
            own_registry(registry).register(name, standard_schema(name), handler)


async def decide(action: Action) -> None:
    question = await _question(action)
    await _answer(action, output_schemas.yes_or_no(), f"{question}\n\nThe result is true for yes.")


async def choose(action: Action) -> None:
    options = deep_normalize(await optional_input(action, "options", list, "a list of texts"))
    if not options or not all(isinstance(option, str) for option in options):
        raise invalid("`options` must be a list of one or more texts")
    await _answer(
        action, output_schemas.one_of(list(dict.fromkeys(options))), await _question(action)
    )


async def extract(action: Action) -> None:
    name = await optional_input(action, "type", str, "the name of a type")
    schema = deep_normalize(await optional_input(action, "schema", dict, "an object"))
    if (name is None) == (schema is None):
        raise invalid("`extract` needs either `type` or `schema`")
    if schema is None:
        site, registry = activation_of(action).site, action.get_registry()
        structs = site.source.structs if site else {}
        wanted = output_schemas.of_type_named(name, structs, host_types_of(registry))
    else:
        wanted = output_schemas.of_schema(schema)
    question = await optional_input(action, "question", str, "a text")
    await _answer(action, wanted, question or "Extract the data from what is above.")


async def compress(action: Action) -> None:
    history = [value async for value in action["interactions"]]
    prefix, keep = await _count(action, "prefix"), await _count(action, "keep")
    instruction = await optional_input(action, "summary", str, "a text")
    start, end = prefix, len(history) - keep
    # A tool's result is of no use without its call, so neither cut falls between them.
    while 0 < start < end and _is_result(history[start]):
        start += 1
    while start < end < len(history) and _is_result(history[end]):
        end -= 1
    if start < end:
        summary = [await _summary(action, history[:end], instruction)] if instruction else []
        history[start:end] = summary
    for value in history:
        await action["result"].put(value)


def _is_result(value: Any) -> bool:
    interaction = as_interaction(value)
    return bool(interaction.action_outputs or failures_in(interaction))


async def _summary(action: Action, history: list[Any], instruction: str) -> dict[str, str]:
    def read(answer: str) -> str:
        if not answer.strip():
            raise invalid("it is empty")
        return answer.strip()

    summary = await ask_until_read(action, read, [*history, instruction], *await _settings(action))
    return {"role": "system", "content": SUMMARY_LABEL + summary}


async def _answer(action: Action, wanted: output_schemas.OutputSchema, question: str) -> None:
    history = [value async for value in action["interactions"]]
    await action["result"].put(
        await ask_for(action, wanted, history, question, *await _settings(action))
    )


async def _question(action: Action) -> str:
    question: str = await optional_input(action, "question", str, "a text") or ""
    if not question.strip():
        raise invalid(f"`{action.schema.name}` needs a `question`")
    return question


async def _settings(action: Action) -> tuple[dict[str, Any], int]:
    config = given_settings(await action["config"].consume(allow_none=True))
    attempts = await optional_input(action, "attempts", int, "an integer")
    return config, DEFAULT_ATTEMPTS if attempts is None else attempts


async def _count(action: Action, port: str) -> int:
    count: int = await optional_input(action, port, int, "an integer") or 0
    if count < 0:
        raise invalid(f"`{port}` must be 0 or more, not {count}")
    return count
