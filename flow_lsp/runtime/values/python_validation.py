"""Values, validated into a Python type by pydantic."""

from contextlib import suppress
from types import GenericAlias
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.coercion import Cast, refused_by_pydantic, unchanged, with_statuses
from flow_lsp.runtime.values.hosts import normalize, to_python
from flow_lsp.schema.pydantic_schema import readable


def python_validator(annotation: Any, port: str, preface: str) -> Cast:
    """Its failures are statuses that start with `preface`."""
    if annotation is Any:
        return unchanged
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
            raise refused_by_pydantic(error, skipped=1) from None

    return with_statuses(validate, preface, port)


def _without_classes(value: Value) -> Value:
    value = normalize(value)
    if type(value) is list:
        return [_without_classes(item) for item in value]
    if type(value) is dict:
        return {key: _without_classes(item) for key, item in value.items()}
    return value
