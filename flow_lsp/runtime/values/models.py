"""Building and dumping pydantic's models, without importing pydantic before there is one."""

import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeGuard

from flow_lsp.language.constants import Value

_MAX_CLASSES = 1024


def is_model(value: object) -> bool:
    # There can be no model until someone has imported pydantic, which is slow.
    pydantic = sys.modules.get("pydantic.main")
    return pydantic is not None and isinstance(value, pydantic.BaseModel)


def is_model_class(candidate: object) -> TypeGuard[type]:
    return isinstance(candidate, type) and hasattr(candidate, "model_validate")


def dumped(model: Any, *, by_name: bool = False) -> Value:
    """A model, or a dataclass of pydantic's, through its serializers."""
    options = {"by_alias": False} if by_name else {}
    if is_model(model):
        return model.model_dump(**options)
    return model.__pydantic_serializer__.to_python(model, **options)


@lru_cache(_MAX_CLASSES)
def has_serializers(model: Any) -> bool:
    """Whether `model_dump()` runs code of the host's, so that it may differ from the fields."""

    def is_serialized(schema: dict[str, Any]) -> bool:
        own = schema.get("serialization")
        return type(own) is dict and not str(own.get("when_used")).startswith("json")

    is_overridden = model.model_dump is not sys.modules["pydantic.main"].BaseModel.model_dump
    return is_overridden or _holds(model.__pydantic_core_schema__, is_serialized)


def built(model: Any, fields: Value) -> Any:
    """An instance of a model's class, or pydantic's `ValidationError`."""
    from pydantic import ValidationError

    try:
        return model.model_validate(fields, by_name=True)
    except ValidationError as error:
        return from_json_spellings(
            model.__pydantic_core_schema__, model.model_validate_json, fields, error
        )


def from_json_spellings(schema: Any, validate: Callable[..., Any], value: Value, error: Any) -> Any:
    """A second try for a strict type, which takes text for a date or a list for a tuple only from
    JSON. For any other type, this raises the first try's `error`.
    """
    from pydantic_core import PydanticSerializationError, to_json

    if not _holds(schema, lambda part: part.get("strict") is True):
        raise error
    try:
        written = to_json(value)
    except PydanticSerializationError:
        raise error from None
    return validate(written, by_name=True)


def _holds(schema: Any, test: Callable[[dict[str, Any]], bool]) -> bool:
    if isinstance(schema, dict):
        parts = (part for key, part in schema.items() if key != "default" or "type" not in schema)
        return test(schema) or any(_holds(part, test) for part in parts)
    return isinstance(schema, list | tuple) and any(_holds(part, test) for part in schema)
