"""Writes `flow_lsp/schema/standard_types.json` from the definitions that a run uses.

The checker reads that file, so that it need not import the actions.
"""

import json
from pathlib import Path
from typing import Annotated, Any, get_args

from msgspec import Meta
from msgspec import inspect as info

from flow_lsp.actions import options, records
from flow_lsp.language.constraints import TOLERATED_KEYS
from flow_lsp.language.schema_keywords import CHARSET, DURATION_TEXT
from flow_lsp.language.types import DURATION
from flow_lsp.llm import asking, config
from flow_lsp.schema import python_types
from flow_lsp.schema.json_schema.keywords import RANGE, Schema
from flow_lsp.schema.json_schema.writer import write_type
from flow_lsp.schema.python_types import choices_schema, limited
from flow_lsp.schema.standard import MODEL_STEPS, catalogue_as_written

TARGET = Path(python_types.__file__).with_name("standard_types.json")

_NULL = {"type": "null"}
_PLAIN = {
    info.StrType: "string",
    info.IntType: "integer",
    info.FloatType: "number",
    info.BoolType: "boolean",
    info.NoneType: "null",
}
_CUSTOM: dict[type, Schema] = {
    options.Seconds: {
        "anyOf": [
            write_type(DURATION) | {RANGE: ["0s", None]},
            {"type": "number", "minimum": 0},
            {"type": "string", "format": DURATION_TEXT},
        ]
    },
    options.Charset: {"type": "string", "format": CHARSET},
}


def schema_of(annotation: Any) -> Schema:
    return _schema(info.type_info(annotation), is_option=False)


def _schema(type_: info.Type, *, is_option: bool) -> Schema:
    limits = {name: getattr(type_, name, None) for name in python_types.LIMIT_NAMES}
    match type_:
        case info.IntType() if is_option:  # An option takes `3.0` for 3.
            return limited({"type": "number", "multipleOf": 1}, limits)
        case info.LiteralType(values=values):
            return choices_schema(values)
        case info.UnionType(types=members):
            return _any_of(*(_schema(each, is_option=is_option) for each in members))
        case info.ListType(item_type=item) | info.VarTupleType(item_type=item):
            return limited({"type": "array", "items": _schema(item, is_option=is_option)}, limits)
        case info.DictType(value_type=item):
            return python_types.mapping_schema({}, _schema(item, is_option=is_option))
        case info.CustomType(cls=cls):
            return _CUSTOM[cls]
        case info.StructType(cls=cls):
            return _settings(cls, getattr(cls, "a11_defaults", {}))
        case info.TypedDictType():
            return _record(type_)
        case info.AnyType():
            return {}
    return limited({"type": _PLAIN[type(type_)]}, limits)


def _any_of(*schemas: Schema) -> Schema:
    members = [member for each in schemas for member in each.get("anyOf", [each])]
    return {"anyOf": [each for n, each in enumerate(members) if each not in members[:n]]}


def _record(record: info.TypedDictType) -> Schema:
    """Whether a key is there depends on the file, which no flow can test in time: it is `any`."""
    fields = {
        field.name: _schema(field.type, is_option=False) if field.required else {}
        for field in record.fields
    }
    required = [field.name for field in record.fields if field.required]
    schema = {"type": "object", "title": record.cls.__name__, "properties": fields}
    return schema | {"required": required, "additionalProperties": False}


def _settings(cls: type, tolerated: dict[str, object]) -> Schema:
    """The record is open, since its action takes any key that is null, and judges the others."""
    described: Any = info.type_info(cls)
    fields = {
        field.encode_name: _any_of(_schema(field.type, is_option=cls is not config.Config), _NULL)
        for field in described.fields
    }
    schema = {"type": "object", "title": cls.__name__, "properties": fields}
    return schema | {TOLERATED_KEYS: tolerated}


def _names(choices: list[str]) -> Schema:
    one = choices_schema(choices)
    return _any_of(one, {"type": "array", "items": one}, _NULL)


def _config() -> Schema:
    schema = _settings(config.Config, config.A11_DEFAULTS)
    fields = schema["properties"]
    fields |= {other: fields[name] for other, name in config.OTHER_NAMES.items()}
    return schema


def generated() -> str:
    written = catalogue_as_written()
    ports: dict[str, dict[str, Schema]] = {}

    def add(action: str, side: str, port: str, schema: Schema) -> None:
        assert port in getattr(written.actions[action], side), (action, port)
        ports.setdefault(action, {})[f"{side}.{port}"] = schema

    for side, table in (("inputs", records.INPUTS), ("outputs", records.OUTPUTS)):
        for action, entries in table.items():
            for port, annotation in entries.items():
                schema = schema_of(annotation)
                if side == "inputs":  # An action ignores the other keys of an event.
                    schema.pop("additionalProperties", None)
                add(action, side, port, schema)
    for action, entries in options.OPTIONS.items():
        for port, cls in entries.items():
            if written.actions[action].inputs[port].type.tag:
                continue
            schema = schema_of(cls)
            schema["properties"]["omit"] = _names(list(written.actions[action].outputs))
            if cls is options.ListOptions:
                schema["properties"]["kinds"] = _names(list(get_args(records.PathKind)))
            add(action, "inputs", port, schema)
    add("sleep_for", "inputs", "duration", schema_of(options.Seconds))
    add("interact_with_llm", "inputs", "config", _config())
    attempts = schema_of(Annotated[int, Meta(ge=1, le=asking.MAX_ATTEMPTS)])
    for step in MODEL_STEPS:
        add(step, "inputs", "config", _config())
        add(step, "inputs", "attempts", attempts)
    add("choose", "inputs", "options", schema_of(Annotated[list[str], Meta(min_length=1)]))
    for port in ("prefix", "keep"):
        add("compress", "inputs", port, schema_of(Annotated[int, Meta(ge=0)]))
    for tag, cls in records.EVENTS.items():
        ports[tag] = schema_of(cls)["properties"]
    lines = (f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in ports.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    TARGET.write_text(generated(), encoding="utf-8")
