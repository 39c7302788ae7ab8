from typing import NotRequired

import pytest
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from flow_lsp.language.constants import Bounds
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.pydantic_schema import generated_schema

INTEGER = {"type": "integer"}
RECORD = {"type": "object", "properties": {"a": INTEGER}}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (True, "any"),
        ({"type": "boolean"}, "bool"),
        ({"type": "string", "format": "date-time"}, "any"),
        ({"type": ["string", "null"]}, "string"),
        ({"anyOf": [INTEGER, {"type": "number"}]}, "integer or number"),
        ({"oneOf": [INTEGER, {"type": "string"}]}, "integer or string"),
        ({"type": "array", "items": INTEGER}, "list[integer]"),
        ({"type": "array", "items": INTEGER, "prefixItems": [{}]}, "list"),
        (RECORD, "{a: integer, ...}"),
        (RECORD | {"additionalProperties": False}, "{a: integer}"),
        (RECORD | {"additionalProperties": False, "patternProperties": {}}, "{a: integer, ...}"),
        ({"type": "object", "additionalProperties": INTEGER}, "object[integer]"),
        ({"$ref": "#/$defs/a~1b", "$defs": {"a/b": INTEGER}}, "integer"),
        ({"$ref": "#"}, "any"),
        ({"$ref": "other.json"}, "any"),
        ({"type": "object", "properties": [], "required": 1}, "object"),
    ],
)
def test_a_schema_as_a_type(schema, expected):
    assert str(read_type(schema)) == expected


def test_a_field_keeps_its_constraints():
    properties = {"n": INTEGER | {"minimum": 1}, "s": {"type": "string", "enum": ["a"]}}
    fields = read_type({"type": "object", "properties": properties, "required": ["n"]}).fields
    assert (fields["n"].required, fields["n"].type.constraints.bounds) == (True, Bounds(1, None))
    assert (fields["s"].required, fields["s"].type.choices) == (False, ("a",))


def test_a_reference_is_followed_inside_the_schema_and_never_outside():
    tree = {"type": "object", "properties": {"$ref": {"$ref": "#/definitions/Tree"}}}
    ports = {"a": {"$ref": "#/definitions/Tree"}, "b": {"$ref": "#/properties/a"}}
    ports["c"] = {"$ref": "https://example.org/s"}
    fields = read_type(
        {"type": "object", "definitions": {"Tree": tree}, "properties": ports}
    ).fields
    assert list(fields["b"].type.fields["$ref"].type.fields) == ["$ref"]
    assert str(fields["c"].type) == "any"


def test_only_a_key_that_a_value_may_lack_is_optional():
    class Profile(TypedDict):
        language: str
        nickname: NotRequired[str]

    class User(BaseModel):
        profile: Profile
        tags: list[str] = Field(default_factory=list)

    user = read_type(generated_schema(User))
    fields = user.fields | user.fields["profile"].type.fields
    assert [name for name, field in fields.items() if field.optional] == ["nickname"]
