"""pydantic's JSON Schema of a type, made to describe the values as a flow meets them."""

import inspect
import operator
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from enum import Flag
from functools import reduce
from types import UnionType
from typing import Any

import typing_extensions
from pydantic import AliasChoices, BaseModel, PydanticUserError, TypeAdapter
from pydantic.errors import PydanticUndefinedAnnotation
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from flow_lsp.language.constraints import FORBIDS_EXTRA, SERIALIZED
from flow_lsp.schema.json_schema.keywords import ALIAS_OF, OPTIONAL, TAG, ZONED, Schema
from flow_lsp.schema.python_types import (
    BUILTIN_SCHEMAS,
    DECIMAL,
    DURATION,
    READ_ONLY,
    TAG_ATTRIBUTE,
    TIME,
    choices_schema,
    limited,
    mapping_schema,
    property_names,
    strictness,
)

_CONVERTERS = ("function-before", "function-plain", "function-wrap")
_UNREADABLE = (PydanticUserError, PydanticUndefinedAnnotation, NameError)


def generated_schema(python_type: Any) -> Schema:
    try:
        adapter = TypeAdapter(readable(python_type))
        schema = adapter.json_schema(by_alias=False, schema_generator=_Generator)
    except _UNREADABLE:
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
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._enums: dict[str, Any] = {}
        """By reference. An enumeration is written in place, as a `Literal` is."""
        self._with_open_properties: tuple[type, ...] = ()
        self._unfinished: set[str] = set()
        """The references of the classes being described, which a property may return."""

    def render_warning_message(self, kind: object, detail: str) -> None:
        return None

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}

    def generate_inner(self, schema: Any) -> Schema:
        reader = schema["json_schema"] if schema["type"] == "json-or-python" else schema
        reference = schema.get("ref")
        if reader["type"] in _CONVERTERS and not reference and not _is_pydantics(reader):
            return {}  # What a function of its own reads, such as a chunk, may travel as anything.
        if reference in self._unfinished:
            return self.get_cache_defs_ref_schema(reference)[1]
        if schema["type"] == "enum":
            return self.enum_schema(schema)
        described = super().generate_inner(schema)
        return described | {SERIALIZED: True} if _has_serializer(schema) else described

    def int_schema(self, schema: Any) -> Schema:
        return super().int_schema(schema) | strictness(schema.get("strict"))

    def float_schema(self, schema: Any) -> Schema:
        return super().float_schema(schema) | strictness(schema.get("strict"))

    def bool_schema(self, schema: Any) -> Schema:
        return super().bool_schema(schema) | strictness(schema.get("strict"))

    def str_schema(self, schema: Any) -> Schema:
        return limited(BUILTIN_SCHEMAS["str"], schema)

    def bytes_schema(self, schema: Any) -> Schema:
        return limited(BUILTIN_SCHEMAS["bytes"], schema)

    def decimal_schema(self, schema: Any) -> Schema:
        exact = {key: float(each) for key, each in schema.items() if isinstance(each, Decimal)}
        return limited(DECIMAL, schema | exact)

    def timedelta_schema(self, schema: Any) -> Schema:
        return limited(DURATION, schema)

    def datetime_schema(self, schema: Any) -> Schema:
        # An instant has a zone, so a `NaiveDatetime` gives instants but takes only text.
        if (zone := schema.get("tz_constraint")) == "naive":
            return super().datetime_schema(schema)
        return TIME | ({ZONED: True} if zone == "aware" else {})

    def literal_schema(self, schema: Any) -> Schema:
        return choices_schema([getattr(each, "value", each) for each in schema["expected"]])

    def enum_schema(self, schema: Any) -> Schema:
        cls = schema["cls"]
        described = choices_schema([member.value for member in schema["members"]])
        # A flag takes sums of its members, and `_missing_` may take anything.
        if issubclass(cls, Flag):
            return dict(BUILTIN_SCHEMAS["int"])
        return {} if cls._missing_.__module__ != "enum" else described

    def set_schema(self, schema: Any) -> Schema:
        """A set drops repeats, so a list for it need not be unique."""
        return self.list_schema(schema)

    def frozenset_schema(self, schema: Any) -> Schema:
        return self.list_schema(schema)

    def dict_schema(self, schema: Any) -> Schema:
        keys, values = (
            self.generate_inner(schema.get(part, {"type": "any"}))
            for part in ("keys_schema", "values_schema")
        )
        return limited(mapping_schema(keys, values), schema)

    def definitions_schema(self, schema: Any) -> Schema:
        enums = {each["ref"]: each for each in schema["definitions"] if each["type"] == "enum"}
        self._enums = self._enums | enums
        others = [each for each in schema["definitions"] if each["ref"] not in enums]
        return super().definitions_schema(schema | {"definitions": others})

    def definition_ref_schema(self, schema: Any) -> Schema:
        found = self._enums.get(schema["schema_ref"])
        return self.enum_schema(found) if found else super().definition_ref_schema(schema)

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        cls = schema["cls"]
        with self._describing(schema):
            described = _as_record(super().model_schema(schema), cls)
            if "properties" in described:
                _add_other_names(described, cls)
                described |= strictness(cls.model_config.get("strict"))
            if cls.model_config.get("extra") == "forbid":
                described[FORBIDS_EXTRA] = True
            if cls.__pydantic_decorators__.model_serializers:
                described[SERIALIZED] = True
            return self._with_properties(described, cls)

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> Schema:
        with self._describing(schema):
            described = _as_record(super().dataclass_schema(schema), schema["cls"])
            return self._with_properties(described, schema["cls"])

    @contextmanager
    def _describing(self, schema: Any) -> Iterator[None]:
        references = {schema["ref"]} if "ref" in schema else set()
        self._unfinished |= references
        try:
            yield
        finally:
            self._unfinished -= references

    def _with_properties(self, schema: Schema, cls: type) -> Schema:
        if "properties" in schema and cls not in self._with_open_properties:
            self._with_open_properties += (cls,)
            for name in (*getattr(cls, "model_computed_fields", ()), *property_names(cls)):
                if name not in schema["properties"]:
                    schema["properties"][name] = self._property(cls, name) | READ_ONLY
            self._with_open_properties = self._with_open_properties[:-1]
        return schema

    def _property(self, cls: type, name: str) -> Schema:
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(readable(_returned_by(cls, name)))
            return self.generate_inner(adapter.core_schema)
        except (*_UNREADABLE, TypeError):
            return {}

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
        read_by = field.validation_alias
        choices = read_by.choices if isinstance(read_by, AliasChoices) else [read_by]
        for alias in filter(None, (*choices, field.serialization_alias)):
            if isinstance(alias, str) and name in properties:
                only_read = {} if alias in choices else READ_ONLY
                properties.setdefault(alias, properties[name] | {ALIAS_OF: name} | only_read)
            else:  # It is a path.
                schema["additionalProperties"] = True
                schema["required"] = [key for key in schema.get("required", ()) if key != name]


def _is_pydantics(holder: Any) -> bool:
    """Whether the function of a validator or serializer is pydantic's own, as that of a `Path`."""
    function = holder.get("function")
    function = function["function"] if isinstance(function, dict) else function
    function = getattr(function, "func", function)
    return str(getattr(function, "__module__", "")).startswith("pydantic")


def _has_serializer(schema: Any) -> bool:
    serializer = schema.get("serialization", {})
    return serializer.get("type") in _CONVERTERS and not _is_pydantics(serializer)


def _returned_by(cls: type, name: str) -> Any:
    """The annotation of a property, with the arguments of a generic model filled in."""
    member = inspect.getattr_static(cls, name, None)
    getter = getattr(member, "fget", None) or getattr(member, "func", None)
    local = {base.__name__: base for base in cls.__mro__}
    hints = typing.get_type_hints(getter, localns=local, include_extras=True)
    returned = hints.get("return", Any)
    for base in reversed(cls.__mro__):
        generic = vars(base).get("__pydantic_generic_metadata__", {})
        if origin := generic.get("origin"):
            parameters = origin.__pydantic_generic_metadata__["parameters"]
            arguments = dict(zip(parameters, generic["args"], strict=False))
            if isinstance(returned, typing.TypeVar):
                returned = arguments.get(returned, returned)
            elif free := getattr(returned, "__parameters__", ()):
                returned = returned[tuple(arguments.get(each, each) for each in free)]
    return returned
