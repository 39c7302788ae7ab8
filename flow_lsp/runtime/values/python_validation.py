"""Values, validated into a Python type by pydantic."""

from contextlib import suppress
from functools import cache
from types import GenericAlias
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.language.types import Kind
from flow_lsp.runtime.values.coercion import Cast, refused_by_pydantic, unchanged, with_statuses
from flow_lsp.runtime.values.hosts import is_array, is_foreign, normalize, to_python
from flow_lsp.runtime.values.models import dumped, from_json_spellings, is_model
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.live import schema_of_type
from flow_lsp.schema.pydantic_schema import readable


def python_validator(annotation: Any, port: str, preface: str) -> Cast:
    """A cast to a Python type. Its failures are statuses that start with `preface`."""
    if annotation is Any:
        return unchanged
    # A model or dataclass takes no settings from outside, but a tuple around it does.
    wrapped: Any = GenericAlias(tuple, readable(annotation))
    adapter = TypeAdapter(wrapped, config=ConfigDict(arbitrary_types_allowed=True))

    def from_plain(given: tuple[Value]) -> Any:
        try:
            return adapter.validate_python(given, by_name=True)
        except ValidationError as error:
            return from_json_spellings(adapter.core_schema, adapter.validate_json, given, error)

    def validate(value: Value) -> Any:
        if type(value) is annotation:
            return value
        with suppress(ValidationError):
            return adapter.validate_python((value,), by_name=True)[0]
        try:
            # The checker lets a class stand for another with its fields, and `time` for `datetime`.
            return from_plain((to_python(_without_classes(value)),))[0]
        except ValidationError as error:
            raise refused_by_pydantic(error, skipped=1) from None

    return with_statuses(validate, preface, port)


def output_reader(annotation: Any, port: str, preface: str) -> Cast:
    """Reads an object of another library, such as an array, as the type that its port declares."""

    @cache
    def validator() -> Cast:
        declared = read_type(schema_of_type(annotation))
        is_known = all(each.kind is not Kind.UNKNOWN for each in declared.members or [declared])
        return python_validator(annotation, port, preface) if is_known else unchanged

    def read(value: Value) -> Value:
        if type(value) is annotation or not is_foreign(value.__class__) or validator() is unchanged:
            return value
        return validator()(normalize(value) if is_array(value) else value)

    return read


def _without_classes(value: Value) -> Value:
    with suppress(StatusException):  # pydantic knows whether it takes a handle here.
        value = normalize(dumped(value, by_name=True) if is_model(value) else value)
    if type(value) is list:
        return [_without_classes(item) for item in value]
    if type(value) is dict:
        return {key: _without_classes(item) for key, item in value.items()}
    return value
