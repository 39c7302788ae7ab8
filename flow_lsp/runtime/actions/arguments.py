"""Values from a port, validated into the Python type of a function's parameter."""

from collections.abc import Callable
from contextlib import suppress
from types import GenericAlias
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.hosts import normalize, to_python
from flow_lsp.schema.pydantic_schema import readable


def validator(annotation: Any, port: str, action: str) -> Callable[[Value], Any]:
    if annotation is Any:
        return lambda value: value
    # A model or dataclass takes no settings from outside, but a tuple around it does.
    wrapped: Any = GenericAlias(tuple, readable(annotation))
    adapter = TypeAdapter(wrapped, config=ConfigDict(arbitrary_types_allowed=True))

    def validate(value: Value) -> Any:
        if type(value) is annotation:
            return value
        with suppress(ValidationError):
            return adapter.validate_python((value,), by_name=True)[0]
        try:
            # The checker lets a class stand for another with its fields, and `time` for `datetime`.
            given = (to_python(_without_classes(value)),)
            return adapter.validate_python(given, by_name=True)[0]
        except ValidationError as error:
            first = error.errors()[0]
            path = "".join(f"[{k}]" if type(k) is int else f".{k}" for k in first["loc"][1:])
            reason = first["msg"][:1].lower() + first["msg"][1:]
            raise invalid(f"{quoted(port + path)} of {quoted(action)}: {reason}") from None

    return validate


def _without_classes(value: Value) -> Value:
    value = normalize(value)
    if type(value) is list:
        return [_without_classes(item) for item in value]
    if type(value) is dict:
        return {key: _without_classes(item) for key, item in value.items()}
    return value
