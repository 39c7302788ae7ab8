"""pydantic's JSON Schema of a type, made to describe the values as a flow meets them."""

import operator
import typing
from functools import reduce
from types import UnionType
from typing import Any

import typing_extensions
from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic.errors import PydanticUndefinedAnnotation
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from flow_lsp.schema.json_schema.keywords import ALIAS_OF, OPTIONAL, TAG, Schema
from flow_lsp.schema.python_types import READ_ONLY, TAG_ATTRIBUTE, property_names

_CONVERTERS = ("function-before", "function-plain", "function-wrap")


def generated_schema(python_type: Any) -> Schema:
    try:
        adapter = TypeAdapter(readable(python_type))
        schema = adapter.json_schema(by_alias=False, schema_generator=_Generator)
    except (PydanticUserError, PydanticUndefinedAnnotation, NameError):
        schema = {}
    tag = vars(python_type).get(TAG_ATTRIBUTE) if isinstance(python_type, type) else None
    return schema | {TAG: tag} if isinstance(tag, str) else schema


def readable(python_type: Any, outer: tuple[Any, ...] = ()) -> Any:
    """Before Python 3.12, pydantic takes only the `TypedDict` of typing_extensions."""
    if python_type in outer:
        return dict
    if typing.is_typeddict(python_type):
        extensions: Any = typing_extensions
        fields = {
            name: extensions.Required[hint] if name in python_type.__required_keys__ else hint
            for name, written in typing.get_type_hints(python_type).items()
            for hint in [readable(written, (*outer, python_type))]
        }
        made = extensions.TypedDict(python_type.__name__, fields, total=False)
        made.__doc__ = python_type.__doc__
        return made
    given = typing.get_args(python_type)
    parts = tuple(readable(part, outer) for part in given)
    if all(map(operator.is_, parts, given)):
        return python_type
    origin = typing.get_origin(python_type)
    return reduce(operator.or_, parts) if origin is UnionType else origin[parts]


class _Generator(GenerateJsonSchema):
    def render_warning_message(self, kind: object, detail: str) -> None:
        return None

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}

    def generate_inner(self, schema: Any) -> Schema:
        """What a function of its own reads, such as a chunk, may travel as anything."""
        reader = schema["json_schema"] if schema["type"] == "json-or-python" else schema
        if reader["type"] in _CONVERTERS and "ref" not in schema:
            return {}
        return super().generate_inner(schema)

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        described = _as_record(super().model_schema(schema), schema["cls"])
        if "properties" in described:
            _add_other_names(described, schema["cls"])
        return _add_properties(described, schema["cls"])

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> Schema:
        described = _as_record(super().dataclass_schema(schema), schema["cls"])
        return _add_properties(described, schema["cls"])

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> Schema:
        described = super().typed_dict_schema(schema)
        for name, part in described.get("properties", {}).items():
            if name not in described.get("required", ()) and "default" not in part:
                part[OPTIONAL] = True
        return _as_record(described, schema.get("cls", dict))


def _as_record(schema: Schema, cls: type) -> Schema:
    """A class keeps no extra keys unless it says so, and may have a tag."""
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    if isinstance(tag := vars(cls).get(TAG_ATTRIBUTE), str):
        schema[TAG] = tag
    return schema


def _add_other_names(schema: Schema, model: type[BaseModel]) -> None:
    """A value is built by a field's alias, and read by its name."""
    properties = schema["properties"]
    for name, field in model.model_fields.items():
        for alias in filter(None, (field.validation_alias, field.serialization_alias)):
            if isinstance(alias, str) and name in properties:
                only_read = {} if alias == field.validation_alias else READ_ONLY
                properties.setdefault(alias, properties[name] | {ALIAS_OF: name} | only_read)
            else:  # It is a path, or a choice of names.
                schema["additionalProperties"] = True
                schema["required"] = [key for key in schema.get("required", ()) if key != name]


def _add_properties(schema: Schema, cls: type) -> Schema:
    if "properties" in schema:
        for name in (*getattr(cls, "model_computed_fields", ()), *property_names(cls)):
            schema["properties"].setdefault(name, dict(READ_ONLY))
    return schema
