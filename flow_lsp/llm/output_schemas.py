"""The schema that an answer must fit: what a model is shown of it, and reading an answer by it."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct
from pydantic import BaseModel, ValidationError

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve.model_steps import written_type
from flow_lsp.resolve.type_names import TypeNames
from flow_lsp.runtime.api.values import compile_validator, exact_fraction, text, with_floats
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.json_schema.dialects import Validator, upgraded
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.json_schema.writer import Purpose, write_ports, write_type
from flow_lsp.schema.live import class_type
from flow_lsp.schema.signature import PortSignature

_RESULT = "result"
_LONGEST_PROBLEM = 300
_OPENING = re.compile(r"[{\[]")
_YES_OR_NO = re.compile(r"\W*(?:(yes|true)|no|false)(?:\W*\Z|[*_\"']*[,.;:!\n])", re.IGNORECASE)
_DECORATION = " \t\r\n.!*_`\"'"
# `int` refuses `NaN`, which is not JSON.
_DECODER = json.JSONDecoder(parse_constant=int, parse_float=exact_fraction)
_MAX_OPENINGS = 20


class OutputSchema(Struct, frozen=True):
    schema: Schema
    """Always that of an object, since providers take no other."""
    validate: Callable[[Any], Any]
    """Gives the step's result, or raises a status that says what is wrong."""

    def read(self, answer: str) -> Any:
        return self.validate(_value_in(answer, self.schema))


def yes_or_no() -> OutputSchema:
    return of_schema({"type": "boolean"})


def one_of(options: list[str]) -> OutputSchema:
    return of_schema({"type": "string", "enum": options})


def of_schema(schema: Schema) -> OutputSchema:
    from referencing.exceptions import Unresolvable

    validator = Validator(schema)
    if flaw := validator.own_problem():
        raise invalid(f"`schema` is not a JSON Schema: {_short(flaw.message)}")

    def validate(value: Any) -> Any:
        try:
            problem = validator.problem(value)
        except (Unresolvable, RecursionError):
            raise invalid("a `$ref` of `schema` leads to no schema") from None
        if problem:
            path = problem.json_path.removeprefix("$").removeprefix(".")
            raise invalid(f"{quoted(path)}: " * bool(path) + _short(problem.message))
        return value

    return _as_object(read_type(upgraded(schema)), validate)


def of_model(model: type[BaseModel]) -> OutputSchema:
    def validate(value: Any) -> BaseModel:
        try:
            return model.model_validate_json(json.dumps(value, default=text))
        except ValidationError as error:
            first = error.errors()[0]
            path = ".".join(map(str, first["loc"]))
            raise invalid(f"{quoted(path)}: " * bool(path) + _short(first["msg"])) from None

    return _as_object(read_type(model.model_json_schema()), validate)


def of_type_named(name: str, structs: dict[str, Type], classes: Mapping[str, type]) -> OutputSchema:
    """The name may be that of one of a document's `structs`, or the tag of a registered class."""
    tag = name.removesuffix("[]")
    known = Catalogue((), [class_type(tag, classes[tag])] if tag in classes else [])
    names = TypeNames(structs, Environment([lambda: known], standard=False))
    type_ = names.resolve(written_type(name))
    if names.diagnostics:
        raise invalid(names.diagnostics[0].full_message)
    if (type_.item or type_).tag and tag not in classes:
        has = listed(classes) or "none"
        raise invalid(f"no type {quoted(tag)} is registered; the registry has {has}")
    preface = f"it does not fit {quoted(str(type_))}"
    return _as_object(type_, compile_validator(type_, _RESULT, preface, classes.get))


def _as_object(type_: Type, validate: Callable[[Any], Any]) -> OutputSchema:
    def not_null(value: Any) -> Any:
        if value is None:
            raise invalid("it is null")
        return validate(with_floats(value, type_))

    def unwrapped(value: Any) -> Any:
        is_wrapped = isinstance(value, dict) and _RESULT in value
        return not_null(value[_RESULT] if is_wrapped else value)

    if type_.kind is Kind.RECORD and not (type_.members or type_.nullable):
        return OutputSchema(write_type(type_, Purpose.INPUT), not_null)
    wrapped = write_ports([PortSignature(_RESULT, type_, required=True)], Purpose.INPUT)
    return OutputSchema(wrapped | {"additionalProperties": False}, unwrapped)


def _value_in(answer: str, schema: Schema) -> Any:
    """Models put JSON into fences and sentences, and answer a closed question with one word."""
    if answer.lstrip().startswith("<think>"):  # A draft in its reasoning is not the answer.
        answer = answer.partition("</think>")[2]
    if (word := _closed_answer(answer, schema)) is not None:
        return {_RESULT: word}
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(answer)
    position = 0
    for _ in range(_MAX_OPENINGS):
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
