"""Asking the registry's `interact_with_llm` from a handler, until the answer fits."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import counted
from flow_lsp.llm.headers import LlmHeaders
from flow_lsp.llm.interactions import Role
from flow_lsp.llm.output_schemas import OutputSchema
from flow_lsp.runtime.api.actions import Action, call_tool
from flow_lsp.runtime.api.values import text

MODEL = "interact_with_llm"
DEFAULT_ATTEMPTS = 3
MAX_ATTEMPTS = 10
_Read = TypeVar("_Read")


async def ask(
    caller: Action, history: Sequence[Any], config: dict[str, Any]
) -> dict[str, list[Any]]:
    """The outputs of one turn without tools, which is a step inside the caller's."""
    turn = caller.make_nested(MODEL)
    turn.remove_header(LlmHeaders.ALLOWED_LLM_ACTIONS)
    return await call_tool(turn, {"interactions": list(history), "config": config})


def answer_in(outputs: dict[str, list[Any]]) -> str:
    return "".join(map(text, outputs["text_output"]))


async def ask_for(
    caller: Action,
    wanted: OutputSchema,
    history: Sequence[Any],
    question: str,
    config: dict[str, Any],
    attempts: int = DEFAULT_ATTEMPTS,
) -> Any:
    if config.get("json_schema") is not None:
        raise invalid("this step has its own schema; remove `json_schema` from its `config`")
    # A server that enforces a schema need not show it to the model.
    schema = json.dumps(wanted.schema, ensure_ascii=False, default=text)
    request = f"{question}\n\nAnswer only with JSON that fits this schema: {schema}".lstrip()
    # The answer is validated here, so the provider need not enforce the schema.
    settings = {**config, "json_schema": json.loads(schema), "allow_unenforced_schema": True}
    return await ask_until_read(caller, wanted.read, [*history, request], settings, attempts)


async def ask_until_read(
    caller: Action,
    read: Callable[[str], _Read],
    history: list[Any],
    config: dict[str, Any],
    attempts: int,
) -> _Read:
    """An answer that `read` refuses goes back to the model, with the reason."""
    if type(attempts) is not int or not 1 <= attempts <= MAX_ATTEMPTS:
        raise invalid(f"`attempts` must be from 1 to {MAX_ATTEMPTS}, not {attempts!r}")
    # Half a summary or half an option would be read as a whole one.
    config = {name: value for name, value in config.items() if name != "allow_truncated"}
    for _ in range(attempts):
        answer = answer_in(await ask(caller, history, config))
        try:
            return read(answer)
        except StatusException as error:
            problem = error.status.message
        await caller.log(f"the model's answer does not fit: {problem}", level="info")
        again = (
            f"That answer does not fit: {problem}. Answer again, in the form that was asked for."
        )
        history = [*history, {"role": Role.ASSISTANT, "content": answer.strip()}, again]
    message = f"the model gave no answer that fits in {counted(attempts, 'attempt')}: {problem}"
    raise failure(StatusCode.FAILED_PRECONDITION, message)
