"""Which calls are not safe to start again, on a retry or when a durable run resumes."""

from collections.abc import Callable

from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.gate import Relay
from flow_lsp.runtime.execution.inputs import ValidatingHandler, own_validators
from flow_lsp.runtime.schemas import ActionSchema, standard_schema
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.schema.standard import catalogue_as_written

_IDEMPOTENT_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})
_PAYLOADS = ("content", "request_body")

NOT_RESUMABLE = {
    "capture_audio": "what a microphone hears cannot be heard again",
    "capture_transcription": "what a microphone hears cannot be heard again",
    "shell_start": "a shell ends with the process that started it",
}


def _argument(activation: BaseActivation, name: str) -> Value:
    channel = activation.inputs.get(name)
    segment = channel and channel.first and channel.first.next
    return normalize(segment.batch[0]) if segment else None


def _option(activation: BaseActivation, name: str) -> Value:
    options = _argument(activation, "options")
    return options.get(name) if isinstance(options, dict) else None


def _is_not_idempotent(request: BaseActivation) -> bool:
    return str(_argument(request, "method") or "GET").upper() not in _IDEMPOTENT_METHODS


_UNSAFE: dict[str, Callable[[BaseActivation], bool]] = {
    "write_file": lambda call: bool(_option(call, "append")),
    "copy_path": lambda call: not _option(call, "overwrite"),
    "move_path": lambda _: True,
    "remove_path": lambda call: _option(call, "missing_ok") is False,
    "spawn_process": lambda _: True,
    "shell_execute": lambda _: True,
    "web-fetch": _is_not_idempotent,
    "make_http_request": _is_not_idempotent,
}
"""The standard actions that are not safe to repeat with some inputs."""


def is_standard(schema: ActionSchema) -> bool:
    return schema.name in catalogue_as_written().actions and schema is standard_schema(schema.name)


def _rule_for(activation: BaseActivation) -> Callable[[BaseActivation], bool] | None:
    """The rule in `_UNSAFE` for the action's name.

    A user's typed function of that name has none.
    """
    is_own = isinstance(activation.handler, ValidatingHandler)
    return None if is_own else _UNSAFE.get(activation.schema.name)


def may_be_once(activation: BaseActivation) -> bool:
    return activation.schema.once or activation.schema.confirm or bool(_rule_for(activation))


def is_once(activation: BaseActivation) -> bool:
    """Whether a call never starts again unasked. Ask while its inputs still have their values."""
    rule = _rule_for(activation)
    return activation.schema.once or activation.schema.confirm or bool(rule and rule(activation))


def is_needed_to_start(activation: BaseActivation, name: str) -> bool:
    """Whether the call can have no effect before this input has a value or has ended."""
    port, is_careful = activation.schema.inputs[name], may_be_once(activation)
    if port.unary:
        handler = activation.handler
        is_read_first = isinstance(handler, Relay) or name in own_validators(handler)
        return port.required or is_careful or is_read_first
    return is_careful and (port.required or (name in _PAYLOADS and bool(_rule_for(activation))))


def is_standard_timer(activation: BaseActivation) -> bool:
    """Whether the call is a standard timer, which resumes from the time in the journal."""
    return activation.schema.name in ("sleep_for", "ticker") and is_standard(activation.schema)


def reads_environment(activation: BaseActivation) -> bool:
    """Whether the call is `env_get`. Its outputs are never stored, so it runs in every replay."""
    return activation.schema.name == "env_get" and (
        is_standard(activation.schema) or isinstance(activation.handler, Relay)
    )


def variables_in(values: list[Value]) -> dict[str, str]:
    """The variables among the outputs of `env_get`, by name."""
    records = (each for each in values if isinstance(each, dict))
    return {name: text for each in records for name, text in each.items() if isinstance(text, str)}


def variables_asked(values: list[Value]) -> dict[str, bool]:
    """Whether each variable that the outputs of `env_get` name is set."""
    missing = (name for each in values if isinstance(each, list) for name in each)
    return dict.fromkeys(variables_in(values), True) | dict.fromkeys(missing, False)
