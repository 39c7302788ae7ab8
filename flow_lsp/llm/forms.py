"""The form that an answer must have: what a model is shown of it, and reading one that has it."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import Struct
from pydantic import BaseModel, ValidationError

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.types import Field, Kind, Type
from flow_lsp.llm.json_schemas import Schema, object_schema
from flow_lsp.resolve.export import json_schema_of
from flow_lsp.resolve.interfaces import resolve_structs
from flow_lsp.resolve.model_steps import written_type
from flow_lsp.resolve.type_names import TypeNames
from flow_lsp.runtime.values.edges import compile_validator
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import schema_of_type
from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import parse

_RESULT = "result"
_LONGEST_PROBLEM = 300
_OPENING = re.compile(r"[{\[]")
_YES_OR_NO = re.compile(r"\W*(?:(yes|true)|no|false)(?:\W*\Z|[*_\"']*[,.;:!\n])", re.IGNORECASE)
_DECORATION = " \t\r\n.!*_`\"'"
_DECODER = json.JSONDecoder(parse_constant=int)  # `int` refuses `NaN`, which is not JSON.
_MOST_OPENINGS = 20


class Form(Struct, frozen=True):
    schema: Schema
    """Always that of an object, since providers take no other."""
    validate: Callable[[Any], Any]
    """Gives the step's result, or raises a status that says what is wrong."""

    def read(self, answer: str) -> Any:
        return self.validate(_value_in(answer, self.schema))


def yes_or_no() -> Form:
    return of_schema({"type": "boolean"})


def one_of(options: list[str]) -> Form:
    return of_schema({"type": "string", "enum": options})


def of_schema(schema: Schema) -> Form:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise invalid(f"`schema` is not a JSON Schema: {_short(error.message)}") from None
    # With a registry of its own, a validator does not fetch what a `$ref` points to.
    validator = Draft202012Validator(schema, registry=Registry())

    def validate(value: Any) -> Any:
        try:
            problem = best_match(validator.iter_errors(value))
        except (Unresolvable, RecursionError):
            raise invalid("a `$ref` of `schema` leads to no schema") from None
        if problem:
            path = problem.json_path.removeprefix("$").removeprefix(".")
            raise invalid(f"{quoted(path)}: " * bool(path) + _short(problem.message))
        return value

    return _as_object(schema, validate)


def of_model(model: type[BaseModel]) -> Form:
    def validate(value: Any) -> BaseModel:
        try:
            return model.model_validate_json(json.dumps(value))
        except ValidationError as error:
            first = error.errors()[0]
            path = ".".join(map(str, first["loc"]))
            raise invalid(f"{quoted(path)}: " * bool(path) + _short(first["msg"])) from None

    return _as_object(model.model_json_schema(), validate)


def of_type_named(name: str, document: bytes, host_types: Mapping[str, type]) -> Form:
    """`document` is the source whose structs the name may mean."""
    structs = _structs_in(document)
    names = TypeNames(structs, Environment(standard=False))
    type_ = names.resolve(written_type(name))
    if names.diagnostics:
        raise invalid(names.diagnostics[0].full_message)
    if (tag := (type_.item or type_).tag) and tag not in host_types:
        known = listed(host_types) or "none"
        raise invalid(f"no type {quoted(tag)} is registered; the registry has {known}")
    schema = _schema_of(type_, structs, host_types)
    return _as_object(schema, compile_validator(type_, _RESULT, host_types.get, side="output"))


@lru_cache(maxsize=16)
def _structs_in(document: bytes) -> dict[str, Type]:
    declared = [each for _, each in parse(document).declarations if isinstance(each, nodes.Struct)]
    return {
        record.name: record.type
        for record in resolve_structs(declared, Environment(standard=False))
    }


def _schema_of(type_: Type, structs: dict[str, Type], host_types: Mapping[str, type]) -> Schema:
    if tag := (type_.item or type_).tag:
        model: Any = host_types[tag]
        return schema_of_type(list[model] if type_.item else model)
    schema = json_schema_of(type_)
    for name, definition in schema.get("$defs", {}).items():
        if structs[name].description:
            definition["description"] = structs[name].description
        for field_name, field in structs[name].fields.items():
            _constrain(definition["properties"][field_name], field)
    return schema


def _constrain(schema: Schema, field: Field) -> None:
    kind = field.type.kind
    if kind is Kind.DURATION:  # Its `format` would ask for a spelling that Flow does not read.
        del schema["format"]
        schema["description"] = f"{field.description} A duration such as `1h30m`.".strip()
        return
    ends = {Kind.STRING: ("minLength", "maxLength"), Kind.LIST: ("minItems", "maxItems")}
    stated = dict(zip(ends.get(kind, ("minimum", "maximum")), field.bounds or (), strict=False))
    rest = {"enum": field.one_of, "pattern": field.matching, "uniqueItems": field.unique or None}
    schema.update({key: value for key, value in {**stated, **rest}.items() if value is not None})


def _as_object(schema: Schema, validate: Callable[[Any], Any]) -> Form:
    wrapped = object_schema({_RESULT: schema}, [_RESULT])
    top = wrapped["properties"][_RESULT]
    top = wrapped.get("$defs", {}).get(str(top.get("$ref")).rpartition("/")[2], top)

    def not_null(value: Any) -> Any:
        if value is None:
            raise invalid("it is null")
        return validate(value)

    def unwrapped(value: Any) -> Any:
        is_wrapped = isinstance(value, dict) and _RESULT in value
        return not_null(value[_RESULT] if is_wrapped else value)

    if top.get("type") != "object":
        return Form(wrapped | {"additionalProperties": False}, unwrapped)
    definitions = wrapped.get("$defs", {})
    is_needed = "$ref" in json.dumps(top, default=str)
    return Form(top | {"$defs": definitions} if is_needed else top, not_null)


def _value_in(answer: str, schema: Schema) -> Any:
    """Models put JSON into fences and sentences, and answer a closed question with one word."""
    if answer.lstrip().startswith("<think>"):  # A draft in its reasoning is not the answer.
        answer = answer.partition("</think>")[2]
    if (word := _closed_answer(answer, schema)) is not None:
        return {_RESULT: word}
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(answer)
    position = 0
    for _ in range(_MOST_OPENINGS):
        if (opening := _OPENING.search(answer, position)) is None:
            break
        try:
            return _DECODER.raw_decode(answer, opening.start())[0]
        except json.JSONDecodeError as error:
            # What is inside broken JSON is only a part of the answer.
            position = max(error.pos, opening.end())
            if error.pos > opening.end() + 1:
                break
        except (ValueError, RecursionError):
            break
    raise invalid(f"{quoted(answer.strip())} is not JSON")


def _closed_answer(answer: str, schema: Schema) -> bool | str | None:
    properties = schema.get("properties", {})
    wanted = properties[_RESULT] if list(properties) == [_RESULT] else None
    if not isinstance(wanted, dict):
        return None
    if wanted.get("type") == "boolean" and (found := _YES_OR_NO.match(answer)):
        return bool(found[1])
    options = [each for each in wanted.get("enum", [wanted.get("const")]) if isinstance(each, str)]
    if answer.strip() in options:
        return answer.strip()
    alike = [option for option in options if _bare(option) == _bare(answer) != ""]
    return alike[0] if len(alike) == 1 else None


def _bare(text: str) -> str:
    return text.strip(_DECORATION).casefold()


def _short(problem: str) -> str:
    """A validator's message starts with the value, and ends with why."""
    return problem if len(problem) <= _LONGEST_PROBLEM else f"...{problem[-_LONGEST_PROBLEM:]}"
